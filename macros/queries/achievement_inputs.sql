{# These macros build the inputs of the stored achievement results, in the shape that the statistic macros expect. #}

{# Select the stale scales as variables, with their origin and all columns of int_scales. #}
{% macro select_scale_variables() %}
    select *, scale_key as variable_index, domain as variable, null::varchar[] as categories
    from {{ select_stale_rows('(select *, ' ~ format_origin('survey', 'scaling') ~ ' as origin from ' ~ ref('int_scales') ~ ')', 'origin') }}
{% endmacro %}

{#
    Return an expression for the refresh key of the area `achievement`. For official plausible values the key is the survey
    alone, so that a batch is sized by the survey's student count.

    survey   An expression for the survey name.
    scaling  An expression for the scaling name, or for 'official'.
#}
{% macro format_origin(survey, scaling) -%}
    concat_ws('/', {{ survey }}, nullif({{ scaling }}, 'official'))
{%- endmacro %}

{#
    Select the students of the current batch as group members, with one group per survey and country.

    variables  A relation from select_scale_variables. Only countries that have one of its scales are selected.
#}
{% macro select_country_members(variables) %}
    select
        survey,
        country,
        hash(survey, country) as group_key,
        student_key,
        null::integer as draw,
        class_key,
        unit,
        1 as share,
        weight,
        school_key,
        null::double[] as numbers,
        null::varchar[] as texts
    from {{ ref('int_students') }}
    semi join (
        select survey, country from {{ ref('int_official_scales') }} semi join {{ variables }} using (scale_key)
        union all
        select survey, unnest(countries) from {{ ref('stg_scalings') }} semi join {{ variables }} using (scaling)
    ) using (survey, country)
    where {{ is_in_batch('country') }}
{% endmacro %}
