models:
  - name: estimates
    description: >
      One row per survey, country, scaling, domain, statistic and level. It contains the means, standard deviations,
      percentiles and level percentages, in the same format as the results of the estimate macros.
    data_tests:
      - satisfies_constraints:
          name: estimates_satisfies_constraints
          arguments:
            grain: [survey, country, scaling, variable, statistic, level]
            rules: [isfinite(estimate), isfinite(se), se >= 0, "statistic not like 'percent%' or estimate between -1e-9 and 100 + 1e-9"]
      - relationships:
          name: estimates_are_in_countries
          arguments: {column_name: "survey || '/' || country", to: ref('countries'), field: "survey || '/' || country"}
    columns:
      - &survey {name: survey, description: The name of the survey.}
      - &country {name: country, description: The country code that the survey uses.}
      - &variable {name: variable, description: "The domain or sub-domain, such as `math` or `math_algebra`."}
      - &statistic {name: statistic, description: "The name of the statistic: `mean`, `sd`, `p5` to `p95`, or for a level `percent` and `percent_at_or_above`."}
      - &level {name: level, description: "The competency level: 1 to 5 in IEA studies, and 1 to 6 in PISA. PISA's levels below 1a are numbered from 0 downwards."}
      - &label {name: label, description: The name of the competency level.}
      - {name: estimate, description: "The value of the statistic, averaged over the plausible values."}
      - {name: se, description: "The standard error of the estimate, including sampling and imputation variance. Null for fewer than 30 students or 5 schools."}
      - {name: n, description: The number of students in the estimate.}
      - {name: n_schools, description: The number of schools that these students attend. Null if the schools are unknown.}
      - {name: scaling, description: "The source of the plausible values: `official` for those in the survey's files, otherwise the name of a scaling."}
      - {name: link_shifts, description: "For a PISA level, the change in the percentage that the link error to each earlier cycle causes. The macro `trend` uses it."}

  - name: trends
    description: >
      One row per official estimate and earlier cycle with a comparable estimate, with the change between the two.
      Estimates are comparable if they have the same study, participant, grade, scale and level. `trend('estimates')` also
      returns the rows that are not comparable, with the reason.
    columns:
      - {name: survey, description: The survey of the later cycle.}
      - {name: country, description: The country code in the later cycle.}
      - *variable
      - *statistic
      - *level
      - *label
      - {name: estimate, description: "The change, which is the later estimate minus the earlier estimate."}
      - {name: se, description: "The standard error of the change, including the link error. Null if a link error applies but is unknown."}
      - {name: n, description: The number of students in both cycles together.}
      - {name: n_schools, description: The number of schools that these students attend.}
      - {name: from_survey, description: The survey of the earlier cycle.}
      - {name: from_estimate, description: The estimate in the earlier cycle.}
      - {name: to_estimate, description: The estimate in the later cycle.}
      - {name: link_error, description: The link error between the two cycles. Null if none applies or it is unknown.}
      - {name: p_value, description: The two-sided p-value for the hypothesis of no change. Null unless `se` is greater than 0.}
      - {name: from_country, description: The country code in the earlier cycle.}
      - {name: trend_note, description: The reason why the change or its standard error is null. There is no note if the cause is a null estimate or standard error in one of the cycles.}

  - name: replicate_weights
    description: >
      One row per student and replicate of the student's country. Use it to compute a custom statistic for each replicate,
      and pass the result to `combined` to get the standard error.
    columns:
      - *survey
      - *country
      - {name: student_id, description: "The student identifier, which is unique within a survey and country."}
      - {name: replicate, description: "The number of the replicate, starting at 1. The full sample is 0."}
      - {name: weight, description: The student's weight in this replicate.}

  - name: means
    description: >
      Returns the statistics `mean`, `sd` and `percent_of_students`. The last is the group's percentage of the country's
      students who have both a value and a group.

  - name: percentages
    description: >
      Returns the statistic `percent` for each value of a variable, with the value's label. The base is the students who
      have a value.

  - name: levels
    description: >
      Returns the statistics `percent` and `percent_at_or_above` for each competency level, with the level's label. It
      uses the official plausible values.

  - name: gaps
    description: >
      Returns the statistic `gap` with its `p_value`. The gap is the mean of the students whose column has the value or
      label `first`, minus the mean of those with `second`. `bins` divides the column into quantile groups. `n_schools` is
      the school count of the smaller group.

  - name: percentiles
    description: >
      Returns one statistic for each entry of `percents`, with a name such as `p5`. It requires `ilsa sql` or
      `warehouse.connect()`.

  - name: correlations
    description: >
      Returns the statistic `correlation` for each variable with each other variable. It requires `ilsa sql` or
      `warehouse.connect()`.

  - name: regression
    description: >
      Fits a linear regression by weighted least squares. It returns the statistic `coefficient` for each term, with its
      `p_value`, and the statistic `r_squared`. It requires `ilsa sql` or `warehouse.connect()`.

  - name: logistic_regression
    description: >
      Fits a logistic regression. It returns the statistics `coefficient` and `odds_ratio` for each term, both with the
      `p_value` of the coefficient. It requires `ilsa sql` or `warehouse.connect()`.

  - name: variance_components
    description: >
      Splits the variance of a variable by school. It returns the statistics `between_schools`, `within_schools` and
      `percent_between`. It requires `ilsa sql` or `warehouse.connect()`.

  - name: country_average
    description: >
      Returns the unweighted mean over countries of each row of a result, with the country `average` and the columns
      `n_countries` and `averaged_countries`. Benchmarking participants are included only with `include_benchmarking`.

  - name: country_differences
    description: >
      Returns each row of a result minus the same row of each `other_country` and of the country average, with a
      `p_value`. Benchmarking participants are included in the average only with `include_benchmarking`.

  - name: ranks
    description: >
      Returns the rows of a result with `rank` (1 for the highest estimate) and `n_countries`. The range from
      `highest_rank` to `lowest_rank` covers the countries that do not differ significantly from this one at the level
      `alpha`. Benchmarking participants are ranked only with `include_benchmarking`.

  - name: trend
    description: >
      Returns the change in each row of a result between each pair of cycles of the same study and grade, with the
      additional columns of `trends`. The change is null for a row that has no comparable row. `link_error`, in the unit
      of the variable, replaces the published link error.

  - name: combined
    description: >
      Computes `estimate` and `se` from the replicate estimates of a custom statistic. The input relation has the columns
      `survey`, `country`, `replicate`, `estimate` and optionally `draw`. The result has one row per combination of its
      other columns. If it has the columns `n` and `n_schools`, the size limits apply to them.
