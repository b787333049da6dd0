select survey, file_name, position, variable, used_as, reason from {{ ref('int_loaded_columns') }}
