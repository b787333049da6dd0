{# Differences between two sides, which are two values of an estimate macro's contrast column. #}

{#
    Select gap, the first side's weighted mean minus the second's, and gap_se for each value of `keys`. The sides share schools,
    so the standard error is that of the replicated difference.

    Args:
        totals: A relation with the keys, class_key, draw, is_first, n, weight_sum and the column `numerator`.
        factor: A constant that multiplies the gap.
        unreplicated_sums: Further columns to add up, which the result has as <name>_first and <name>_second.
        design: The relations of the classes and shifts. The default is get_stored_design().
#}
{% macro estimate_gaps(totals, keys, numerator, factor=1, unreplicated_sums=[], design=none) %}
    {% set side_totals %}
        (
            select
                {{ keys | reject('eq', 'country') | join(', ') }},
                class_key,
                draw
                {% for side, condition in {'first': 'is_first', 'second': 'not is_first'}.items() %}
                    {% for name in ['n', 'weight_sum', numerator] + unreplicated_sums %},
                        sum(case when {{ condition }} then {{ name }} else 0 end) as {{ name }}_{{ side }}
                    {% endfor %}
                {% endfor %}
            from {{ totals }}
            group by all
        )
    {% endset %}
    {% set unreplicated_side_sums = [] %}
    {% for name in unreplicated_sums %}
        {% do unreplicated_side_sums.extend([name ~ '_first', name ~ '_second']) %}
    {% endfor %}
    select *, n_first + n_second as n, least(n_first_schools, n_second_schools) as n_schools
    from ({{ estimate_from_totals(
        side_totals,
        keys,
        ['weight_sum_first', 'weight_sum_second', numerator ~ '_first', numerator ~ '_second'],
        {'gap': '%s * (%s_first / nullif(weight_sum_first, 0) - %s_second / nullif(weight_sum_second, 0))' % (factor, numerator, numerator)},
        unreplicated_sums=unreplicated_side_sums,
        counts=['n_first', 'n_second'],
        design=design,
    ) }})
{% endmacro %}

{# Select the gap in the mean of each of `variables`, with its p_value, for each group of the estimate macro with `spec`. #}
{% macro estimate_mean_gaps(spec, variables, first, second) %}
    with side_members as not materialized (
        {{ select_side_members(spec, first, second) }}
    ),

    class_totals as materialized (
        {{ compute_class_totals(
            select_observations('side_members', variables, ['is_first']), ['group_key', 'variable_index', 'is_first'], has_range=true
        ) }}
    ),

    -- The variance of a side whose values are all equal cannot be estimated.
    variation as (
        select group_key, variable_index, bool_and(is_varying) as is_testable
        from (select group_key, variable_index, min(min_x) < max(max_x) as is_varying from class_totals group by group_key, variable_index, is_first)
        group by group_key, variable_index
    )

    select *, case when is_testable then {{ compute_p_value('gap', 'gap_se', 'degrees_of_freedom') }} end as p_value
    from ({{ estimate_gaps('class_totals', ['group_key', 'variable_index'], 'x_sum', design=spec.relations) }})
    join variation using (group_key, variable_index)
{% endmacro %}

{# Select the members whose contrast value is `first` or `second`, with the column is_first. #}
{% macro select_side_members(spec, first, second) %}
    from {{ spec.relations.members }} join ({{ select_sides(spec, first, second) }}) using (survey, country, contrast_key)
{% endmacro %}

{% macro select_sides(spec, first, second) %}
    select survey, country, contrast_key, {{ matches_value_or_label(first) }} as is_first
    from {{ spec.relations.contrast_values }}
    where is_first <> {{ matches_value_or_label(second) }}
{% endmacro %}

{% macro matches_value_or_label(side) -%}
    (coalesce(value = {{ format_code(side) }}, false) or coalesce(lower(label) = lower({{ side }}::varchar), false))
{%- endmacro %}

{# Return the check that `first` and `second` are two values of the contrast column, and that one country has both. #}
{% macro check_sides(spec, first, second) %}
    {% set contrast_values = spec.relations.contrast_values %}
    select case
        when not exists (from {{ contrast_values }}) then null
        when (select count(distinct is_first) from ({{ select_sides(spec, first, second) }})) < 2
            then 'first and second must be two different values of ' || {{ cast_to_list(spec.contrast) }}[1] || '; got '
                || coalesce({{ format_code(first) }}, 'null') || ' and ' || coalesce({{ format_code(second) }}, 'null') || '. It has ' || (
                select array_to_string(list(description order by number, description)[:20], ', ')
                from (
                    select distinct try_cast(value as double) as number, concat(value, ' (' || label || ')') as description
                    from {{ contrast_values }} where value is not null
                )
            ) || '.'
        when not exists (from ({{ select_sides(spec, first, second) }}) select 1 group by survey, country having count(distinct is_first) = 2)
            then 'A gap is within a country, and no country has students with both ' || {{ format_code(first) }} || ' and '
                || {{ format_code(second) }} || '. To compare countries, use country_differences.'
    end
{% endmacro %}
