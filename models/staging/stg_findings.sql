select survey, topic, finding from {{ source('raw', 'findings') }}
