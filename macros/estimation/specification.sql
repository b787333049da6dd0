{# The specification of an estimate macro, which every stage receives. docs/architecture.md describes the stages. #}

{#
    Return the specification of the table macro that the current model defines.

    Keyword arguments that are SQL expressions, usually the name of a parameter of the table macro:
        students             The name of a survey or of a relation of students.
        variables            The variables to estimate. Null if the statistic takes none.
        contrast             One column whose values the statistic compares or counts within each group. Null if there is none.

    Keyword arguments that are constants:
        is_survey            Whether `students` can only be a survey's name.
        is_contrast_binned   Whether `bins` cuts the contrast column, instead of the last column of `group_by`.
        has_fixed_limits     Whether quantile groups keep whole students, and the full sample's limits in every replicate.
        first_category_index The variables from this index on may be categorical.
        max_variable_count   A call with more variables fails before the relation is read.
        extra_columns        Further columns of the relation to keep in `students`. They are null if it lacks them.
        key_columns          The result's columns between statistic and estimate.
        trailing_columns     The result's columns after n_schools.
        is_joint             Whether each result row depends on all variables, and not only on that of its variable_index.
        is_ordered_by_name   Whether the result orders the variables by name, instead of by variable_index.

    The options of get_estimate_options are taken from the model's parameters, and are null if it does not declare them.

    The result has an entry for each of these and each option, `relations` with the names of the CTEs that the stages define,
    and `arguments`, which passes the specification to a stage's table macro.
#}
{% macro create_estimate_spec() %}
    {% set defaults = get_spec_defaults() %}
    {% for name in kwargs if name not in defaults %}
        {{ exceptions.raise_compiler_error('create_estimate_spec has no argument ' ~ name ~ '.') }}
    {% endfor %}
    {% set spec = dict(defaults, students='_students') %}
    {% do spec.update(kwargs) %}
    {% for parameter in model.config.meta.get('parameters', []) %}
        {% set name = parameter.split(':=')[0] | trim %}
        {% do spec.update({name: name} if name in get_estimate_options() else {}) %}
    {% endfor %}

    {% set arguments = [] %}
    {% for name, value in spec.items() if value != defaults[name] %}
        {% do arguments.append('spec_%s := %s' % (name, value)) %}
    {% endfor %}

    {% set relations = {} %}
    {% for name in [
        'input', 'students', 'names', 'variables', 'labels', 'contrast_values', 'validation', 'members', 'groups', 'classes', 'shifts',
        'estimates',
    ] %}
        {% do relations.update({name: quote_identifier('#' ~ name)}) %}
    {% endfor %}

    {{ return(dict(
        spec, arguments=arguments, relations=relations, has_variables=spec.variables != 'null', has_contrast=spec.contrast != 'null'
    )) }}
{% endmacro %}

{# Return the names of the optional parameters that mean the same in every estimate macro. Their default is null. #}
{% macro get_estimate_options() %}
    {{ return(['group_by', 'bins', 'scaling']) }}
{% endmacro %}

{# Return each entry of a specification with its default. #}
{% macro get_spec_defaults() %}
    {{ return(dict(
        dict.fromkeys(['students', 'variables', 'contrast', 'first_category_index', 'max_variable_count'] + get_estimate_options(), 'null'),
        is_survey=false, is_contrast_binned=false, has_fixed_limits=false, is_joint=false, is_ordered_by_name=false,
        extra_columns=[], key_columns=[], trailing_columns=[]
    )) }}
{% endmacro %}

{# Return the parameters of a stage's table macro: the names of its input relations, and then spec_<entry> for each entry. #}
{% macro get_stage_parameters() %}
    {% set parameters = varargs | list %}
    {% for name, default in get_spec_defaults().items() %}
        {% do parameters.append('spec_%s := %s' % (name, default)) %}
    {% endfor %}
    {{ return(parameters) }}
{% endmacro %}

{#
    Return the specification as a stage's table macro reads it: a dictionary of SQL expressions in its parameters.

    Beside the entries of create_estimate_spec it has these lists of names:
        variables          The variables, without duplicates.
        contrast_columns   The contrast argument. A valid one has one name.
        group_columns      `group_by` without duplicates, survey, country and the column that `bins` cuts.
        bin_columns        The column that `bins` cuts, if any.
        group_bin_columns  bin_columns, unless that is the contrast column.
        grouping_columns   `group_by` without survey and country, and the contrast argument. It may hold duplicates and nulls.
        columns            The variables argument and grouping_columns: all that the user requested, likewise as written.
    Here is_contrast_binned is true only if `bins` is not null. DuckDB evaluates an expression again at each use.
#}
{% macro get_stage_spec() %}
    {% set spec = {} %}
    {% for name, default in get_spec_defaults().items() %}
        {% do spec.update({name: 'spec_' ~ name ~ ('::varchar[]' if default == [] else '')}) %}
    {% endfor %}
    {% set variables, contrast = cast_to_list('spec_variables'), cast_to_list('spec_contrast') %}
    {% set group_by = "list_filter(%s, lambda name: lower(name) <> 'survey' and lower(name) <> 'country')" % cast_to_list('spec_group_by') %}
    {% set is_contrast_binned, is_group_binned = '(spec_bins is not null and spec_is_contrast_binned)', '(spec_bins is not null and not spec_is_contrast_binned)' %}
    {{ return(dict(
        spec,
        is_contrast_binned=is_contrast_binned,
        variables=deduplicate_names(variables),
        contrast_columns='list_distinct(%s)' % contrast,
        group_columns='list_slice(%s, 1, case when %s then -2 else -1 end)' % (deduplicate_names(group_by), is_group_binned),
        bin_columns='list_slice(%s, -1, -1)' % deduplicate_names(
            'case when %s then %s when %s then %s else [] end' % (is_contrast_binned, contrast, is_group_binned, group_by)
        ),
        group_bin_columns='list_slice(%s, -1, -1)' % deduplicate_names('case when %s then %s else [] end' % (is_group_binned, group_by)),
        grouping_columns='(%s || %s)' % (group_by, contrast),
        columns='(%s || %s || %s)' % (variables, group_by, contrast),
    )) }}
{% endmacro %}

{# Return the columns that have a fixed meaning in a relation of students. #}
{% macro get_role_columns() %}{{ return(['survey', 'country', 'student_id', 'draw', 'weight']) }}{% endmacro %}

{% macro get_max_group_count() %}{{ return(1000) }}{% endmacro %}

{% macro get_max_bin_count() %}{{ return(100) }}{% endmacro %}
