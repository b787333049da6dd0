{{ config(materialized='table_macro', meta={'parameters': ['_result', 'alpha := 0.05', 'include_benchmarking := false']}) }}

{% set alpha_check %}
    select 'alpha must be between 0 and 1; got ' || coalesce(alpha::varchar, 'null') || '.' where (alpha > 0 and alpha < 1) is not true
{% endset %}

{% set ranked_rows %}
    with counted as materialized (
        select row_index, survey, row_key, country, estimate, unlinked_variance, welch_term, link_error, n, n_schools
        from "#valid_countries" where is_counted
    ),

    comparisons as (
        select
            row_index,
            count(*) filter (where difference < 0) as higher_count,
            count(*) filter (where is_significant and difference < 0) as significantly_higher_count,
            count(*) filter (where is_significant and difference > 0) as significantly_lower_count
        from (select *, p_value < alpha as is_significant from ({{ compare_country_pairs('counted') }}))
        group by row_index
    )

    select
        unnest(input_row),
        case when is_counted then 1 + coalesce(higher_count, 0) end as rank,
        case when is_counted and se is not null then 1 + coalesce(significantly_higher_count, 0) end as highest_rank,
        case when is_counted and se is not null then country_count - coalesce(significantly_lower_count, 0) end as lowest_rank,
        country_count as n_countries,
        (first_index, not is_counted, higher_count, country) as "#order"
    from (
        select *, count(*) filter (where is_counted) over same_key as country_count, min(row_index) over same_key as first_index
        from "#valid_countries"
        window same_key as (partition by survey, row_key)
    )
    left join comparisons using (row_index)
{% endset %}

with {{ define_country_inputs(get_rank_columns() + ['n_countries'], [alpha_check]) }}

{{ select_validated_rows(ranked_rows, '"#validation"', '"#order"', ['#order']) }}
