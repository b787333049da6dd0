{{ config(meta={'area': 'clustering'}) }}

with samples as (
    select
        typology,
        any_value(domains) as fitted_domains,
        count(draws) as n_students,
        count(*) - count(draws) as n_dropped,
        coalesce(
            list({'student_key': student_key, 'weight': weight, 'draws': draws}) filter (draws is not null), []
        ) as students
    from {{ select_stale_rows(ref('int_typology_students'), 'typology') }}
    group by typology
),

fits as (
    select
        typology,
        typologies.survey,
        scaling,
        fitted_domains,
        array_to_string([condition.key || ': ' || array_to_string([coalesce(text, 'null') for text in condition.value], ', ') for condition in conditions], '; ') as restriction,
        weighted,
        n_students,
        n_dropped,
        fit_typology(students, {
            'k': k, 'max_k': max_k, 'variances': variances, 'seed': seed, 'bootstrap': bootstrap, 'draw': draw,
            'weighted': weighted, 'cuts': cuts
        }) as fit
    from samples
    join {{ ref('stg_typologies') }} as typologies using (typology)
    left join {{ ref('int_level_cuts') }} as levels
        on levels.survey = typologies.survey and domain = fitted_domains[1] and scaling = 'official'
)

select * exclude (fit), unnest(fit, max_depth := 2) from fits
