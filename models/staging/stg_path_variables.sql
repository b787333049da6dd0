-- Select the variables that record a student's path through an adaptive test. A family is the set of variables of one test:
-- PISA's official variables of a domain, testlet_1, testlet_2, ... for any domain, or reading_testlet_1, ... for a named
-- domain.
with variables as (
    select distinct survey, variable_key from {{ ref('stg_variables') }}
),

parsed_names as (
    select *, regexp_extract(variable_key, '^(?:(.+)_)?testlet_([1-9])$', ['domain', 'stage']) as name from variables
)

select survey, variable_key, domain as family, stage, is_testlet, true as is_official, adaptive_codes, swapped_code
from variables join {{ ref('path_variables') }} on variable_key = lower(variable)
where (survey, domain) not in (select survey, name.domain from parsed_names)
union all by name
select survey, variable_key, name.domain as family, name.stage::integer as stage, true as is_testlet, false as is_official
from parsed_names where name.stage <> ''
