# The stages of the estimate macros, as table macros, which macros/estimation/stages.sql connects. Their first parameters are
# the names of their input relations, except `_bins`. The parameters spec_* are the specification (get_stage_parameters).
models:
  # 1. Resolve
  - name: read_input
    description: >
      One row per row of the user's relation, with those of the role columns and requested columns that it has, under their
      own names and types.
    columns:
      - {name: "#placeholder", description: "Null. It makes the selection of columns non-empty."}
      - {name: "#suggestions", description: "A line for each requested name: a column with a similar name, if the relation lacks it."}

  - name: resolve_students
    description: One row per row of the input, joined to the stored student. The specification's extra_columns are kept too.
    columns:
      - &survey {name: survey, description: The survey's name.}
      - &country {name: country, description: The country's code.}
      - {name: draw, description: "The number of the plausible value, or null in a relation with one row per student."}
      - &grouping_values {name: grouping_values, description: "A struct of the group_by columns in their own types, without the one that bins cuts."}
      - &is_grouped {name: is_grouped, description: Whether no group_by column is null.}
      - {name: numbers, description: "The values of the variables as DOUBLE, by variable_index. Null for a domain."}
      - {name: texts, description: "The values of the categorical variables, by variable_index."}
      - &bin_value {name: bin_value, description: The value of the column that bins cuts.}
      - &contrast_value {name: contrast_value, description: The value of the contrast column in its own type.}
      - {name: student_key, description: "The stored student, or null if there is none."}
      - {name: class_key, description: The student's replicate class.}
      - {name: unit, description: "The multiplier of the class's weights, scaled to the relation's column weight."}
      - {name: weight, description: "The relation's column weight, or else the stored weight."}
      - {name: has_valid_weight, description: Whether the relation's column weight is finite and not negative.}
      - {name: is_excluded, description: Whether the user has set a positive weight to 0.}
      - {name: school_key, description: "The student's school, if known."}
      - {name: variance_method, description: The country's variance method.}
      - &sample_key {name: sample_key, description: "The survey, country and draw, within which quantiles are computed."}
      - {name: unknown_student, description: The identifiers of a row that matches no stored student.}

  - name: resolve_names
    description: One row per name in the variables, group_by or the contrast. An empty input gives no rows.
    columns:
      - {name: name, description: The name as the user wrote it.}
      - &variable_index {name: variable_index, description: "The index in the list of variables, from 1."}
      - {name: is_grouping, description: Whether the name is in group_by or is the contrast.}
      - {name: is_binned, description: Whether bins cuts it.}
      - {name: column_name, description: "The relation's column of that name, or null if it has none."}
      - {name: column_type, description: That column's type.}
      - {name: value_count, description: The number of its values that are not null.}
      - {name: suggestion, description: "A column with a similar name, if there is none of that name."}

  - name: resolve_variables
    description: One row per survey and variable that is a column of the relation or a domain of the survey.
    columns:
      - *survey
      - *variable_index
      - {name: variable, description: The name of the column or domain.}
      - {name: scale_key, description: "The scale of a domain, or null for a column."}
      - {name: scale_name, description: "The domain's scaling, or (draws) for a column of a relation by draw."}
      - {name: is_by_draw, description: Whether the relation has a row per draw.}
      - {name: is_converged, description: False if the domain's scaling did not converge.}
      - {name: conditioned_on, description: The variables in that scaling's latent regression.}
      - {name: categories, description: The sorted values of a categorical variable.}

  - name: resolve_labels
    description: >
      One row per survey, country, grouping or categorical column, and labelled value. A column whose values differ from the
      stored ones has no rows.
    columns:
      - *survey
      - *country
      - {name: variable_key, description: The column's name in lower case.}
      - &value {name: value, description: The value as text.}
      - &label {name: label, description: The value's label.}

  - name: resolve_contrast_values
    description: One row per survey, country and value of the contrast column, or quantile group if bins cuts it.
    columns:
      - *survey
      - *country
      - *contrast_value
      - *value
      - &contrast_key {name: contrast_key, description: The key of the contrast's value or quantile group.}
      - *label

  # 2. Validate
  - name: check_students
    description: The first error in the relation's name, identifiers, draws, weights or duplicate columns.
    columns: &message
      - {name: message, description: "The error message, or null."}
  - name: check_variables
    description: The first error in the scaling, in the name of a domain, or in the range of the draws.
    columns: *message
  - name: check_columns
    description: The first error in a requested name, or in the type, the values or the number of groups of its column.
    columns: *message

  # 3. Group. Quantile groups have exactly equal shares of the weight, in the full sample and in every replicate, and students
  # who are tied at a limit are shared between its two groups. A replicate moves each limit, and so transfers weight between
  # two groups. That weight belongs to additional boundary classes, whose factor is 0 and whose shifts are the transfers, so
  # that the usual sums over classes apply.
  - name: rank_ties
    description: One row per sample and distinct bin_value, with its interval on a cumulative scale on which limit j is at j.
    columns:
      - *sample_key
      - *bin_value
      - {name: weight, description: The total weight of the tied students.}
      - {name: is_linearised, description: Whether the country's variance is by linearisation.}
      - {name: low, description: The start of the interval.}
      - {name: high, description: The end of the interval.}

  - name: find_limit_crossings
    description: >
      One row per tie, block of replicates and limit that the tie reaches in the block or in the full sample. share_change_k is
      the increase in the tie's share below the limit in the block's replicate k.

  - name: select_boundary_students
    description: >
      The rows of resolve_students for those whom a replicate moves over the limit limit_index, with their boundary class as
      class_key and their own as stored_class_key.

  - name: compute_boundary_shifts
    description: The shifts of the boundary classes, with the columns class_key, block_key and shift_k of int_replicate_shifts.

  - name: assign_bins
    description: >
      The rows of resolve_students once for each bin that the student is in, with the student's share in it. A boundary student
      has two more rows, whose share is 0.

  - name: assign_groups
    description: >
      The members, which a statistic reads: one row per valid student, draw of the relation and quantile group. They have the
      columns of resolve_students but has_valid_weight, is_excluded and unknown_student, and these.
    columns:
      - {name: bin, description: "The quantile group, from 1."}
      - {name: share, description: "The part of the student that is in this row. unit and weight include it, and its sum is n."}
      - {name: group_bin, description: "bin, unless bins cuts the contrast column."}
      - &group_key {name: group_key, description: "The key of survey, country, grouping_values and group_bin."}
      - *contrast_key

  - name: list_groups
    description: >
      One row per group of each country, and per group that only other countries of its survey have, since a share of 0 counts
      in an average.
    columns:
      - *survey
      - *country
      - *grouping_values
      - {name: bin, description: The members' group_bin.}
      - *is_grouped
      - *group_key

  # 4. Estimate is each statistic's own query; compute_estimates in macros/estimation/stages.sql lists its columns.

  # 5. Format
  - name: check_empty_result
    description: The error if there are students and no estimates, with the number of students who have each variable.
    columns: *message

  - name: format_estimates
    description: >
      One row per estimate, in order: survey, country, the group_by columns with their labels, variable, statistic, the key
      columns, estimate, se, n, n_schools, the trailing columns, scaling and is_conditioned.
