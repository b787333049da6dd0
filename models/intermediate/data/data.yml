models:
  - name: int_country_names
    description: One row per survey and country, with its name, OECD membership and benchmarking status.
  - name: int_populations
    description: >
      One row per survey and country code, with the population that a trend compares: the participant and, in TIMSS and
      PIRLS, the grade. The grade is the most frequent IDGRADE, else the grade from the country code or the seed
      tested_grades, else the target grade of the study.
  - name: int_data_notes
    description: One row per note on a survey's design, items or plausible values.
  - name: int_item_categories
    description: One row per item and categorization, with the category, which is null for a numeric column without cuts.
  - name: int_loaded_columns
    description: One row per column of each loaded file, with its use after item exclusions are applied.
  - name: int_responses
    description: One row per student who has responses, with the list of code keys from all files.
  - name: int_surveys
    description: One row per survey, with its country, student and item counts.
  - name: int_value_labels
    description: One row per survey, variable, country and code, for the variables that files label differently.
  - name: int_variables
    description: One row per survey and background variable. Its post-hook creates the background views.
  - name: int_code_scores
    description: One row per code of an item, with its status and score.
  - name: int_file_items
    description: One row per administered item of an official file, with the attributes derived from its name and labels.
  - name: int_item_descriptions
    description: One row per item, with the attributes merged from the items table, the workbooks and the response file.
  - name: int_item_exclusions
    description: One row per item, with its maximum score and, if it is excluded, the reason.
  - name: int_items
    description: One row per item that is not excluded, with its supplied parameters and its categories.
  - name: int_countries
    description: One row per survey and country, with its size and variance method.
  - name: int_replicate_classes
    description: One row per class of students who share their replicate weights, with its factor.
  - name: int_replicate_shifts
    description: One row per class and block of ten replicates, with the amount that each replicate adds to the factor.
  - name: int_replicates
    description: One row per country and replicate, numbered from 1, with its block and slot in int_replicate_shifts.
  - name: int_level_cuts
    description: One row per official scale that has competency levels, with their cuts.
  - name: int_official_scales
    description: One row per file, country and official scale, with the position of its draws in the records.
  - name: int_official_values
    description: One row per official scale and student, with the list of draws.
  - name: int_students
    description: One row per student, merged from the files, with the variance method of the country.
    data_tests:
      - satisfies_constraints: {name: student_keys_are_unique, arguments: {key_column: survey, grain: [student_key]}}

unit_tests:
  - name: codes_are_scored_by_declared_status_then_key_then_value
    model: int_code_scores
    given:
      - input: ref('stg_codes')
        rows:
          - {code_key: 1, item_key: 1, coding: scores, code: "2"}
          - {code_key: 2, item_key: 1, coding: scores, code: "9", declared_status: omitted}
          - {code_key: 3, item_key: 2, coding: scores, code: "b"}
          - {code_key: 4, item_key: 2, coding: scores, code: "21"}
          - {code_key: 5, item_key: 2, coding: scores, code: "1"}
          - {code_key: 6, item_key: 2, coding: scores, code: "r", declared_status: not_reached}
      - input: ref('stg_item_columns')
        rows: []
      - input: ref('int_item_descriptions')
        rows:
          - {item_key: 1}
          - {item_key: 2, codes: "[[A, B], [21]]"}
    expect:
      rows:
        - {code_key: 1, status: answered, score: 2}
        - {code_key: 2, status: omitted, score: null}
        - {code_key: 3, status: answered, score: 1}
        - {code_key: 4, status: answered, score: 2}
        - {code_key: 5, status: answered, score: 0}
        - {code_key: 6, status: not_reached, score: null}

  - name: a_cut_belongs_to_the_category_below_it
    model: int_item_categories
    given:
      - input: ref('int_items')
        rows:
          - {survey: s, item_key: 1, item_id: a, categories: "{words=50, pages=1, is_routing=true}"}
          - {survey: s, item_key: 2, item_id: b, categories: "{words=51}"}
          - {survey: s, item_key: 3, item_id: c, categories: "{words=100.5, format=open}"}
      - input: ref('int_code_scores')
        rows: [{item_key: 1}, {item_key: 2}, {item_key: 3}]
      - input: ref('stg_profile_settings')
        rows:
          - {survey: s, cuts: "{words=[50, 100]}"}
    expect:
      rows:
        - {item_id: a, categorization: words, category: up to 50}
        - {item_id: a, categorization: pages, category: null}
        - {item_id: b, categorization: words, category: over 50 up to 100}
        - {item_id: c, categorization: words, category: over 100}
        - {item_id: c, categorization: format, category: open}

  - name: in_later_pisa_the_label_gives_the_score
    description: A code without a label gets no score.
    model: int_code_scores
    given:
      - input: ref('stg_codes')
        rows:
          - {code_key: 1, layout_key: a, item_key: 1, coding: credit, code: "1"}
          - {code_key: 2, layout_key: a, item_key: 1, coding: credit, code: "11"}
          - {code_key: 3, layout_key: a, item_key: 2, coding: credit, code: "12"}
          - {code_key: 4, layout_key: a, item_key: 2, coding: credit, code: "21"}
          - {code_key: 5, layout_key: a, item_key: 2, coding: credit, code: "5"}
      - input: ref('stg_item_columns')
        rows:
          - {layout_key: a, item_key: 1, label: "a", value_labels: "{1=01 - No credit, 11=11 - Full credit}"}
          - {layout_key: a, item_key: 2, label: "b", value_labels: "{0=No credit, 11=Partial credit, 12=Partial credit, 21=Full credit}"}
      - input: ref('int_item_descriptions')
        rows: [{item_key: 1}, {item_key: 2}]
    expect:
      rows:
        - {code_key: 1, score: 0}
        - {code_key: 2, score: 1}
        - {code_key: 3, score: 1}
        - {code_key: 4, score: 2}
        - {code_key: 5, score: null}

  - name: iea_items_are_scored_by_their_key_or_their_code
    description: The last item has options but no key, and gets no score.
    model: int_code_scores
    given:
      - input: ref('stg_codes')
        rows:
          - {code_key: 1, layout_key: a, item_key: 1, coding: iea, code: "1"}
          - {code_key: 2, layout_key: a, item_key: 1, coding: iea, code: "2"}
          - {code_key: 3, layout_key: a, item_key: 2, coding: iea, code: "1"}
          - {code_key: 4, layout_key: a, item_key: 3, coding: iea, code: "21"}
          - {code_key: 5, layout_key: a, item_key: 3, coding: iea, code: "79"}
          - {code_key: 6, layout_key: a, item_key: 4, coding: iea, code: "3"}
          - {code_key: 7, layout_key: a, item_key: 4, coding: iea, code: "7"}
          - {code_key: 8, layout_key: a, item_key: 5, coding: iea, code: "1"}
      - input: ref('stg_item_columns')
        rows:
          - {layout_key: a, item_key: 1, label: "Starred", value_labels: "{1=A, 2=B*}"}
          - {layout_key: a, item_key: 2, label: "Older (A)", value_labels: "{1=A, 2=B}"}
          - {layout_key: a, item_key: 3, label: "Two digits (2)", value_labels: "{20=Correct, 79=Incorrect}"}
          - {layout_key: a, item_key: 4, label: "One digit", value_labels: "{0=Incorrect, 3=Complete, 7=Incorrect response}"}
          - {layout_key: a, item_key: 5, label: "No key", value_labels: "{1=Yes, 2=No}"}
      - input: ref('int_item_descriptions')
        rows: [{item_key: 1}, {item_key: 2}, {item_key: 3}, {item_key: 4}, {item_key: 5}]
    expect:
      rows:
        - {code_key: 1, score: 0}
        - {code_key: 2, score: 1}
        - {code_key: 3, score: 1}
        - {code_key: 4, score: 2}
        - {code_key: 5, score: 0}
        - {code_key: 6, score: 3}
        - {code_key: 7, score: 0}
        - {code_key: 8, score: null}

  - name: pisa_has_levels_from_the_cycle_that_defined_them
    model: int_level_cuts
    given:
      - input: ref('int_official_scales')
        rows:
          - {survey: old, domain: reading, publisher: OECD}
          - {survey: old, domain: science, publisher: OECD}
          - {survey: new, domain: reading_locate, publisher: OECD}
          - {survey: iea, domain: science, publisher: IEA}
      - input: ref('stg_surveys')
        rows: [{survey: old, year: 2003}, {survey: new, year: 2018}, {survey: iea, year: 1995}]
      - input: ref('level_cuts')  # without rows, dbt uses the rows of the seed
    expect:
      rows:
        - {survey: old, lowest_level: 0, cuts: "[334.75, 407.47, 480.18, 552.89, 625.61]"}
        - {survey: new, lowest_level: 0, cuts: "[334.75, 407.47, 480.18, 552.89, 625.61, 698.32]"}
        - {survey: iea, lowest_level: 1, cuts: "[400, 475, 550, 625]"}
