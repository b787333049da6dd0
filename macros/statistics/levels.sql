{# Return the competency level of `score`, from the columns lowest_level and cuts of int_level_cuts. #}
{% macro assign_competency_level(score) -%}
    lowest_level {% for k in range(1, 7) %} + coalesce({{ score }} >= cuts[{{ k }}], false)::integer {% endfor %}
{%- endmacro %}

{#
    Select one row per group_key, variable_index and level, with percent and percent_at_or_above of the official plausible values.

    Args:
        members, variables: Relations as select_domain_observations takes them.
        links: The rows of link_errors for which percent_shifts and percent_at_or_above_shifts get an entry.
        design: The relations of the classes and shifts. The default is get_stored_design().
#}
{% macro estimate_level_shares(members, variables, links, design=none) %}
    {# reached_k is the weight at or above the k-th cut, so one pass over the replicates serves all levels. #}
    {% set cut_indices, sums, statistics = range(9), [], {} %}
    {% for k in cut_indices %}
        {% do sums.append('reached_' ~ k) %}
        {% do statistics.update({
            'at_' ~ k: '100 * (reached_%d - %s) / nullif(reached_0, 0)' % (k, 0 if loop.last else 'reached_%d' % (k + 1)),
            'from_' ~ k: '100 * reached_%d / nullif(reached_0, 0)' % k,
        }) %}
    {% endfor %}

    with level_scales as materialized (
        select survey, domain, scale_key, variable_index, publisher, lowest_level, len(lower_cuts) as lower_cut_count, lower_cuts || cuts as cuts
        from (select scale_key, variable_index from {{ variables }}) join {{ ref('int_level_cuts') }} using (scale_key)
    ),

    cuts as not materialized (
        select survey, variable_index {% for k in cut_indices[1:] %}, cuts[{{ k }}] as cut_{{ k }} {% endfor %} from level_scales
    ),

    class_totals as materialized (
        select
            group_key,
            variable_index,
            class_key,
            draw,
            sum(share) as n,
            sum(weight) as total_weight,
            sum(unit) as reached_0
            {% for k in cut_indices[1:] %}, sum(case when x >= cut_{{ k }} then unit else 0 end) as reached_{{ k }} {% endfor %}
        from ({{ select_domain_observations(members, 'level_scales') }}) join cuts using (survey, variable_index)
        group by group_key, variable_index, class_key, draw
    ),

    shares as (
        {{ estimate_from_totals('class_totals', ['survey', 'group_key', 'variable_index'], sums, statistics, design=design) }}
    ),

    linked_scales as materialized (
        select level_scales.survey as survey, scale_key, variable_index, cuts, from_year, link_error
        from level_scales
        join {{ ref('int_surveys') }} as surveys using (survey)
        join {{ links }} as links on links.study = surveys.study and to_year = year and links.domain = level_scales.domain
    ),

    -- Half of the weight that crosses each cut between a shift of all values down by the link error and a shift up by it.
    crossing_weights as (
        select group_key, variable_index, from_year, map_from_entries(list((k, weight / 2))) as weights
        from (
            select group_key, variable_index, from_year, k, sum(case when x >= cuts[k] - link_error and x < cuts[k] + link_error then weight else 0 end) as weight
            from (
                select survey, group_key, variable_index, weight, x, case
                    {% for k in cut_indices[1:] %} when abs(x - cut_{{ k }}) <= max_link_error then {{ k }} {% endfor %}
                end as k
                from ({{ select_domain_observations(members, '(select distinct scale_key, variable_index from linked_scales)') }})
                join (from cuts, (select max(link_error) as max_link_error from linked_scales)) using (survey, variable_index)
                where k is not null
            )
            join linked_scales using (survey, variable_index)
            group by group_key, variable_index, from_year, k
        )
        group by group_key, variable_index, from_year
    ),

    crossing_shares as (
        select group_key, variable_index, list({'year': from_year, 'weights': weights} order by from_year) as crossings, any_value(total) as total
        from crossing_weights
        join (select group_key, variable_index, sum(total_weight) / 100 as total from class_totals group by all) using (group_key, variable_index)
        group by group_key, variable_index
    )

    select
        group_key,
        variable_index,
        (lowest_level + k - lower_cut_count)::integer as level,
        case
            when publisher = 'IEA' then ['below low', 'low', 'intermediate', 'high', 'advanced'][k + 1]
            else case when k = 0 then 'below ' else '' end || 'level ' || case
                when lower_cut_count > 0 and k <= lower_cut_count + 1 then ['1a', '1b', '1c'][lower_cut_count + 2 - greatest(k, 1)]
                else greatest(k - lower_cut_count, 1)::varchar
            end
        end as label,
        cuts[k] as lower_cut,
        n,
        n_schools,
        {% for name, column in {'percent': 'at', 'percent_at_or_above': 'from'}.items() %}
            {% for suffix in ['', '_se'] %}
                [{% for k in cut_indices %}{{ column }}_{{ k }}{{ suffix }}, {% endfor %}][k + 1] as {{ name }}{{ suffix }},
            {% endfor %}
            to_json(map_from_entries(list_transform(crossings, lambda cycle: (cycle.year, round(
                (coalesce(cycle.weights[k], 0) {{ '- coalesce(cycle.weights[k + 1], 0)' if column == 'at' }}) / total, 6
            )))))::varchar as {{ name }}_shifts{{ ',' if not loop.last }}
        {% endfor %}
    from shares
    join level_scales using (survey, variable_index)
    join range({{ cut_indices | length }}) as cut_indices (k) on k <= len(cuts)
    left join crossing_shares using (group_key, variable_index)
{% endmacro %}

{# Select `shares`, from estimate_level_shares, with one row per statistic as in unpivot_statistics, and with link_shifts. #}
{% macro unpivot_level_shares(shares) %}
    select * replace (100 * position + level as position), case when statistic = 'percent' then percent_shifts else percent_at_or_above_shifts end as link_shifts
    from ({{ unpivot_statistics(shares, ['percent', 'percent_at_or_above']) }})
{% endmacro %}
