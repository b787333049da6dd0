{{ config(materialized='table_macro', meta={'parameters': get_stage_parameters()}) }}

{% set spec = get_stage_spec() %}

{% set variable_count = 'list_unique(%s)' % normalize_identifiers(cast_to_list('spec_variables')) %}

{# DuckDB raises these errors while it binds the query, before it reads the relation. #}
{% set relation_name %}
    case
        when {{ variable_count }} > {{ spec.max_variable_count }}
            then error('The call names ' || {{ variable_count }} || ' variables, and the limit is ' || {{ spec.max_variable_count }} || '.')
        when not {{ spec.is_survey }} and intermediate.background_relation({{ spec.students }}) <> {{ spec.students }}
            and "#is_student_data_frame"({{ spec.students }})
            then error({{ format_ambiguous_name_error(spec.students, 'a DataFrame') }})
        else intermediate.background_relation({{ spec.students }})
    end
{% endset %}

{# Binding every column of a survey's view takes time, and check_columns suggests a survey's variables anyway. #}
{% set candidate_pattern = "case when intermediate.background_relation(%s) = %s then '.' else '^#placeholder$' end" % (spec.students, spec.students) %}
{% set suggestions %}
    {% call bind_value('column_names', list_column_names_without_scan(candidate_pattern)) %}
        {% call bind_value('column_identifiers', normalize_identifiers('column_names')) %}
            list_transform({{ normalize_identifiers(deduplicate_names(spec.columns)) }}, lambda requested_name: case
                when list_contains(column_identifiers, requested_name) then ''
                else concat(list_extract(list_filter(column_names, lambda name: {{ is_similar_name('lower(name)', 'lower(requested_name)') }}), 1))
            end)
        {% endcall %}
    {% endcall %}
{% endset %}

{% set selected_names = '%s || %s || %s' % (format_string_list(get_role_columns()), spec.extra_columns, spec.columns) %}

{# The relation is read once, because DuckDB keeps all columns of a CTE that is read twice. #}
select
    {#- A pattern is evaluated once, and a lambda for each column. DuckDB gives further columns of one name the suffixes _1, _2 and so on. #}
    columns({{ format_names_pattern(selected_names) }} || '(_\d+)?$|^#placeholder$'),
    {{ concatenate_list(suggestions, 'chr(10)') }} as "#suggestions"
from query_table({{ relation_name }}), (select null::boolean as "#placeholder")
