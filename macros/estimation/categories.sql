{# The relation `categories` of profile_analysis, which has item_id, optionally survey, and one column per categorization. #}

{#
    Select survey, item_id, has_item_id, categorization and category for each cell of `relation`. A relation with the columns
    categorization and category, such as item_categories, is in that form already.
#}
{% macro unpivot_categories(relation) %}
    select
        cells['survey'] as survey,
        cells['item_id'] as item_id,
        map_contains(cells, 'item_id') as has_item_id,
        case when is_long then cells['categorization'] else name end as categorization,
        cells[lower(name)] as category
    from (
        select *, map_contains(cells, 'categorization') and map_contains(cells, 'category') as is_long, unnest(names) as name
        from (
            select names, map({{ lowercase_list('names') }}, texts) as cells
            from (select {{ list_column_names() }} as names, list_value(unpack(columns(*)::varchar)) as texts from {{ relation }})
        )
    )
    where case when is_long then lower(name) = 'category' else lower(name) <> 'survey' and lower(name) <> 'item_id' end
{% endmacro %}

{# Select item_key, item_id, categorization and category for `input_categories`, from unpivot_categories, in the surveys of `students`. #}
{% macro match_categorized_items(input_categories, students) %}
    select distinct item_key, items.item_id as item_id, categorization, category
    from {{ input_categories }} as input
    join (from {{ ref('int_items') }} semi join {{ students }} using (survey)) as items on upper(items.item_id) = upper(input.item_id)
    where coalesce(lower(input.survey) = items.survey, true)
{% endmacro %}

{#
    Return the checks of the categories. The first three arguments are the relations from unpivot_categories,
    match_categorized_items and select_divided_domains.
#}
{% macro get_category_checks(input_categories, categorized_items, item_categories, students) %}
    {% set item_check %}
        select case
            when not bool_and(has_item_id) then 'categories needs the column item_id, and one for each categorization.'
            else 'categories has the item ' || min(coalesce(item_id, 'null')) || ', which no survey has.'
        end
        from {{ input_categories }} as input
        anti join {{ ref('int_items') }} as items on upper(items.item_id) = upper(input.item_id)
    {% endset %}
    {% set duplicate_check %}
        select 'The item ' || item_id || ' has several values of ' || categorization || '. If they are of different surveys, add the column survey.'
        from {{ categorized_items }} group by item_key, item_id, categorization having count(*) > 1
    {% endset %}
    {% set category_count_check %}
        select categorization || ' has ' || count(distinct category) || ' values, nearly one per item. Cut a numeric column into ranges.'
        from {{ item_categories }} group by domain_key, categorization
        having count(distinct try_cast(category as double)) > greatest(20, count(*) / 2)
    {% endset %}
    {% set empty_check %}
        select 'No categorization divides the items of a profiled domain. Pass as categories a relation with item_id and a column of categories.'
        where exists (from {{ students }}) and not exists (from {{ item_categories }})
    {% endset %}
    {{ return([item_check, duplicate_check, category_count_check, empty_check]) }}
{% endmacro %}
