{#
    Observations: one row per member, variable and draw, with the value as x + x_offset.

    `members` is a relation like that of assign_groups. Its draw is null for a student who stands for all draws. `variables` is
    like that of resolve_variables, and needs only survey, variable_index and scale_key.
#}

{# Select the observations of the domains, with all columns of `members`. Their x_offset is 0. #}
{% macro select_domain_observations(members, variables) %}
    select * exclude (draw, draws, scale_key), coalesce(draw, generate_subscripts(draws, 1))::integer as draw, unnest(draws) as x,
        0::double as x_offset
    from (
        select * replace (draws[coalesce(draw, 1):coalesce(draw, -1)] as draws)
        from (select scale_key, student_key, draws from {{ ref('int_plausible_values') }})
        join (select scale_key, variable_index from {{ variables }}) using (scale_key)
        join {{ members }} using (student_key)
    )
{% endmacro %}

{# Select the values of the relation's own columns as x, with variable_index, draw and the `columns` of `members`. #}
{% macro select_column_observations(members, variables, columns) %}
    select {{ columns }}, variable_index, coalesce(draw, 1) as draw, numbers[variable_index] as x
    from {{ members }} join (select survey, variable_index from {{ variables }} where scale_key is null) using (survey)
    where x is not null
{% endmacro %}

{#
    Select the observations of domains and columns: group_key, class_key, unit, share, the `extra_columns` of `members`,
    variable_index, draw, x and x_offset.

    A column's x_offset is its lowest value in the group. So sums of squares keep their precision far from 0, and the
    differences of a constant are exactly 0. A statistic of location must add x_offset to its result.
#}
{% macro select_observations(members, variables, extra_columns=[]) %}
    {% set columns = (['group_key', 'class_key', 'unit', 'share'] + extra_columns) | join(', ') %}
    select {{ columns }}, variable_index, draw, x, x_offset from ({{ select_domain_observations(members, variables) }})
    union all
    select {{ columns }}, variable_index, draw, x - x_offset, x_offset
    from ({{ select_column_observations(members, variables, columns) }})
    join (
        select group_key, variable_index, min(x) as x_offset from ({{ select_column_observations(members, variables, 'group_key') }}) group by all
    ) using (group_key, variable_index)
{% endmacro %}

{#
    Select n, weight_sum, x_sum and x_square_sum of the query `observations` per value of `keys`, class and draw. With
    `has_range`, also select min_x and max_x.
#}
{% macro compute_class_totals(observations, keys, has_range=false) %}
    select
        {{ keys | join(', ') }},
        class_key,
        draw,
        sum(share) as n,
        {% if has_range %} min(case when share > 0 then x end) as min_x, max(case when share > 0 then x end) as max_x, {% endif %}
        sum(unit) as weight_sum,
        sum(unit * x) as x_sum,
        sum(unit * x * x) as x_square_sum
    from ({{ observations }})
    group by all
{% endmacro %}
