{{ config(meta={'area': 'responses'}) }}
-- depends_on: {{ ref('int_fingerprints') }}
with records as not materialized (
    select survey, student_key, code_keys
    from {{ select_stale_rows(ref('stg_records')) }}
    where kind = 'responses' and len(code_keys) > 0
),

multi_file_students as (
    select student_key from records group by student_key having count(*) > 1
),

-- Files that contain the same student and item have the same response, so min() can take either.
merged_responses as (
    select survey, student_key, item_key, min(code_key) as code_key
    from (select survey, student_key, unnest(code_keys) as code_key from records semi join multi_file_students using (student_key))
    join (select code_key, item_key from {{ ref('stg_codes') }}) using (code_key)
    group by survey, student_key, item_key
)

select * from records anti join multi_file_students using (student_key)
union all
select survey, student_key, list(code_key order by item_key) from merged_responses group by survey, student_key
