"""The SQL signatures of the functions. Each returns a list of structs; docs/functions.md describes them."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Signature:
    """The SQL types of a UDF, and the Python function that implements it."""

    name: str  # in SQL
    module: str  # in udfs.bindings
    binding: str  # the name of the function in `module`
    parameters: tuple[str, ...]  # SQL types
    fields: str  # of each struct in the returned list
    is_fit: bool = False  # each row is an expensive task, so rows run in parallel
    is_vectorized: bool = False  # each row is one form and is cheap, so the binding takes a whole chunk of rows


_PARAMETERS = "difficulty double, steps double[], slope double, guessing double"
_FORM = f"struct(category varchar, {_PARAMETERS})[]"
_CASES = "struct(case_key bigint, score integer, mean double, sd double)[]"
_POOL = f"struct(item_id varchar, max_score integer, can_be_guessed boolean, {_PARAMETERS})[]"
_CODES = "struct(code_key integer, item_id varchar, score integer)[]"
_CLUSTERING = "k integer, max_k integer, variances varchar, seed integer"
_QUALITY = "k integer, within_ss double, silhouette double, pearson_gamma double, calinski_harabasz double"
_SAMPLE = (
    "struct(group_key ubigint, student_key bigint, draw integer, class_key ubigint, unit double, share double, "
    "school_key bigint, numbers double[], texts varchar[])[]",
    "struct(place bigint, student_key bigint, skipped tinyint, draws double[10])[]",
    "struct(class_key ubigint, factor double, block_key ubigint, shifts double[10])[]",
    "struct(place bigint, name varchar, is_domain boolean, categories varchar[])[]",
    "struct(name varchar, variance_factor double, is_linearised boolean, fewest_students integer, percents double[])",
)
_ESTIMATES = (
    "group_key ubigint, place bigint, statistic varchar, term varchar, position integer, draw integer, n bigint, "
    "n_schools bigint, estimate double, replicates double[], "
    "smallest_student_count double, smallest_cluster_count double, effective_cluster_count double"
)
_ROUTE = "path_key bigint, stage integer, item_ids varchar[], chances double[]"
_DOMAIN = (
    _POOL.replace("struct(", "struct(item_key bigint, "),
    _CODES,
    "struct(row_key bigint, group_key ubigint, weight double, form_key bigint, path_key bigint, score integer, "
    "mean double, sd double, code_keys integer[])[]",
    f"struct({_ROUTE})[]",
    "struct(item_id varchar, categorization_key bigint, category_key bigint)[]",
)
# The SQL name of each replicated statistic, and its function in udfs.bindings.estimates.
_ESTIMATE_BINDINGS = {
    "replicate_percentiles": "estimate_percentiles",
    "replicate_correlations": "estimate_correlations",
    "replicate_regression": "estimate_regression",
    "replicate_logistic_regression": "estimate_logistic_regression",
    "replicate_variance_components": "estimate_variance_components",
}

SIGNATURES = (
    Signature(
        "fit_routing",
        "routing",
        "fit_routing",
        (
            "struct(item_id varchar, max_score integer, can_route boolean)[]",
            _CODES,
            "struct(path_key bigint, country varchar, code_keys integer[])[]",
            "struct(path_key bigint, testlets varchar[])[]",
        ),
        _ROUTE,
    ),
    Signature(
        "profile_students",
        "profiles",
        "profile_students",
        _DOMAIN,
        "row_key bigint, category_key bigint, observed integer, expected double, p_plus double, p_value double",
    ),
    Signature(
        "profile_type_counts",
        "profiles",
        "count_profile_types",
        _DOMAIN,
        "categorization_key bigint, group_key ubigint, type integer, observed double, observed_weight double, "
        "expected double, expected_weight double",
    ),
    Signature(
        "item_residual_totals",
        "profiles",
        "sum_item_residuals",
        _DOMAIN,
        "group_key ubigint, item_key bigint, n double, weights double, residuals double",
    ),
    *(
        Signature(name, "estimates", binding, _SAMPLE, _ESTIMATES, is_fit=True)
        for name, binding in _ESTIMATE_BINDINGS.items()
    ),
    Signature(
        "weighted_percentiles",
        "percentiles",
        "compute_weighted_percentiles",
        ("struct(weight double, draws double[])[]", "double[]"),
        "percent double, value double",
    ),
    Signature(
        "conditional_profiles",
        "forms",
        "compute_conditional_profiles",
        (_FORM, _CASES),
        "case_key bigint, category varchar, expected double, p_plus double, probabilities double[], p_values double[]",
        is_vectorized=True,
    ),
    Signature(
        "expected_item_scores",
        "forms",
        "compute_expected_item_scores",
        (_FORM, _CASES),
        "case_key bigint, expected double[]",
        is_vectorized=True,
    ),
    Signature(
        "profile_type_probabilities",
        "forms",
        "compute_profile_type_probabilities",
        (_FORM, _CASES),
        "case_key bigint, probabilities double[]",
        is_vectorized=True,
    ),
    Signature(
        "map_points",
        "country_map",
        "map_points",
        ("struct(name varchar, coordinates double[])[]",),
        "name varchar, x double, y double, z double, stress double, r_squared double, "
        "flat_x double, flat_y double, flat_stress double, flat_r_squared double",
    ),
    Signature(
        "calibrate_items",
        "calibration",
        "calibrate_items",
        (_POOL, _CODES, "struct(student_key bigint, country varchar, weight double, code_keys integer[])[]", "varchar"),
        f"item_id varchar, model varchar, {_PARAMETERS}, misfit double, "
        "log_likelihood double, variance double, iterations integer, converged boolean, linked_set integer, countries varchar[]",
        is_fit=True,
    ),
    Signature(
        "latent_distributions",
        "calibration",
        "fit_latent_distributions",
        (
            _POOL,
            _CODES,
            "struct(student_key bigint, cell_key bigint, groups varchar[], weight double, code_keys integer[])[]",
        ),
        "cell_key bigint, mean double, sd double, converged boolean",
        is_fit=True,
    ),
    Signature(
        "fit_scaling",
        "scalings",
        "fit_scaling",
        (
            _POOL.replace("struct(", "struct(dimension varchar, "),
            _CODES,
            "struct(student_key bigint, country varchar, school_key bigint, weight double, code_keys integer[], "
            "background varchar[])[]",
            "struct(name varchar, place integer, is_continuous boolean)[]",
            "struct(model varchar, is_default boolean, draws integer, mean double, sd double, seed integer)",
        ),
        "remarks varchar[], log_likelihood double, n_parameters integer, aic double, bic double, iterations integer, "
        "converged boolean, n_items integer, n_predictors integer, conditioned_on varchar[], names varchar[], "
        "variances double[], correlations double[][], student_keys bigint[], draws double[][][]",
        is_fit=True,
    ),
    Signature(
        "fit_typology",
        "typologies",
        "fit_typology",
        (
            "struct(student_key bigint, weight double, draws double[][])[]",
            f"struct({_CLUSTERING}, bootstrap integer, draw integer, weighted boolean, cuts double[])",
        ),
        "remarks varchar[], k integer, continuum_bic_gain double, structure varchar, is_parallel boolean, "
        "candidates struct(method varchar, k integer, log_likelihood double, aic double, bic double, sabic double, "
        "entropy double, blrt_p double, calinski_harabasz double, iterations integer, converged boolean, "
        "is_chosen boolean)[], student_keys bigint[], "
        f"partitions struct(method varchar, k_rules varchar[], converged boolean, {_QUALITY}, clusters tinyint[][], "
        "memberships double[], stabilities double[])[], reached_max_k boolean",
        is_fit=True,
    ),
    Signature(
        "cluster_points",
        "typologies",
        "cluster_points",
        ("struct(key bigint, weight double, coordinates double[])[]", "varchar", f"struct({_CLUSTERING})"),
        "key bigint, cluster integer, membership double, reached_max_k boolean",
        is_fit=True,
    ),
    Signature(
        "labelling_quality",
        "typologies",
        "compute_labelling_quality",
        ("struct(label varchar, coordinates double[])[]",),
        _QUALITY,
        is_fit=True,
    ),
    Signature(
        "labelling_agreement",
        "typologies",
        "compute_labelling_agreement",
        ("struct(first varchar, second varchar, n bigint)[]",),
        "classification_error double, majority_error double, rand double, "
        "adjusted_rand double, variation_of_information double",
    ),
)
