-- The CTEs <scope>_inputs digest each input, and the variable `areas` of dbt_project.yml combines them into fingerprints.
-- The view reads no results, so it can be queried between builds.
{{ config(materialized='plain_view') }}

with files as materialized (
    select * from {{ ref('stg_files') }}
),

file_digests as (
    select
        survey,
        {{ compute_rows_digest('kind', 'country', 'design_digest') }} filter (kind in ('responses', 'students')) as student_designs,
        {{ compute_rows_digest('kind', 'country', 'values_digest') }} filter (values_digest is not null) as plausible_values,
        {{ compute_rows_digest('country', 'responses_digest') }} filter (responses_digest is not null) as responses,
        -- The design digest covers the school identifiers, by which school variables are joined to students.
        {{ compute_rows_digest('kind', 'country', 'design_digest', 'background_digest') }} as backgrounds,
        sum(distinct hash(layout_key)) as layouts
    from files
    group by survey
),

item_digests as (
    select
        survey,
        {{ compute_rows_digest(
            'origin', 'item_id', 'domain', 'max_score', 'difficulty', 'steps', 'slope', 'guessing', 'scale_constant', 'codes',
            'is_scaled', "categories['format']"
        ) }} as item_scoring,
        {{ compute_rows_digest('item_id', "categories['is_routing']") }} as item_routing,
        {{ compute_rows_digest('origin', 'item_id', 'label', 'categories') }} as item_descriptions
    from {{ ref('stg_items') }}
    group by survey
),

survey_inputs as (
    select
        *,
        {{ compute_digest('study', 'year') }} as cycle,
        list_sort(exclude_items) as excluded_items,
        -- sex is part of the design, so grouping by it reads no background variable.
        case when not list_has_all(['sex'], group_by) then backgrounds end as grouping_backgrounds,
        case when has_paths then backgrounds end as path_backgrounds,
        -- Item inclusion and maximum scores depend on the codes that occur in any country.
        {{ compute_digest('item_scoring', 'codes') }} as item_pool,
        {{ compute_digest('layouts', 'variable_names') }} as dictionary
    from {{ ref('stg_profile_settings') }}
    join {{ ref('stg_surveys') }} using (survey)
    left join file_digests using (survey)
    left join item_digests using (survey)
    left join (select distinct survey, true as has_paths from {{ ref('stg_path_variables') }}) using (survey)
    left join (select survey, sum(hash(topic, finding)) as findings from {{ ref('stg_findings') }} group by survey) using (survey)
    left join (
        select survey, sum(distinct hash(file_name, position, variable, used_as, reason)) as loaded_columns
        from {{ ref('stg_columns') }}
        group by survey
    ) using (survey)
    left join (select survey, sum(hash(country, name, is_oecd)) as country_names from {{ ref('stg_countries') }} group by survey) using (survey)
    left join (select survey, sum(hash(record_key)) as orphan_records from {{ source('raw', 'strays') }} group by survey) using (survey)
    left join (select survey, sum(hash(code_key)) as codes from {{ ref('stg_codes') }} group by survey) using (survey)
    left join (select survey, sum(hash(name)) as variable_names from {{ ref('stg_variables') }} group by survey) using (survey)
),

survey_fingerprints as materialized (
    {{ add_area_fingerprints('survey_inputs', 'survey') }}
),

-- Scalings and typologies digest only the files of their own countries.
scaling_inputs as (
    select
        scaling,
        survey,
        any_value(cycle) as cycle,
        any_value(item_pool) as item_pool,
        any_value(students_area) as students_area,
        {{ compute_rows_digest('kind', 'country', 'design_digest', 'responses_digest') }}
            filter (kind in ('responses', 'students')) as country_responses,
        any_value({{ compute_digest('dimensions', 'scalings.model', 'anchored', 'conditioning', 'draws', 'mean', 'sd', 'seed') }}) as settings,
        any_value(case when dimensions not in ('domain', 'single') then categories_area end) as dimension_categories,
        any_value(case when anchored then calibration_area end) as anchor_calibration,
        {{ compute_rows_digest('kind', 'country', 'design_digest', 'background_digest', 'dictionary') }}
            filter (conditioning is null or not list_has_all(['sex'], conditioning)) as conditioning_backgrounds
    from (select *, unnest(countries) as country from {{ ref('stg_scalings') }}) as scalings
    join files using (survey, country)
    join survey_fingerprints using (survey)
    group by scaling, survey
),

scaling_fingerprints as materialized (
    {{ add_area_fingerprints('scaling_inputs', 'scaling') }}
),

typology_inputs as (
    select
        typology,
        survey,
        any_value(surveys.cycle) as cycle,
        {{ compute_rows_digest('kind', 'country', 'design_digest', 'values_digest') }} as country_values,
        any_value({{ compute_digest('domains', 'scaling', 'draw', 'weighted', 'k', 'max_k', 'variances', 'bootstrap', 'seed') }}) as settings,
        any_value(scaling_area) as scaling_area,
        any_value(conditions) as conditions,
        any_value(case when len(conditions) > 0 then backgrounds end) as condition_backgrounds,
        any_value(describe_by) as describe_by,
        any_value(compare_with) as compare_with,
        any_value(case when not list_has_all(['sex'], describe_by || compare_with) then backgrounds end) as description_backgrounds
    from (select *, unnest(countries) as country from {{ ref('stg_typologies') }})
    join files using (survey, country)
    join survey_fingerprints as surveys using (survey)
    left join scaling_fingerprints using (survey, scaling)
    where kind in ('responses', 'students')
    group by typology, survey
),

typology_fingerprints as (
    {{ add_area_fingerprints('typology_inputs', 'typology') }}
),

fingerprints as (
    {% for scope in ['survey', 'scaling', 'typology'] %}
        {{ unpivot_area_fingerprints(scope ~ '_fingerprints', scope) }}
        {{ 'union all' if not loop.last }}
    {% endfor %}
)

select area, key, survey, {{ compute_digest('survey', 'fingerprint') }} as fingerprint from fingerprints
