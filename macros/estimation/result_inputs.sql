{# Input and validation for the table macros that take any result, whose columns they know only in part. #}

{# The columns that describe an estimate or its country. Every other column of a result is a key. #}
{% macro get_non_key_columns() %}
    {{ return([
        'survey', 'country', 'name', 'iso3', 'estimate', 'se', 'n', 'n_schools', 'p_value', 'q_value', 'is_significant', 'is_conditioned',
        'link_shifts', 'n_countries', 'averaged_countries',
    ] + get_trend_columns() + get_rank_columns()) }}
{% endmacro %}

{# The columns that trend adds beside from_survey, which is a key. #}
{% macro get_trend_columns() %}
    {{ return(['from_country', 'from_estimate', 'to_estimate', 'link_error', 'trend_note']) }}
{% endmacro %}

{% macro get_rank_columns() %}
    {{ return(['rank', 'highest_rank', 'lowest_rank']) }}
{% endmacro %}

{#
    One row per row of `relation`. input_row has all its columns but `dropped_columns`, key_values has its keys, and row_key is
    their hash. The columns that the macros interpret follow, and are null where the relation lacks them. variable_key is the
    lowercase variable, or the domain in a relation without that column.
#}
{% macro read_result_rows(relation, dropped_columns=[]) %}
    {% set required_types = {'survey': 'varchar', 'country': 'varchar', 'estimate': 'double', 'se': 'double', 'n': 'bigint', 'n_schools': 'bigint'} %}
    {#- A grouping column may have one of these names and any type, so a failed cast is left to the validation. #}
    {% set optional_types = {
        'variable': 'varchar', 'domain': 'varchar', 'statistic': 'varchar', 'term': 'varchar', 'level': 'integer', 'label': 'varchar',
        'scaling': 'varchar', 'name': 'varchar', 'iso3': 'varchar', 'is_oecd': 'boolean', 'is_conditioned': 'boolean',
        'link_shifts': 'varchar', 'averaged_countries': 'varchar', 'from_survey': 'varchar', 'from_estimate': 'double',
        'to_estimate': 'double', 'link_error': 'double',
    } %}
    select
        * replace (case when isfinite(estimate) then estimate end as estimate, case when isfinite(se) then se end as se),
        hash(key_values) as row_key,
        lower(coalesce(variable, domain)) as variable_key,
        list_contains(column_names, 'scaling') as has_scaling
    from (
        select
            row_number() over () as row_index,
            struct_pack(*columns(lambda name: not list_contains({{ format_string_list(dropped_columns + ['#placeholder']) }}, lower(name)))) as input_row,
            struct_pack(*columns(lambda name: not list_contains({{ format_string_list(get_non_key_columns()) }}, lower(name)))) as key_values,
            {{ lowercase_list(list_column_names()) }} as column_names,
            unnest(struct_pack(*columns(*))::{{ format_struct_type('#placeholder', required_types) }}),
            unnest(try_cast(struct_pack(*columns(*)) as {{ format_struct_type('#placeholder', optional_types) }}))
        from (select *, true as "#placeholder" from {{ relation }})
    )
{% endmacro %}

{# A cast between structs needs one field in common, which the Boolean field `marker` provides. #}
{% macro format_struct_type(marker, field_types) -%}
    struct({{ quote_identifier(marker) }} boolean {%- for name, type in field_types.items() %}, {{ quote_identifier(name) }} {{ type }}{% endfor %})
{%- endmacro %}

{# The fields of `struct` as columns, with `values` in place of those that it has. #}
{% macro replace_fields(struct, values) -%}
    unnest(cast_to_type(struct_update({{ struct }} {% for name, value in values.items() %}, {{ quote_identifier(name) }} := {{ value }}{% endfor %}), {{ struct }}))
{%- endmacro %}

{# An aggregate over read_result_rows that lists the relation's key columns, for error messages. #}
{% macro format_key_columns() -%}
    coalesce(nullif(array_to_string(list_filter(
        any_value(column_names), lambda column_name: not list_contains({{ format_string_list(get_non_key_columns() + ['#placeholder']) }}, column_name)
    ), ', '), ''), 'none')
{%- endmacro %}

{# Queries for raise_first_error: `rows`, from read_result_rows, must be a result with one row per survey, country and `key_column`. #}
{% macro get_result_checks(rows, key_column='row_key') %}
    {% set column_check %}
        select case
            when not list_has_all(column_names, ['survey', 'country', 'estimate', 'se'])
                then 'A result needs the columns survey, country, estimate and se; this one has '
                    || array_to_string(column_names[:-2], ', ') || '.'
            when list_contains(column_names, 'other_country')
                then 'The result has the column other_country, and differences of countries are not independent. '
                    || 'Pass the result that they were computed from, or alias the column if it is a grouping column.'
            {% for names, condition, remedy in [
                (get_rank_columns(), 'list_has_all(column_names, %s)' % format_string_list(get_rank_columns()), 'ranks; drop it'),
                (get_trend_columns(), "list_contains(column_names, 'from_survey')", 'trend; keep from_survey with it'),
                (['n_countries'], "list_has_any(column_names, ['rank', 'averaged_countries'])", 'country_average; keep averaged_countries with it'),
            ] %}
                when list_has_any(column_names, {{ format_string_list(names) }}) and not {{ condition }}
                    then 'The column name ' || list_min(list_intersect(column_names, {{ format_string_list(names) }}))
                        || ' is reserved. Alias it if it is a grouping column. Otherwise it is from {{ remedy }}.'
            {% endfor %}
        end
        from (select column_names from {{ rows }} limit 1)
    {% endset %}
    {% set null_check %}
        select 'The result has ' || count(*) || ' row(s) whose survey or country is null. Filter them out.'
        from {{ rows }} where survey is null or country is null having count(*) > 0
    {% endset %}
    {% set country_attribute_check %}
        with attributes as (
            select distinct survey, country, input.name as name, input.iso3 as iso3, input.name = stored.name as is_stored_name,
                input.iso3 = stored.iso3 as is_stored_iso3
            from (select distinct survey, country, name, iso3 from {{ rows }}) as input
            left join {{ ref('int_country_names') }} as stored using (survey, country)
        )
        {% for column in ['name', 'iso3'] %}
            select 'The column name {{ column }} is reserved for the country''s {{ column }}, but its value ' || {{ column }} || ' in ' || survey
                || ' does not identify one country. Alias it if it is a grouping column.'
            from attributes where {{ column }} is not null
            qualify is_stored_{{ column }} is not true and (
                count(*) over (partition by survey, country) > 1 or count(*) over (partition by survey, {{ column }}) > 1
            )
            {{ 'union all' if not loop.last }}
        {% endfor %}
    {% endset %}
    {% set duplicate_check %}
        select survey || ' ' || country || ' has ' || row_count || ' rows that no column tells apart. The key columns are: ' || key_columns
            || '. Keep those that identify a row, such as variable and statistic, and alias a grouping column that has a reserved name: '
            || '{{ get_non_key_columns()[2:] | join(', ') }}, and in trend also is_oecd and is_benchmarking.'
        from (select survey, country, count(*) as row_count from {{ rows }} group by survey, country, {{ key_column }} having count(*) > 1),
            (select {{ format_key_columns() }} as key_columns from (select column_names from {{ rows }} limit 1))
    {% endset %}
    {{ return([column_check, null_check, country_attribute_check, duplicate_check]) }}
{% endmacro %}

{# The rows of select_checked_rows in the order `order_by`, without the columns `sort_columns`. #}
{% macro select_validated_rows(query, validation, order_by, sort_columns=[]) %}
    select columns(lambda name: not list_contains({{ format_string_list(sort_columns) }}, name))
    from ({{ select_checked_rows(query, validation) }})
    order by {{ order_by }}
{% endmacro %}
