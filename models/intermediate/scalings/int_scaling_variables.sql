-- Select the variables of the setting `conditioning`. The default is all except design variables and those derived from
-- scores.
{% set max_cells = 30000000 %}

with sizes as (
    select scaling, sum(n_students) as n_students
    from (select scaling, survey, unnest(countries) as country from {{ select_stale_rows(ref('stg_scalings'), 'scaling') }})
    join {{ ref('int_countries') }} using (survey, country)
    group by scaling
)

select scaling, survey, variable, count(*) over (partition by scaling) * n_students > {{ max_cells }} as exceeds_cell_limit
from {{ ref('stg_scalings') }}
join sizes using (scaling)
join {{ ref('int_variables') }} using (survey)
where coalesce(
    list_contains(list_transform(conditioning, lambda name: lower(name)), variable_key),
    not regexp_full_match(variable_key, concat_ws('|',
        'survey|country(_in_file)?|student_id|school_id|booklet|weight|stidstd|schoolid|bookid|cnt\w*|cty|version|ver_\w+',
        'id(cntry|school|class|stud|book|pop)|jk\w+|w_\w+|(tot|hou|sen|sch)wg?t\w*|wgt(adj|fac)\d|wvarstrr|(rand|var_)?unit',
        '[ab]s[msr]ibm\d+|[ab]sd[msr](low|zer|cor|mis)p|wle\w+'
    ))
)
