with file_values as not materialized (
    select survey, scale_key, student_key, n_files, plausible_values[first_position:first_position + n_draws - 1] as draws
    from {{ select_stale_rows(ref('stg_records')) }} join {{ ref('int_official_scales') }} using (survey, country, file_key)
    where plausible_values[first_position] is not null
)

select survey, scale_key, student_key, draws from file_values where n_files = 1
union all
-- Files that share a student have the same values, but one may have only the first draws, so the longest list is used.
select survey, scale_key, student_key, arg_max(draws, len(draws)) from file_values where n_files > 1 group by all
