{{ config(materialized='plain_view') }}

select survey, scale_key, student_key, draws from {{ ref('int_official_values') }}
union all
select survey, scale_key, student_key, draws from {{ ref('int_scaled_values') }}
