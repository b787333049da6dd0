{{ config(materialized='table_macro', meta={'parameters': ['_result', 'link_error := null']}) }}

{% set argument_check %}
    select 'link_error must be a number of 0 or more; got ' || link_error::varchar || '.'
    where link_error is not null and (isfinite(try_cast(link_error as double)) and try_cast(link_error as double) >= 0) is not true
{% endset %}

with "#rows" as materialized ({{ read_trend_rows('query_table(_result)') }}),
"#cycles" as materialized ({{ get_cycle_rows('"#rows"') }}),
"#input_validation" as materialized ({{ raise_first_error([argument_check] + get_trend_input_checks('"#cycles"')) }}),
"#valid_cycles" as not materialized (from "#cycles" where (from "#input_validation")),
"#pairs" as materialized ({{ match_cycle_rows('"#valid_cycles"') }}),
"#validation" as materialized (
    select is_valid from ({{ raise_first_error(get_trend_pair_checks('"#valid_cycles"', '"#pairs"')) }})
    union all
    from "#input_validation"
)

{{ select_validated_rows(
    compute_changes('(from "#pairs" union all by name (%s))' % get_unmatched_rows('"#valid_cycles"', '"#pairs"'), '"#valid_cycles"', 'try_cast(link_error as double)'),
    '"#validation"', '"#order"', ['#order']
) }}
