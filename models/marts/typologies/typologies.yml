models:
  - name: typologies
    description: >
      One row per fitted typology, which is a clustering of students by achievement. Check the column `structure` before
      interpreting the clusters.
    data_tests:
      - satisfies_constraints:
          name: typologies_satisfies_constraints
          arguments: {grain: [typology], rules: [k between 1 and n_students, "structure in ('types', 'continuum')"]}
      - relationships:
          name: typologies_are_in_surveys
          arguments: {column_name: survey, to: ref('surveys'), field: survey}
    columns:
      - &typology {name: typology, description: "The name of the typology in the settings. A default typology is named by survey and country, as in `pisa2012-DEU`."}
      - &survey {name: survey, description: The name of the survey.}
      - {name: scaling, description: "The source of the plausible values: `official` or the name of a scaling."}
      - {name: domains, description: The domains that were clustered.}
      - {name: n_students, description: The number of students who were clustered.}
      - {name: n_dropped, description: The number of students who were excluded because they have no values in one of the domains.}
      - {name: k, description: "The fixed number of clusters: the setting `k`, or else the number that latent profile analysis (`lpa`) selects."}
      - {name: continuum_bic_gain, description: The BIC of the best `lpa` solution minus the BIC of the best single normal distribution. Both are fitted to normal scores.}
      - {name: structure, description: "The value is `types` if `continuum_bic_gain` is below -10. Otherwise it is `continuum`, which means that the clusters only partition a single distribution."}
      - {name: is_parallel, description: True if the k latent profiles have the same order in every domain.}
      - {name: restriction, description: The setting `only` as text. Null if the typology includes all students.}
      - {name: weighted, description: "The setting `weighted`, which is true if the fits and the cluster means use the sampling weights."}
      - {name: reached_max_k, description: "True if the search of `lpa` for k stopped at the setting `max_k`, so that a larger k may fit better. False if `k` was set."}

  - name: cluster_selection
    description: One row per typology, method and candidate number of clusters, with the criteria for selecting that number.
    data_tests:
      - satisfies_constraints:
          name: cluster_selection_satisfies_constraints
          arguments: {grain: [typology, method, k], rules: [isfinite(bic), entropy between -1e-9 and 1, blrt_p between 0 and 1]}
      - relationships:
          name: cluster_selection_are_in_typologies
          arguments: {column_name: typology, to: ref('typologies'), field: typology}
    columns:
      - *typology
      - &method {name: method, description: "The clustering method, such as `lpa`, `ward`, `kmeans` or `fuzzy`. The method `benchmark` uses the competency levels as clusters."}
      - {name: k, description: The number of clusters.}
      - {name: log_likelihood, description: "The log-likelihood. This column, `aic`, `bic`, `sabic`, `entropy` and `blrt_p` have values only for `lpa`."}
      - {name: aic, description: "The Akaike information criterion, -2 log L + 2p, where p is the number of parameters."}
      - {name: bic, description: "The Bayesian information criterion, -2 log L + p ln n, for p parameters and n students."}
      - {name: sabic, description: "The sample-size adjusted BIC, -2 log L + p ln((n + 2) / 24)."}
      - {name: entropy, description: "The classification certainty, from 0 (no student is classified better than by chance) to 1 (every student is classified with certainty)."}
      - {name: blrt_p, description: The p-value of the bootstrap likelihood ratio test against k - 1 clusters. Null unless the setting `bootstrap` requests the test.}
      - &calinski_harabasz {name: calinski_harabasz, description: "The Calinski-Harabasz index, which is the ratio of between-cluster to within-cluster variance. Higher is better."}
      - {name: iterations, description: The number of iterations over the data from the best starting point.}
      - {name: converged, description: True if the fit converged.}
      - {name: is_chosen, description: "True if the method selects this k under the rule `free`: by the lowest `bic` for `lpa`, otherwise by the highest `calinski_harabasz`."}

  - name: cluster_assignments
    description: One row per typology, method, rule for k and student, with the student's cluster.
    data_tests:
      - satisfies_constraints:
          name: cluster_assignments_satisfies_constraints
          arguments:
            key_column: typology
            rules: ["coalesce(cluster >= 1, false)", "coalesce(membership between 0 and 1 + 1e-9, false)", stability between 0 and 1]
    columns:
      - *typology
      - *method
      - &k_rule {name: k_rule, description: "The rule for the number of clusters: `fixed` for the typology's k, or `free` for the k that the method selects."}
      - *survey
      - {name: country, description: The country code that the survey uses.}
      - {name: student_id, description: "The student identifier, which is unique within a survey and country."}
      - &cluster {name: cluster, description: "The number of the cluster, starting at 1 in ascending order of the cluster means."}
      - {name: membership, description: The posterior probability or fuzzy membership of the student in the cluster. It is 1 for methods that have neither.}
      - {name: stability, description: The proportion of the student's other plausible values that are assigned to the same cluster.}

  - name: cluster_draws
    description: >
      One row per typology, method, rule for k, student and plausible value, with the cluster that the fitted solution
      assigns to that value. The rows of one typology, method and rule can be passed to any estimate macro as a relation
      of students by draw.
    columns:
      - *typology
      - *method
      - *k_rule
      - *survey
      - {name: country, description: The country code that the survey uses.}
      - {name: student_id, description: "The student identifier, which is unique within a survey and country."}
      - {name: draw, description: "The number of the plausible value, starting at 1."}
      - *cluster

  - name: cluster_profiles
    description: >
      One row per typology, method, rule for k, cluster and domain, with the size and score distribution of the cluster.
    data_tests:
      - satisfies_constraints:
          name: cluster_profiles_satisfies_constraints
          arguments:
            grain: [typology, method, k_rule, cluster, domain]
            rules: [percent between 0 and 100 + 1e-9, p10 <= p90 + 1e-9, percent_se is null or n >= 30]
      - relationships:
          name: cluster_profiles_are_in_cluster_quality
          arguments: {column_name: "typology || '/' || method || '/' || k_rule", to: ref('cluster_quality'), field: "typology || '/' || method || '/' || k_rule"}
    columns:
      - *typology
      - *method
      - *k_rule
      - *cluster
      - {name: domain, description: The domain of the scores.}
      - {name: n, description: The number of students who are assigned to the cluster.}
      - &n_schools {name: n_schools, description: The number of schools that these students attend. Null if the schools are unknown.}
      - {name: percent, description: "The cluster's weighted percentage of the population, averaged over all plausible values."}
      - {name: percent_se, description: "The standard error of `percent`, including sampling and imputation variance, with the cluster solution held fixed. Null for fewer than 30 students or 5 schools."}
      - {name: percent_assigned, description: The weighted percentage of students who are assigned to the cluster.}
      - {name: mean, description: The cluster's mean of the plausible value that was used for the fit. It is weighted if the typology is weighted.}
      - {name: sd, description: The standard deviation of that plausible value in the cluster.}
      - {name: p10, description: The 10th percentile of that plausible value in the cluster.}
      - {name: p90, description: The 90th percentile of that plausible value in the cluster.}
      - {name: level, description: "For the method `benchmark`, the competency level of the cluster, numbered as in `competency_levels`."}

  - name: cluster_quality
    description: >
      One row per typology, method and rule for k, with indices of cluster quality. The indices are unweighted and use all
      domains.
    data_tests:
      - satisfies_constraints:
          name: cluster_quality_satisfies_constraints
          arguments: {grain: [typology, method, k_rule], rules: [abs(silhouette) <= 1 + 1e-9, abs(pearson_gamma) <= 1 + 1e-9]}
      - relationships:
          name: cluster_quality_are_in_typologies
          arguments: {column_name: typology, to: ref('typologies'), field: typology}
    columns:
      - *typology
      - *method
      - *k_rule
      - {name: k, description: The number of non-empty clusters.}
      - {name: within_ss, description: The within-cluster sum of squares.}
      - {name: silhouette, description: "The mean silhouette width, from -1 to 1."}
      - {name: pearson_gamma, description: "The correlation, over pairs of students, between their distance and an indicator that they are in different clusters."}
      - *calinski_harabasz

  - name: cluster_agreement
    description: >
      One row per typology, method, rule for k and reference partition, with unweighted indices of the agreement between
      the two partitions.
    data_tests:
      - satisfies_constraints:
          name: cluster_agreement_satisfies_constraints
          arguments:
            grain: [typology, method, k_rule, reference]
            rules: [classification_error between 0 and 1, rand between -1e-9 and 1 + 1e-9, adjusted_rand <= 1 + 1e-9]
      - relationships:
          name: cluster_agreement_are_in_typologies
          arguments: {column_name: typology, to: ref('typologies'), field: typology}
    columns:
      - *typology
      - *method
      - *k_rule
      - {name: reference, description: "The reference partition: another method under the same rule for k, or a variable from the setting `references`."}
      - {name: n, description: The number of students who are compared. Students without a value of the reference variable are excluded.}
      - {name: classification_error, description: "The proportion of students who are misclassified under the best one-to-one matching of clusters, from 0 to 1."}
      - {name: majority_error, description: "The `classError` of the R package mclust. Each cluster is matched to the one that it overlaps most, and the worse of the two directions is reported. It never exceeds `classification_error`."}
      - {name: rand, description: "The Rand index, which is the proportion of student pairs on which the two partitions agree."}
      - {name: adjusted_rand, description: "The Rand index, adjusted so that chance agreement is 0."}
      - {name: variation_of_information, description: "The variation of information, in nats. It is 0 for identical partitions."}

  - name: cluster_backgrounds
    description: >
      One row per typology, method, rule for k, cluster and value of each variable in the setting `describe_by`. A numeric
      variable with more than ten distinct values and no labels has a single row, with its mean. The estimates use the
      cluster assignment of every plausible value.
    data_tests:
      - satisfies_constraints:
          name: cluster_backgrounds_satisfies_constraints
          arguments:
            grain: [typology, method, k_rule, cluster, variable, value]
            rules: [percent between 0 and 100 + 1e-9, se is null or n >= 30]
      - relationships:
          name: cluster_backgrounds_are_in_cluster_profiles
          arguments: {column_name: "typology || '/' || method || '/' || k_rule || '/' || cluster", to: ref('cluster_profiles'), field: "typology || '/' || method || '/' || k_rule || '/' || cluster"}
    columns:
      - *typology
      - *method
      - *k_rule
      - *cluster
      - {name: variable, description: The name of the background variable.}
      - {name: value, description: "The value of the variable, as text. Null for students without a value, and in a row with a mean."}
      - {name: n, description: "The number of students in the cluster, by their first plausible value. For a mean, only students with a value are counted."}
      - *n_schools
      - {name: percent, description: The weighted percentage of the cluster's students who have this value.}
      - {name: mean, description: The weighted mean of the variable in the cluster.}
      - {name: se, description: The standard error of `percent` or `mean`. Null for fewer than 30 students or 5 schools.}
