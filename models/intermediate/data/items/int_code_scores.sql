-- If an answered code gets a null score here, it cannot be scored, and int_item_exclusions excludes its item.
with codes as (
    select
        codes.*,
        try_cast(nullif(regexp_extract(code, '^\d+$'), '') as integer) as number,
        value_labels[code] as code_label,
        value_labels,
        label
    from {{ select_stale_rows(ref('stg_codes')) }} as codes
    left join {{ ref('stg_item_columns') }} using (layout_key, item_key)
),

codes_with_keys as (
    select
        codes.*,
        items.codes as keys,
        cardinality(value_labels) = 0 and workbook_format = 'constructed response' as is_unlabelled_open_item,
        -- The answer key is, in order of precedence: the option whose label ends in *, the option whose letter ends the
        -- item's label, or the key in the workbook.
        coalesce(
            nullif([entry.key for entry in map_entries(value_labels) if entry.value like '%*'], []),
            nullif([entry.key for entry in map_entries(value_labels) if codes.label like '%(' || entry.value || ')'
                and regexp_matches(entry.value, '^[A-H]$')], []),
            case when workbook_key is not null then [workbook_key] end
        ) as correct_options,
        -- The first digit of a code distinguishes the degrees of partial credit.
        list_sort(list_distinct([entry.key[1] for entry in map_entries(value_labels) if entry.value ilike '%partial credit%']))
            as partial_credits
    from codes join {{ ref('int_item_descriptions') }} as items using (item_key)
)

select
    survey,
    code_key,
    item_key,
    code,
    coalesce(declared_status, 'answered') as status,
    case
        when declared_status is not null then null
        when keys is not null then coalesce(list_position([list_contains(accepted_codes, regexp_replace(upper(code), '\s+', ' ', 'g')) for accepted_codes in keys], true), 0)
        when coding = 'scores' or coding = 'points' and number < 7 then number
        when coding = 'credit' then case
            when code_label ilike '%no credit%' then 0
            when code_label ilike '%partial credit%' then list_position(partial_credits, code[1])
            when code_label ilike '%full credit%' then len(partial_credits) + 1
        end
        when coding = 'iea' then case
            when correct_options is not null then case when number < 10 then list_contains(correct_options, code)::integer end
            when number between 10 and 39 then number // 10
            when number between 70 and 79 or code_label ilike 'incorrect%' or number = 7 and is_unlabelled_open_item then 0
            -- A one-digit code is the score, unless the codes start at 1. Such codes are options with an unknown answer
            -- key.
            when number <= 3 and (map_contains(value_labels, '0') or is_unlabelled_open_item) then number
        end
    end::integer as score
from codes_with_keys
