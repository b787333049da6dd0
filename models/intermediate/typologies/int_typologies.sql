{{ config(meta={'area': 'clustering'}) }}

select * exclude (student_keys, partitions) from {{ select_stale_rows(ref('int_typology_fits'), 'typology') }}
