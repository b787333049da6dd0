{# Standard errors, size limits and degrees of freedom. Every statistic gets them from here. #}

{#
    Select one row per row_key, with the mean over the draws of each column in `names`, and its standard error as <name>_se.

    `estimates` has one row per row_key, draw and replicate, with `names`, variance_factor and uses_first_draw. The last two are
    null in the full sample. A value that is null in one draw has no mean, and one that is null in a replicate has no error.
#}
{% macro combine_replicates(estimates, names) %}
    with by_replicate as materialized (
        select row_key, draw, variance_factor, uses_first_draw, {{ names | join(', ') }} from {{ estimates }}
    ),

    by_draw as (
        select
            row_key,
            draw,
            {% for name in names %}
                {% set deviation = '(replicates.%s - full_sample.%s)' % (name, name) %}
                any_value(full_sample.{{ name }}) as {{ name }},
                case when count(replicates.{{ name }}) = count(*)
                    then sum(replicates.variance_factor * {{ deviation }} * {{ deviation }})
                end as {{ name }}_variance,
            {% endfor %}
            bool_and(replicates.uses_first_draw) as uses_first_draw
        from by_replicate as replicates
        join (from by_replicate where variance_factor is null) as full_sample using (row_key, draw)
        group by row_key, draw
    )

    select
        row_key
        {% for name in names %},
            case when count({{ name }}) = count(*) then avg({{ name }}) end as {{ name }},
            case when count({{ name }}_variance) = count(*) then sqrt(
                case when bool_and(uses_first_draw) then arg_min({{ name }}_variance, draw) else avg({{ name }}_variance) end
                + (1 + 1 / count(*)) * coalesce(var_samp({{ name }}), 0)
            ) end as {{ name }}_se
        {% endfor %}
    from by_draw
    group by row_key
{% endmacro %}

{#
    Select `rows` with <name>_se set to null, for each of `names`, where the sample is too small.

    `rows` is a query with three sizes, each that of the smallest group that the estimate compares: smallest_student_count,
    smallest_cluster_count and effective_cluster_count. A cluster is a school or, where the school is unknown, a class. The result
    replaces them by degrees_of_freedom, for compute_p_value.
#}
{% macro apply_size_limits(rows, names) %}
    select
        * exclude (smallest_student_count, smallest_cluster_count, effective_cluster_count) replace (
            {% for name in names %}
                case when {{ is_within_size_limits('smallest_student_count', 'smallest_cluster_count') }}
                    then {{ name }}_se end as {{ name }}_se{{ ',' if not loop.last }}
            {% endfor %}
        ),
        effective_cluster_count - 1 as degrees_of_freedom
    from ({{ rows }})
{% endmacro %}

{#
    Return whether a sample is large enough for a standard error. Replicates measure almost none of the variance within a cluster,
    so the number of clusters has a limit too. `cluster_count` is null where it is unknown.
#}
{% macro is_within_size_limits(student_count, cluster_count) -%}
    {{ student_count }} >= {{ get_min_student_count() }} and coalesce({{ cluster_count }} >= 5, true)
{%- endmacro %}

{% macro get_min_student_count() %}{{ return(30) }}{% endmacro %}
