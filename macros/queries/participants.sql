{#
    Select the seed data of each participant: name, iso3, oecd_from and is_benchmarking. For TIMSS and PIRLS it adds
    target_grade, expected_grade, national_grade, and code_grade if the country code contains a grade.

    countries  A relation with the columns survey and country.
#}
{% macro describe_participants(countries) %}
    select
        countries.survey,
        countries.country,
        surveys.year,
        coalesce(grades.name, codes.name) as name,
        codes.iso3,
        codes.oecd_from,
        surveys.target_grade,
        -- In IEA studies, a country code that ends in a digit is an additional grade of that country.
        case when surveys.target_grade is not null then try_cast(regexp_extract(countries.country, '^[A-Z]{2}(\d)$', 1) as integer) end as code_grade,
        coalesce(code_grade, grades.grade, surveys.target_grade) as expected_grade,
        grades.national_grade,
        coalesce(grades.is_benchmarking, codes.is_benchmarking, code_grade is not null) as is_benchmarking
    from {{ countries }} as countries
    join (
        select
            survey,
            replace(study, 'TIMSS/', '') as study,
            year,
            case when study like '%TIMSS%' or study = 'PIRLS' then case when regexp_matches(survey, '-g8\b') then 8 else 4 end end as target_grade
        from {{ ref('stg_surveys') }}
    ) as surveys using (survey)
    left join {{ ref('country_codes') }} as codes
        on codes.country = countries.country and coalesce(year, 9999) between coalesce(codes.first_year, 0) and coalesce(codes.last_year, 9999)
    left join {{ ref('tested_grades') }} as grades
        on grades.country = countries.country and grades.study = surveys.study and grades.target_grade = surveys.target_grade
        and year between coalesce(grades.first_year, 0) and coalesce(grades.last_year, 9999)
        -- prePIRLS tested the target grade where PIRLS tested a higher one.
        and surveys.survey not like '%-prepirls'
{% endmacro %}
