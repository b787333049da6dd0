with scalings as (
    select * from {{ select_stale_rows(ref('stg_scalings'), 'scaling') }}
),

-- A set of countries that was calibrated without any supplied item has a separate scale, so its anchors do not link it to
-- other sets.
anchor_sets as (
    select
        scaling,
        domain,
        min(list_min(list_intersect(fits.countries, scalings.countries))) as country,
        bool_and(source = 'calibrated') as has_separate_scale
    from {{ ref('int_calibrations') }} as fits
    join {{ ref('int_item_parameters') }} using (survey, domain, item_id)
    join (from scalings where anchored) as scalings using (survey)
    semi join (from {{ ref('int_scaling_items') }} where dimension is not null) using (scaling, domain)
    group by scaling, domain, linked_set
),

skipped_scalings as (
    select scaling, any_value(reason) as reason
    from (
        select scaling, 'a dimension spans domains, so it cannot be anchored' as reason
        from {{ ref('int_scaling_items') }} join scalings using (scaling)
        where anchored and dimension is not null
        group by scaling, dimension
        having count(distinct domain) > 1
        union all
        select scaling, 'no item of ' || domain || ' links ' || min(country) || ' and ' || max(country) || '; choose its countries in the settings'
        from anchor_sets
        where country is not null
        group by scaling, domain
        having count(*) > 1 and bool_or(has_separate_scale)
        union all
        select scaling, 'it has too many students for so many variables; name some in the setting conditioning'
        from {{ ref('int_scaling_variables') }}
        where exceeds_cell_limit
        union all
        select scaling, 'no item has a dimension' from scalings anti join (from {{ ref('int_scaling_items') }} where dimension is not null) using (scaling)
    )
    group by scaling
),

scaling_students as (
    select scaling, student_key, country, school_key, weight
    from (select scaling, survey, unnest(countries) as country from scalings anti join skipped_scalings using (scaling))
    join {{ ref('int_students') }} using (survey, country)
),

background_lists as materialized (
    {{ select_background_lists('from ' ~ ref('int_scaling_variables') ~ ' where not exceeds_cell_limit', 'scaling_students') }}
),

variable_types as (
    select scaling, variable, any_value(variable_index) as variable_index, {{ is_continuous() }} as is_continuous
    from ({{ select_background_values('(from background_lists join (select scaling, student_key from scaling_students) using (student_key))') }})
    join {{ ref('int_scaling_variables') }} using (scaling, survey, variable)
    join {{ ref('int_variables') }} using (survey, variable)
    join (
        select survey, unnest(variables) as variable, generate_subscripts(variables, 1) as variable_index
        from (select survey, any_value(variables) as variables from background_lists group by survey)
    ) using (survey, variable)
    group by scaling, variable
),

variable_lists as (
    select scaling, list({'name': variable, 'place': variable_index::integer, 'is_continuous': is_continuous}) as variables
    from variable_types
    group by scaling
),

pools as (
    select scaling, {{ select_item_pool("'dimension': dimension,") }} as pool
    from {{ ref('int_scaling_items') }}
    where dimension is not null
    group by scaling
),

code_lists as (
    select scaling, list({'code_key': code_key, 'item_id': item_id, 'score': if(status = 'omitted', 0, score)}) as codes
    from {{ ref('int_scaling_items') }} join {{ ref('int_code_scores') }} using (item_key)
    group by scaling
),

samples as (
    select
        scaling,
        list({
            'student_key': student_key, 'country': country, 'school_key': school_key, 'weight': weight,
            'code_keys': coalesce(code_keys, []), 'background': texts
        }) as students
    from scaling_students left join {{ ref('int_responses') }} using (student_key) left join background_lists using (student_key)
    group by scaling
),

fits as (
    select
        scaling,
        fit_scaling(pool, codes, students, coalesce(variables, []), {
            'model': model, 'is_default': conditioning is null, 'draws': draws, 'mean': mean, 'sd': sd, 'seed': seed
        }) as fit
    from scalings
    join samples using (scaling)
    join pools using (scaling)
    join code_lists using (scaling)
    left join variable_lists using (scaling)
),

results as (
    select scaling, unnest(fit, max_depth := 2) from fits
)

select
    scaling,
    survey,
    model,
    coalesce(remarks, ['it was not fitted: ' || reason]) as remarks,
    results.* exclude (scaling, remarks),
    [{{ generate_surrogate_key('survey', 'md5(scaling)', 'name') }} for name in results.names] as scale_keys
from scalings left join results using (scaling) left join skipped_scalings using (scaling)
