sources:
  - name: raw
    description: The user's data and settings, as the loaders stored them. All other tables can be rebuilt from these.
    tables:
      - name: surveys
        description: One row per survey, with the study and year that are parsed from its name.
      - name: files
        description: >
          One row per file and country, with its survey, its kind (responses, students, home, school) and digests of its
          content. Files of one kind that share a student have different values of layer. sample is the survey that the
          file name implies. Files with the same columns and dictionary share a layout and the table
          raw.wide_<layout_key>.
      - name: records
        description: >
          One row per student or school of each file: identifiers, weights, plausible values, and a key of raw.codes
          for each item administered.
      - name: variables
        description: >
          One row per layout and background variable. The values are in the column v<position> of the wide table. The
          variable name has the file kind as a suffix if a file of another kind has different values under the same
          name_in_file.
      - name: scales
        description: One row per layout and domain, with the position of its draws in records.plausible_values.
      - name: item_columns
        description: One row per layout and item, with the file's labels.
      - name: codes
        description: One row per layout, item and code that occurs, with the status that the user declared for it.
      - name: items
        description: >
          One row per file and item, with its origin: a user's table, or a publisher's information or parameter workbook.
          codes holds the cells written_codes, parsed with respect to the response codes that occur.
      - name: served_items
        description: >
          A view of items, with one row for each survey that an item applies to. A workbook is stored once, under its
          cycle.
      - name: columns
        description: >
          One row per column of each file, with its use or the reason for skipping it, and one row per skipped file.
      - name: countries
        description: One row per survey and country for which the files have a name or an OECD membership flag.
      - name: strays
        description: >
          One row per student who is in PISA's test file but has no weight in any student file. These students are
          excluded.
      - name: findings
        description: >
          One row per finding of the load checks on a survey. Some findings block builds until the missing data is loaded.
      - name: models
        description: One row per file of the user-defined dbt models.
      - name: settings
        description: A single row, with the user's settings as JSON.
