"""Bindings for linear forms that are given as SQL values. Each takes a chunk of forms, and returns a list per form."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from udfs.arrays import BoolArray, IntArray, compute_offsets, compute_segment_ids
from udfs.bindings.columns import factorize, split_into_lists, to_floats, to_integers, to_struct_array
from udfs.bindings.parameters import read_items
from udfs.profile import item_scores
from udfs.profile.expected import compute_expected_profiles
from udfs.profile.forms import Forms
from udfs.profile.types import compute_type_probabilities

MAX_FORM_SCORE = 10_000


def compute_conditional_profiles(items: pa.ListArray, cases: pa.ListArray) -> pa.Array:
    """Return the distribution of each category's score given the total, as a struct per case and category."""
    forms, case_index = _read_forms(items, cases)
    is_member, names, name_offsets = _read_categories(items, forms)
    profiles = compute_expected_profiles(forms, is_member)
    case, category = np.nonzero(profiles.max_scores[case_index])
    row = case_index[case] * len(is_member) + category
    rows = {
        "case_key": cases.flatten().field("case_key").take(case),
        "category": names.take(name_offsets[forms.form_of_case[case]] + category),
        "expected": profiles.expected.ravel()[row],
        "p_plus": profiles.p_plus.ravel()[row],
        "probabilities": split_into_lists(profiles.score_offsets, profiles.probabilities).take(row),
        "p_values": split_into_lists(profiles.score_offsets, profiles.p_values).take(row),
    }
    return split_into_lists(np.searchsorted(case, forms.case_offsets), to_struct_array(rows))


def compute_expected_item_scores(items: pa.ListArray, cases: pa.ListArray) -> pa.Array:
    """Return each item's expected score given the total, as a struct per case."""
    forms, case_index = _read_forms(items, cases)
    return _group_by_form(
        forms, cases, expected=split_into_lists(*item_scores.compute_item_expectations(forms)).take(case_index)
    )


def compute_profile_type_probabilities(items: pa.ListArray, cases: pa.ListArray) -> pa.Array:
    """Return the probability of each sign pattern over the form's categories, as a struct per case."""
    forms, case_index = _read_forms(items, cases)
    is_member, _, _ = _read_categories(items, forms)
    profiles = compute_expected_profiles(forms, is_member)
    probabilities = compute_type_probabilities(forms, is_member.argmax(axis=0), profiles.expected)
    n_patterns = 2 ** (profiles.max_scores > 0).sum(axis=1)
    by_case = split_into_lists(
        compute_offsets(n_patterns), probabilities[np.arange(probabilities.shape[1]) < n_patterns[:, None]]
    )
    return _group_by_form(forms, cases, probabilities=by_case.take(case_index))


def _read_forms(item_lists: pa.ListArray, case_lists: pa.ListArray) -> tuple[Forms, IntArray]:
    """Validate and return the forms, and each input case's index among their cases, which are sorted by total."""
    items, cases = item_lists.flatten(), case_lists.flatten()
    if pc.min(item_lists.value_lengths()).as_py() == 0 or items.field("difficulty").null_count:
        raise ValueError("A form needs items, each with a difficulty.")
    item_offsets, case_offsets = (
        compute_offsets(to_integers(column.value_lengths())) for column in (item_lists, case_lists)
    )
    totals = to_integers(pc.fill_null(cases.field("score"), -1))
    mean, sd = to_floats(cases.field("mean"), 0), to_floats(cases.field("sd"), 1)
    order, (pool, item) = (
        np.lexsort([totals, compute_segment_ids(case_offsets)]),
        read_items(items, items.field("steps")).deduplicate(),
    )
    forms = Forms(
        pool, item, np.zeros_like(item), item_offsets, np.zeros(len(item_lists), np.int64), np.ones((1, 0, 1)),
        case_offsets, totals[order], mean[order], sd[order],
    )  # fmt: skip
    if forms.max_totals.max() > MAX_FORM_SCORE:
        raise ValueError(f"The form has {forms.max_totals.max()} points; the limit is {MAX_FORM_SCORE}.")
    max_totals = forms.max_totals[forms.form_of_case]
    for case in np.flatnonzero((totals < 0) | (totals > max_totals)):
        raise ValueError(
            f"`score` must be from 0 to {max_totals[case]} on this form; got {cases.field('score')[case]}."
        )
    if not (np.isfinite(mean + sd) & (sd > 0)).all():
        raise ValueError("The latent mean must be finite, and the latent standard deviation finite and positive.")
    return forms, np.argsort(order)


def _read_categories(items: pa.ListArray, forms: Forms) -> tuple[BoolArray, pa.Array, IntArray]:
    """Number the categories within each form.

    Returns:
        The membership mask, shape (categories, entries); the category names of all forms, concatenated; and the offset
        of each form's names.
    """
    names, name_index = factorize(pc.fill_null(items.flatten().field("category"), "(none)"))
    pairs, pair_index = np.unique(forms.form_of_entry * len(names) + name_index, return_inverse=True)
    name_offsets = np.searchsorted(pairs // len(names), np.arange(len(items)))
    category = pair_index - name_offsets[forms.form_of_entry]
    return category == np.arange(category.max() + 1)[:, None], names.take(pairs % len(names)), name_offsets


def _group_by_form(forms: Forms, cases: pa.ListArray, **fields: pa.Array) -> pa.Array:
    """Return a list per form, with a struct of `case_key` and `fields` for each of its cases."""
    return split_into_lists(
        forms.case_offsets, to_struct_array({"case_key": cases.flatten().field("case_key"), **fields})
    )
