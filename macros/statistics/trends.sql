{#
    The change for each of `pairs`, from match_cycle_rows or get_unmatched_rows of `cycle_rows`, with the sort key "#order".
    The columns are the later row's. `user_link_error` is SQL for a link error in the variable's unit, or null.
#}
{% macro compute_changes(pairs, cycle_rows, user_link_error) %}
    with scale_origins as (
        select subject, min(first_year) as origin_year from {{ ref('level_cuts') }} where publisher = 'OECD' group by subject
    ),

    published_links as (
        select study, domain as variable_key, to_year as year, map_from_entries(list((from_year::integer, links.link_error))) as link_errors_by_year
        from {{ ref('link_errors') }} as links
        group by study, domain, to_year
    ),

    compared as (
        select
            coalesce(later.input_row, earlier.input_row) as input_row,
            (later.row_index is null, coalesce(later.row_index, earlier.row_index), earlier_year, later_survey, earlier_survey) as sort_key,
            later_survey,
            earlier_survey,
            earlier.country as earlier_country,
            earlier.estimate as earlier_estimate,
            later.estimate as later_estimate,
            earlier.se * earlier.se + later.se * later.se as sampling_variance,
            {{ compute_welch_term('pow(earlier.se, 2)', 'earlier.n_schools') }} + {{ compute_welch_term('pow(later.se, 2)', 'later.n_schools') }} as welch_term,
            earlier.n + later.n as n,
            earlier.n_schools + later.n_schools as n_schools,
            {{ user_link_error }} as user_link,
            coalesce(mismatch, case
                when later.is_level_share and later.level_bounds is distinct from earlier.level_bounds then case
                    when later.level is null then 'The cycles have different levels, and the result has no column level.'
                    else 'The level has different cuts in the two cycles.'
                end
                when later.predictors <> earlier.predictors then 'The models of the two cycles have different predictors.'
                when later.study = 'PISA' and later.is_domain and user_link is null and earlier.year < origin_year and origin_year <= later.year
                    then 'The ' || subject || ' scale begins in ' || origin_year || '.'
            end) as incomparability,
            later.label_key <> earlier.label_key and later.label_key <> '' and earlier.label_key <> '' and not later.is_level_share as has_other_labels,
            {{ get_scale_dependence('later') }} as dependence,
            -- A background variable may be an index, which each cycle scales anew.
            later.variable_key is not null and not later.is_domain and later.scaling is null as is_background,
            {{ has_link_errors('later.study') }} as has_links,
            case
                when dependence = 'level' then {{ compute_level_link_error('later.link_shifts', 'link_errors_by_year', 'earlier.year', 'user_link') }}
                when dependence = 'share' then case when user_link = 0 then 0 end
                when dependence = 'location' then coalesce(user_link, case
                    -- An intercept also moves with the scale of a predictor.
                    when later.has_domain_predictor then null
                    when later.is_domain and regexp_full_match(later.statistic, 'mean|p[\d.]+|coefficient') then link_errors_by_year[earlier.year]
                end)
            end as link,
            case
                when link is not null or dependence = 'none' then null
                when is_background and user_link is null
                    then 'The variable may be scaled anew in each cycle. Pass link_error := 0 if its scale is the same.'
                when dependence = 'unit' or not has_links and user_link is null then null
                when user_link is not null then 'link_error cannot be converted to the unit of this statistic.'
                else 'The link error is not known.'
            end as missing_link
        from {{ pairs }}
        left join {{ cycle_rows }} as later on later.row_index = later_index
        left join {{ cycle_rows }} as earlier on earlier.row_index = earlier_index
        left join scale_origins on subject = split_part(later.variable_key, '_', 1)
        left join published_links
            on published_links.study = later.study and published_links.variable_key = later.variable_key and published_links.year = later.year
    ),

    changes as (
        select
            *,
            case when incomparability is null then later_estimate - earlier_estimate end as change,
            case when change is not null and missing_link is null then sampling_variance + coalesce(link * link, 0) end as variance,
            {{ compute_difference_p_value('change', 'variance', 'welch_term', 'later_estimate') }} as change_p_value
        from compared
    )

    select
        {{ replace_fields('input_row', {'survey': 'later_survey', 'estimate': 'change', 'se': 'sqrt(variance)', 'n': 'n', 'n_schools': 'n_schools'}) }},
        earlier_survey as from_survey,
        earlier_estimate as from_estimate,
        later_estimate as to_estimate,
        case when change is not null then link end as "link_error",
        change_p_value as p_value,
        earlier_country as from_country,
        coalesce(incomparability, missing_link, case when has_other_labels then 'The code has different labels in the two cycles.' end) as trend_note,
        sort_key as "#order"
    from changes
{% endmacro %}

{#
    How a row of get_cycle_rows depends on the scale of its variable:
    location  it moves with the scale's origin, or may do so
    unit      a shift of the scale cancels, but it is in the scale's unit
    level     it is a share at a level
    share     it is another share or odds that moves with the origin
    none      it is independent of the scale
#}
{% macro get_scale_dependence(row) -%}
    case
        when {{ row }}.is_level_share then 'level'
        when {{ row }}.statistic in ('correlation', 'r_squared', 'percent_between', 'ep') then 'none'
        when {{ row }}.statistic in ('coefficient', 'odds_ratio') and {{ row }}.term <> '(Intercept)' then 'none'
        when {{ row }}.statistic in ('sd', 'gap', 'between_schools', 'within_schools') then 'unit'
        when {{ row }}.statistic = 'percent_of_students' and {{ row }}.is_domain then 'none'
        when {{ row }}.statistic in ('percent', 'percent_at_or_above', 'percent_of_students', 'odds_ratio') then case
            when {{ row }}.scaling is not null then 'share'
            when {{ row }}.has_scaling or {{ row }}.is_stored_variable then 'none'
            else 'share'
        end
        else 'location'
    end
{%- endmacro %}

{# TIMSS and PIRLS publish their trends without link errors. #}
{% macro has_link_errors(study) -%}
    coalesce({{ study }} not in ('TIMSS', 'PIRLS', 'TIMSS/PIRLS'), true)
{%- endmacro %}

{#
    The link error of a share at a level, in percentage points. `link_shifts` has it for each published link error in the map
    `link_errors_by_year`. For `user_link`, which is in score points, the shift of the nearest published one is scaled in proportion.
#}
{% macro compute_level_link_error(link_shifts, link_errors_by_year, from_year, user_link) -%}
    case
        when {{ user_link }} is null then abs({{ parse_link_shifts(link_shifts) }}[{{ from_year }}])
        when {{ user_link }} = 0 then 0
        else list_min(list_transform(map_entries({{ parse_link_shifts(link_shifts) }}), lambda shift: {
            'distance': abs({{ link_errors_by_year }}[shift.key] - {{ user_link }}),
            'scaled_shift': abs(shift.value) * {{ user_link }} / {{ link_errors_by_year }}[shift.key]
        }))['scaled_shift']
    end
{%- endmacro %}

{# The column link_shifts is JSON text, which every client can hold. #}
{% macro parse_link_shifts(text) -%}
    (try_cast(try_cast({{ text }} as json) as map(integer, double)))
{%- endmacro %}
