{{ config(materialized='table_macro', meta={'parameters': ['_students', '_outcome', '_predictors', 'group_by := null', 'bins := null', 'scaling := null']}) }}

{{ build_regression_query('replicate_logistic_regression') }}
