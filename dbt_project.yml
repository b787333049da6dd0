name: ilsa_warehouse
profile: ilsa_warehouse
require-dbt-version: ">=1.12.0"

test-paths: []

flags:
  send_anonymous_usage_stats: false

on-run-start: "{{ prepare_build() }}"
on-run-end: "{{ finalize_build(results) }}"

vars:
  # An area is a set of tables that become stale together. This is its only declaration: the materialization
  # incremental_by_key, int_current_fingerprints and warehouse/build_system/areas.py all read it.
  #
  #   target    The name under which users select the area and see it in `ilsa status`.
  #   upstream  The areas that must be built for it.
  #   inputs    By scope (survey, scaling or typology), the columns of <scope>_inputs in int_current_fingerprints that
  #             its fingerprint digests. <name>_area is the fingerprint of an area that is declared above it.
  #   key       The column of its tables by which they are recomputed. The default is the scope.
  areas:
    students:
      target: data
      inputs: {survey: [cycle, student_designs]}
    responses:
      target: data
      inputs: {survey: [responses]}
    values:
      target: data
      inputs: {survey: [cycle, plausible_values, orphan_records]}
    items:
      target: data
      inputs: {survey: [responses, item_scoring, item_descriptions]}
    categories:
      target: data
      inputs: {survey: [items_area, cuts]}
    background:
      target: data
      inputs: {survey: [cycle, backgrounds]}
    data:
      target: data
      upstream: [students, responses, values, items, categories, background]
      inputs: {survey: [students_area, values_area, items_area, findings, loaded_columns, country_names]}
    calibration:
      upstream: [data]
      inputs: {survey: [students_area, responses, item_scoring, model, omitted, excluded_items]}
    latent:
      target: profiles
      upstream: [calibration]
      inputs: {survey: [calibration_area, group_by, grouping_backgrounds]}
    forms:
      target: profiles
      upstream: [calibration]
      inputs: {survey: [calibration_area, item_routing, assume_linear, path_backgrounds]}
    inclusion:
      target: profiles
      upstream: [forms, latent]
      inputs: {survey: [latent_area, forms_area, max_missing, min_correct, min_errors, min_booklet_share]}
    profiles:
      target: profiles
      upstream: [inclusion]
      inputs: {survey: [inclusion_area, categories_area, alpha]}
    scaling:
      target: scalings
      upstream: [calibration]
      inputs:
        scaling: [cycle, country_responses, item_pool, settings, dimension_categories, anchor_calibration, conditioning_backgrounds]
    levels:
      target: achievement
      upstream: [scaling]
      inputs: {survey: [students_area, values_area]}
    achievement:
      target: achievement
      upstream: [levels]
      key: origin  # the survey for official values, else survey/scaling
      inputs: {survey: [levels_area], scaling: [students_area, scaling_area]}
    clustering:
      target: typologies
      upstream: [scaling]
      inputs: {typology: [cycle, country_values, settings, scaling_area, conditions, condition_backgrounds]}
    typology:
      target: typologies
      upstream: [clustering]
      inputs: {typology: [clustering_area, describe_by, compare_with, description_backgrounds]}

seeds:
  +schema: intermediate

models:
  ilsa_warehouse:
    +materialized: view  # the default for user models
    staging:
      +schema: staging
      +materialized: plain_view
    intermediate:
      +schema: intermediate
      +materialized: incremental_by_key
      # DuckDB cannot estimate the row count of an unnest or of a filter on stale keys, and has chosen join orders that
      # ran a thousand times too long. A model can opt out with `join_order: optimized`.
      +meta: {join_order: written}
      # A model belongs to the area of its directory, unless its own `meta` names another.
      data:
        +meta: {area: data}
        students:
          +meta: {area: students}
        items:
          +meta: {area: items}
        values:
          +meta: {area: values}
      calibration:
        +meta: {area: calibration}
      profiles:
        +meta: {area: profiles}
        latent:
          +meta: {area: latent}
        forms:
          +meta: {area: forms}
        inclusion:
          +meta: {area: inclusion}
      achievement:
        +meta: {area: achievement}
        levels:
          +meta: {area: levels}
      scalings:
        +meta: {area: scaling}
      typologies:
        +meta: {area: typology}
    marts:
      +materialized: plain_view
