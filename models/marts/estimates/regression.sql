{{ config(materialized='table_macro', meta={'parameters': ['_students', '_outcome', '_predictors', 'group_by := null', 'bins := null', 'scaling := null']}) }}

{{ regression('replicate_regression', '_students', '_outcome', '_predictors', 'group_by', 'bins', 'scaling') }}
