{#
    The replicate design, which has one form for every variance method.

    Students who share their replicate weights form a class. A student's weight in a replicate is `unit` times the sum of the
    class's factor and its shift in that replicate.
#}

{#
    Return the stored design: a dictionary with the relations `classes` and `shifts`. An estimate macro's spec.relations is a
    design too, and includes the boundary classes of its quantile groups.
#}
{% macro get_stored_design() %}
    {{ return({'classes': ref('int_replicate_classes'), 'shifts': ref('int_replicate_shifts')}) }}
{% endmacro %}

{# Return the indices of the replicates in a block. A row stores ten, because joining and grouping a row costs more than its sums. #}
{% macro get_replicate_slots() %}
    {{ return(range(10) | list) }}
{% endmacro %}

{# Return the list of a block's columns `prefix`_0, `prefix`_1 and so on. #}
{% macro list_slot_columns(prefix) -%}
    [{% for slot in get_replicate_slots() %}{{ prefix }}_{{ slot }}{{ ', ' if not loop.last }}{% endfor %}]
{%- endmacro %}

{# Return whether the column variance_method is that of a country without replicates of its own. #}
{% macro is_linearised() -%}
    variance_method in ('schools', 'none')
{%- endmacro %}

{# Return the proportion by which a replicate of a linearised country increases the weight of one class. #}
{% macro get_linearisation_step() %}
    {{ return(1e-5) }}
{% endmacro %}
