models:
  - name: surveys
    description: One row per survey, with its size and variance method.
    data_tests:
      - satisfies_constraints: {name: surveys_satisfies_constraints, arguments: {grain: [survey], rules: [n_students >= n_countries]}}
    columns:
      - &survey {name: survey, description: The name of the survey.}
      - {name: study, description: "The study, if the survey name identifies it: PISA, TIMSS, PIRLS or TIMSS/PIRLS."}
      - {name: year, description: "The year of the cycle, if the survey name contains it."}
      - {name: n_countries, description: The number of loaded countries.}
      - {name: n_students, description: The number of loaded students.}
      - {name: n_items, description: The number of the survey's rows in `items`.}
      - {name: variance_method, description: "The method for standard errors: `fay`, `jackknife` (one replicate per zone), `jackknife_full` (two per zone), `schools` or `none`."}

  - name: students
    description: One row per student, merged from all files of the survey.
    data_tests:
      - satisfies_constraints:
          name: students_satisfies_constraints
          arguments:
            key_column: survey
            grain: [survey, country, student_id]
            rules: ["coalesce(weight >= 0, false)", "sex in ('female', 'male')"]
      - relationships:
          name: students_are_in_countries
          arguments: {column_name: "survey || '/' || country", to: ref('countries'), field: "survey || '/' || country"}
    columns:
      - *survey
      - &country {name: country, description: The country code that the survey uses.}
      - &student_id {name: student_id, description: "The student identifier, which is unique within a survey and country."}
      - {name: school_id, description: "The school identifier, which is unique within a survey and country."}
      - {name: booklet, description: The test form that was assigned to the student.}
      - {name: weight, description: "The sampling weight, or 1 if no weight was loaded."}
      - {name: sex, description: "The student's sex: `female`, `male` or null."}

  - name: countries
    description: One row per survey and country, with the country's name and status.
    data_tests:
      - satisfies_constraints: {name: countries_satisfies_constraints, arguments: {grain: [survey, country]}}
      - relationships:
          name: countries_are_in_surveys
          arguments: {column_name: survey, to: ref('surveys'), field: survey}
    columns:
      - *survey
      - *country
      - {name: name, description: "The country name from the files' labels. Without a label it is the standard name for the code, or else the code itself."}
      - {name: iso3, description: "The ISO 3166 code of the country, or for a region the code of its country. Null if the country code is unknown."}
      - {name: is_oecd, description: True if the country counts as an OECD member in this cycle. PISA's column `OECD` decides this if the files have it.}
      - {name: is_benchmarking, description: "True for a benchmarking participant: a region, or an additional grade or language. By default it is excluded from ranks and averages."}

  - name: loaded_columns
    description: >
      One row per column of each loaded student or school file, with how the column is used. A skipped file has a single
      row.
    data_tests:
      - satisfies_constraints: {name: loaded_columns_satisfies_constraints, arguments: {rules: ["used_as <> 'skipped' or reason is not null"]}}
    columns:
      - *survey
      - {name: file_name, description: The name of the file.}
      - {name: position, description: "The position of the column in the file, starting at 1."}
      - {name: variable, description: The name of the column. Null in a row about the whole file.}
      - {name: used_as, description: "The use of the column: `item`, `plausible value`, `replicate weight`, `background`, `skipped`, or a design role such as `weight` or `sex`."}
      - {name: reason, description: "The reason why the column is skipped, or why it is a background variable although it appears to have another role."}

  - name: variables
    description: >
      One row per survey and column of the survey's view background_<survey>, where each `-` of the survey name is
      replaced by `_`. That view has one row per student, with `sex` and every student, home and school variable. Missing
      codes are null there.
    data_tests:
      - satisfies_constraints: {name: variables_satisfies_constraints, arguments: {grain: [survey, lower(variable)]}}
      - relationships:
          name: variables_are_in_surveys
          arguments: {column_name: survey, to: ref('surveys'), field: survey}
    columns:
      - *survey
      - {name: variable, description: The name of the column in the survey's background view.}
      - {name: label, description: The variable label from the file.}
      - {name: value_labels, description: "The labels of the variable's codes, as a JSON object. Labels that differ by country are in `country_labels`."}

  - name: country_labels
    description: One row per survey, country, variable and code, for the codes whose meaning differs between countries.
    data_tests:
      - satisfies_constraints: {name: country_labels_satisfies_constraints, arguments: {grain: [survey, country, variable, value]}}
      - relationships:
          name: country_labels_are_in_variables
          arguments: {column_name: "survey || '/' || variable", to: ref('variables'), field: "survey || '/' || variable"}
    columns:
      - *survey
      - *country
      - {name: variable, description: The name of the column in the survey's background view.}
      - {name: value, description: "The code, as text."}
      - {name: label, description: The label of the code in this country.}

  - name: items
    description: One row per survey and test item.
    data_tests:
      - satisfies_constraints: {name: items_satisfies_constraints, arguments: {grain: [survey, item_id], rules: ["coalesce(max_score >= 1, false)"]}}
      - relationships:
          name: items_are_in_surveys
          arguments: {column_name: survey, to: ref('surveys'), field: survey}
    columns:
      - *survey
      - &item_id {name: item_id, description: The item identifier.}
      - {name: domain, description: The domain (scale) that the item belongs to.}
      - {name: max_score, description: The maximum score of the item.}
      - {name: label, description: A free-text description of the item.}

  - name: item_categories
    description: >
      One row per survey, item and categorization in which the item has a category. Items that were not administered to
      any student have no rows.
    data_tests:
      - satisfies_constraints: {name: item_categories_satisfies_constraints, arguments: {grain: [survey, item_id, categorization]}}
      - relationships:
          name: item_categories_are_in_items
          arguments: {column_name: "survey || '/' || item_id", to: ref('items'), field: "survey || '/' || item_id"}
    columns:
      - *survey
      - *item_id
      - {name: categorization, description: "The item attribute that defines the categories. It is a column of the items table, such as `format`."}
      - {name: category, description: The item's value of that attribute. For a numeric attribute it is an interval defined by the setting `cuts`.}

  - name: responses
    description: One row per student and administered item.
    data_tests:
      - satisfies_constraints:
          name: responses_satisfies_constraints
          arguments:
            key_column: survey
            rules: ["(score is not null) = (status = 'answered')", score >= 0]
    columns:
      - *survey
      - *country
      - *student_id
      - *item_id
      - {name: status, description: "The response status: `answered`, `omitted` or `not_reached`."}
      - {name: score, description: The points that the student earned. Null unless the status is `answered`.}

  - name: notes
    description: >
      One row per note. A note reports data or results that were excluded or need caution, and gives the reason. `ilsa
      status` prints the notes.
    data_tests:
      - satisfies_constraints: {name: notes_satisfies_constraints, arguments: {rules: [note is not null]}}
    columns:
      - *survey
      - {name: topic, description: "The subject area of the note, such as `design` or `profiles`."}
      - {name: note, description: The text of the note.}
