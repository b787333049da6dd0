{{ config(meta={'area': 'background'}) }}
-- depends_on: {{ ref('int_variables') }}

{% set grade_variables %}
    select survey, 'IDGRADE' as variable from {{ ref('stg_surveys') }}
{% endset %}

-- Country codes that are not loaded also get a row, because a result may contain published estimates of other countries.
with codes as (
    select survey, country from {{ select_stale_rows(ref('int_countries')) }}
    union
    select survey, country from (select distinct survey from {{ select_stale_rows(ref('int_countries')) }}), {{ ref('country_codes') }}
),

grade_counts as (
    select survey, country, try_cast(texts[1] as integer) as grade, count(*) as student_count
    from ({{ select_background_lists(grade_variables, select_stale_rows(ref('int_students'))) }})
    join {{ ref('int_students') }} using (survey, student_key)
    group by all
),

-- A value outside 1 to 13 is a missing code that the file did not declare.
modal_grades as (
    select survey, country, arg_max(grade, (student_count, grade)) as file_grade from grade_counts where grade between 1 and 13 group by all
)

select
    survey,
    country,
    case when file_grade is null or file_grade = national_grade then expected_grade else file_grade end as grade,
    coalesce(name, country) || case when target_grade is null then '' else ', grade ' || grade end as population
from ({{ describe_participants('codes') }})
left join modal_grades using (survey, country)
