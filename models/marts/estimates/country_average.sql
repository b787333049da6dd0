{{ config(materialized='table_macro', meta={'parameters': ['_result', 'include_benchmarking := false']}) }}

{% set average_rows %}
    with first_rows as (
        select survey, row_key, row_index, input_row, statistic, from_survey
        from "#valid_countries"
        semi join (select min(row_index) as row_index from "#valid_countries" group by survey, row_key) using (row_index)
    ),

    shifts as (
        select survey, row_key, to_json(map_from_entries(list((year, shift) order by year)))::varchar as link_shifts
        from (
            -- The shifts have six decimals. An integer sum gives the same text in any order and DuckDB version.
            select survey, row_key, entry.key as year, sum((1e6 * entry.value)::bigint) / (1e6 * count(*)) as shift
            from (
                select survey, row_key, unnest(map_entries({{ parse_link_shifts('link_shifts') }})) as entry
                from "#valid_countries" where is_counted
            )
            group by all
        )
        group by survey, row_key
    ),

    -- Under the null hypothesis the mean of odds ratios is above 1, so they are tested by the mean of their logarithms.
    log_odds_tests as (
        select survey, row_key, abs(sum(ln(estimate))) / nullif(sqrt(sum(pow(se / estimate, 2))), 0) as log_odds_z_score
        from "#valid_countries"
        where is_counted and statistic = 'odds_ratio' and from_survey is null and estimate > 0
        group by survey, row_key
    ),

    averages as (
        select
            *,
            case
                when variance is null or statistic = 'r_squared' and from_survey is null then null
                when statistic = 'odds_ratio' and from_survey is null then {{ compute_normal_tail('log_odds_z_score') }}
                else {{ compute_difference_p_value('estimate', 'variance', 'welch_term', 'coalesce(to_estimate, estimate)') }}
            end as p_value
        from first_rows
        left join (
            select *, unlinked_variance + coalesce(link_error * link_error, 0) as variance
            from ({{ compute_country_averages('"#valid_countries"') }})
        ) using (survey, row_key)
        left join shifts using (survey, row_key)
        left join log_odds_tests using (survey, row_key)
    )

    select
        {{ replace_fields('input_row', {
            'country': "'average'", 'estimate': 'estimate', 'se': 'sqrt(variance)', 'n': 'n', 'n_schools': 'n_schools',
            'p_value': 'p_value', 'q_value': 'null::double', 'is_conditioned': 'is_conditioned', 'link_shifts': 'link_shifts',
            'link_error': 'link_error', 'from_estimate': 'from_estimate', 'to_estimate': 'to_estimate',
        }) }},
        coalesce(n_countries, 0) as n_countries,
        averaged_countries,
        row_index as "#order"
    from averages
{% endset %}

with {{ define_country_inputs(
    get_rank_columns() + ['name', 'iso3', 'is_significant', 'n_countries', 'averaged_countries', 'from_country', 'trend_note']
) }}

{{ select_validated_rows(average_rows, '"#validation"', '"#order"', ['#order']) }}
