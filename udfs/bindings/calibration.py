"""Bindings for item calibration and for the latent distributions of groups."""

import numpy as np
import pyarrow as pa

from udfs.arrays import FloatArray, IntArray
from udfs.bindings.columns import factorize, to_floats, to_integers, to_struct_array
from udfs.bindings.item_lists import read_pool, read_responses
from udfs.irt.calibration import calibrate_unidimensional, find_linked_sets
from udfs.irt.estimation import Sample, compute_senate_weights
from udfs.irt.responses import Responses


def calibrate_items(items: pa.StructArray, codes: pa.StructArray, students: pa.StructArray, model: str) -> pa.Array:
    """Fit the item `model` to each linked set of countries, and return a struct per set and answered item."""
    items = items.sort(by="item_id")
    responses, rows = _read_respondents(items, codes, students)
    weights = to_floats(students.field("weight"))[rows]
    if not weights.any():
        return pa.nulls(0)
    names, country = factorize(students.field("country").take(rows))
    weights, is_taken = compute_senate_weights(weights, country), responses.find_items_by_group(country, len(items))
    fits = []
    for set_number, is_member in enumerate(find_linked_sets(is_taken), 1):
        is_selected, is_used = is_member[country], is_taken[is_member].any(axis=0)
        if weights[is_selected].any():
            used_items = items.filter(is_used)
            responses = read_responses(
                used_items, codes, students.field("code_keys"), rows[is_selected], codes.field("score")
            )
            country_index = np.cumsum(is_member)[country[is_selected]] - 1
            sample = Sample(responses, weights[is_selected], country_index, np.empty((len(country_index), 0)))
            item_countries = [names.filter(has_item).to_pylist() for has_item in is_taken.T[is_used]]
            fits.append(_calibrate_linked_set(used_items, sample, model, set_number, item_countries))
    return pa.concat_arrays(fits)


def _calibrate_linked_set(
    items: pa.StructArray, sample: Sample, model: str, linked_set: int, countries: list[list[str]]
) -> pa.Array:
    """Return a struct per answered item of one linked set. `countries` lists those that took each item."""
    fit, free = calibrate_unidimensional(sample, read_pool(items), model)
    steps = fit.items.thresholds - fit.items.difficulty[:, None]
    was_answered = fit.posterior.counts.sum(axis=(1, 2)) > 0
    fields = {
        "item_id": items.field("item_id"),
        "model": np.select([free.guessing, free.slope], ["3pl", "gpcm"], "pcm"),
        "difficulty": fit.items.difficulty,
        "steps": pa.array(
            [padded[:n] if n > 1 else [] for padded, n in zip(steps, fit.items.max_score, strict=True)],
            pa.list_(pa.float64()),
        ),
        "slope": fit.items.slope,
        "guessing": fit.items.guessing,
        "misfit": fit.misfit,
        "log_likelihood": fit.posterior.log_likelihood,
        "variance": fit.total_covariance[0, 0],
        "iterations": fit.n_iter,
        "converged": fit.converged,
        "linked_set": linked_set,
        "countries": countries,
    }
    return to_struct_array(fields).filter(was_answered)


def fit_latent_distributions(items: pa.StructArray, codes: pa.StructArray, students: pa.StructArray) -> pa.Array:
    """Fit a latent regression on the students' `groups`, and return the mean and sd of θ for each `cell_key`."""
    items = items.sort(by="item_id")
    responses, rows = _read_respondents(items, codes, students)
    weights = to_floats(students.field("weight"))[rows]
    if not weights.any():
        return pa.nulls(0)
    cell_keys = to_integers(students.field("cell_key"))[rows]
    _, first_rows, cell = np.unique(cell_keys, return_index=True, return_inverse=True)
    indicators = _build_group_indicators(students.field("groups").take(rows[first_rows]))
    sample = Sample(responses, weights / weights.mean(), np.zeros(len(rows), np.int64), indicators[cell])
    fit, _ = calibrate_unidimensional(sample, read_pool(items), "pcm")
    return to_struct_array(
        {
            "cell_key": cell_keys[first_rows],
            "mean": fit.prior.means[first_rows, 0],
            "sd": np.sqrt(fit.prior.covariances[0, 0, 0]),
            "converged": fit.converged,
        }
    )


def _read_respondents(
    items: pa.StructArray, codes: pa.StructArray, students: pa.StructArray
) -> tuple[Responses, IntArray]:
    """Return the responses and row indices of the students with any response, sorted by `student_key`.

    The sort makes the result independent of the order in which SQL aggregated the rows.
    """
    rows = np.argsort(to_integers(students.field("student_key")))
    all_responses = read_responses(items, codes, students.field("code_keys"), rows, codes.field("score"))
    return Responses(np.unique(all_responses.offsets), all_responses.cells, all_responses.n_scores), rows[
        all_responses.lengths > 0
    ]


def _build_group_indicators(groups: pa.Array) -> FloatArray:
    """Return an indicator column for each name in the lists `groups`, without constant or duplicate columns."""
    names, column = factorize(groups.flatten())
    indicators = np.zeros((len(groups), len(names)))
    indicators[to_integers(groups.value_parent_indices()), column] = 1
    return np.unique(indicators[:, ~indicators.all(axis=0)], axis=1)
