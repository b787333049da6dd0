with paths as (
    select * from {{ select_stale_rows(ref('int_student_paths')) }} where is_routed and path_key is not null
),

pools as (
    select domain_key, list({'item_id': item_id, 'max_score': max_score, 'can_route': can_route}) as pool
    from {{ ref('int_items') }} join (select distinct item_key, domain_key from {{ ref('int_profile_codes') }}) using (item_key)
    group by domain_key
),

samples as (
    select survey, domain_key, list({'path_key': path_key, 'country': country, 'code_keys': code_keys}) as students
    from {{ select_stale_rows(ref('int_responses')) }}
    join (
        select student_key, domain_key, country, path_key from {{ select_stale_rows(ref('int_student_scores')) }}
        semi join paths using (domain_key, path_key) where administered_key <> 0
    ) using (student_key)
    group by survey, domain_key
),

path_lists as (
    select domain_key, list({'path_key': path_key, 'testlets': testlets}) as path_list
    from (select distinct domain_key, path_key, testlets from paths)
    semi join (from {{ select_stale_rows(ref('int_student_scores')) }} where administered_key <> 0) using (domain_key, path_key)
    group by domain_key
),

fits as (
    select survey, domain_key, fit_routing(pool, codes, students, path_list) as steps
    from samples join pools using (domain_key) join ({{ select_code_lists(ref('int_profile_codes')) }}) using (domain_key) join path_lists using (domain_key)
)

select survey, domain_key, unnest(steps, max_depth := 2) from fits
