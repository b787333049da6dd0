models:
  - name: achievement
    description: >
      One row per survey, scaling, domain and country, with the mean, standard deviation and percentiles of achievement.
      Each statistic is computed separately for every plausible value and then averaged. Sub-domains have names such as
      `math_algebra`.
    data_tests:
      - satisfies_constraints:
          name: achievement_satisfies_constraints
          arguments:
            grain: [survey, scaling, domain, country]
            rules: [isfinite(mean), isfinite(se), sd >= 0, "greatest(p5 - p25, p25 - p50, p50 - p75, p75 - p95) <= 1e-9"]
      - relationships:
          name: achievement_are_in_countries
          arguments: {column_name: "survey || '/' || country", to: ref('countries'), field: "survey || '/' || country"}
    columns:
      - &survey {name: survey, description: The name of the survey.}
      - &scaling {name: scaling, description: "The source of the plausible values: `official` for those in the survey's files, otherwise the name of a scaling."}
      - &domain {name: domain, description: "The domain or sub-domain, such as `math` or `math_algebra`."}
      - &country {name: country, description: The country code that the survey uses.}
      - &n {name: n, description: The number of the country's students in the estimate.}
      - &n_schools {name: n_schools, description: The number of schools that these students attend. Null if the schools are unknown.}
      - {name: mean, description: The weighted mean score.}
      - &se {name: se, description: "The standard error of the estimate, including sampling and imputation variance. Null for fewer than 30 students or 5 schools."}
      - {name: sd, description: The weighted standard deviation. Its divisor is the sum of the weights.}
      - {name: sd_se, description: The standard error of `sd`.}
      - {name: p5, description: "The 5th percentile, defined as the smallest score whose cumulative weight reaches 5%."}
      - {name: p10, description: The 10th percentile.}
      - {name: p25, description: The 25th percentile.}
      - {name: p50, description: The 50th percentile (median).}
      - {name: p75, description: The 75th percentile.}
      - {name: p90, description: The 90th percentile.}
      - {name: p95, description: The 95th percentile.}

  - name: achievement_by
    description: >
      Returns the statistics of `achievement`, without percentiles, for each value of a background variable. The column
      `value` holds that value as text, and students with a null value form a separate group. `bins` divides a numeric
      variable into quantile groups of equal weight within each country, numbered from 1. `domains` is a list, which
      defaults to the main domains and the domains of every scaling. The column `is_conditioned` is true if the scaling's
      latent regression included the variable. If it is false, the differences between the groups are underestimated. It
      is null for official plausible values.

  - name: achievement_gap
    description: >
      Returns one row per scaling, domain and country, with `gap` (the mean of the group `first` minus the mean of the
      group `second`), `se` and `p_value`. `first` and `second` are values of the column `value` of `achievement_by`.
      `n_first` and `n_second` are the student counts of the groups, and `n_schools` is the school count of the smaller
      group. `se` is null if either group is below the size limits.

  - name: competency_levels
    description: >
      One row per survey, domain, country and competency level, with the percentage of students at that level. It uses the
      official plausible values.
    data_tests:
      - satisfies_constraints:
          name: competency_levels_satisfies_constraints
          arguments:
            grain: [survey, domain, country, level]
            rules: [percent between -1e-9 and percent_at_or_above + 1e-9, percent_at_or_above <= 100 + 1e-9]
      - relationships:
          name: competency_levels_are_in_achievement
          arguments: {column_name: "survey || '/' || country", to: ref('achievement'), field: "survey || '/' || country"}
    columns:
      - *survey
      - *domain
      - *country
      - {name: level, description: "The number of the level: 0 to 6 in PISA, and 1 (below 400) to 5 (625 and above) in IEA studies."}
      - {name: label, description: The name of the competency level.}
      - *n
      - *n_schools
      - &percent {name: percent, description: The weighted percentage of the country's students who have this level or pattern.}
      - *se
      - {name: percent_at_or_above, description: The weighted percentage of students at this level or a higher one.}
      - {name: at_or_above_se, description: The standard error of `percent_at_or_above`. It also applies to the percentage below this level.}
      - {name: lower_cut, description: The lowest score of the level.}

  - name: level_patterns
    description: >
      One row per survey, country and combination of competency levels in the main domains, with the percentage of
      students who have that combination. It uses the official plausible values and requires at least two main domains.
    data_tests:
      - satisfies_constraints:
          name: level_patterns_satisfies_constraints
          arguments: {grain: [survey, country, pattern], rules: [percent between 0 and 100 + 1e-9]}
      - relationships:
          name: level_patterns_are_in_achievement
          arguments: {column_name: "survey || '/' || country", to: ref('achievement'), field: "survey || '/' || country"}
    columns:
      - *survey
      - *country
      - {name: pattern, description: "The combination as text, such as `math 3, reading 2, science 3`."}
      - {name: math_level, description: The competency level in mathematics.}
      - {name: reading_level, description: The competency level in reading.}
      - {name: science_level, description: The competency level in science.}
      - *n
      - *n_schools
      - *percent
      - *se
      - {name: is_uneven, description: "True if one domain is high (level 4 or above) and all others are low (level 2 or below), or the reverse."}
      - {name: n_in_pattern, description: The number of students whose first plausible values have this pattern.}
      - {name: is_rare, description: True if the students in `n_in_pattern` are fewer than 30 or attend fewer than 5 schools.}

  - name: plausible_values
    description: >
      One row per student, scaling, domain and plausible value (draw). Never average the draws of a student: compute the
      statistic for each draw, and average the results.
    data_tests:
      - satisfies_constraints:
          name: plausible_values_satisfies_constraints
          arguments: {key_column: survey, rules: ["coalesce(isfinite(value), false)"]}
    columns:
      - *survey
      - *country
      - {name: student_id, description: "The student identifier, which is unique within a survey and country."}
      - *scaling
      - *domain
      - {name: draw, description: "The number of the plausible value, starting at 1."}
      - {name: value, description: "The plausible value, on the reporting scale."}
