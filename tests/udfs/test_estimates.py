import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, sparse, stats
from sklearn.linear_model import LogisticRegression

from udfs.estimates.correlations import compute_correlations
from udfs.estimates.design import Design
from udfs.estimates.percentiles import compute_percentiles
from udfs.estimates.regression import Predictors, fit_linear_regression, fit_logistic_regression
from udfs.estimates.variance_components import estimate_school_variances

SEEDS = st.integers(0, 10_000)


def create_jackknife_design(random, n, size=6):
    """Return each student's school, and a design whose replicates each drop one school and double another."""
    school = np.arange(n) // size
    n_schools = school[-1] + 1
    shifts = np.zeros((n_schools, 3))
    shifts[[0, 2, 4], [0, 1, 2]], shifts[[1, 3, 5], [0, 1, 2]] = -1, 1
    units = sparse.csr_array((random.uniform(0.5, 2, n), (np.arange(n), school)))
    return school, Design(units, np.ones(n_schools), sparse.csr_array(shifts), 1, False)


@given(SEEDS, st.integers(1, 200))
def test_percentiles_match_numpy_with_ties_and_zero_weights(seed, n):
    random = np.random.default_rng(seed)
    values, weights = random.integers(0, 40, n) * 1.0, random.integers(0, 3, (n, 4)) * 1.0
    weights[0] += 1
    percents = np.array([6.25, 25, 50, 75, 100])
    expected = [np.percentile(values, percents, weights=column, method="inverted_cdf") for column in weights.T]
    np.testing.assert_array_equal(compute_percentiles(values, weights, percents).T, expected)


@given(SEEDS, st.integers(1, 4))
def test_least_squares_and_correlations_equal_a_fit_under_each_replicate(seed, n_terms):
    random = np.random.default_rng(seed)
    _, design = create_jackknife_design(random, 90)
    x = random.normal(size=(90, n_terms)) * 10.0 ** random.integers(-3, 4, n_terms) + 1000
    y = (x / x.std(axis=0)).sum(axis=1) + random.normal(size=90)
    (coefficients, r_squared), actual = (
        fit_linear_regression(y, Predictors(x, design)),
        compute_correlations(np.c_[y, x], design),
    )
    for r, weights in enumerate(design.all_weights.T):
        covariance = np.cov(np.c_[y, x].T, aweights=weights)
        slopes = np.linalg.solve(covariance[1:, 1:], covariance[0, 1:])
        intercept = np.average(y - x @ slopes, weights=weights)
        assert coefficients[:, r] == pytest.approx([intercept, *slopes], rel=1e-5, abs=1e-4)
        assert r_squared[r] == pytest.approx(slopes @ covariance[0, 1:] / covariance[0, 0])
        assert actual[..., r] == pytest.approx(covariance / np.sqrt(np.outer(*2 * [np.diag(covariance)])))


@pytest.mark.parametrize("seed", range(5))
def test_logistic_regression_matches_scikit_learn_under_each_replicate(seed):
    random = np.random.default_rng(seed)
    _, design = create_jackknife_design(random, 120, 12)
    x = random.normal(size=(120, 2))
    y = 1.0 * (random.logistic(size=120) < x @ [2, -1] - 1)
    actual = fit_logistic_regression(y, Predictors(x, design))
    for r, weights in enumerate(design.all_weights.T):
        fit = LogisticRegression(alpha=0, tol=1e-12, solver="newton-cholesky").fit(x, y, weights)
        assert actual[:, r] == pytest.approx([*fit.intercept_, *fit.coef_[0]], abs=1e-6)


def test_only_unidentified_or_separated_coefficients_are_nan():
    random = np.random.default_rng(1)
    school, design = create_jackknife_design(random, 300)
    x, y = np.c_[random.normal(size=300), school == 0], 1.0 * (random.random(300) < 0.5)
    coefficients, _ = fit_linear_regression(y, Predictors(x, design))
    assert np.argwhere(np.isnan(coefficients)).tolist() == [[2, 1]]
    x[:, 1] = np.arange(300) % 10 == 0
    actual = fit_logistic_regression(y * (1 - x[:, 1]), Predictors(x, design))
    is_unseparated = x[:, 1] == 0
    assert np.isnan(actual[2]).all()
    np.testing.assert_allclose(
        actual[:2],
        fit_logistic_regression(
            y[is_unseparated], Predictors(x[is_unseparated, :1], design.select_students(np.flatnonzero(is_unseparated)))
        ),
        atol=1e-5,
    )


@pytest.mark.parametrize("school_sd", [0, 0.3, 3])
def test_variance_components_maximise_the_weighted_likelihood(school_sd):
    random = np.random.default_rng(2)
    school, design = create_jackknife_design(random, 100)
    values, sizes = school_sd * random.normal(size=17)[school] + random.normal(size=100), np.bincount(school) * 1.0
    # Without a school effect, this puts the optimum of the between-school variance at its bound of 0.
    values -= (school_sd == 0) * 0.9 * (np.bincount(school, values) / sizes)[school]
    nodes, masses = np.linspace(-7, 7, 1401), stats.norm.pdf(np.linspace(-7, 7, 1401))

    def compute_deviance(parameters, weights):
        """Return the negative weighted log-likelihood, with each school's effect integrated out numerically."""
        mean, between, within = parameters
        totals = np.bincount(school, weights)
        scaled = weights * (sizes / np.maximum(totals, 1e-9))[school]
        logs = scaled[:, None] * stats.norm.logpdf(values[:, None], mean + between * nodes, abs(within))
        return -totals @ np.log(np.exp(np.add.reduceat(logs, np.arange(0, 100, 6))) @ masses)

    actual = estimate_school_variances(values, school, sizes, design)
    for r in (0, 1):
        optimum = optimize.minimize(compute_deviance, [0, 1, 1], (design.all_weights[:, r],)).x
        assert actual[:, r] == pytest.approx(optimum[1:] ** 2, rel=1e-3, abs=1e-4)
