{{ config(materialized='table_macro', meta={'parameters': ['_relation']}) }}

{% set column_check %}
    select case
        when not list_has_all(column_names, ['survey', 'country', 'replicate', 'estimate'])
            then 'combined needs the columns survey, country, replicate and estimate; the relation has '
                || array_to_string(column_names[:-2], ', ') || '.'
        when list_contains(column_names, 'se') then 'combined: the column name se is reserved for the result. Alias or drop it.'
    end
    from (select column_names from "#rows" limit 1)
{% endset %}

{% set country_check %}
    select 'The warehouse has no country ' || concat(survey, ' ', country) || '.' from "#estimates" where n_replicates is null
{% endset %}

{#- A join with plausible_values has a row per scaling, and an aggregate over those rows leaves no trace of it. #}
{% set scaling_check %}
    select 'combined: ' || survey || ' has plausible values of the scalings ' || array_to_string(list_sort(list(distinct scaling)), ', ')
        || ', and the relation has draw but no column scaling, so an estimate may mix them. Select and group by scaling.'
    from {{ ref('int_scales') }}
    semi join (from "#rows" where draw is not null and not list_contains(column_names, 'scaling')) using (survey)
    group by survey
    having count(distinct scaling) > 1
{% endset %}

{% set replicate_check %}
    select survey || ' ' || country || ' has the replicates 0 to ' || n_replicates || ', and each estimate needs one row for each. One has '
        || count(*) || ' row(s). Every column but estimate, replicate and draw is a key.'
    from "#estimates"
    group by survey, country, n_replicates, row_key, draw
    having count(*) <> n_replicates + 1 or count(distinct replicate) filter (where replicate between 0 and n_replicates) <> count(*)
{% endset %}

{% set draw_check %}
    select 'combined: in ' || survey || ' ' || country || ' an estimate has rows for ' || min(draw_count) || ' of ' || (max(highest_draw) - min(lowest_draw) + 1)
        || ' draws. Add rows for the others, such as a total of 0. Every column but estimate, replicate and draw is a key.'
    from (
        select survey, country, scaling, count(*) as draw_count, min(draw) as lowest_draw, max(draw) as highest_draw
        from "#estimates" where replicate = 0 group by survey, country, scaling, row_key
    )
    group by survey, country, scaling
    having min(draw_count) < max(highest_draw) - min(lowest_draw) + 1
{% endset %}

{% set combined_rows %}
    with deviations as materialized (
        select
            *,
            avg(estimate - full_estimate) filter (where replicate > 0) over one_draw as mean_deviation,
            sqrt(sum(pow(estimate - full_estimate, 2)) over one_draw) as deviation_norm
        from (
            select * exclude (key_values), any_value(case when replicate = 0 then estimate end) over (partition by row_key, draw) as full_estimate
            from "#estimates" where (from "#validation")
        )
        window one_draw as (partition by row_key, draw)
    ),

    -- Linearisation raises one class at a time, which increases a total in every replicate, so the mean deviation is subtracted.
    -- It holds only for a statistic that is smooth in the weights. A median is constant, or discontinuous.
    replicated as (
        select
            row_key,
            draw,
            case when replicate > 0 then variance_factor end as variance_factor,
            uses_first_draw,
            case
                when replicate = 0 or not is_linearised then estimate
                when deviation_norm > 0
                    and n_replicates * abs(mean_deviation) <= 10 * {{ get_linearisation_step() }} * abs(full_estimate) + deviation_norm / 100
                    then estimate - mean_deviation
            end as estimate
        from deviations
    )

    select unnest(key_values), estimate, case when {{ is_within_size_limits('n', 'n_schools') }} then estimate_se end as se
    from ({{ combine_replicates('replicated', ['estimate']) }})
    join (select distinct row_key, key_values, coalesce(n, n_students) as n, n_schools from "#estimates" where replicate = 0) using (row_key)
{% endset %}

with "#rows" as materialized (
    select
        struct_pack(*columns(lambda name: not list_contains(['estimate', 'replicate', 'draw'], lower(name)))) as key_values,
        {{ lowercase_list(list_column_names()) }} as column_names,
        unnest(struct_pack(*columns(*))::{{ format_struct_type('#placeholder', {
            'survey': 'varchar', 'country': 'varchar', 'replicate': 'integer', 'draw': 'integer', 'estimate': 'double', 'n': 'double',
            'n_schools': 'double', 'scaling': 'varchar',
        }) }})
    from (select *, true as "#placeholder" from query_table(_relation))
),

"#estimates" as materialized (
    select
        * exclude (column_names) replace (coalesce(draw, 1) as draw, case when isfinite(estimate) then estimate end as estimate),
        hash(key_values) as row_key
    from "#rows" left join {{ ref('int_countries') }} using (survey, country)
),

"#validation" as materialized ({{ raise_first_error([column_check, country_check, scaling_check, replicate_check, draw_check]) }})

{{ select_validated_rows(combined_rows, '"#validation"', 'all', ['#placeholder']) }}
