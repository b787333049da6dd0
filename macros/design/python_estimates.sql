{#
    Select the estimates of a statistic that is no formula in weighted sums: group_key, variable_index, statistic, term, position,
    estimate, se, n, n_schools and degrees_of_freedom.

    Args:
        function: A SQL function of udfs/bindings/estimates.py. It receives each country's students with their design, and
            computes the statistic under every draw and replicate.
        members: A relation with survey, country, group_key, student_key, draw, class_key, unit, share, school_key, numbers and texts.
        variables: A relation with survey, variable_index, variable, scale_key and categories, as that of resolve_variables.
        design: The relations of the classes and shifts. The default is get_stored_design().
        percents: An expression for the list of percents, for a function that takes them.

    The struct fields place (variable_index), skipped and fewest_students belong to the public types of those functions.
#}
{% macro estimate_in_python(function, members, variables, design=none, percents='null') %}
    {% set design = design or get_stored_design() %}
    -- One aggregate builds the three lists, because a join of lists would copy them.
    with entries as (
        select survey, country, {
            'group_key': group_key, 'student_key': student_key, 'draw': draw, 'class_key': class_key, 'unit': unit,
            'share': share, 'school_key': school_key
            {% for name in ['numbers', 'texts'] %}, '{{ name }}': case when list_count({{ name }}) > 0 then {{ name }} end {% endfor %}
        } as student
        from {{ members }}
        union all by name
        -- An entry holds ten draws as an array, which takes less memory in a list than a nested list does.
        select survey, country, {
            'place': variable_index, 'student_key': student_key, 'skipped': draw_offset::tinyint,
            'draws': list_resize(draws[draw_offset + 1:draw_offset + 10], 10)::double[10]
        } as score
        from (
            select survey, country, variable_index, student_key, draws, unnest(range(0, len(draws), 10)) as draw_offset
            from (select scale_key, student_key, draws from {{ ref('int_plausible_values') }})
            join (select scale_key, variable_index from {{ variables }}) using (scale_key)
            join (select distinct survey, country, student_key from {{ members }}) using (student_key)
        )
        union all by name
        select survey, country, {
            'class_key': class_key, 'factor': factor, 'block_key': block_key,
            'shifts': {{ list_slot_columns('shift') }}::double[{{ get_replicate_slots() | length }}]
        } as class
        from (select distinct survey, country, class_key from {{ members }})
        join (select class_key, factor from {{ design.classes }}) using (class_key)
        left join (select class_key, block_key, columns('^shift_') from {{ design.shifts }}) using (class_key)
    ),

    country_lists as (
        select survey, country
            {% for name in ['student', 'score', 'class'] %}, list({{ name }}) filter (where {{ name }} is not null) as {{ name }}_list {% endfor %}
        from entries
        group by survey, country
    ),

    variable_lists as (
        select survey, list(
            {'place': variable_index, 'name': variable, 'is_domain': scale_key is not null, 'categories': categories} order by variable_index
        ) as variable_list
        from {{ variables }}
        group by survey
    ),

    function_results as (
        select variance_factor, uses_first_draw, {{ function }}(student_list, coalesce(score_list, []), class_list, variable_list, {
            'name': survey || ' ' || country, 'variance_factor': variance_factor, 'is_linearised': is_linearised,
            'fewest_students': {{ get_min_student_count() }}, 'percents': {{ percents }}::double[]
        }) as estimates
        from country_lists
        join variable_lists using (survey)
        join {{ ref('int_countries') }} using (survey, country)
    ),

    draw_estimates as materialized (
        select * rename (place as variable_index), hash(group_key, place, statistic, term) as row_key
        from (select variance_factor, uses_first_draw, unnest(estimates, max_depth := 2) from function_results)
    ),

    replicate_estimates as (
        select row_key, draw, null::double as variance_factor, null::boolean as uses_first_draw, estimate from draw_estimates
        union all
        select row_key, draw, variance_factor, uses_first_draw, unnest(replicates) from draw_estimates
    )

    {% set estimates %}
        from ({{ combine_replicates('replicate_estimates', ['estimate']) }})
        join (
            select row_key, group_key, variable_index, statistic, term, min(position) as position
                {% for size in ['n', 'n_schools', 'smallest_student_count', 'smallest_cluster_count', 'effective_cluster_count'] %},
                    arg_min({{ size }}, draw) as {{ size }}
                {% endfor %}
            from draw_estimates group by all
        ) using (row_key)
    {% endset %}
    select group_key, variable_index, statistic, term, position, estimate, estimate_se as se, n, n_schools, degrees_of_freedom
    from ({{ apply_size_limits(estimates, ['estimate']) }})
{% endmacro %}
