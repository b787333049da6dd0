{# Statistics that are formulas in weighted sums. The sums are taken per class first, and only those are joined to the replicates. #}

{#
    Select one row per value of `keys`, with each statistic as <name> and <name>_se, the sample sizes, and degrees_of_freedom.

    Args:
        totals: A relation with the keys, class_key, draw, the counts and the sums. survey and country come with the class.
        keys: The names of the columns that identify an estimate.
        sums: The names of the sums, each weighted by unit. The first ones are the total weights of `counts`, in their order.
        statistics: A dictionary from each statistic's name to its formula in the sums.
        unreplicated_sums: Further columns, which are only added up.
        counts: The names of the counts of students, which are taken in the first draw. Each gets a count <name>_schools.
        design: The relations of the classes and shifts. The default is get_stored_design().
        base_keys: For shares, those of `keys` that identify the base. A formula may then use base_weight, the sum of weight_sum
            over the other keys. A category that a draw or a class lacks needs no row.
        is_counted_by_base: Whether the counts are those of the base.
#}
{% macro estimate_from_totals(
    totals, keys, sums, statistics, unreplicated_sums=[], counts=['n'], design=none, base_keys=none, is_counted_by_base=false
) %}
    {% set design = design or get_stored_design() %}
    {% set count_key = 'base_key' if is_counted_by_base else 'row_key' %}
    with keyed_totals as materialized (
        select *, hash({{ keys | join(', ') }}) as row_key, hash({{ (base_keys or keys) | join(', ') }}) as base_key
        from {{ totals }} join {{ design.classes }} using (class_key)
    ),

    key_values as materialized (
        select
            row_key,
            any_value(base_key) as base_key,
            {% for key in keys %} any_value({{ key }}) as {{ key }}, {% endfor %}
            min(draw) as first_draw
        from keyed_totals
        group by row_key
    ),

    cluster_sizes as (
        select
            {{ count_key }},
            school_key,
            case when school_key is null then class_key end as cluster_key,
            {% for name in unreplicated_sums + counts %} sum({{ name }}) as {{ name }}, {% endfor %}
            {% for count in counts %} sum(factor * {{ sums[loop.index0] }}) as {{ count }}_weight, {% endfor %}
            bool_and(variance_method = 'none') as is_unclustered
        from keyed_totals
        semi join (select {{ count_key }}, min(first_draw) as draw from key_values group by all) using ({{ count_key }}, draw)
        group by {{ count_key }}, school_key, cluster_key
    ),

    sample_sizes as (
        select
            {{ count_key }},
            {% for name in unreplicated_sums %} sum({{ name }}) as {{ name }}, {% endfor %}
            {% for count in counts %}
                sum({{ count }})::bigint as {{ count }},
                nullif(count(school_key) filter (where {{ count }} > 0), 0) as {{ count }}_schools,
            {% endfor %}
            {% for name, aggregate in {
                'smallest_student_count': 'sum({0})::bigint',
                'smallest_cluster_count': 'count(*) filter (where {0} > 0)',
                'effective_cluster_count': 'pow(sum({0}_weight), 2) / nullif(sum(pow({0}_weight, 2)), 0)',
            }.items() %}
                least({% for count in counts %}{{ aggregate.format(count) }}{{ ', ' if not loop.last }}{% endfor %}) as {{ name }},
            {% endfor %}
            bool_and(is_unclustered) as is_unclustered
        from cluster_sizes
        group by {{ count_key }}
    ),

    replicate_estimates as (
        select * {% for name, formula in statistics.items() %}, {{ formula }} as {{ name }} {% endfor %}
        from ({{ compute_replicate_totals('keyed_totals', sums, design.shifts, base_keys is not none) }})
    )

    {% set estimates %}
        select * exclude (row_key, base_key, first_draw)
        from ({{ combine_replicates('replicate_estimates', statistics) }})
        join key_values using (row_key)
        join sample_sizes using ({{ count_key }})
    {% endset %}
    {{ apply_size_limits(estimates, statistics) }}
{% endmacro %}

{#
    Select the percentage of each value of the column `category` within `keys`, as percent and percent_se. `totals` has n and
    weight_sum. The result's n and n_schools are those of the base.
#}
{% macro estimate_shares(totals, keys, category, design=none) %}
    {{ estimate_from_totals(
        totals, keys + [category], ['weight_sum'], {'percent': compute_percent_of_base()}, design=design, base_keys=keys, is_counted_by_base=true
    ) }}
{% endmacro %}

{% macro compute_percent_of_base() -%}
    100 * weight_sum / nullif(base_weight, 0)
{%- endmacro %}

{#
    Select one row per row_key, draw and replicate, as combine_replicates takes them, with `sums` under that replicate, and with
    base_weight if `has_base`. A replicate that does not change the sums may have no row.
#}
{% macro compute_replicate_totals(keyed_totals, sums, class_shifts, has_base) %}
    {% set slots, output_sums = get_replicate_slots(), sums + (['base_weight'] if has_base else []) %}
    with group_sums as materialized (
        select row_key, any_value(base_key) as base_key, draw {% for name in sums %}, sum(factor * {{ name }}) as {{ name }} {% endfor %}
        from {{ keyed_totals }}
        group by row_key, draw
    ),

    group_shifts as materialized (
        select row_key, base_key, draw, block_key
            {% for name in sums %}{% for slot in slots %}, sum(shift_{{ slot }} * {{ name }}) as {{ name }}_{{ slot }} {% endfor %}{% endfor %}
        from {{ keyed_totals }} join {{ class_shifts }} using (class_key)
        group by row_key, base_key, draw, block_key
    ),

    {% if has_base %}
        {% set slot_suffixes = [] %}
        {% for slot in slots %}{% do slot_suffixes.append('_' ~ slot) %}{% endfor %}
        full_sample_sums as materialized ({{ add_base_weights('group_sums', 'draw', sums, ['']) }}),
        sum_shifts as ({{ add_base_weights('group_shifts', 'draw, block_key', sums, slot_suffixes) }})
    {% else %}
        full_sample_sums as not materialized (from group_sums),
        sum_shifts as (from group_shifts)
    {% endif %}

    select row_key, draw, null::double as variance_factor, null::boolean as uses_first_draw, {{ output_sums | join(', ') }}
    from full_sample_sums
    union all
    select row_key, draw, variance_factor, uses_first_draw
        {% for name in output_sums %}, full_sample_sums.{{ name }} + unnest({{ list_slot_columns(name) }}) {% endfor %}
    from sum_shifts
    join full_sample_sums using (row_key, draw)
    join (select distinct block_key, variance_factor, uses_first_draw from {{ ref('int_replicates') }}) using (block_key)
{% endmacro %}

{#
    Select each row_key of `categories` at every value of the columns `indices` at which its base has a row, with its `sums` and
    base_weight. Each of those is a set of columns, one for each of `suffixes`.
#}
{% macro add_base_weights(categories, indices, sums, suffixes) %}
    select bases.*, row_key
        {% for name in sums %}{% for suffix in suffixes %}, coalesce({{ name ~ suffix }}, 0) as {{ name ~ suffix }} {% endfor %}{% endfor %}
    from (
        select base_key, {{ indices }} {% for suffix in suffixes %}, sum(weight_sum{{ suffix }}) as base_weight{{ suffix }} {% endfor %}
        from {{ categories }} group by all
    ) as bases
    join (select distinct base_key, row_key from {{ categories }}) using (base_key)
    left join (select * exclude (base_key) from {{ categories }}) using (row_key, {{ indices }})
{% endmacro %}

{# Select `rows` once for each of `statistics`, which it has as <name> and <name>_se, with statistic, position, estimate and se. #}
{% macro unpivot_statistics(rows, statistics) %}
    select
        *,
        unnest({{ statistics }}) as statistic,
        unnest(range({{ statistics | length }})) as position,
        unnest([{{ statistics | join(', ') }}]) as estimate,
        unnest([{{ statistics | join('_se, ') }}_se]) as se
    from {{ rows }}
{% endmacro %}
