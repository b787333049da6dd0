-- The key of a set of items is the XOR of their item keys.
with responses as (
    select * from {{ select_stale_rows(ref('int_responses')) }}
),

student_totals as (
    select
        student_key,
        domain_key,
        bit_xor(item_key) as administered_key,
        bit_xor(if(score is null, 0, item_key)) as form_key,
        sum(score)::integer as score,
        sum(if(score is null, 0, max_score))::integer as max_score,
        bool_or(is_paper) as is_paper
    from (select student_key, unnest(code_keys) as code_key from responses)
    join {{ select_stale_rows(ref('int_profile_codes')) }} using (code_key)
    group by student_key, domain_key
),

students as (
    select * from {{ select_stale_rows(ref('int_students')) }} semi join responses using (student_key)
),

country_domains as (
    select survey, country, domain_key, domain, is_mostly_paper
    from (
        select survey, country, domain_key, avg(is_paper::integer) > 0.5 as is_mostly_paper
        from student_totals join students using (student_key)
        group by survey, country, domain_key
    )
    join {{ ref('int_domain_models') }} using (survey, domain_key)
)

select
    survey,
    country,
    student_key,
    domain_key,
    case
        when path_key is not null then hash(path_key)
        when booklet is null then hash(coalesce(administered_key, 0))
        else hash(booklet, mode, coalesce(student_totals.is_paper, is_mostly_paper), if(domain = 'science', science_form, null))
    end as booklet_key,
    path_key,
    student_totals.is_paper,
    coalesce(administered_key, 0) as administered_key,
    coalesce(form_key, 0) as form_key,
    coalesce(score, 0) as score,
    coalesce(max_score, 0) as max_score
from students
join country_domains using (survey, country)
left join student_totals using (student_key, domain_key)
left join (select student_key, domain_key, path_key from {{ select_stale_rows(ref('int_student_paths')) }}) using (student_key, domain_key)
