-- Compute the amount that each replicate adds to a class's factor. A class has no row for a block of replicates that do not
-- change it.
--
--
-- Linearisation is implemented as a jackknife with a small step. Each school (or each student, if there are no schools) has
-- a replicate that raises its weight by the step, and the variance factor divides by the squared step.
{% set step, slots = get_linearisation_step(), get_replicate_slots() %}

with classes as (
    select * from {{ select_stale_rows(ref('int_replicate_classes')) }}
),

fay_weights as (
    select student_key as representative_key, min(fay_weights) as fay_weights
    from {{ select_stale_rows(ref('stg_records')) }}
    where fay_weights[1] is not null and student_key in (select representative_key from classes where variance_method = 'fay')
    group by student_key
),

shifts as (
    select
        survey,
        class_key,
        variance_method,
        generate_subscripts(fay_weights, 1) - 1 as replicate,
        unnest(fay_weights) - factor as shift
    from classes join fay_weights using (representative_key)

    union all

    select
        classes.survey,
        classes.class_key,
        classes.variance_method,
        2 * dense_rank() over (partition by classes.survey order by jk_zone) + (sign < 0)::integer,
        sign * (2 * jk_rep - 1)
    from {{ ref('int_students') }}
    join classes on student_key = representative_key
    cross join (values (1), (-1)) as signs (sign)
    where classes.variance_method = 'jackknife_full' or classes.variance_method = 'jackknife' and sign = 1

    union all

    select
        survey,
        class_key,
        variance_method,
        row_number() over (partition by survey order by country, class_key),
        {{ step }} * sqrt(count(*) over countries / greatest(count(*) over countries - 1, 1))
    from classes
    where {{ is_linearised() }}
    window countries as (partition by survey, country)
)

select
    survey,
    class_key,
    replicate // {{ slots | length }} as block,
    hash(survey, variance_method, replicate // {{ slots | length }}) as block_key,
    {% for slot in slots %}
        sum(if(replicate % {{ slots | length }} = {{ slot }}, shift, 0)) as shift_{{ slot }},
    {% endfor %}
    coalesce(any_value(factors.variance_factor), pow({{ step }}, -2)) as variance_factor
from shifts left join {{ ref('variance_factors') }} as factors using (variance_method)
group by survey, class_key, block, block_key
