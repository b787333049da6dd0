-- An item belongs to a booklet if it was administered to at least a quarter of the booklet's students.
with patterns as (
    select
        survey,
        domain_key,
        booklet_key,
        administered_key,
        form_key,
        count(*) as n_students,
        sum(count(*)) over (partition by domain_key, booklet_key) as n_in_booklet
    from {{ select_stale_rows(ref('int_student_scores')) }}
    group by survey, domain_key, booklet_key, administered_key, form_key
)

select survey, domain_key, booklet_key, item_key
from {{ select_stale_rows(ref('int_pattern_items')) }} join patterns using (survey, domain_key, administered_key, form_key)
group by survey, domain_key, booklet_key, item_key
having 4 * sum(n_students) >= any_value(n_in_booklet)
