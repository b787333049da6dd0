-- `testlets` is in the order of administration, and is null for a linear form.
with variables as (
    select * from {{ select_stale_rows(ref('stg_path_variables')) }}
),

domains as (
    select
        survey,
        domain,
        {{ generate_surrogate_key('survey', 'domain') }} as domain_key,
        list(distinct file_domain) as file_domains,
        bool_or(is_routing) or count(*) over (partition by survey) = 1 as accepts_generic_testlets
    from {{ select_stale_rows(ref('int_items')) }}
    semi join {{ ref('int_profile_codes') }} using (item_key)
    group by survey, domain
),

-- An items table may rename an official domain, so the domain in the file is matched too.
families as (
    select survey, domain_key, arg_max(family, (family = domain, family)) as family
    from domains join (select distinct survey, family from variables where is_testlet) using (survey)
    where family = domain or list_contains(file_domains, family) or family = '' and accepts_generic_testlets
    group by survey, domain_key
),

students as (
    select student_key from {{ ref('int_students') }} semi join families using (survey)
),

background_lists as materialized (
    {{ select_background_lists('select survey, variable_key as variable from ' ~ ref('stg_path_variables'), 'students') }}
),

variable_indices as (
    select survey, family, list(variable_index order by variable_index) as indices
    from (
        select survey, generate_subscripts(variables, 1) as variable_index, lower(unnest(variables)) as variable_key
        from (select survey, any_value(variables) as variables from background_lists group by survey)
    )
    join variables using (survey, variable_key)
    group by survey, family
),

path_codes as materialized (
    select survey, family, student_key, list_select(variables, indices) as names, list_select(texts, indices) as texts,
        hash(survey, family, list_select(texts, indices)) as code_key
    from background_lists join variable_indices using (survey)
),

-- In PISA's files, the code 0 marks an unused stage.
stages as (
    select
        code_key,
        stage,
        string_agg(text, '/' order by variable_key) as testlet,
        bool_or(is_testlet and not (is_official and text = '0')) as is_used,
        bool_or(text = swapped_code::varchar) as is_swapped,
        bool_or(text <> '0' and not list_contains(string_split(adaptive_codes, ' '), text)) as is_linear,
        any_value(upper(split_part(variable_key, '_', 1))) filter (is_official) as prefix
    from (select survey, code_key, lower(unnest(names)) as variable_key, unnest(texts) as text from (select distinct on (code_key) * from path_codes))
    join variables using (survey, variable_key)
    where text is not null
    group by code_key, stage
),

paths as (
    select
        code_key,
        list(concat_ws(' ', prefix, testlet) order by if(has_swapped_stages and stage > 1, 5 - stage, stage)) filter (is_used) as testlets,
        not coalesce(bool_or(is_linear), false) as is_routed
    from (select *, bool_or(is_swapped) over (partition by code_key) as has_swapped_stages from stages)
    group by code_key
)

select survey, student_key, domain_key, family, testlets, is_routed, path_key
from path_codes
join families using (survey, family)
left join (select *, {{ generate_surrogate_key('to_json(testlets)', 'is_routed') }} as path_key from paths where testlets is not null) using (code_key)
