select survey, country, name, iso3, is_oecd, is_benchmarking from {{ ref('int_country_names') }}
