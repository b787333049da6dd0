{#
    All SQL that the estimate macros generate when they are called. It is needed because the user names relations and
    columns by strings, and a result must keep those columns' names and types. DuckDB's query() and query_table() evaluate
    their argument while the query is bound, so it must be a constant.

    The arguments here are SQL expressions, except `spec`, which is from get_stage_spec. A `*_name` is the name of a relation.
    A name from the user enters the generated text only through format_identifier or format_literal.
    Write a struct's field as s['field']: in the argument of a table function, DuckDB reads s.field as a string.
#}

{% macro format_identifier(name) -%}
    ('"' || replace({{ name }}, '"', '""') || '"')
{%- endmacro %}

{% macro format_literal(text) -%}
    (chr(39) || replace({{ text }}, chr(39), chr(39) || chr(39)) || chr(39))
{%- endmacro %}

{#
    Return an expression for the string `template`, with each placeholder {key} replaced by the SQL expression `values[key]`.
    Only the placeholders that occur are evaluated.
#}
{% macro fill_template(template, values) -%}
    {%- set state = namespace(template=template, expressions=[]) -%}
    {%- for key, expression in values.items() if '{%s}' % key in template -%}
        {%- set state.template = state.template | replace('{%s}' % key, '{%d}' % loop.index0) -%}
        {%- do state.expressions.append(expression) -%}
    {%- endfor -%}
    format({{ ([quote_literal(state.template)] + state.expressions) | join(', ') }})
{%- endmacro %}

{#
    Return an expression for the concatenation of `template` over the list `names`. {column} is each name as an identifier, and
    {literal} as a string literal. Keyword arguments define further placeholders, in terms of `name` and `name_index`.
#}
{% macro repeat_template(names, template) -%}
    {%- set values = dict(column=format_identifier('name'), literal=format_literal('name'), **kwargs) -%}
    {{ concatenate_list('list_transform(%s, lambda name, name_index: %s)' % (names, fill_template(template, values))) }}
{%- endmacro %}

{# Return an expression for a from clause on `input_name`, with a null column for each of `names` that the relation lacks. #}
{% macro format_padded_source(input_name, names) -%}
    ' from (from ' || {{ format_identifier(input_name) }} || ' union all by name select '
        || {{ repeat_template(deduplicate_names(names), 'null as {column}, ') }} || 'where false)'
{%- endmacro %}

{# Select from `binned_relation` if `bins` is not null, and otherwise from `relation`. DuckDB binds only that one. #}
{% macro select_by_binning(bins, relation, binned_relation) %}
    from query_table(case when {{ bins }} is null then '{{ relation | replace('"', '') }}' else '{{ binned_relation | replace('"', '') }}' end)
{% endmacro %}

{# Return the relation with the name `relation_name`, or `default_relation` if that name is null. #}
{% macro select_relation_or_default(relation_name, default_relation) -%}
    query_table(coalesce({{ relation_name }}, '{{ default_relation | replace('"', '') }}'))
{%- endmacro %}

{#
    Select the input's columns under fixed names, as resolve_students documents them. A column that the input lacks is null, so
    that the validation can report it.
#}
{% macro select_normalized_input(spec, input_name) %}
    from query({% call bind_value('group_columns', spec.group_columns) %}
        'select survey::varchar as survey, country::varchar as country, student_id::varchar as student_id, draw::integer as draw, '
        || 'try_cast(weight as double) as supplied_weight, '
        || {{ repeat_template(spec.extra_columns, '{column}, ') }}
        || 'struct_pack("#placeholder" := 0' || {{ repeat_template('group_columns', ', {column} := ' ~ replace_nan('{column}')) }} || ') as grouping_values, '
        || 'true' || {{ repeat_template('group_columns', ' and %s is not null' % replace_nan('{column}')) }}
        || {{ repeat_template(spec.group_bin_columns, ' and %s is not null' % cast_to_number('{column}')) }} || ' as is_grouped, '
        || '[' || {{ repeat_template(spec.variables, cast_to_number('{column}') ~ ', ') }} || ']::double[] as numbers, '
        || case
            when {{ spec.first_category_index }} is null then 'null'
            else '[' || {{ repeat_template(spec.variables, filter_category('{column}') ~ '::varchar, ') }} || ']'
        end || '::varchar[] as texts, '
        || 'coalesce(' || {{ repeat_template(spec.bin_columns, cast_to_number('{column}') ~ ', ') }} || 'null::double) as bin_value, '
        || coalesce(nullif({{ repeat_template('list_slice(%s, 1, 1)' % spec.contrast_columns, replace_nan('{column}')) }}, ''), 'null::boolean') || ' as contrast_value'
        || {{ format_padded_source(input_name, '%s || %s || %s' % (format_string_list(get_role_columns()), spec.extra_columns, spec.columns)) }}
    {% endcall %})
{% endmacro %}

{# Select one row, whose column categories has the sorted values of each categorical variable at the variable's index. #}
{% macro select_variable_categories(spec, input_name) %}
    from query(case
        when {{ spec.first_category_index }} is null then 'select []::varchar[][] as categories'
        else 'select [' || {{ repeat_template(spec.variables, 'list_sort(list_distinct(list(distinct %s)))::varchar[], ' % filter_category('{column}')) }}
            || ']::varchar[][] as categories, count(*) as row_count' || {{ format_padded_source(input_name, "['#placeholder'] || %s" % spec.variables) }}
    end)
{% endmacro %}

{# Select each of `names` whose values differ from those of the input's second column of that name, which DuckDB calls <name>_1. #}
{% macro select_conflicting_duplicates(names, input_name) %}
    from query(
        'select unnest(['
        || {{ repeat_template(
            names, 'case when bool_or(case when {second} is not null then {second}::varchar <> {column}::varchar end) then {literal} end, ',
            second=format_identifier("name || '_1'")
        ) }}
        || ']::varchar[]) as name'
        || {{ format_padded_source(input_name, "flatten(list_transform(%s, lambda original: [original, original || '_1']))" % names) }}
    )
{% endmacro %}

{#
    Select survey and variable_key of each column that has the name of a labelled variable, and a value that differs from the
    stored one. A value that was set to null does not count as a change. A survey's own view needs no comparison.
#}
{% macro select_recoded_columns(spec, students_name) %}
    {% set comparison -%}
        union all select distinct survey, {variable_key} from (
            select survey, student_key, school_key, {value}::varchar as text_value, try_cast({value} as double) as number_value
            from {students} where {value} is not null
        ) as supplied {anti_joins}
    {% endset %}
    {% set anti_join = ' anti join intermediate."background/{table}" as "{table}"'
        ~ ' on "{table}".record_key = supplied.{owner}_key and "{table}".v{number} = supplied.{type}_value' %}
    {% set anti_joins = "list_aggregate(list_transform(intermediate.background_label_locations(target['name']), lambda location: %s), 'string_agg', '')"
        % fill_template(anti_join, {'table': 'location[1]', 'number': 'location[2]', 'owner': 'location[3]', 'type': 'location[4]'}) %}
    {% set targets %}
        list_transform({{ spec.group_columns }}, lambda name: {'name': name, 'value': 'grouping_values.' || {{ format_identifier('name') }}})
        || list_transform({{ spec.contrast_columns }}, lambda name: {'name': name, 'value': 'contrast_value'})
        || list_transform(
            case when {{ spec.first_category_index }} is null then [] else {{ spec.variables }} end,
            lambda name, name_index: {'name': name, 'value': 'texts[' || name_index || ']'}
        )
    {% endset %}
    {# Without a labelled variable of its name, a target has null for anti_joins, and so for its whole comparison. #}
    {% set comparisons = 'list_transform(%s, lambda target: %s)' % (targets, fill_template(comparison, {
        'variable_key': format_literal("lower(target['name'])"), 'value': "target['value']", 'students': format_identifier(students_name),
        'anti_joins': anti_joins,
    })) %}
    from query(
        'select null::varchar as survey, null::varchar as variable_key where false ' || case
            when intermediate.background_relation({{ spec.students }}) = {{ spec.students }} then {{ concatenate_list(comparisons, "' '") }}
            else ''
        end
    )
{% endmacro %}

{#
    Select the columns of a result from `rows_name`, in their order: each grouping column in its own type, with its label from
    `labels_name` if it has one. `result_columns` is a list of the names that follow those.
#}
{% macro select_result_columns(spec, result_columns, rows_name, labels_name) %}
    {% set labelled_columns = 'list_filter(group_columns, lambda name: intermediate.background_has_labels(name))' %}
    {% set conflicts = "list_intersect(%s, %s || ['draw'] || list_transform(%s, lambda name: lower(name) || '_label'))"
        % (lowercase_list('group_columns || ' ~ spec.group_bin_columns), result_columns, labelled_columns) %}
    {% set label_column %}, (
        select label from {labels} as labels where labels.survey = output_rows.survey and labels.country = output_rows.country
            and labels.variable_key = lower({literal}) and labels.value = {{ format_code('output_rows.grouping_values.{column}') }}
    ) as {label}{% endset %}
    {% set optional_label = "case when intermediate.background_has_labels(name) then %s else '' end" % fill_template(label_column, {
        'column': format_identifier('name'), 'literal': format_literal('name'), 'label': format_identifier("name || '_label'"),
        'labels': format_identifier(labels_name),
    }) %}
    from query({% call bind_value('group_columns', spec.group_columns) %}{% call bind_value('conflicts', conflicts) %}
        case
            when len(conflicts) > 0 then error(
                'The group_by column ' || conflicts[1] || ' conflicts with a column of the result. Give it an alias. The reserved names are '
                || {{ concatenate_list(result_columns, "', '") }} || ', draw, and that of another group_by column with _label.'
            )
            else 'select survey, country'
                || {{ repeat_template('group_columns', ', grouping_values.{column} as {column}{optional_label}', optional_label=optional_label) }}
                || {{ repeat_template(spec.group_bin_columns, ', bin as {column}') }}
                || {{ repeat_template(result_columns, ', {value} as {column}',
                    value="case when name = 'se' or name = 'p_value' then 'case when is_converged then ' || name || ' end' else %s end" % format_identifier('name')) }}
                || ' from ' || {{ format_identifier(rows_name) }} || ' as output_rows'
                || ' order by survey, country, grouping_values, bin, ' || case when {{ spec.is_ordered_by_name }} then 'variable' else 'variable_index' end || ', position'
        end
    {% endcall %}{% endcall %})
{% endmacro %}
