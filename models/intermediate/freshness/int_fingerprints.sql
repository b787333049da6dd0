{{ config(materialized='plain_table') }}

select
    area,
    key,
    survey,
    fingerprint,
    getvariable('code_fingerprint')::varchar as code_fingerprint,
    {{ is_in_plan('survey', 'area') }} as is_requested
from {{ ref('int_current_fingerprints') }}
