{{ config(meta={'area': 'clustering'}) }}

with typologies as (
    select * from {{ select_stale_rows(ref('stg_typologies'), 'typology') }}
),

students as (
    select typology, survey, student_key, class_key, unit, weight
    from (select typology, survey, unnest(countries) as country from typologies)
    join {{ ref('int_students') }} using (survey, country)
    anti join ({{ select_excluded_students('typologies') }}) using (typology, student_key)
),

scales as (
    select typology, scale_key, domain, coalesce(list_position(domains, lower(domain)), 0) as domain_index
    from typologies join {{ ref('int_scales') }} using (survey, scaling)
    where coalesce(list_contains(domains, lower(domain)), is_main)
),

student_draws as (
    select typology, student_key, list_sort(list({'domain_index': domain_index, 'domain': domain, 'draws': draws})) as by_domain
    from {{ ref('int_plausible_values') }}
    semi join scales using (scale_key)
    join (select typology, student_key from students) using (student_key)
    join scales using (typology, scale_key)
    group by typology, student_key
),

-- Without the setting `domains`, use the main domains in which at least one student has values.
default_domains as (
    select typology, list(distinct domain order by domain) as available_domains
    from (select typology, unnest(by_domain).domain as domain from student_draws)
    group by typology
)

select
    students.*,
    case when len(by_domain) = len(coalesce(domains, available_domains)) then [entry.domain for entry in by_domain] end as domains,
    case when len(by_domain) = len(coalesce(domains, available_domains)) then [entry.draws for entry in by_domain] end as draws
from students
join typologies using (typology)
left join default_domains using (typology)
left join student_draws using (typology, student_key)
