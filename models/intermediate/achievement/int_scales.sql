{{ config(materialized='plain_view') }}

select distinct
    survey,
    'official' as scaling,
    domain,
    scale_key,
    domain in (from {{ ref('main_domains') }}) as is_main,
    null::varchar[] as conditioned_on,
    true as is_converged
from {{ ref('int_official_scales') }}
union all
select survey, scaling, unnest(names), unnest(scale_keys), true, conditioned_on, is_converged from {{ ref('int_scalings') }}
