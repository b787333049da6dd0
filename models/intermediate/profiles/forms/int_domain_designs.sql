-- Determine whether each domain can be profiled. If a test routes students by score, the form carries information about how
-- that score splits over categories, so profiling requires the students' paths.
with families as (
    select survey, domain_key, family, count(*) over (partition by survey, family) > 1 as spans_domains
    from (select distinct survey, domain_key, family from {{ select_stale_rows(ref('int_student_paths')) }})
),

unassigned_testlets as (
    select distinct survey, true as has_unassigned_testlets
    from {{ select_stale_rows(ref('stg_path_variables')) }} anti join families using (survey, family) where family = ''
),

adaptive_flags as (
    select survey, domain, bool_or(list_has_any(adaptive_domains, [domain, file_domain])) as is_known_adaptive
    from {{ select_stale_rows(ref('int_items')) }} join {{ ref('stg_surveys') }} using (survey)
    group by survey, domain
),

forms as (
    select domain_key, administered_key, form_key, avg(difficulty) as difficulty, avg(slope * scale_constant) as slope
    from {{ select_stale_rows(ref('int_pattern_items')) }} join {{ ref('int_item_parameters') }} using (item_key)
    where is_in_form
    group by all
),

-- Approximate θ for the students without a path, centred on their country's mean.
abilities as (
    select domain_key, administered_key, theta - avg(theta) over (partition by domain_key, country) as theta
    from (
        select *, difficulty + 1.15 * ln((score + 0.5) / (max_score - score + 0.5)) / slope as theta
        from {{ select_stale_rows(ref('int_student_scores')) }} join forms using (domain_key, administered_key, form_key)
        where path_key is null
    )
),

-- Compute ω², the share of the variance of θ between the sets of administered items. It is near 0 if booklets are assigned
-- at random. Only frequent sets count: if omitted answers are stored as blanks, the rare sets belong to weaker students.
dependence as (
    select
        domain_key,
        1 - sum(n * variance) / (sum(n) - count(*)) * (sum(n) - 1)
            / nullif(sum(n * (variance + mean * mean)) - pow(sum(n * mean), 2) / sum(n), 0) as share_between
    from (
        select domain_key, count(*) as n, avg(theta) as mean, var_pop(theta) as variance
        from abilities
        group by domain_key, administered_key
        qualify n >= greatest(3, max(count(*)) over (partition by domain_key) / 10)
    )
    group by domain_key
    having sum(n) - count(*) >= 200
)

select
    survey,
    domain,
    domain_key,
    case
        when spans_domains then 'its adaptive test is divided into several domains, though students were routed by the score on all. '
            || 'Give its items one domain, or each test its own columns, such as ' || domain || '_testlet_1.'
        when assume_linear then null
        when family is null and has_unassigned_testlets
            then 'the responses have testlets, and nothing says of which domain. Give the items table a column is_routing.'
        when not is_design_known then 'the test design of ' || study || ' ' || year || ' is not known, and may be adaptive. '
            || 'If it is linear, set assume_linear.'
        when is_known_adaptive and family is null then 'the test is adaptive, and the files lack the students'' paths. '
            || 'Load the whole cognitive file, or give the responses testlet_1, testlet_2 and so on.'
        when share_between > 0.15 then 'which items students were given depends on their ability (' || round(100 * share_between)::integer
            || '% of its variance), as in an adaptive test. Give the responses testlet_1, testlet_2 and so on, and with several '
            || 'domains the items is_routing. If no student was routed by answers to this test, set assume_linear.'
    end as skip_reason,
    skip_reason is null as is_profiled
from {{ select_stale_rows(ref('int_domain_models')) }}
join {{ ref('stg_surveys') }} using (survey)
join (select survey, assume_linear from {{ ref('stg_profile_settings') }}) using (survey)
join adaptive_flags using (survey, domain)
left join families using (survey, domain_key)
left join unassigned_testlets using (survey)
left join dependence using (domain_key)
