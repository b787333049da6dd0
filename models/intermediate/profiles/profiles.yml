models:
  - name: int_country_map
    description: One row per domain and country, with its map coordinates and the excess percentages that they represent.
  - name: int_excess_percentages
    description: One row per category and country, with the excess percentage and its tests.
  - name: int_profile_categories
    description: One row per profiled category, with its names, its keys and the model of its domain.
  - name: int_profile_items
    description: One row per item and categorization that divides its domain, with the category's key.
  - name: int_profile_notes
    description: One row per note on a domain that was not profiled or a profile that needs caution.
  - name: int_profile_types
    description: One row per categorization, pattern of signs and country, with the observed and expected counts.
  - name: int_student_profiles
    description: One row per included student and category, with the observed and expected score.
  - name: int_booklet_items
    description: One row per booklet and item in that booklet.
  - name: int_domain_designs
    description: One row per survey and domain, with whether it can be profiled and, if not, the reason.
  - name: int_pattern_items
    description: One row per response pattern (a set of administered items and its scored subset) and item in that pattern.
  - name: int_profile_codes
    description: One row per code of an item that has parameters, with its score.
  - name: int_routes
    description: >
      One row per path and stage except the last, with the routing items up to that stage and the probabilities of the
      next testlet.
  - name: int_student_paths
    description: One row per student and domain that has path variables, with the testlets taken.
  - name: int_student_scores
    description: One row per student and domain, with the total score and the keys of the booklet, form and path.
  - name: int_booklets
    description: One row per booklet of a profiled domain, with its name, and whether it is long enough.
  - name: int_included_students
    description: One row per included student and domain, with the inputs of the expected profile.
  - name: int_item_residuals
    description: One row per item and country, with the mean residual.
  - name: int_self_calibrated
    description: One row per domain and country whose items were mostly calibrated on that country alone.
  - name: int_profile_inclusion
    description: One row per domain and country, with the student count for each outcome of the inclusion rules.
  - name: int_student_forms
    description: One row per student and profiled domain, with the outcome of the inclusion rules.
  - name: int_unconverged_profiles
    description: One row per domain and country whose profiles depend on a fit that did not converge.
  - name: int_grouping_variables
    description: One row per survey and variable that is a predictor of the latent mean.
  - name: int_latent_cells
    description: >
      One row per student of a survey with a model other than pcm, with the student's cell. A cell has one latent
      distribution.
  - name: int_latent_distributions
    description: One row per domain and cell, with the latent mean and standard deviation.
  - name: int_student_groups
    description: One row per student and grouping variable, with its value or quartile.

unit_tests:
  - name: a_booklet_has_the_items_that_a_quarter_of_its_students_were_given
    description: >
      The key of an item set is the sum of its item keys. Item 8 was administered to one of five students, and item 4 to
      two.
    model: int_booklet_items
    given:
      - input: ref('int_student_scores')
        format: csv
        rows: |
          survey,domain_key,booklet_key,administered_key,form_key
          s,1,1,1,1
          s,1,1,1,1
          s,1,1,1,1
          s,1,1,5,1
          s,1,1,13,13
      - input: ref('int_pattern_items')
        format: csv
        rows: |
          survey,domain_key,administered_key,form_key,item_key
          s,1,1,1,1
          s,1,5,1,1
          s,1,5,1,4
          s,1,13,13,1
          s,1,13,13,4
          s,1,13,13,8
    expect:
      rows: [{item_key: 1}, {item_key: 4}]

  - name: students_are_excluded_by_the_first_rule_that_they_break
    description: >
      Booklet 1 has the items 1, 2 and 4, and booklet 2 is too short. The key of an item set is the sum of its item keys.
    model: int_student_forms
    given:
      - input: ref('int_domain_designs')
        rows: [{domain_key: 1, is_profiled: true}]
      - input: ref('int_booklets')
        rows:
          - {survey: s, domain_key: 1, booklet_key: 1, n_items: 3, is_long_enough: true}
          - {survey: s, domain_key: 1, booklet_key: 2, n_items: 1, is_long_enough: false}
      - input: ref('int_booklet_items')
        rows:
          - {domain_key: 1, booklet_key: 1, item_key: 1}
          - {domain_key: 1, booklet_key: 1, item_key: 2}
          - {domain_key: 1, booklet_key: 1, item_key: 4}
      - input: ref('int_student_scores')
        format: csv
        rows: |
          survey,student_key,domain_key,booklet_key,administered_key,form_key,score,max_score
          s,1,1,1,7,7,2,4
          s,2,1,1,7,3,1,2
          s,3,1,1,7,1,0,1
          s,4,1,1,7,7,0,4
          s,5,1,1,15,15,5,5
          s,6,1,1,0,0,0,0
          s,7,1,2,1,1,0,1
          s,8,1,3,0,0,0,0
      - input: ref('int_pattern_items')
        format: csv
        rows: |
          domain_key,administered_key,form_key,item_key,is_in_form
          1,7,7,1,true
          1,7,7,2,true
          1,7,7,4,true
          1,7,3,1,true
          1,7,3,2,true
          1,7,3,4,false
          1,7,1,1,true
          1,7,1,2,false
          1,7,1,4,false
          1,15,15,1,true
          1,15,15,2,true
          1,15,15,4,true
          1,15,15,8,true
          1,1,1,1,true
      - input: ref('stg_profile_settings')
        rows:
          - {survey: s, max_missing: 1, min_correct: 1, min_errors: 1}
    expect:
      rows:
        - {student_key: 1, outcome: included}
        - {student_key: 2, outcome: included}
        - {student_key: 3, outcome: too_many_missing}
        - {student_key: 4, outcome: extreme_score}
        - {student_key: 5, outcome: extreme_score}
        - {student_key: 6, outcome: too_many_missing}
        - {student_key: 7, outcome: short_booklet}
