{# Which rows of a result are the same quantity, for the same population, in two cycles. #}

{% macro read_trend_rows(relation) %}
    {{ read_result_rows(relation, get_rank_columns() + ['p_value', 'q_value', 'is_significant', 'link_shifts']) }}
{% endmacro %}

{#
    One row per row_key of `rows`, with trend_key, which ignores what may differ between cycles for the same quantity: a code's
    type, a variable's letter case, memberships, and the labels of codes. label_key stands for those labels.
#}
{% macro normalize_trend_keys(rows) %}
    select
        row_key,
        hash(list_transform(entries, lambda entry: case
            when list_contains(label_columns || ['is_oecd', 'is_benchmarking'], lower(entry.key)) then null
            when lower(entry.key) = 'variable' then lower(entry.value)
            else regexp_replace(entry.value, '(^|=)(-?)0*(\d+?)(?:\.0*|(\.\d*[1-9])0*)?$', '\1\2\3\4')
        end)) as trend_key,
        regexp_replace(lower(array_to_string(list_transform(
            list_filter(entries, lambda entry: list_contains(label_columns, lower(entry.key))), lambda entry: entry.value
        ), '')), '[^\pL\pN]', '', 'g') as label_key
    from (
        select
            row_key,
            map_entries(to_json(key_values)::map(varchar, varchar)) as entries,
            -- Beside any other statistic, label is a grouping column.
            list_transform(column_names, lambda column_name: column_name || '_label') || case
                when statistic in ('percent', 'percent_at_or_above', 'coefficient', 'odds_ratio')
                    and list_has_any(column_names, ['value', 'level', 'term']) then ['label']
            end as label_columns
        from {{ rows }}
        semi join (select min(row_index) as row_index from {{ rows }} group by row_key) using (row_index)
    )
{% endmacro %}

{#
    `rows`, from read_trend_rows, with what a comparison of cycles depends on: the series of surveys, the population (participant
    and grade), the scale, a model's predictors, and for a share at a level its level_bounds.
#}
{% macro get_cycle_rows(rows) %}
    select
        * exclude (all_cuts, cut_index),
        case
            when not is_level_share then null
            when level is null then all_cuts
            else [
                case when label ^@ 'below' is not true then all_cuts[cut_index] end,
                case when statistic is distinct from 'percent_at_or_above' then all_cuts[cut_index + 1] end
            ]
        end as level_bounds
    from (
        select
            input.*,
            trend_key,
            label_key,
            study,
            year,
            -- PISA 2000 is three surveys. Elsewhere the rest of the name is the grade, or a sample such as the bridge.
            study || case
                when study = 'PISA' and year = 2000 then ''
                when year is not null then regexp_replace(input.survey, '^\D*\d{4}', '')
            end as series,
            coalesce(population, input.country) as population,
            -- A column of the relation has no scaling, even if it has a domain's name.
            domains.variable_key is not null and coalesce(input.scaling <> {{ get_draws_scaling_name() }}, not input.has_scaling) as is_domain,
            stored_variables.variable_key is not null as is_stored_variable,
            case when input.statistic in ('coefficient', 'odds_ratio', 'r_squared') then predictors end as predictors,
            coalesce(input.statistic = 'coefficient' and has_domain_predictor, false) as has_domain_predictor,
            case
                when input.statistic = 'ep' then false
                when input.has_scaling and input.scaling is distinct from {{ get_draws_scaling_name() }} then false
                when input.has_scaling or input.variable_key is null then scaled_surveys.survey is not null
                else coalesce(domains.has_user_scaling, false)
            end as is_scaling_unknown,
            lower_cuts || cuts as all_cuts,
            input.level - lowest_level + len(lower_cuts) as cut_index,
            coalesce(
                cuts is not null and is_domain and coalesce(input.statistic in ('percent', 'percent_at_or_above'), input.label like '%level %'), false
            ) as is_level_share
        from {{ rows }} as input
        join ({{ normalize_trend_keys(rows) }}) using (row_key)
        left join (select survey, study, year from {{ ref('int_surveys') }}) using (survey)
        left join (select survey, country, population from {{ ref('int_populations') }}) using (survey, country)
        left join (
            select survey, lower(domain) as variable_key, bool_or(scaling <> 'official') as has_user_scaling from {{ ref('int_scales') }} group by all
        ) as domains using (survey, variable_key)
        left join (
            select survey, country, variable_key, list_sort(list(distinct lower(split_part(term, '=', 1)))) as predictors,
                bool_or(lower(term) in (select lower(domain) from {{ ref('int_scales') }})) as has_domain_predictor
            from {{ rows }} where statistic in ('coefficient', 'odds_ratio') group by all
        ) using (survey, country, variable_key)
        left join (select distinct survey from {{ ref('int_scales') }} where scaling <> 'official') as scaled_surveys using (survey)
        left join (select survey, variable_key from {{ ref('int_variables') }}) as stored_variables using (survey, variable_key)
        left join (select survey, lower(domain) as variable_key, lowest_level, lower_cuts, cuts from {{ ref('int_level_cuts') }})
            using (survey, variable_key)
    )
{% endmacro %}

{# The pairs of rows in `cycle_rows`, from get_cycle_rows, that have the same key and population in two cycles of a series. #}
{% macro match_cycle_rows(cycle_rows) %}
    select
        later.survey as later_survey,
        earlier.survey as earlier_survey,
        earlier.year as earlier_year,
        later.row_index as later_index,
        earlier.row_index as earlier_index,
        null::varchar as mismatch
    from {{ cycle_rows }} as later
    join {{ cycle_rows }} as earlier
        on earlier.series = later.series and earlier.population = later.population and earlier.trend_key = later.trend_key
        and earlier.year < later.year
{% endmacro %}

{#
    The rows of `cycle_rows` that have no match in another cycle of their series, once for each such cycle, in the shape of `pairs`
    from match_cycle_rows. mismatch is the reason. A code that stands for different populations in the two cycles has one row.
#}
{% macro get_unmatched_rows(cycle_rows, pairs) %}
    with input_surveys as materialized (select distinct survey, series, year from {{ cycle_rows }}),

    cycle_pairs as materialized (
        select later.survey as later_survey, earlier.survey as earlier_survey, earlier.year as earlier_year
        from input_surveys as later join input_surveys as earlier on earlier.series = later.series and earlier.year < later.year
    )

    select
        cycle_pairs.*,
        later.row_index as later_index,
        null::bigint as earlier_index,
        coalesce(
            later.country || ' is ' || earlier.population || ' in ' || earlier.survey || ', but ' || later.population || ' in ' || later.survey || '.',
            'No matching row in ' || cycle_pairs.earlier_survey || '.'
        ) as mismatch
    from cycle_pairs
    join {{ cycle_rows }} as later on later.survey = cycle_pairs.later_survey
    anti join {{ pairs }} as pairs on pairs.later_index = later.row_index and pairs.earlier_survey = cycle_pairs.earlier_survey
    left join {{ cycle_rows }} as earlier
        on earlier.survey = cycle_pairs.earlier_survey and earlier.country = later.country and earlier.trend_key = later.trend_key
    union all
    select cycle_pairs.*, null, earlier.row_index, 'No matching row in ' || cycle_pairs.later_survey || '.'
    from cycle_pairs
    join {{ cycle_rows }} as earlier on earlier.survey = cycle_pairs.earlier_survey
    anti join {{ pairs }} as pairs on pairs.earlier_index = earlier.row_index and pairs.later_survey = cycle_pairs.later_survey
    anti join {{ cycle_rows }} as later
        on later.survey = cycle_pairs.later_survey and later.country = earlier.country and later.trend_key = earlier.trend_key
    union all
    select survey, null, null, row_index, null, case
        when series is null then survey || ' is not a loaded survey with a study and year in its name.'
        else 'The result has no other cycle of ' || survey || '.'
    end
    from {{ cycle_rows }}
    where survey not in (select later_survey from cycle_pairs union all select earlier_survey from cycle_pairs)
{% endmacro %}

{# Queries for raise_first_error on `cycle_rows`, from get_cycle_rows. #}
{% macro get_trend_input_checks(cycle_rows) %}
    {% set trend_check %}
        select 'The result has the column from_survey, so it is a trend already. Pass the result that it was computed from, '
            || 'or alias the column if it is a grouping column.'
        from (select column_names from {{ cycle_rows }} limit 1) where list_contains(column_names, 'from_survey')
    {% endset %}
    {% set average_check %}
        select 'The average of ' || survey || ' has no column averaged_countries, so its countries cannot be compared between cycles. '
            || 'Keep that column, or take the country_average of the trend.'
        from {{ cycle_rows }} where country = 'average' and not list_contains(column_names, 'averaged_countries')
    {% endset %}
    {% set level_check %}
        select 'The result has shares at a level in ' || survey || ' but no column variable. Keep it: the cuts depend on the domain and cycle.'
        from {{ cycle_rows }} where variable_key is null and study = 'PISA' and (label like '%level %' and level is not null or link_shifts is not null)
    {% endset %}
    {{ return([trend_check] + get_result_checks(cycle_rows, 'trend_key') + [average_check, level_check]) }}
{% endmacro %}

{# Queries for raise_first_error on `pairs`, from match_cycle_rows of `cycle_rows`. #}
{% macro get_trend_pair_checks(cycle_rows, pairs) %}
    {% set match_check %}
        select 'trend: no row matches one in another cycle of the same study and grade. The surveys are: '
            || array_to_string(list_sort(list(distinct survey)), ', ') || '. The key columns are: ' || {{ format_key_columns() }}
            || '. A trend needs the same country and keys in two cycles, the year in each survey''s name, and official plausible values.'
        from {{ cycle_rows }}
        having not exists (from {{ pairs }})
            and not exists (
                select 1 from {{ cycle_rows }} where series is not null group by series, country, trend_key having min(year) < max(year)
            )
    {% endset %}
    {% set scaling_check %}
        select 'trend: ' || survey || ' has a user-defined scaling, which is on no common scale with another cycle, and ' || case
            when has_scaling then 'a result by draw does not identify its scaling. If it uses only official values, replace scaling by ''official''.'
            else 'the result has no column scaling. Keep that column, or add null as scaling if the result uses no plausible values.'
        end
        from {{ cycle_rows }}
        semi join (select unnest([later_index, earlier_index]) as row_index from {{ pairs }}) using (row_index)
        where is_scaling_unknown
    {% endset %}
    {% set average_check %}
        with averages as materialized (
            select row_index, any_value(survey || ' ' || averaged_countries) as description,
                list_sort(list(coalesce(population, country))) as populations
            from (select row_index, survey, averaged_countries, unnest(try_cast(averaged_countries as json)::varchar[]) as country from {{ cycle_rows }})
            left join {{ ref('int_populations') }} using (survey, country)
            group by row_index
        )
        select 'trend: the averages are of different countries or grades: ' || earlier.description || ' and ' || later.description
            || '. Take the country_average of the trend, which has the countries of both cycles.'
        from {{ pairs }}
        join averages as later on later.row_index = later_index
        join averages as earlier on earlier.row_index = earlier_index
        where later.populations <> earlier.populations
    {% endset %}
    {{ return([match_check, scaling_check, average_check]) }}
{% endmacro %}
