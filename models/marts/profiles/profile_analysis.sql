{{ config(materialized='table_macro', meta={'parameters': ['_students', 'categories := null', 'domains := null', 'group_by := null', 'bins := null']}) }}

{% set spec = create_estimate_spec(
    has_fixed_limits=true, key_columns=['categorization', 'category'], trailing_columns=['p_value', 'q_value'], is_ordered_by_name=true
) %}
{% set relations = spec.relations %}

{% set profiled_domains %}
    (from {{ ref('int_domain_models') }} semi join {{ ref('int_profile_inclusion') }} using (survey, domain) semi join {{ relations.students }} using (survey))
{% endset %}
{% set requested_domains = lowercase_list(to_name_list('domains')) %}

{% set domain_check %}
    select case
        when not exists (from {{ relations.students }}) then null
        when valid_domains is null
            then 'These students have no profiles. Either their survey has no responses, or its profiles are not built. `ilsa status` says which.'
        when not list_has_all(valid_domains, {{ requested_domains }}) or not exists (from "#domains")
            then 'domains must be a list of these: ' || array_to_string(valid_domains, ', ') || '.'
    end
    from (select list_sort(list(distinct domain)) as valid_domains from {{ profiled_domains }})
{% endset %}

{% set statistic_sql %}
    with profiles as (
        select category_key, group_key as value, class_key, coalesce(draw, 1) as draw, unit, observed, expected, p_plus
        from ({{ call_profile_function('profile_students', '"#included_students"', '"#item_categories"') }}) join "#keyed_members" using (row_key)
    ),

    reported_categories as (
        select *, null::double as alpha
        from (select distinct domain_key, category_key, categorization, category from "#item_categories") join "#domains" using (domain_key)
    ),

    unconverged as (
        select domain_key, country from "#latent_fits" where not converged
        union
        select domain_key, country from {{ ref('int_unconverged_profiles') }}
    )

    select value as group_key, {{ generate_surrogate_key('survey', 'domain') }} as variable_index, 'ep' as statistic, categorization, category,
        (categorization, category) as position, ep as estimate, se, n, n_schools, p_value, q_value
    from ({{ estimate_excess_percentages('profiles', 'reported_categories', 'unconverged', '"#self_calibrated_groups"') }})
{% endset %}

{% set self_calibration_check %}
    select 'One country calibrated these items, so its own EP is near 0 by construction. Select a subset of its students, or add group_by.'
    where exists (from "#self_calibrated_groups") and not exists (from {{ relations.estimates }})
{% endset %}

with
{{ resolve_inputs(spec) }},

"#input_categories" as materialized ({{ unpivot_categories(select_relation_or_default('categories', ref('item_categories'))) }}),

"#domains" as materialized (from {{ profiled_domains }} where domains is null or list_contains({{ requested_domains }}, domain)),

"#categorized_items" as materialized ({{ match_categorized_items('"#input_categories"', relations.students) }}),

"#item_categories" as materialized (
    {{ select_divided_domains('(from %s semi join "#domains" using (domain_key))' % ref('int_profile_codes'), '"#categorized_items"') }}
),

{{ validate_inputs(
    spec, [domain_check] + get_category_checks('"#input_categories"', '"#categorized_items"', '"#item_categories"', relations.students)
) }},

{{ group_students(spec) }},

"#keyed_members" as materialized (
    select *, (hash(student_key, draw) >> 1)::bigint as row_key, (hash(group_key, draw) >> 1)::bigint as group_draw_key from {{ relations.members }}
),

-- The variables of the setting group_by shift the latent means here too, so that the loaded categories give the stored results.
"#cells" as materialized (
    select row_key, survey, country, draw, student_key, members.weight as weight, list_append(stored.groups, group_key::varchar) as groups,
        (hash(group_draw_key, stored.cell_key) >> 1)::bigint as cell_key
    from "#keyed_members" as members join {{ ref('int_latent_cells') }} as stored using (survey, country, student_key)
),

"#latent_fits" as materialized ({{ select_latent_fits('"#cells"', '(from "#domains" semi join "#item_categories" using (domain_key))') }}),

"#included_students" as materialized (
    select stored.* exclude (mean, sd), row_key, group_key, 1 as weight, distributions.mean as mean, distributions.sd as sd
    from "#keyed_members"
    join {{ ref('int_included_students') }} as stored using (student_key)
    join "#domains" using (domain_key)
    -- With domain_key as a separate join key, the planner first pairs every student with all cells of the domain.
    left join (select hash(row_key, domain_key) as case_key, mean, sd from "#cells" join "#latent_fits" using (cell_key)) as distributions
        on case_key = hash(row_key, stored.domain_key)
    where model = 'pcm' or distributions.sd is not null
),

-- A group that is the whole of a country that calibrated its own items has an EP near 0 by construction.
"#self_calibrated_groups" as materialized (
    select domain_key, country, value
    from (select domain_key, country, group_key as value, count(distinct student_key) as n_included from "#included_students" group by all)
    join {{ ref('int_self_calibrated') }} using (domain_key, country)
    semi join {{ ref('int_profile_inclusion') }} using (survey, domain, country, n_included)
),

-- The result reports each domain as a variable.
"#reported_variables" as materialized (
    select survey, domain_key as variable_index, domain as variable, domain_key as scale_key, null::varchar as scale_name,
        false as is_by_draw, true as is_converged, null::varchar[] as conditioned_on
    from "#domains"
)

from (
    with {{ compute_estimates(spec, statistic_sql) }}
    {{ format_estimate_result(spec, variables='"#reported_variables"', checks=[self_calibration_check]) }}
)
