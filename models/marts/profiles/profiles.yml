models:
  - name: excess_percentages
    description: >
      One row per survey, domain, categorization, category and country, with the excess percentage (EP). The EP is the
      percentage of students who scored higher on the category than expected given their total score, minus the percentage
      that the item parameters predict.
    data_tests:
      - satisfies_constraints:
          name: excess_percentages_satisfies_constraints
          arguments:
            grain: [survey, domain, categorization, category, country]
            rules:
              - observed between 0 and n
              - expected between 0 and n
              - abs(ep) <= 100
              - isfinite(se)
              - q_value between p_value * (1 - 1e-12) and 1
              - se is null or n >= 30
      - relationships:
          name: excess_percentages_are_in_countries
          arguments: {column_name: "survey || '/' || country", to: ref('countries'), field: "survey || '/' || country"}
    columns:
      - &survey {name: survey, description: The name of the survey.}
      - &domain {name: domain, description: The domain (scale) that the items belong to.}
      - &categorization {name: categorization, description: "The item attribute that defines the categories. It is a column of the items table, such as `format`."}
      - &category {name: category, description: "A value of that attribute, or `(none)` for the items without a value."}
      - &country {name: country, description: The country code that the survey uses.}
      - &n {name: n, description: The number of students who are included in the profile analysis.}
      - &n_schools {name: n_schools, description: The number of schools that these students attend. Null if the schools are unknown.}
      - {name: observed, description: The unweighted number of students who scored above their expected score on the category.}
      - {name: expected, description: The value of `observed` that the item response model expects.}
      - {name: ep, description: The weighted excess percentage. A positive value means that the category is relatively easy in this country.}
      - &se {name: se, description: "The standard error of the estimate. Null for fewer than 30 students or 5 schools, or if a fit did not converge."}
      - {name: p_value, description: The two-sided p-value of `ep / se`.}
      - {name: q_value, description: "The Benjamini-Hochberg adjusted p-value, within the survey, domain and categorization."}
      - {name: is_significant, description: True if `q_value` is below the setting `alpha`.}
      - {name: ep_unweighted, description: "The EP as the original paper defines it: 100 (observed - expected) / n."}
      - {name: chi_square, description: "The test statistic of the original paper, with 1 degree of freedom. It ignores weights and clustering in schools."}
      - {name: chi_square_p, description: The unadjusted p-value of `chi_square`.}
      - {name: model, description: "The most general item response model among the domain's items: `pcm`, `gpcm` or `3pl`."}
      - {name: parameter_source, description: "The source of the item parameters: `supplied`, `calibrated` or `mixed`. With calibrated parameters, the EP is relative to the loaded countries."}

  - name: ep_by
    description: >
      Returns the rows of `excess_percentages` for each value of a background variable. The column `value` holds that
      value as text. `bins` divides a numeric variable into weighted quantile groups within each country, numbered from 1.
      `domains` is a list that restricts the result. For models other than `pcm`, the variable must be listed in the
      setting `group_by`.

  - name: ep_gap
    description: >
      Returns one row per domain, categorization, category and country, with `gap` (the `ep` of the group `first` minus
      the `ep` of the group `second`), `se`, `p_value`, `q_value` and `is_significant`. `first` and `second` are values of
      the column `value` of `ep_by`. `n_first` and `n_second` are the student counts of the groups, and `n_schools` is the
      school count of the smaller group. `se` is null if either group is below the size limits.

  - name: profile_analysis
    description: >
      Returns the statistic `ep`, with `p_value` and `q_value`, for any relation of students, grouping and categorization.
      The result has the same format as those of the other estimate macros, and its column `variable` holds the domain. It
      requires `ilsa sql` or `warehouse.connect()`.

  - name: booklets
    description: One row per survey, profiled domain and booklet, with the booklet's size.
    columns:
      - *survey
      - *domain
      - &booklet {name: booklet, description: "The name of the booklet, with the mode if that distinguishes booklets. An adaptive path is named by its testlets, and an item set with neither is a numbered pattern."}
      - {name: is_adaptive, description: True if students were routed to the booklet by their score.}
      - {name: n_items, description: The number of the domain's items that were administered to at least a quarter of the booklet's students.}
      - {name: n_students, description: "The number of students with this booklet, over all countries."}
      - {name: is_long_enough, description: True if the booklet has at least `min_booklet_share` times the items of the longest booklet. Only such booklets are analysed.}

  - name: booklet_items
    description: One row per survey, domain, booklet and item in that booklet.
    data_tests:
      - relationships:
          name: booklet_items_are_in_booklets
          arguments: {column_name: "survey || '/' || domain || '/' || booklet", to: ref('booklets'), field: "survey || '/' || domain || '/' || booklet"}
      - relationships:
          name: booklet_items_are_in_items
          arguments: {column_name: "survey || '/' || item_id", to: ref('items'), field: "survey || '/' || item_id"}
    columns:
      - *survey
      - *domain
      - *booklet
      - {name: item_id, description: The item identifier.}

  - name: item_residuals
    description: >
      One row per survey, item and country. The residuals show which items cause an excess percentage. A country has no
      rows if its items were calibrated on that country alone.
    data_tests:
      - satisfies_constraints:
          name: item_residuals_satisfies_constraints
          arguments: {grain: [survey, item_id, country], rules: [isfinite(residual), se is null or n >= 30]}
      - relationships:
          name: item_residuals_are_in_items
          arguments: {column_name: "survey || '/' || item_id", to: ref('items'), field: "survey || '/' || item_id"}
    columns:
      - *survey
      - *domain
      - {name: item_id, description: The item identifier.}
      - *country
      - {name: n, description: The number of included students whose form contains the item.}
      - *n_schools
      - {name: residual, description: "The weighted mean of the item score minus its expectation given the total score, in points. A positive value means that the item is relatively easy in this country."}
      - *se

  - name: student_profiles
    description: >
      One row per included student, domain, categorization and category, with the observed and expected score. There is no
      row if the student's form has no item of the category, or only items of the category.
    data_tests:
      - satisfies_constraints:
          name: student_profiles_satisfies_constraints
          arguments:
            key_column: survey
            rules:
              - observed between 0 and score
              - coalesce(expected between 0 and score + 1e-9, false)
              - p_plus between 0 and 1 + 1e-9
              - p_value between 0 and 1
    columns:
      - *survey
      - *country
      - {name: student_id, description: "The student identifier, which is unique within a survey and country."}
      - *domain
      - *categorization
      - *category
      - {name: score, description: The total score on the student's form.}
      - {name: observed, description: The student's score on the items of the category.}
      - {name: expected, description: "The expected score on the category, given the total score."}
      - {name: deviation, description: The difference `observed - expected`.}
      - {name: is_plus, description: True if `observed` is greater than `expected`.}
      - {name: p_plus, description: The probability under the model that `is_plus` is true.}
      - {name: p_value, description: The probability under the model of a deviation at least this large in either direction.}

  - name: profile_inclusion
    description: >
      One row per survey, domain and country, with the numbers of students who are included in and excluded from the
      profile analysis. An excluded student is counted under the first rule that applies.
    data_tests:
      - satisfies_constraints:
          name: profile_inclusion_satisfies_constraints
          arguments:
            grain: [survey, domain, country]
            rules: [n_students = n_short_booklet + n_too_many_missing + n_extreme_score + n_included]
      - relationships:
          name: profile_inclusion_are_in_countries
          arguments: {column_name: "survey || '/' || country", to: ref('countries'), field: "survey || '/' || country"}
    columns:
      - *survey
      - *domain
      - *country
      - {name: n_students, description: "The number of students who were administered items of the domain, or whose booklet contains such items."}
      - {name: n_short_booklet, description: The number excluded because their booklet has fewer than `min_booklet_share` times the items of the longest booklet.}
      - {name: n_too_many_missing, description: The number excluded because more than `max_missing` items of their booklet were not reached or not administered.}
      - {name: n_extreme_score, description: The number excluded because they earned fewer than `min_correct` points or lost fewer than `min_errors` points.}
      - {name: n_included, description: The number of students whom no rule excludes.}
      - {name: percent_included, description: The included students as a percentage of the students whose booklet is long enough.}

  - name: profile_types
    description: >
      One row per survey, domain, categorization, profile type and country, for categorizations with up to five
      categories. A profile type is a pattern of signs, with one sign per category. Forms that lack a category are
      excluded.
    data_tests:
      - satisfies_constraints:
          name: profile_types_satisfies_constraints
          arguments:
            grain: [survey, domain, categorization, profile_type, country]
            rules: [observed between 0 and n, expected between 0 and n + 1e-6, abs(ep) <= 100]
      - relationships:
          name: profile_types_are_in_countries
          arguments: {column_name: "survey || '/' || country", to: ref('countries'), field: "survey || '/' || country"}
    columns:
      - *survey
      - *domain
      - *categorization
      - {name: profile_type, description: "The categories, each followed by + if the score is above its expectation and by - otherwise."}
      - *country
      - *n
      - {name: observed, description: The unweighted number of students with this profile type.}
      - {name: expected, description: The value of `observed` that the item response model expects.}
      - {name: ep, description: The weighted excess percentage of the profile type.}

  - name: country_map
    description: >
      One row per survey, domain and country, with coordinates on a map where countries with similar excess percentages
      are close together. It requires at least four countries.
    data_tests:
      - satisfies_constraints:
          name: country_map_satisfies_constraints
          arguments:
            grain: [survey, domain, country]
            rules: ["coalesce(isfinite(x + y + z), false)", stress between 0 and 1]
      - relationships:
          name: country_map_are_in_excess_percentages
          arguments: {column_name: "survey || '/' || country", to: ref('excess_percentages'), field: "survey || '/' || country"}
    columns:
      - *survey
      - *domain
      - *country
      - {name: x, description: "The coordinate on the first principal axis of the three-dimensional map, in percentage points."}
      - {name: "y", description: The coordinate on the second principal axis.}
      - {name: z, description: The coordinate on the third principal axis.}
      - {name: stress, description: Kruskal's stress-1 of the three-dimensional map.}
      - {name: r_squared, description: The squared correlation between the distances on the three-dimensional map and those in `country_distances`.}
      - {name: flat_x, description: "The first coordinate on a map that is fitted in two dimensions. Use this map for plots, because a plot of `x` and `y` omits `z`."}
      - {name: flat_y, description: The second coordinate on the two-dimensional map.}
      - {name: flat_stress, description: Kruskal's stress-1 of the two-dimensional map.}
      - {name: flat_r_squared, description: The equivalent of `r_squared` for the two-dimensional map.}

  - name: country_distances
    description: >
      One row per survey, domain and ordered pair of the countries in `country_map`, with the distance that the map
      approximates.
    columns:
      - *survey
      - *domain
      - *country
      - {name: other_country, description: The code of the second country of the pair.}
      - {name: distance, description: "The Euclidean distance between the excess percentages of the two countries, in percentage points."}

  - name: item_parameters
    description: One row per survey and item that has item response parameters.
    data_tests:
      - satisfies_constraints:
          name: item_parameters_satisfies_constraints
          arguments:
            grain: [survey, item_id]
            rules: ["coalesce(isfinite(difficulty), false)", slope > 0, guessing >= 0 and guessing < 1, misfit between 0 and 1]
      - relationships:
          name: item_parameters_are_in_items
          arguments: {column_name: "survey || '/' || item_id", to: ref('items'), field: "survey || '/' || item_id"}
    columns:
      - *survey
      - {name: item_id, description: The item identifier.}
      - {name: model, description: "The item response model: `pcm`, `gpcm` or `3pl`."}
      - {name: difficulty, description: "The difficulty parameter b, in logits."}
      - {name: steps, description: "The step parameters τ, as text that can be cast to `double[]`. Null for a dichotomous item."}
      - {name: step_1, description: The first step parameter.}
      - {name: step_2, description: The second step parameter.}
      - {name: step_3, description: The third step parameter.}
      - {name: slope, description: The slope (discrimination) parameter a.}
      - {name: guessing, description: The guessing parameter c.}
      - {name: scale_constant, description: "The constant D, which multiplies the slope."}
      - {name: source, description: "The source of the parameters: `supplied` or `calibrated`."}
      - {name: misfit, description: The root mean squared difference between the observed and the modelled score probabilities.}
      - {name: converged, description: "True if the fit of the domain converged. If false, calibrated parameters and `misfit` are unreliable."}
