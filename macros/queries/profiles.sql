{# These macros are the steps that the stored profile tables and the table macro profile_analysis share. #}

{#
    Select one row per item and categorization, with the category and its keys. Only categorizations that split a domain
    into at least two categories are selected. Items without a category are in the category '(none)'.

    codes            A relation with rows of int_profile_codes.
    item_categories  A relation with item_key, categorization and category.
#}
{% macro select_divided_domains(codes, item_categories) %}
    with pool as (
        select distinct survey, domain_key, item_key, item_id from {{ codes }}
    ),

    categorized_items as (
        select domain_key, item_key, categorization, category
        from pool join {{ item_categories }} using (item_key)
        where category is not null
    ),

    all_items as (
        select survey, domain_key, item_key, item_id, categorization, coalesce(category, '(none)') as category
        from pool
        join (select distinct domain_key, categorization from categorized_items) using (domain_key)
        left join categorized_items using (domain_key, item_key, categorization)
    )

    select
        *,
        {{ generate_surrogate_key('domain_key', 'categorization') }} as categorization_key,
        {{ generate_surrogate_key('domain_key', 'md5(categorization)', 'category') }} as category_key
    from all_items
    qualify count(distinct category) over (partition by domain_key, categorization) > 1
{% endmacro %}

{#
    Select the latent distribution of each cell, fitted separately per country and draw.

    cells    A relation with survey, country, draw, student_key, weight, cell_key and groups, which lists the predictors of
             the cell's latent mean.
    domains  A relation with survey, domain_key and model. Domains with the model pcm are skipped.
#}
{% macro select_latent_fits(cells, domains) %}
    with fitted_domains as (
        select survey, domain_key from {{ domains }} where model <> 'pcm'
    ),

    samples as (
        select
            survey,
            country,
            list({'student_key': student_key, 'cell_key': cell_key, 'groups': groups, 'weight': weight, 'code_keys': code_keys}) as sample
        from (select student_key, code_keys from {{ ref('int_responses') }} semi join fitted_domains using (survey))
        join (from {{ cells }} semi join fitted_domains using (survey)) using (student_key)
        group by survey, country, draw
    ),

    fits as (
        select survey, domain_key, country, latent_distributions(pool, codes, sample) as results
        from samples
        join fitted_domains using (survey)
        join ({{ select_parameter_lists() }}) using (domain_key)
        join ({{ select_code_lists(ref('int_calibration_codes')) }}) using (domain_key)
    )

    select survey, domain_key, country, unnest(results, max_depth := 2) from fits
{% endmacro %}

{#
    Call a profile UDF, and select its result rows with survey and domain_key.

    function       The SQL name of a function of udfs/bindings/profiles.py.
    students       A relation with the columns of int_included_students, and row_key, group_key and weight.
    profile_items  A relation from select_divided_domains, or none if the function needs no categories.
#}
{% macro call_profile_function(function, students, profile_items=none) %}
    with requested_students as not materialized (
        from {{ students }} {% if profile_items %} semi join {{ profile_items }} using (domain_key) {% endif %}
    ),

    -- One call handles a whole domain, so that each form is computed once for all countries. A survey of a million students
    -- or more is split into several calls by country.
    samples as (
        select survey, domain_key, list({
            'row_key': row_key, 'group_key': group_key, 'weight': weight, 'form_key': form_key, 'path_key': path_key,
            'score': score, 'mean': mean, 'sd': sd, 'code_keys': code_keys
        }) as sample
        from (select student_key, code_keys from {{ ref('int_responses') }} semi join (select distinct survey from requested_students) using (survey))
        join requested_students using (student_key)
        join (select survey, 1 + n_students // 1000000 as call_count from {{ ref('int_surveys') }}) using (survey)
        group by survey, domain_key, hash(country) % call_count::ubigint
    ),

    route_lists as (
        select domain_key, list({'path_key': path_key, 'stage': stage, 'item_ids': item_ids, 'chances': chances}) as routes
        from {{ ref('int_routes') }}
        group by domain_key
    ),

    function_results as (
        select survey, domain_key, {{ function }}(pool, codes, sample, coalesce(routes, []), {{ 'category_list' if profile_items else '[]' }}) as results
        from samples
        join ({{ select_parameter_lists("'item_key': item_key,") }}) using (domain_key)
        join ({{ select_code_lists(ref('int_profile_codes')) }}) using (domain_key)
        left join route_lists using (domain_key)
        {% if profile_items %}
            join (
                select domain_key, list({'item_id': item_id, 'categorization_key': categorization_key, 'category_key': category_key}) as category_list
                from {{ profile_items }} group by domain_key
            ) using (domain_key)
        {% endif %}
    )

    select survey, domain_key, unnest(results, max_depth := 2) from function_results
{% endmacro %}
