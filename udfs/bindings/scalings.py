"""The binding that fits a scaling and draws its plausible values."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from udfs.arrays import IntArray
from udfs.bindings.columns import (
    factorize,
    split_into_lists,
    to_floats,
    to_integers,
    to_list_array,
    to_struct_array,
    wrap_in_list,
)
from udfs.bindings.item_lists import read_pool, read_responses
from udfs.irt.calibration import fit_family
from udfs.irt.estimation import Sample, compute_senate_weights
from udfs.scaling import conditioning
from udfs.scaling.design import ScalingError, require_identified
from udfs.scaling.plausible_values import draw_plausible_values, to_reporting_scale

_NOT_CONVERGED = (
    "it did not converge, so its results have no standard errors. "
    "Try fewer dimensions, model: pcm, or fewer variables in conditioning"
)


def fit_scaling(*arguments: Any) -> pa.Array:
    """Return one struct with the fit and its plausible values, or with only the reason for no fit in `remarks`."""
    try:
        return _fit_and_draw(*arguments)
    except ScalingError as error:
        return to_struct_array({"remarks": [[f"it was not fitted: {error}"]]})


def _fit_and_draw(
    items: pa.StructArray,
    codes: pa.StructArray,
    students: pa.StructArray,
    variables: pa.StructArray,
    options: dict[str, Any],
) -> pa.Array:
    """Return the struct of a successful fit, or raise ScalingError."""
    students = students.take(np.argsort(to_integers(students.field("student_key"))))
    rows, code_lists, items = np.arange(len(students)), students.field("code_keys"), items.sort(by="item_id")
    frequencies = read_responses(items, codes, code_lists, rows, codes.field("score")).count_scores(len(items))
    items = items.filter(frequencies.any(axis=1))
    if not len(items):
        raise ScalingError("no student has responses")
    responses = read_responses(items, codes, code_lists, rows, codes.field("score"))
    (dimensions, dimension), (countries, country) = (
        factorize(items.field("dimension")),
        factorize(students.field("country")),
    )
    pool = read_pool(items)
    require_identified(responses, dimension, pool.is_supplied, country, dimensions.to_pylist(), countries.to_pylist())

    weights = compute_senate_weights(to_floats(students.field("weight")), country)
    if options["is_default"]:
        schoolmates = conditioning.compute_schoolmate_scores(responses, len(items), _read_school_indices(students))
        blocks, variable_names = conditioning.build_default_blocks(
            _iterate_variables(students, variables), schoolmates, weights
        )
    else:
        blocks, variable_names = conditioning.build_direct_blocks(_iterate_variables(students, variables))
    sample = Sample(responses, weights, country, conditioning.whiten_predictors(blocks, weights, country))
    fit, _ = fit_family(sample, pool, options["model"], dimension, variance_by_country=False)

    # As in the official scalings, not-reached items are scored 0 when plausible values are drawn.
    responses_for_draws = read_responses(items, codes, code_lists, rows, pc.fill_null(codes.field("score"), 0))
    draws = draw_plausible_values(fit, responses_for_draws, dimension, options["draws"], options["seed"])
    draws = to_reporting_scale(draws, weights, options["mean"], options["sd"])
    sd = np.sqrt(np.diag(fit.total_covariance))
    by_dimension = to_list_array(draws.transpose(1, 0, 2).reshape(-1, draws.shape[2]))
    warnings = [] if fit.converged else [_NOT_CONVERGED]
    return to_struct_array(
        {
            "remarks": pa.array([warnings], pa.list_(pa.string())),
            "log_likelihood": fit.posterior.log_likelihood,
            "n_parameters": fit.n_parameters,
            "aic": fit.aic,
            "bic": fit.bic,
            "iterations": fit.n_iter,
            "converged": fit.converged,
            "n_items": len(items),
            "n_predictors": sample.predictors.shape[1],
            "conditioned_on": pa.array([variable_names], pa.list_(pa.string())),
            "names": wrap_in_list(dimensions),
            "variances": to_list_array(sd[None] ** 2),
            "correlations": wrap_in_list(to_list_array(fit.total_covariance / np.outer(sd, sd))),
            "student_keys": wrap_in_list(students.field("student_key")),
            "draws": wrap_in_list(split_into_lists(np.arange(len(sd) + 1) * len(rows), by_dimension)),
        }
    )


def _iterate_variables(students: pa.StructArray, variables: pa.StructArray) -> Iterator[conditioning.Variable]:
    """Yield the conditioning variables by name. They are converted lazily, since there may be too many to fit."""
    for variable in sorted(variables.to_pylist(), key=lambda variable: variable["name"]):
        values = pc.list_element(students.field("background"), variable["place"] - 1)
        is_continuous = variable["is_continuous"]
        yield conditioning.Variable(
            variable["name"], is_continuous, to_floats(values) if is_continuous else factorize(values)[1]
        )


def _read_school_indices(students: pa.StructArray) -> IntArray:
    """Return each student's school index, or -1 if the school is unknown."""
    keys = students.field("school_key")
    return np.where(keys.is_null().to_numpy(zero_copy_only=False), -1, factorize(keys)[1])
