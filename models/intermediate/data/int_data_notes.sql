with countries as (
    select * from {{ select_stale_rows(ref('int_countries')) }}
),

country_notes as (
    select survey, country, 'No sampling weights, so every student counts as 1' as note from countries where not has_weights
    union all
    select
        survey,
        country,
        if(has_any_replicates, 'Some students lack replicates', 'No replicates') || case
            when variance_method = 'schools' then ', so standard errors come from the variation between schools'
                || if(has_all_schools, '', '. A student without a school counts as a school of one')
            else ' and no schools, so standard errors ignore clustering and are probably too small'
        end
    from countries
    where is_linearised
)

select survey, 'design' as topic, note || ': ' || {{ format_truncated_list('country') }} || '.' as note
from country_notes
group by survey, country_notes.note

union all

select survey, 'items', count(*) || ' are left out, since ' || exclusions.exclusion_reason || ': ' || {{ format_truncated_list('item_id') }} || '.'
from {{ select_stale_rows(ref('int_item_exclusions')) }} as exclusions
join {{ ref('int_item_descriptions') }} using (survey, item_key)
where exclusions.exclusion_reason is not null
group by survey, exclusions.exclusion_reason

union all

select survey, 'achievement', 'Only one plausible value, so standard errors lack the imputation variance: ' || {{ format_truncated_list('domain') }} || '.'
from (from {{ select_stale_rows(ref('int_official_scales')) }} qualify max(n_draws) over (partition by survey, country, domain) = 1)
group by survey

union all

select survey, 'achievement', if(n_with_values = 0, 'No plausible values', 'Some students have no plausible values, and are left out of official achievement')
    || ': ' || {{ format_truncated_list('country') }} || '.'
from (
    select survey, country, count(*) as n_students, count(students_with_values.student_key) as n_with_values
    from {{ select_stale_rows(ref('int_students')) }}
    left join (select distinct student_key from {{ select_stale_rows(ref('int_official_values')) }}) as students_with_values using (student_key)
    group by survey, country
)
where n_with_values < n_students
group by survey, n_with_values = 0

union all

select survey, 'items', 'None of the ' || count(*) || ' items whose parameters were loaded, such as ' || min(item_id)
    || ', is among those of the responses, such as ' || any_value(example_item_id) || '. ' || if(
        any_value(regexp_matches(example_item_id, '^[MSR]E')) and bool_or(regexp_matches(item_id, '^[MSR]P')),
        'The parameters are for the paper items, and do not hold for the digital ones: load the digital workbook.',
        'They are of another cycle, grade or mode.'
    )
from {{ select_stale_rows(ref('stg_items')) }}
join (select survey, min(item_id) as example_item_id from {{ ref('int_file_items') }} group by survey) using (survey)
left join (select item_key, true as is_administered from {{ ref('int_file_items') }}) using (item_key)
where origin = 'parameters'
group by survey
having count(is_administered) = 0

union all

select survey, topic, finding from {{ select_stale_rows(ref('stg_findings')) }}
