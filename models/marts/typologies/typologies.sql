select
    typology,
    survey,
    scaling,
    array_to_string(fitted_domains, ', ') as domains,
    n_students,
    n_dropped,
    k,
    continuum_bic_gain,
    structure,
    is_parallel,
    nullif(restriction, '') as restriction,
    weighted,
    reached_max_k
from {{ ref('int_typologies') }}
where k is not null
order by typology
