models:
  - name: stg_codes
    description: One row per layout, item and code that occurs, with the status that the user declared for it.
  - name: stg_columns
    description: One row per column of each loaded file, with its use, and one row per skipped file.
  - name: stg_countries
    description: One row per survey and country for which the files have a name or an OECD membership flag.
  - name: stg_files
    description: One row per file and country, with the digests from which fingerprints are computed.
  - name: stg_findings
    description: One row per finding of the load checks on a survey.
  - name: stg_item_columns
    description: One row per layout and item, with the file's labels.
  - name: stg_items
    description: One row per survey, item and origin, merged from all the files of that origin.
  - name: stg_path_variables
    description: One row per survey and variable that records a student's path through an adaptive test.
  - name: stg_profile_settings
    description: One row per survey, with its profile settings after defaults are applied.
  - name: stg_records
    description: One row per student and file of responses or students, with the design, the plausible values and the codes.
  - name: stg_scales
    description: One row per layout and domain, with the position of its draws in the records.
  - name: stg_scalings
    description: One row per scaling, from the settings or by default, with its countries and defaults.
  - name: stg_surveys
    description: One row per survey, with its design attributes from the seed cycles.
  - name: stg_typologies
    description: One row per typology, from the settings or by default, with its countries and defaults.
  - name: stg_variables
    description: One row per layout and background variable, with its labels, missing codes and precedence.
