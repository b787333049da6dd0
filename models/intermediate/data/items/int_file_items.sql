-- depends_on: {{ ref('int_fingerprints') }}
-- Derive the attributes of each administered item from its name and labels in the official files.
with columns as (
    select *, map_values(value_labels) as labels
    from {{ select_stale_rows(ref('stg_item_columns')) }}
    semi join {{ ref('stg_codes') }} using (layout_key, item_key)
    where coding <> 'scores'
    qualify row_number() over (partition by item_key order by cardinality(value_labels) desc, layout_key) = 1
),

derived_items as (
    select survey, item_id, regexp_replace(item_id, 'Z$', '') as stem from columns where label ilike '%(DERIVED)%'
)

select
    survey,
    item_key,
    item_id,
    domain,
    label,
    case
        when coding = 'iea' and len(labels) > 0 then map {'format': if(
            list_bool_or([regexp_matches(option, '\*$|^[A-H]$') for option in labels]), 'multiple choice', 'constructed response'
        )}
        when coding = 'credit' then map {'scoring': if(label ilike '%coded%', 'human coded', 'computer scored')}
    end as categories,
    coding = 'iea' and len(labels) = 0 as lacks_value_labels,
    -- A derived item replaces its lettered sub-items. Of R219Q01, PISA scales only part E.
    coding = 'credit' and regexp_matches(item_id, '^(DR219Q01[A-D]C|R219Q01[A-D])$') or exists (
        from derived_items
        where derived_items.survey = columns.survey and derived_items.item_id <> columns.item_id and starts_with(columns.item_id, stem)
    ) as is_subitem
from columns
