-- depends_on: {{ ref('int_fingerprints') }}
{% set columns = ['school_id', 'booklet', 'mode', 'science_form', 'weight', 'sex', 'jk_zone', 'jk_rep', 'fay_key'] %}

with records as (
    select
        * exclude (fay_weights, plausible_values, code_keys),
        case when fay_weights[1] is not null then hash(fay_weights) end as fay_key
    from {{ select_stale_rows(ref('stg_records')) }}
),

merged_records as (
    select
        survey,
        student_key,
        any_value(country) as country,
        any_value(student_id) as student_id
        -- The files agree on these columns except for rounding and the form. The responses file takes precedence.
        {% for column in columns %}, arg_min({{ column }}, (kind, {{ column }})) as {{ column }} {% endfor %}
    from records
    group by survey, student_key
),

designs as (
    select
        survey,
        country,
        case
            when bool_and(fay_key is not null) then 'fay'
            when bool_and(jk_zone is not null and jk_rep is not null) then any_value(jackknife)
            when bool_or(school_id is not null) then 'schools'
            else 'none'
        end as variance_method,
        bool_or(weight is not null) as has_weights,
        bool_or(fay_key is not null or jk_zone is not null) as has_any_replicates,
        bool_and(school_id is not null) as has_all_schools
    from merged_records join {{ ref('stg_surveys') }} using (survey)
    group by survey, country
)

select
    survey,
    country,
    student_id,
    student_key,
    school_id,
    case when school_id is not null then {{ generate_surrogate_key('survey', 'country', 'school_id') }} end as school_key,
    booklet,
    mode,
    science_form,
    coalesce(weight, 1) as weight,
    sex,
    jk_zone,
    jk_rep,
    variance_method,
    has_weights,
    has_any_replicates,
    has_all_schools,
    -- Within a replicate class, each student's replicate weights are the same vector multiplied by the student's `unit`.
    hash(survey, country, school_id, case variance_method
        when 'fay' then hash(weight, fay_key)
        when 'schools' then if(school_id is null, hash(student_key), 0)
        when 'none' then hash(student_key)
        else hash(jk_zone, jk_rep)
    end) as class_key,
    if(variance_method = 'fay', 1, coalesce(weight, 1)) as unit
from merged_records join designs using (survey, country)
