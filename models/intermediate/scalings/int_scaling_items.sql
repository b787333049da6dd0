-- `dimension` is null for an item that has no category in the categorization that defines the dimensions.
select
    scaling,
    survey,
    item_key,
    item_id,
    items.domain,
    case dimensions when 'domain' then items.domain when 'single' then 'single' else category end as dimension,
    max_score,
    can_be_guessed
    {% for name in ['difficulty', 'steps', 'slope', 'guessing', 'scale_constant'] %},
        case when anchored then parameters.{{ name }} end as {{ name }}
    {% endfor %}
from {{ select_stale_rows(ref('stg_scalings'), 'scaling') }}
join {{ ref('int_items') }} as items using (survey)
left join (select item_key, categorization as dimensions, category from {{ ref('int_item_categories') }}) using (item_key, dimensions)
left join {{ ref('int_item_parameters') }} as parameters using (survey, item_key, item_id)
