select survey, country, name, is_oecd from {{ source('raw', 'countries') }}
