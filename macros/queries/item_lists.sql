{# These macros build the list arguments of the UDFs. udfs/signatures.py defines their types. #}

{# Return the struct fields for an item's parameters. The slope includes the scale constant. #}
{% macro format_parameter_fields() -%}
    'difficulty': difficulty, 'steps': steps, 'slope': slope * scale_constant, 'guessing': guessing
{%- endmacro %}

{#
    Return an aggregate that collects items into the UDF argument `pool`.

    extra_fields  Additional struct fields as SQL text, with a trailing comma.
#}
{% macro select_item_pool(extra_fields='') -%}
    list({ {{ extra_fields }} 'item_id': item_id, 'max_score': max_score, 'can_be_guessed': can_be_guessed, {{ format_parameter_fields() }}})
{%- endmacro %}

{#
    Select one row per domain_key, with the `pool` of its items that have parameters.

    extra_fields  Additional struct fields as SQL text, with a trailing comma.
#}
{% macro select_parameter_lists(extra_fields='') %}
    select domain_key, {{ select_item_pool(extra_fields) }} as pool
    from (select *, false as can_be_guessed, greatest(len(steps), 1)::integer as max_score from {{ ref('int_item_parameters') }})
    join {{ ref('int_domain_models') }} using (survey, domain)
    group by domain_key
{% endmacro %}

{#
    Select one row per domain_key, with the UDF argument `codes`, which maps each response code to its item and score.

    codes  A relation with domain_key, code_key, item_id and score.
#}
{% macro select_code_lists(codes) %}
    select domain_key, list({'code_key': code_key, 'item_id': item_id, 'score': score}) as codes from {{ codes }} group by domain_key
{% endmacro %}
