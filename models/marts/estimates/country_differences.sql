{{ config(materialized='table_macro', meta={'parameters': ['_result', 'include_benchmarking := false']}) }}

{% set difference_rows %}
    with average_terms as (
        select
            one.row_index as row_index,
            one.estimate as magnitude,
            one.estimate - average.estimate as difference,
            -- An average that includes the country shares a part of its error.
            case when is_counted then 1 / n_countries else 0 end as own_share,
            one.unlinked_variance * (1 - 2 * own_share) + average.unlinked_variance
                + pow(coalesce(one.link_error - average.link_error, 0), 2) as variance,
            one.welch_term * (pow(1 - own_share, 4) - pow(own_share, 4)) + average.welch_term as welch_term,
            -- The standard error of a share or an odds ratio shrinks with its estimate, so the test uses at least that at the average.
            case when one.from_survey is null then case
                when one.statistic in ('percent', 'percent_at_or_above') then average.estimate * (100 - average.estimate) / nullif(one.n, 0)
                when one.statistic = 'odds_ratio' then one.unlinked_variance * pow(average.estimate / nullif(one.estimate, 0), 2)
            end end as null_variance,
            case when one.se > 1e-10 * abs(one.estimate)
                then variance + greatest(null_variance - one.unlinked_variance, 0) * pow(1 - own_share, 2)
            end as test_variance,
            average.n + case when is_counted then 0 else one.n end as n,
            average.n_schools + case when is_counted then 0 else one.n_schools end as n_schools
        from "#valid_countries" as one
        left join ({{ compute_country_averages('"#valid_countries"') }}) as average using (survey, row_key)
        where not is_counted or n_countries > 1
    ),

    differences as (
        select row_index, other_country, difference, variance, n, n_schools, p_value from ({{ compare_country_pairs('"#valid_countries"') }})
        union all
        select row_index, 'average', difference, variance, n, n_schools,
            {{ compute_difference_p_value('difference', 'test_variance', 'welch_term', 'magnitude') }}
        from average_terms
    )

    select
        unnest(input_row),
        other_country,
        difference as estimate,
        sqrt(variance) as se,
        n::bigint as n,
        n_schools::bigint as n_schools,
        p_value,
        row_index as "#order"
    from differences join (select row_index, input_row from "#valid_countries") using (row_index)
{% endset %}

with {{ define_country_inputs(get_rank_columns() + get_trend_columns() + [
    'estimate', 'se', 'n', 'n_schools', 'p_value', 'q_value', 'is_significant', 'link_shifts', 'n_countries',
]) }}

{{ select_validated_rows(difference_rows, '"#validation"', '"#order", other_country', ['#order']) }}
