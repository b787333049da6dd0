select
    survey,
    kind,
    layout_key,
    position,
    -- These names are reserved: background_<survey> begins with these columns, and `draw` numbers the plausible values.
    case
        when lower(variable) in ('survey', 'country', 'student_id', 'school_id', 'booklet', 'weight', 'sex', 'draw', '#')
            then variable || '_in_file'
        else variable
    end as name,
    lower(name) as variable_key,
    is_text,
    nullif(label, '') as label,
    value_labels,
    missing_codes,
    missing_range,
    -- Student files take precedence, and among them the file with the most variables.
    (list_position(['students', 'responses', 'home', 'school'], kind), -count(*) over (partition by survey, layout_key), layout_key, position)
        as precedence
from {{ join_layout(source('raw', 'variables')) }}
