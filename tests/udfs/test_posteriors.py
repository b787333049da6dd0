"""Posteriors and plausible values, against numerical integration on a dense grid."""

import numpy as np
import pytest
from scipy import stats
from scipy.special import expit

from tests.udfs.brute_force import compute_score_probabilities
from udfs.irt.calibration import ItemPool
from udfs.irt.estimation import Model, Sample, fit_model
from udfs.irt.items import Items
from udfs.irt.responses import Responses
from udfs.scaling.plausible_values import draw_plausible_values
from warehouse.simulation.design import Design
from warehouse.simulation.survey import simulate_countries, simulate_items

GRID = np.linspace(-8, 8, 161)


def simulate_sample(design):
    """Return a sample with sex as its predictor, a pool without parameters, each item's dimension, and the codes."""
    items = simulate_items(design)
    country = next(simulate_countries(design, items))
    codes = np.where(country.codes == 9, 0, country.codes)
    students, columns = np.nonzero(codes < 7)
    responses = Responses(
        np.searchsorted(students, np.arange(len(codes) + 1)),
        (3 * columns + codes[students, columns]).astype(np.int32),
        3,
    )
    n, m = codes.shape
    default_items = Items.from_parameters(
        np.zeros(m), np.zeros(items.max_score.sum()), items.max_score.to_numpy(), np.ones(m), np.zeros(m)
    )
    pool = ItemPool(default_items, np.zeros(m, bool), (items.format == "multiple choice").to_numpy())
    sample = Sample(responses, np.ones(n), np.zeros(n, int), country.is_male[:, None] - 0.5)
    return sample, pool, items.domain.factorize()[0], codes


@pytest.fixture(scope="module", params=["pcm", "gpcm", "3pl"])
def fitted_model(request):
    """The fit, its sample, each item's dimension, and each student's joint probabilities on GRID × GRID."""
    design = Design({"A": 0.0}, 1000, ("math", "reading"), item_count=15, booklets=[[0]], model=request.param)
    sample, pool, dimension, codes = simulate_sample(design)
    result = fit_model(sample, Model(pool.items, pool.get_free_parameters(request.param), dimension, False))
    items, likelihood = result.items, np.ones((2, len(codes), len(GRID)))
    for j, item_codes in enumerate(codes.T):
        steps = list(items.thresholds[j, : items.max_score[j]])
        table = compute_score_probabilities(GRID, 0, steps, items.slope[j], items.guessing[j])
        likelihood[dimension[j], item_codes < 7] *= table[item_codes[item_codes < 7]]
    nodes = np.dstack(np.meshgrid(GRID, GRID, indexing="ij"))
    priors = {
        tuple(mean): stats.multivariate_normal(mean, result.prior.covariances[0]).pdf(nodes)
        for mean in np.unique(result.prior.means, axis=0)
    }
    joint = (
        np.array([priors[tuple(mean)] for mean in result.prior.means])
        * likelihood[0][:, :, None]
        * likelihood[1][:, None, :]
    )
    return result, sample, dimension, joint * (GRID[1] - GRID[0]) ** 2


def test_posterior_means_and_likelihood_match_grid_integration(fitted_model):
    result, _, _, joint = fitted_model
    marginal = joint.sum(axis=(1, 2))
    means = np.column_stack([joint.sum(axis=2) @ GRID, joint.sum(axis=1) @ GRID]) / marginal[:, None]
    assert result.converged
    assert abs(result.posterior.log_likelihood - np.log(marginal).sum()) / len(marginal) < 0.001
    assert np.abs(result.posterior.means - means).max() < 0.01


def test_plausible_values_follow_the_exact_posteriors(fitted_model):
    result, sample, dimension, joint = fitted_model
    draws = draw_plausible_values(result, sample.responses, dimension, 40, seed=1)
    for d in (0, 1):
        density = joint.sum(axis=2 - d)
        cumulative = (np.cumsum(density, axis=1) - density / 2) / density.sum(axis=1, keepdims=True)
        ranks = np.array(
            [
                np.interp(student_draws, GRID, curve)
                for student_draws, curve in zip(draws[:, d], cumulative, strict=True)
            ]
        )
        assert stats.kstest(ranks.ravel(), "uniform").pvalue > 0.001
        assert np.mean(ranks < 0.01) == pytest.approx(0.01, abs=0.002)
        assert abs(np.corrcoef(ranks[:, 1:].ravel(), ranks[:, :-1].ravel())[0, 1]) < 0.02


def test_a_fit_that_reaches_max_iter_is_not_converged():
    sample, pool, dimension, _ = simulate_sample(Design({"A": 0.0}, 300, ("math", "reading")))
    assert not fit_model(
        sample, Model(pool.items, pool.get_free_parameters("pcm"), dimension, False), max_iter=3
    ).converged


@pytest.mark.parametrize("is_outlier_fitted", [True, False])
def test_a_student_over_six_standard_deviations_from_the_mean_has_the_exact_posterior(is_outlier_fitted):
    """The last of a homogeneous population has no correct answer. Not reached items count only in the draws."""
    random, student_count, item_count = np.random.default_rng(1), 500, 100
    difficulties = random.normal(size=item_count)
    scores = random.random((student_count, item_count)) < expit(
        random.normal(1, 0.3, (student_count, 1)) - difficulties
    )
    scores[-1] = False
    cells = (scores + 2 * np.arange(item_count)).ravel().astype(np.int32)
    offsets = np.arange(student_count + 1) * item_count
    fitted_offsets = offsets if is_outlier_fitted else np.minimum(offsets, offsets[-2])
    sample = Sample(
        Responses(fitted_offsets, cells[: fitted_offsets[-1]], 2),
        np.ones(student_count),
        np.zeros(student_count, int),
        np.empty((student_count, 0)),
    )
    items = Items(np.ones(item_count, int), np.ones(item_count), difficulties[:, None], np.zeros(item_count))
    pool = ItemPool(items, np.ones(item_count, bool), np.zeros(item_count, bool))
    dimension = np.zeros(item_count, int)
    result = fit_model(sample, Model(items, pool.get_free_parameters("pcm"), dimension, False))

    mean, sd = result.prior.means[-1, 0], np.sqrt(result.prior.covariances[0, 0, 0])
    density = stats.norm.pdf(GRID, mean, sd) * expit(difficulties - GRID[:, None]).prod(axis=1)
    expected_mean = np.average(GRID, weights=density)
    assert result.converged
    assert expected_mean < mean - 6.5 * sd
    if is_outlier_fitted:
        assert result.posterior.means[-1, 0] == pytest.approx(expected_mean, abs=1e-3)
    draws = draw_plausible_values(result, Responses(offsets, cells, 2), dimension, 100, 1)
    assert draws[-1].mean() == pytest.approx(expected_mean, abs=0.07)  # three standard errors
