select
    survey,
    kind,
    country,
    file_key,
    record_key as student_key,
    student_id,
    school_id,
    booklet,
    mode,
    science_form,
    weight,
    case when sex in ('female', 'male') then sex end as sex,
    jk_zone,
    jk_rep,
    fay_weights,
    plausible_values,
    code_keys
from {{ source('raw', 'records') }}
anti join {{ source('raw', 'strays') }} using (record_key)
where kind in ('responses', 'students')
