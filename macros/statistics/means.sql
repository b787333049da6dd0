{#
    Select mean and sd, with mean_se and sd_se, for each value of `keys`.

    Args:
        observations: A query like select_observations. x_offset must be constant within the keys.
        design: The relations of the classes and shifts. The default is get_stored_design().
        base_keys: If given, percent_of_students is selected too, as the share within these keys.
#}
{% macro estimate_means(observations, keys, design=none, base_keys=none) %}
    {% set statistics = {
        'mean': 'x_sum / nullif(weight_sum, 0)',
        'sd': 'sqrt(abs(x_square_sum / nullif(weight_sum, 0) - pow(x_sum / nullif(weight_sum, 0), 2)))',
    } %}
    {% do statistics.update({'percent_of_students': compute_percent_of_base()} if base_keys else {}) %}
    with class_totals as materialized (
        select *, hash({{ keys | join(', ') }}) as centre_key from ({{ compute_class_totals(observations, keys + ['x_offset']) }})
    ),

    -- Far from 0, rounding error would exceed the change that a step of linearisation makes to the sd.
    centres as materialized (
        select centre_key, any_value(x_offset) as x_offset,
            coalesce(sum(x_sum) filter (where n > 0) / nullif(sum(weight_sum) filter (where n > 0), 0), 0) as centre
        from class_totals group by centre_key
    ),

    centred_totals as (
        select class_totals.* replace (
            x_sum - centre * weight_sum as x_sum, x_square_sum - centre * (2 * x_sum - centre * weight_sum) as x_square_sum
        )
        from class_totals join centres using (centre_key)
    )

    select * exclude (centre_key, centre, x_offset) replace (mean + centre + x_offset as mean)
    from ({{ estimate_from_totals(
        'centred_totals', keys + ['centre_key'], ['weight_sum', 'x_sum', 'x_square_sum'], statistics, design=design, base_keys=base_keys
    ) }})
    join centres using (centre_key)
{% endmacro %}
