{#
    The stages of an estimate macro. Each but the last returns CTEs for a with clause, under the names in spec.relations.
    `spec` is from create_estimate_spec. models/intermediate/estimation has the stages' SQL, and documents their columns.

    The names begin with #, so that they hide no relation of the user's.
#}

{#
    Return the whole query of an estimate macro.

    Args:
        statistic_sql: The query of the estimate stage, as compute_estimates describes it.
        checks: The statistic's own checks, which may read the relations of the resolve stage.
#}
{% macro build_estimate_query(spec, statistic_sql, checks=[]) %}
    with
    {{ resolve_inputs(spec) }},
    {{ validate_inputs(spec, checks) }},
    {{ group_students(spec) }}
    from (with {{ compute_estimates(spec, statistic_sql) }} {{ format_estimate_result(spec) }})
{% endmacro %}

{# Return the query that calls the table macro of the model `stage` with the relations that follow it, and with `spec`. #}
{% macro call_stage(spec, stage) -%}
    from {{ ref(stage) }}({% for relation in varargs %}{{ quote_literal(relation | replace('"', '')) }}, {% endfor %}{{ spec.arguments | join(', ') }})
{%- endmacro %}

{# Stage 1: define input, students, names, variables, labels and contrast_values. #}
{% macro resolve_inputs(spec) %}
    {% set relations = spec.relations %}
    {{ relations.input }} as materialized ({{ call_stage(spec, 'read_input') }}),
    {{ relations.students }} as materialized ({{ call_stage(spec, 'resolve_students', relations.input) }}),
    {{ relations.names }} as materialized ({{ call_stage(spec, 'resolve_names', relations.input) }}),
    {{ relations.variables }} as materialized (
        {{ call_stage(spec, 'resolve_variables', relations.input, relations.students, relations.names)
            if spec.has_variables else 'select null::integer as variable_index where false' }}
    ),
    {{ relations.labels }} as materialized ({{ call_stage(spec, 'resolve_labels', relations.students) }})
    {% if spec.has_contrast %},
        {{ relations.contrast_values }} as materialized ({{ call_stage(spec, 'resolve_contrast_values', relations.students, relations.labels) }})
    {% endif %}
{% endmacro %}

{# Stage 2: define validation, which raises the first error of the standard checks and then of `checks`. #}
{% macro validate_inputs(spec, checks=[]) %}
    {% set relations = spec.relations %}
    {% set standard_checks = [
        check_arguments(spec),
        call_stage(spec, 'check_students', relations.input, relations.students) if not spec.is_survey,
        call_stage(spec, 'check_variables', relations.students, relations.names, relations.variables) if spec.has_variables,
        call_stage(spec, 'check_columns', relations.students, relations.names, relations.variables),
        check_contrast_size(spec) if spec.has_contrast,
    ] | select | list %}
    {{ relations.validation }} as materialized ({{ raise_first_error(standard_checks + checks) }})
{% endmacro %}

{# Return the check of the arguments themselves. #}
{% macro check_arguments(spec) %}
    select case
        when {{ spec.bins }}::double not between 1 and {{ get_max_bin_count() }} or {{ spec.bins }}::double <> round({{ spec.bins }}::double)
            then 'bins must be a whole number from 1 to {{ get_max_bin_count() }}; got ' || {{ spec.bins }} || '.'
        {% if spec.has_variables %}
            when list_count({{ cast_to_list(spec.variables) }}) = 0 then 'The call must name at least one variable; got none.'
        {% endif %}
        {% if spec.has_contrast %}
            when list_unique({{ normalize_identifiers(cast_to_list(spec.contrast)) }}) <> 1
                then '{{ spec.contrast.lstrip('_') }} must be exactly one column name; got ' || coalesce({{ spec.contrast }}::varchar, 'null') || '.'
        {% endif %}
        {% if not spec.is_contrast_binned %}
            when {{ spec.bins }} is not null and list_has_all(['survey', 'country'], {{ lowercase_list(cast_to_list(spec.group_by)) }})
                then 'bins cuts the last column of group_by into quantile groups, but group_by names no column besides survey and country.'
        {% endif %}
    end
{% endmacro %}

{# Return the check that the contrast column has no more values in a country than there may be groups. #}
{% macro check_contrast_size(spec) %}
    select {{ format_group_count_error(cast_to_list(spec.contrast) ~ '[1]', 'count(value)') }}
    from {{ spec.relations.contrast_values }}
    group by survey, country
    having count(value) > {{ get_max_group_count() }}
{% endmacro %}

{% macro format_group_count_error(column_name, value_count) -%}
    {{ column_name }} || ' has ' || {{ value_count }} || ' distinct values in one country, and the limit is {{ get_max_group_count() }} groups. '
        || 'For a numeric column, add bins := 4.'
{%- endmacro %}

{#
    Stage 3: define members and groups, and the replicate design as classes and shifts. No member exists before the validation
    has passed. DuckDB binds only the CTEs that are read, so those of quantile groups cost nothing where `bins` is null.
#}
{% macro group_students(spec) %}
    {% set relations, stored_design, bin_count = spec.relations, get_stored_design(), spec.bins ~ '::double' %}
    "#valid_students" as not materialized (
        select students.* exclude (unknown_student, has_valid_weight, is_excluded)
        from {{ relations.students }} as students, {{ relations.validation }}
        where is_valid and not is_excluded
    ),
    "#unbinned_students" as not materialized (select *, null::integer as bin, 1::double as share from "#valid_students"),
    {% if spec.has_fixed_limits %}
        "#binned_students" as materialized (
            select *, {{ assign_quantile_group('bin_value', bin_count, 'sample_key') }} as bin, 1::double as share from "#valid_students"
        ),
        {{ relations.classes }} as not materialized (from {{ stored_design.classes }}),
        {{ relations.shifts }} as not materialized (from {{ stored_design.shifts }}),
    {% else %}
        "#ties" as materialized (from {{ ref('rank_ties') }}({{ bin_count }}, '#valid_students')),
        "#crossings" as materialized (from {{ ref('find_limit_crossings') }}({{ bin_count }}, '#valid_students', '#ties')),
        "#boundary_students" as materialized (from {{ ref('select_boundary_students') }}({{ bin_count }}, '#valid_students', '#ties', '#crossings')),
        "#boundary_shifts" as materialized (
            from {{ ref('compute_boundary_shifts') }}({{ bin_count }}, '#valid_students', '#ties', '#crossings', '#boundary_students')
        ),
        "#binned_students" as materialized (from {{ ref('assign_bins') }}({{ bin_count }}, '#valid_students', '#ties', '#boundary_students')),
        "#binned_classes" as not materialized (
            select class_key, survey, country, school_key, variance_method, factor from {{ stored_design.classes }}
            union all
            select distinct class_key, survey, country, null::bigint, variance_method, 0 from "#boundary_students"
        ),
        "#binned_shifts" as not materialized (
            select class_key, block_key, columns('^shift_') from {{ stored_design.shifts }} union all from "#boundary_shifts"
        ),
        {{ relations.classes }} as not materialized ({{ select_by_binning(spec.bins, stored_design.classes, '"#binned_classes"') }}),
        {{ relations.shifts }} as not materialized ({{ select_by_binning(spec.bins, stored_design.shifts, '"#binned_shifts"') }}),
    {% endif %}
    "#students_with_bins" as not materialized ({{ select_by_binning(spec.bins, '"#unbinned_students"', '"#binned_students"') }}),
    {{ relations.members }} as not materialized ({{ call_stage(spec, 'assign_groups', '"#students_with_bins"') }}),
    {{ relations.groups }} as materialized (from {{ ref('list_groups') }}({{ quote_literal(relations.members | replace('"', '')) }}))
{% endmacro %}

{#
    Stage 4: define estimates as `statistic_sql`, which may read every relation of the earlier stages.

    Its columns are group_key, variable_index, statistic, position (the order of the rows of a group and variable), estimate,
    se, n, n_schools, and the specification's key_columns and trailing_columns.

    Give it a with clause of its own. DuckDB 1.4 copies a CTE once for each other CTE of its clause, at every level of nesting,
    and would take many seconds to open the warehouse.
#}
{% macro compute_estimates(spec, statistic_sql) %}
    {{ spec.relations.estimates }} as materialized ({{ statistic_sql }})
{% endmacro %}

{#
    Stage 5: return the final select, in the shape that all results have.

    Args:
        variables: A relation like that of resolve_variables, for a statistic whose specification has no variables.
        checks: Checks that may read estimates. With variables, an empty result for a relation with students is always an error.
#}
{% macro format_estimate_result(spec, variables=none, checks=[]) %}
    {% set relations = spec.relations %}
    {% set checks = checks + ([call_stage(spec, 'check_empty_result', relations.students, relations.variables, relations.estimates)] if spec.has_variables else []) %}
    {# The join makes an error in the input precede an error about the result. #}
    {% set validation %}
        (select case when message is null then is_valid else error(message) end as is_valid from {{ relations.validation }}, ({{ select_first_error(checks) }}))
    {% endset %}
    {{ select_checked_rows(
        call_stage(spec, 'format_estimates', relations.estimates, relations.groups, variables or relations.variables, relations.labels),
        validation if checks else relations.validation
    ) }}
{% endmacro %}

{# Return the key of a group. `bin` is null unless `bins` cuts a column of `group_by`. #}
{% macro generate_group_key(bin) -%}
    hash(survey, country, grouping_values, {{ bin }})
{%- endmacro %}

{# Return the key of a value of the contrast column. `spec` is from get_stage_spec. #}
{% macro generate_contrast_key(spec) -%}
    case when {{ spec.is_contrast_binned }} then hash(bin) else hash(contrast_value) end
{%- endmacro %}
