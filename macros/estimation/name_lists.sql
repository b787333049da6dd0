{#
    SQL expressions on lists of names. A table macro's arguments are constants, so DuckDB can evaluate these while it binds
    the query. They contain no subquery for that reason.
#}

{# Return the body of the call block, in which `name` stands for `value`. DuckDB evaluates `value` once. #}
{% macro bind_value(name, value) -%}
    list_extract(list_transform([{{ value }}], lambda {{ name }}: {{ caller() | trim }}), 1)
{%- endmacro %}

{# Convert `argument`, which is a name, a list of names or null, to a list without duplicates and nulls. #}
{% macro to_name_list(argument) -%}
    {{ deduplicate_names(cast_to_list(argument)) }}
{%- endmacro %}

{% macro cast_to_list(argument) -%}
    coalesce(try_cast({{ argument }} as varchar[]), [{{ argument }}::varchar])
{%- endmacro %}

{# Keep the first of the `names` that DuckDB takes for the same column, and remove nulls. DuckDB rejects `is null` beside *columns(*). #}
{% macro deduplicate_names(names) -%}
    {%- call bind_value('all_names', names) -%}
        {%- call bind_value('identifiers', normalize_identifiers('all_names')) -%}
            list_filter(all_names, lambda name, name_index: list_position(identifiers, {{ normalize_identifier('name') }}) = name_index and length(name) >= 0)
        {%- endcall -%}
    {%- endcall -%}
{%- endmacro %}

{# Return `name` as DuckDB compares identifiers, which ignores the case of ASCII letters only. #}
{% macro normalize_identifier(name) -%}
    translate({{ name }}, 'ABCDEFGHIJKLMNOPQRSTUVWXYZ', 'abcdefghijklmnopqrstuvwxyz')
{%- endmacro %}

{% macro normalize_identifiers(names) -%}
    list_transform({{ names }}, lambda each_name: {{ normalize_identifier('each_name') }})
{%- endmacro %}

{% macro lowercase_list(names) -%}
    list_transform({{ names }}, lambda each_name: lower(each_name))
{%- endmacro %}

{# Concatenate a list of strings. An empty list gives the empty string. #}
{% macro concatenate_list(strings, separator="''") -%}
    concat(list_aggregate({{ strings }}, 'string_agg', {{ separator }}))
{%- endmacro %}

{# Return a regular expression that matches any of `names`, without regard to case. It is not anchored at the end. #}
{% macro format_names_pattern(names) -%}
    '(?i)^(' || {{ concatenate_list('list_transform(%s, lambda name: regexp_escape(name))' % names, "'|'") }} || ')'
{%- endmacro %}

{# Return whether `name` could be a typing error for `requested_name`: one edit apart, or two in a name of over 6 characters. #}
{% macro is_similar_name(name, requested_name) -%}
    damerau_levenshtein({{ name }}, {{ requested_name }}) <= 1 + (length({{ requested_name }}) > 6)::integer
{%- endmacro %}

{# Return the names of the columns of the from clause as a list. #}
{% macro list_column_names() -%}
    list_value(unpack(alias(columns(*))))
{%- endmacro %}

{#
    Return the names that match the regular expression `pattern` as a constant, so that DuckDB reads none of the columns. A column
    "#placeholder" must be among them. The cast to a row's type gives a struct with a null field for each column.
#}
{% macro list_column_names_without_scan(pattern) -%}
    json_keys(to_json(cast_to_type({'#placeholder': null}, struct_pack(*columns({{ pattern }})))))
{%- endmacro %}
