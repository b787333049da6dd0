{#
    Return an expression for one setting, which is null if the setting is absent.

    pointer   An expression for the JSON pointer of the setting.
    type      The SQL type of the value.
    document  An expression for the JSON document.
#}
{% macro get_setting(pointer, type, document='document') -%}
    from_json(json_extract({{ document }}, {{ pointer }}), '"{{ type }}"')
{%- endmacro %}

{#
    Select one row per entry of a settings section, with name, survey, entry (its JSON document) and countries (as spelled
    in the warehouse). An entry that names a survey or country that is not loaded is skipped.

    section  The top-level key in the settings: 'scalings' or 'typologies'.
#}
{% macro select_named_entries(section) %}
    select name, survey, entry, list_filter(
        loaded_countries, lambda country: coalesce(list_contains(requested_countries, upper(country)), true)
    ) as countries
    from (
        select
            key as name,
            value as entry,
            value ->> 'survey' as survey,
            list_transform({{ get_setting("'/countries'", 'varchar[]', 'value') }}, lambda country: upper(country)) as requested_countries
        from (select unnest(map_entries({{ get_setting("'/" ~ section ~ "'", 'map(varchar, json)') }}), max_depth := 2) from {{ source('raw', 'settings') }})
    )
    join (
        select survey, list(distinct country order by country) as loaded_countries from {{ source('raw', 'files') }} group by survey
    ) using (survey)
    where coalesce(list_has_all(list_transform(loaded_countries, lambda country: upper(country)), requested_countries), true)
{% endmacro %}

{#
    Return a select list with one column per setting of `entry`, followed by the global setting seed.

    settings  A mapping of each setting name to [SQL type, default expression].
#}
{% macro select_entry_settings(settings) %}
    {% for name, (type, default) in settings.items() %}
        coalesce({{ get_setting("'/" ~ name ~ "'", type, 'entry') }}, {{ default }}) as {{ name }},
    {% endfor %}
    coalesce({{ get_setting("'/seed'", 'integer') }}, 1) as seed
{% endmacro %}
