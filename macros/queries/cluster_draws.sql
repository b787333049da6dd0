{#
    Select one row per partition, student and plausible value in the current batch, with the cluster that the fitted
    solution assigns to that value.
#}
{% macro select_cluster_draws() %}
    select
        typology,
        partition_key,
        student_key,
        class_key,
        unit,
        generate_subscripts(clusters_by_draw, 1) as draw,
        unnest(clusters_by_draw) as cluster
    from {{ select_batch_rows(ref('int_cluster_members'), 'typology') }}
    join (select typology, student_key, class_key, unit from {{ select_batch_rows(ref('int_typology_students'), 'typology') }}) using (typology, student_key)
{% endmacro %}
