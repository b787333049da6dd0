{{ config(meta={'area': 'background'}, post_hook='{{ create_backgrounds() }}') }}

with standard_variables as (
    select survey, variable, label, variable <> 'weight' as is_text, column_index
    from (select distinct survey from {{ select_stale_rows(ref('int_students')) }}), (
        values
            ('survey', 'Survey', 1),
            ('country', 'Country', 2),
            ('student_id', 'Student', 3),
            ('school_id', 'School', 4),
            ('booklet', 'Booklet', 5),
            ('weight', 'Sampling weight', 6),
            ('sex', 'Sex: female or male', 7)
    ) as standard_variables (variable, label, column_index)
),

file_variables as (
    select * from {{ select_stale_rows(ref('stg_variables')) }}
),

-- If files label a variable differently, only the labels that are the same in all countries are used.
common_labels as (
    select survey, variable_key, map_from_entries(list((value, label) order by try_cast(value as double), value) filter (label is not null)) as labels
    from (select survey, variable_key, value, min(label) filter (not differs_by_country) as label from {{ ref('int_value_labels') }} group by all)
    group by survey, variable_key
),

merged_variables as (
    select
        survey,
        variable_key,
        arg_min(name, precedence) as variable,
        arg_min(label, precedence) as label,
        to_json(any_value(if(common.survey is null, value_labels, labels)) filter (cardinality(value_labels) > 0))::varchar as value_labels,
        bool_or(is_text) as is_text,
        -- A variable with labels for non-missing values is categorical, regardless of its codes.
        bool_or(cardinality(value_labels) > len(missing_codes) + 1 and missing_range is null) as is_labelled,
        7 + row_number() over (partition by survey order by min(precedence)) as variable_number
    from file_variables left join common_labels as common using (survey, variable_key)
    group by survey, variable_key
)

select survey, variable as variable_key, variable, label, is_text, false as is_labelled, column_index as variable_number from standard_variables
union all by name
select * from merged_variables
