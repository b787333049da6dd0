"""Bindings for statistics under every draw and replicate. Each takes the arguments of `CountryData`."""

from collections.abc import Iterator
from functools import cached_property
from itertools import permutations
from typing import Any

import numpy as np
import pyarrow as pa

from udfs.arrays import BoolArray, FloatArray
from udfs.bindings.samples import CountryData, Estimand, Estimates, Sample
from udfs.estimates.correlations import compute_correlations
from udfs.estimates.percentiles import compute_replicate_percentiles
from udfs.estimates.regression import Predictors, fit_linear_regression, fit_logistic_regression
from udfs.estimates.sample_sizes import EFFECTIVE_COUNT_INDEX
from udfs.estimates.variance_components import estimate_school_variances

MAX_TERMS = 200
PERFECT_R_SQUARED = 1 - 1e-12  # above this R², the residuals are rounding error


def estimate_percentiles(*arguments: Any) -> pa.Array:
    """Return the percentiles at the option `percents`, for each variable and group."""
    country = CountryData(*arguments)
    if not (percents := country.options["percents"]):
        raise ValueError("`percents` is empty or null. It must be a list of numbers from 0 to 100.")

    def estimate_sample(sample: Sample) -> Estimates:
        estimands = [(sample.variables[0]["place"], f"p{percent:.10g}", None) for percent in percents]
        draws = np.ascontiguousarray(sample.values[0].T)
        values = [compute_replicate_percentiles(draw, sample.design, np.array(percents)) for draw in draws]
        return Estimates(estimands, np.array(values))

    return country.compute_estimates(estimate_sample, is_joint=False)


def estimate_correlations(*arguments: Any) -> pa.Array:
    """Return the correlation of each ordered pair of variables in each group, after listwise deletion."""
    country = CountryData(*arguments)
    if not 2 <= len(country.variables) <= MAX_TERMS:
        raise ValueError(f"Correlations need from 2 to {MAX_TERMS} distinct variables; got {len(country.variables)}.")

    def estimate_sample(sample: Sample) -> Estimates:
        estimands = [
            (first["place"], "correlation", second["name"]) for first, second in permutations(sample.variables, 2)
        ]
        is_pair = ~np.eye(len(sample.variables), dtype=bool)
        values = [compute_correlations(sample.get_draw(m), sample.design)[is_pair] for m in range(sample.n_draws)]
        categories = map(sample.clustered.split_at_majority_value, sample.get_draw(0).T)
        sizes = np.array(list(map(sample.clustered.compute_smallest_size, categories)))
        return Estimates(estimands, np.array(values), np.minimum(sizes, sizes[:, None])[is_pair])

    return country.compute_estimates(estimate_sample, is_joint=True)


def estimate_variance_components(*arguments: Any) -> pa.Array:
    """Return the variances between and within schools and the percentage between, for each variable and group."""

    def estimate_sample(sample: Sample) -> Estimates:
        names = ("between_schools", "within_schools", "percent_between")
        _, school = np.unique(sample.schools, return_inverse=True)
        sizes = np.maximum(np.bincount(school, sample.clustered.shares), 1)
        fits = (estimate_school_variances(draw, school, sizes, sample.design) for draw in sample.values[0].T)
        estimands = [(sample.variables[0]["place"], name, None) for name in names]
        values = [[between, within, 100 * between / (between + within)] for between, within in fits]
        return Estimates(estimands, np.array(values))

    return CountryData(*arguments).compute_estimates(estimate_sample, is_joint=False, needs_schools=True)


def estimate_regression(*arguments: Any) -> pa.Array:
    """Return the coefficients and R² of the first variable's regression on the others, for each group."""
    country = CountryData(*arguments)

    def estimate_sample(sample: Sample) -> Estimates:
        model = _RegressionModel(sample, country)
        fits = [np.vstack(fit_linear_regression(outcome, predictors)) for outcome, predictors in model.iterate_draws()]
        sizes = np.vstack([model.compute_sizes(), sample.clustered.compute_size()])
        if not fits[0][-1, 0] < PERFECT_R_SQUARED:
            sizes[:, EFFECTIVE_COUNT_INDEX] = 0
        return Estimates([*model.list_estimands("coefficient"), (1, "r_squared", None)], np.array(fits), sizes)

    return country.compute_estimates(estimate_sample, is_joint=True)


def estimate_logistic_regression(*arguments: Any) -> pa.Array:
    """Return the coefficients and odds ratios of the first variable's logistic regression, for each group."""
    country = CountryData(*arguments)

    def estimate_sample(sample: Sample) -> Estimates:
        model, name = _RegressionModel(sample, country), sample.variables[0]["name"]
        if not np.isin(sample.values[0], [0, 1]).all():
            raise ValueError(
                f"The outcome of a logistic regression must be Boolean, or 0 and 1. {name} has other values; recode it."
            )
        fits = np.array([fit_logistic_regression(outcome, predictors) for outcome, predictors in model.iterate_draws()])
        if np.isnan(fits[:, :, 0]).all():
            model.reject_model(f"{name} is the same for all students, or the predictors separate it perfectly")
        estimands = [*model.list_estimands("coefficient"), *model.list_estimands("odds_ratio")]
        return Estimates(estimands, np.hstack([fits, np.exp(fits)]), np.tile(model.compute_sizes(), (2, 1)))

    return country.compute_estimates(estimate_sample, is_joint=True)


class _RegressionModel:
    """The terms of a regression whose outcome is the sample's first variable.

    A categorical predictor is dummy-coded. Its reference is the relation's first category, in every sample.
    """

    def __init__(self, sample: Sample, country: CountryData) -> None:
        self.sample, self.options = sample, country.options
        self.terms: list[tuple[str, int, float | None]] = []  # (name, variable index, category index)
        for variable_index, variable in enumerate(sample.variables[1:], 1):
            name, categories = variable["name"], variable["categories"]
            if categories is None:
                self.terms.append((name, variable_index, None))
                continue
            category_indices = np.unique(sample.values[variable_index][sample.design.weights > 0])
            if category_indices[0] > 0:
                self.reject_model(f"no student has {name} = {categories[0]}, which is the reference category")
            self.terms += [
                (f"{name}={categories[int(category_index)]}", variable_index, category_index)
                for category_index in category_indices[category_indices > 0]
            ]
        if len(self.terms) > MAX_TERMS:
            raise ValueError(
                f"The model has {len(self.terms)} terms, and the limit is {MAX_TERMS}. "
                "Each category of a text predictor is a term, so merge categories or remove predictors."
            )

    def list_estimands(self, statistic: str) -> list[Estimand]:
        """Return the estimand `statistic` for the intercept and for each term."""
        return [(1, statistic, term) for term in ["(Intercept)", *(name for name, _, _ in self.terms)]]

    def iterate_draws(self) -> Iterator[tuple[FloatArray, Predictors]]:
        """Yield each draw's outcome and predictors. Predictors without plausible values are built only once."""
        predictors_have_draws = any(predictor.shape[1] > 1 for predictor in self.sample.values[1:])
        for draw_index in range(self.sample.n_draws):
            values = self.sample.get_draw(draw_index)
            if draw_index == 0 or predictors_have_draws:
                predictors = self._build_predictors(values) if draw_index else self._first_predictors
            yield values[:, 0], predictors

    def compute_sizes(self) -> FloatArray:
        """Return the size that each coefficient depends on in the first draw, of shape (1 + terms, 3).

        That is the size of the smallest category that it compares. The variance of a category in which the outcome is
        constant cannot be estimated, so its coefficient gets no effective clusters, and thus no test.
        """
        clustered, values = self.sample.clustered, self.sample.get_draw(0)
        outcome, is_counted = values[:, 0], clustered.shares > 0
        compared_categories: list[list[BoolArray]] = [[]]
        for _, index, category in self.terms:
            column = values[:, index]
            if category is None:
                compared = clustered.split_at_majority_value(column)
                is_reference = len(compared) > 0 and not column[compared[0]].any()
                compared_categories[0] += compared[:1] if is_reference else compared
            else:
                compared = [column == 0, column == category]
                compared_categories[0] += compared[:1]
            compared_categories.append(compared)
        sizes = np.array([clustered.compute_smallest_size(compared) for compared in compared_categories])
        outcome_size = clustered.compute_smallest_size(clustered.split_at_majority_value(outcome))
        term_counts = np.minimum(
            clustered.compute_term_cluster_counts(self._first_predictors), outcome_size[EFFECTIVE_COUNT_INDEX]
        )
        is_testable = [
            all(np.diff(outcome[category & is_counted]).any() for category in compared)
            for compared in compared_categories
        ]
        sizes[:, EFFECTIVE_COUNT_INDEX] = np.minimum(sizes[:, EFFECTIVE_COUNT_INDEX], term_counts) * is_testable
        return sizes

    @cached_property
    def _first_predictors(self) -> Predictors:
        return self._build_predictors(self.sample.get_draw(0))

    def reject_model(self, cause: str) -> None:
        """Raise ValueError with `cause`, unless the sample has fewer students than the option `fewest_students`.

        Such a sample has no standard errors in any case, and gets null for the coefficients that it does not identify.
        """
        if self.sample.clustered.shares.sum() >= self.options["fewest_students"]:
            raise ValueError(
                f"In {self.options['name']}, {cause}. Change the model, or leave those students out of the relation."
            )

    def _build_predictors(self, values: FloatArray) -> Predictors:
        """Return the predictors for one draw's `values`, shape (students, variables), and reject collinear terms."""
        columns = [
            values[:, variable_index] if category_index is None else values[:, variable_index] == category_index
            for _, variable_index, category_index in self.terms
        ]
        predictors = Predictors(np.reshape(columns, (-1, len(values))).T.astype(float), self.sample.design)
        names = [
            name
            for (name, _, _), is_collinear in zip(self.terms, predictors.collinear[1:], strict=True)
            if is_collinear
        ]
        if len(names) == 1:
            self.reject_model(f"{names[0]} is the same for all students, and so collinear with the intercept")
        elif names:
            self.reject_model(
                f"the predictors {', '.join(names)} are collinear: one is constant or a linear combination of others"
            )
        return predictors
