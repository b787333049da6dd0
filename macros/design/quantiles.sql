{# Weighted quantile groups. models/intermediate/estimation/group has the steps that estimate the limits in each replicate. #}

{#
    Return the number, from 1, of the quantile group that `value` is in, weighted by the column weight within `partition`.
    Ties stay together: a group ends at the smallest value whose cumulative weight reaches its share.
#}
{% macro assign_quantile_group(value, bin_count, partition) -%}
    case when {{ value }} is not null then least({{ bin_count }}, 1 + floor(1e-9 + {{ bin_count }} * (
        sum(weight) over (partition by {{ partition }}, {{ value }} is null order by {{ value }})
        - sum(weight) over (partition by {{ partition }}, {{ value }})
    ) / nullif(sum(weight) over (partition by {{ partition }}, {{ value }} is null), 0)))::integer end
{%- endmacro %}

{#
    Select how much the share of each segment below each limit changes in each replicate. Only a segment that reaches a limit has rows.

    Args:
        students: A relation with sample_key, bin_value, class_key and unit.
        segments: The rows of rank_ties with a column segment, the lowest bin_value of a run of consecutive ties.
        bin_count: An expression for the number of groups.
#}
{% macro compute_segment_crossings(students, segments, bin_count) %}
    {% set slots = get_replicate_slots() %}
    with intervals as materialized (
        select sample_key, segment, sum(weight) as weight, min(low) as low, max(high) as high from {{ segments }} group by all
    ),

    segment_shifts as materialized (
        select sample_key, segment, block_key {% for k in slots %}, sum(unit * shift_{{ k }}) as shift_{{ k }} {% endfor %}
        from (select sample_key, segment, class_key, unit from {{ students }} join {{ segments }} using (sample_key, bin_value))
        join {{ ref('int_replicate_shifts') }} using (class_key)
        group by sample_key, segment, block_key
    ),

    replicate_intervals as (
        select sample_key, segment, block_key, low, high
            {% for k in slots %},
                bins_per_weight_{{ k }} * sum(weight + coalesce(shift_{{ k }}, 0)) over cumulative as high_{{ k }},
                bins_per_weight_{{ k }} * (weight + coalesce(shift_{{ k }}, 0)) as width_{{ k }}
            {% endfor %}
        from intervals
        join (
            select sample_key, block_key
                {% for k in slots %}, {{ bin_count }} / nullif(any_value(total_weight) + sum(shift_{{ k }}), 0) as bins_per_weight_{{ k }} {% endfor %}
            from segment_shifts join (select sample_key, sum(weight) as total_weight from intervals group by sample_key) using (sample_key)
            group by sample_key, block_key
        ) using (sample_key)
        left join segment_shifts using (sample_key, segment, block_key)
        window cumulative as (partition by sample_key, block_key order by segment rows unbounded preceding)
    )

    select sample_key, segment, block_key, limit_index
        {% for k in slots %},
            {{ compute_share_below('limit_index', '(high_%d - width_%d)' % (k, k), 'high_%d' % k) }}
                - {{ compute_share_below('limit_index') }} as share_change_{{ k }}
        {% endfor %}
    from (
        select *, unnest(range(
            greatest(ceil(least(low {% for k in slots %}, high_{{ k }} - width_{{ k }} {% endfor %}))::bigint, 1),
            least(floor(greatest(high {% for k in slots %}, high_{{ k }} {% endfor %}))::bigint + 1, {{ bin_count }}::bigint)
        )) as limit_index
        from replicate_intervals
    )
{% endmacro %}

{# Return the share of the interval from `low` to `high` that is below `limit`. #}
{% macro compute_share_below(limit, low='low', high='high') -%}
    case when {{ limit }} <= {{ low }} then 0 when {{ limit }} >= {{ high }} then 1 else ({{ limit }} - {{ low }}) / ({{ high }} - {{ low }}) end
{%- endmacro %}
