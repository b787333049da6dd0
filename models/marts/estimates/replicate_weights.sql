with replicates as (
    select survey, country, replicate, block_key, slot from {{ ref('int_replicates') }}
    union all
    select survey, country, 0, null, null from {{ ref('int_countries') }}
)

select
    survey,
    country,
    student_id,
    replicate,
    weight + unit * coalesce(case slot {% for slot in get_replicate_slots() %} when {{ loop.index }} then shift_{{ slot }} {% endfor %} end, 0) as weight
from {{ ref('int_students') }}
join replicates using (survey, country)
left join {{ ref('int_replicate_shifts') }} using (survey, class_key, block_key)
