{# Comparisons between the countries of a result. #}

{#
    `rows`, from read_result_rows, with the terms of a comparison. is_counted says whether a row enters averages and ranks.
    unlinked_variance is without the link error, which the countries share.
#}
{% macro get_country_rows(rows, include_benchmarking) %}
    select *, {{ compute_welch_term('unlinked_variance', 'n_schools') }} as welch_term
    from (
        select
            input.*,
            estimate is not null and ({{ include_benchmarking }}::boolean or is_benchmarking is not true) as is_counted,
            abs(se * se - coalesce(link_error * link_error, 0)) as unlinked_variance
        from {{ rows }} as input
        left join (select survey, country, is_benchmarking from {{ ref('int_country_names') }}) using (survey, country)
    )
{% endmacro %}

{# Queries for raise_first_error: the countries in `rows`, from get_country_rows, must be independent and comparable. #}
{% macro get_country_checks(rows, include_benchmarking) %}
    {% set argument_check %}
        select 'include_benchmarking must be true or false; got null.' where {{ include_benchmarking }} is null
    {% endset %}
    {% set average_check %}
        select 'The result holds an average already. Pass only its countries.' from {{ rows }} where country = 'average'
    {% endset %}
    {% set link_check %}
        select 'The result has from_survey but not link_error. The countries of a trend in ' || survey
            || ' share that error, so keep the column link_error.'
        from {{ rows }} join {{ ref('int_surveys') }} using (survey)
        where from_survey is not null and not list_contains(column_names, 'link_error') and {{ has_link_errors('study') }}
    {% endset %}
    {#- A computed column gives nearly every row its own key. Rounded values may coincide, hence the second condition. #}
    {% set shared_key_check %}
        select 'In ' || survey || ', ' || case when max(country_count) = 1 then 'no two' else 'hardly any' end
            || ' countries share a key, so there is nothing to compare. The key columns are: ' || {{ format_key_columns() }}
            || '. Drop those that differ by country, such as one computed from estimate, and add them after the call.'
        from (
            select survey, scaling, variable_key, statistic, from_survey, is_oecd, count(*) as country_count, list(country) as country_codes,
                min(row_index) as row_index
            from {{ rows }} where is_counted
            group by survey, scaling, variable_key, statistic, from_survey, is_oecd, row_key
        )
        join (select row_index, column_names, key_values from {{ rows }}) using (row_index)
        group by survey, scaling, variable_key, statistic, from_survey, is_oecd
        having list_unique(flatten(list(country_codes))) > 1 and (
            max(country_count) = 1
            or sum(country_count) = list_unique(flatten(list(country_codes))) and 2 * count_if(country_count = 1) > sum(country_count)
                and regexp_matches(to_json(any_value(key_values)), '":-?\d')
        )
    {% endset %}
    {% set scaling_check %}
        select 'The result has no column scaling, but ' || survey || ' has ' || variable_key || ' on the scalings ' || {{ format_truncated_list('scaling') }}
            || ', which are not comparable. Keep that column, or add null as scaling if the result uses no plausible values.'
        from (select survey, lower(domain) as variable_key, scaling from {{ ref('int_scales') }})
        semi join (from {{ rows }} where not has_scaling and statistic is distinct from 'ep') using (survey, variable_key)
        group by survey, variable_key
        having count(*) > 1
    {% endset %}
    {{ return([argument_check] + get_result_checks(rows) + [average_check, link_check, shared_key_check, scaling_check]) }}
{% endmacro %}

{#
    The CTEs "#rows", "#countries" (get_country_rows) and "#validation" of a table macro with the parameters _result and
    include_benchmarking. "#valid_countries" has the same rows, and yields none before the validation has passed.
#}
{% macro define_country_inputs(dropped_columns, extra_checks=[]) %}
    "#rows" as ({{ read_result_rows('query_table(_result)', dropped_columns) }}),
    "#countries" as materialized ({{ get_country_rows('"#rows"', 'include_benchmarking') }}),
    "#validation" as materialized ({{ raise_first_error(extra_checks + get_country_checks('"#countries"', 'include_benchmarking')) }}),
    "#valid_countries" as not materialized (from "#countries" where (from "#validation"))
{% endmacro %}

{# One row per survey and row_key of `rows`, from get_country_rows, with the plain mean of the countries that count. #}
{% macro compute_country_averages(rows) %}
    select
        survey,
        row_key,
        count(*) as n_countries,
        to_json(list_sort(list(country)))::varchar as averaged_countries,
        avg(estimate) as estimate,
        case when count(se) = count(*) then sum(unlinked_variance) / pow(count(*), 2) end as unlinked_variance,
        sum(welch_term) / pow(count(*), 4) as welch_term,
        avg(link_error) as link_error,
        avg(from_estimate) as from_estimate,
        avg(to_estimate) as to_estimate,
        sum(n) as n,
        sum(n_schools) as n_schools,
        bool_and(is_conditioned) as is_conditioned
    from {{ rows }}
    where is_counted
    group by survey, row_key
{% endmacro %}

{# Each ordered pair of the countries in `rows`, from get_country_rows, with their difference, its variance and its p_value. #}
{% macro compare_country_pairs(rows) %}
    select *, {{ compute_difference_p_value('difference', 'variance', 'welch_term', 'magnitude') }} as p_value
    from (
        select
            one.row_index as row_index,
            other.country as other_country,
            -- Estimates that differ by rounding error are tied.
            case when abs(one.estimate - other.estimate) > 1e-12 * abs(one.estimate) then one.estimate - other.estimate else 0 end as difference,
            one.unlinked_variance + other.unlinked_variance + pow(coalesce(one.link_error - other.link_error, 0), 2) as variance,
            one.welch_term + other.welch_term as welch_term,
            one.estimate as magnitude,
            one.n + other.n as n,
            one.n_schools + other.n_schools as n_schools
        from {{ rows }} as one
        join {{ rows }} as other on other.survey = one.survey and other.row_key = one.row_key and other.country <> one.country
        where one.estimate is not null and other.estimate is not null
    )
{% endmacro %}
