models:
  - name: scaling_fit
    description: >
      One row per fitted scaling, with its size and fit statistics. AIC and BIC are comparable between scalings of the
      same students and items. The results of a scaling are in `plausible_values` and `achievement`, under the scaling's
      name.
    data_tests:
      - satisfies_constraints:
          name: scaling_fit_satisfies_constraints
          arguments: {grain: [scaling], rules: ["coalesce(isfinite(log_likelihood), false)", n_parameters >= 0]}
      - relationships:
          name: scaling_fit_are_in_surveys
          arguments: {column_name: survey, to: ref('surveys'), field: survey}
    columns:
      - &scaling {name: scaling, description: The name of the scaling in the settings. A default scaling has the name of its survey.}
      - {name: survey, description: The name of the survey.}
      - {name: model, description: "The item response model, from the scaling's setting `model`."}
      - {name: n_dimensions, description: The number of latent dimensions.}
      - {name: n_students, description: The number of students who received plausible values.}
      - {name: n_items, description: The number of items that were administered to at least one of these students.}
      - {name: n_predictors, description: "The number of predictor columns in the latent regression, excluding those for the countries."}
      - {name: log_likelihood, description: "The weighted log-likelihood, with weights that sum to `n_students`."}
      - {name: n_parameters, description: The number of free parameters.}
      - {name: aic, description: "The Akaike information criterion, -2 log L + 2p, where p is the number of parameters."}
      - {name: bic, description: "The Bayesian information criterion, -2 log L + p ln n, for p parameters and n students."}
      - {name: iterations, description: The number of iterations of the EM algorithm.}
      - {name: converged, description: "True if the fit converged. If false, the results are unreliable."}

  - name: latent_correlations
    description: One row per scaling and ordered pair of its dimensions, with their latent correlation.
    data_tests:
      - satisfies_constraints:
          name: latent_correlations_satisfies_constraints
          arguments: {grain: [scaling, domain_a, domain_b], rules: [abs(correlation) <= 1 + 1e-9, variance_a > 0]}
      - relationships:
          name: latent_correlations_are_in_scaling_fit
          arguments: {column_name: scaling, to: ref('scaling_fit'), field: scaling}
    columns:
      - *scaling
      - {name: domain_a, description: The first dimension of the pair.}
      - {name: domain_b, description: The second dimension of the pair.}
      - {name: correlation, description: "The correlation without measurement error, computed from the total covariance matrix."}
      - {name: variance_a, description: "The total variance of `domain_a`, in squared logits."}
