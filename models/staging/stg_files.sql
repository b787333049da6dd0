select
    survey,
    kind,
    country,
    file_key,
    layout_key,
    coding,
    layer,
    design_digest || coalesce('-' || orphan_digest, '') as design_digest,
    values_digest,
    responses_digest || coalesce('-' || orphan_digest, '') as responses_digest,
    background_digest
from {{ source('raw', 'files') }}
left join (select survey, country, sum(hash(record_key)) as orphan_digest from {{ source('raw', 'strays') }} group by all) using (survey, country)
