-- The order of precedence is: the user's items table, the parameter workbook, the information workbook, the file's labels.
with loaded_items as (
    select * from {{ select_stale_rows(ref('stg_items')) }}
),

files as (
    select * from {{ select_stale_rows(ref('int_file_items')) }}
),

-- The paper and digital versions of an item (MP52024 and ME52024) share their categories and scaling status only.
other_modes as (
    select files.item_key, arg_min(loaded_items.categories, loaded_items.item_id) as categories, bool_and(is_scaled) as is_scaled
    from files
    join loaded_items on loaded_items.survey = files.survey and origin = 'information' and loaded_items.item_key <> files.item_key
        and regexp_replace(loaded_items.item_id, '^([MSR])[EP]', '\1') = regexp_replace(files.item_id, '^([MSR])[EP]', '\1')
    group by files.item_key
),

user_items as (
    select *, difficulty is not null as has_parameters from loaded_items where origin = 'table'
)

select
    coalesce(user_items.survey, files.survey) as survey,
    item_key,
    coalesce(user_items.item_id, files.item_id) as item_id,
    coalesce(user_items.domain, files.domain, 'test') as domain,
    files.domain as file_domain,
    files.categories['scoring'] = 'human coded' as is_human_coded,
    coalesce(user_items.label, information.label, files.label) as label,
    coalesce(user_items.max_score, parameters.max_score, information.max_score) as max_score,
    {% for name in ['difficulty', 'steps', 'slope', 'guessing', 'scale_constant'] %}
        if(user_items.has_parameters, user_items.{{ name }}, parameters.{{ name }}) as {{ name }},
    {% endfor %}
    user_items.codes,
    information.codes[1][1] as workbook_key,
    information.categories['format'] as workbook_format,
    map_concat(
        {% for categories in ['files.categories', 'coalesce(information.categories, other_modes.categories)', 'user_items.categories'] %}
            coalesce({{ categories }}, map()){{ ',' if not loop.last }}
        {% endfor %}
    ) as categories,
    case
        when user_items.item_id is not null or information.is_scaled then null
        when not coalesce(information.is_scaled, other_modes.is_scaled) then 'the workbook says that they were not scaled'
        when lacks_value_labels and information.item_id is null then 'their file has no value labels, and no item information workbook lists them'
        when is_subitem then 'they are parts of other items'
    end as exclusion_reason
from user_items
full join files using (item_key)
left join (select * from loaded_items where origin = 'information') as information using (item_key)
left join (select * from loaded_items where origin = 'parameters') as parameters using (item_key)
left join other_modes using (item_key)
