"""The likelihood of a Gaussian mixture with diagonal covariance, and its maximisation, as compiled loops.

The parameters are a matrix with a row per class: log share (up to a constant), means, log variances. With equal
variances, every row holds the same ones. Points come as `columns`, of shape (domains, students).
"""

import numpy as np

from udfs.arrays import FloatArray
from udfs.jit import kernel

TILE_SIZE = 256
EM_STEPS = 10  # the number of EM steps before the first quasi-Newton step
MIN_LOG_VARIANCE = np.log(1e-3)  # the points are standardised, so this is a share of the total
RUNNING, CONVERGED, COLLAPSED = 0, 1, 2


@kernel
def _compute_exp(x: float) -> float:
    """Return exp(x) for x ≤ 0, within 1e-13. Unlike np.exp, this compiles to vector instructions."""
    y = max(x, -60.0) / 128
    series = y * (1 + y * (1 / 2 + y * (1 / 6 + y * (1 / 24 + y * (1 / 120 + y * (1 / 720 + y * (1 / 5040)))))))
    for _ in range(7):  # squares 1 + series without rounding it to 1
        series *= series + 2
    return 1 + series


@kernel
def _compute_moments(columns: FloatArray, weights: FloatArray, parameters: FloatArray) -> tuple[float, FloatArray]:
    """Return the log-likelihood, and each class's weighted sums of 1, x − mean and (x − mean)².

    The sums have the shape of `parameters`.
    """
    n_domains, n = columns.shape
    k = len(parameters)
    constants, total_share = np.zeros(k), 0.0
    for c in range(k):
        total_share += np.exp(parameters[c, 0])
        constants[c] = parameters[c, 0]
        for d in range(n_domains):
            constants[c] -= 0.5 * (np.log(2 * np.pi) + parameters[c, 1 + n_domains + d])
    half_precisions = 0.5 * np.exp(-parameters[:, 1 + n_domains :])
    sums, terms = np.zeros(parameters.shape), np.empty((k, TILE_SIZE))
    peak, total = np.empty(TILE_SIZE), np.empty(TILE_SIZE)
    log_likelihood = 0.0
    for start in range(0, n, TILE_SIZE):
        size = min(TILE_SIZE, n - start)
        weight = weights[start : start + size]
        peak.fill(-np.inf)
        total.fill(0.0)
        for c in range(k):
            term = terms[c]
            term.fill(constants[c] - np.log(total_share))
            for d in range(n_domains):
                x, mean, half_precision = columns[d, start : start + size], parameters[c, 1 + d], half_precisions[c, d]
                for i in range(size):
                    term[i] -= half_precision * (x[i] - mean) ** 2
            for i in range(size):
                peak[i] = max(peak[i], term[i])
        for c in range(k):
            term = terms[c]
            for i in range(size):
                term[i] = _compute_exp(term[i] - peak[i])
                total[i] += term[i]
        for i in range(size):
            log_likelihood += weight[i] * (peak[i] + np.log(total[i]))
        for i in range(size):
            total[i] = weight[i] / total[i]
        for c in range(k):
            term, count = terms[c], 0.0
            for i in range(size):
                term[i] *= total[i]
                count += term[i]
            sums[c, 0] += count
            for d in range(n_domains):
                x, mean, first_moment, second_moment = columns[d, start : start + size], parameters[c, 1 + d], 0.0, 0.0
                for i in range(size):
                    first_moment += term[i] * (x[i] - mean)
                    second_moment += term[i] * (x[i] - mean) ** 2
                sums[c, 1 + d] += first_moment
                sums[c, 1 + n_domains + d] += second_moment
    return log_likelihood, sums


@kernel
def _fill_em_step_and_gradient(
    parameters: FloatArray, sums: FloatArray, equal_variances: bool, em_step: FloatArray, gradient: FloatArray
) -> None:
    """Fill `em_step` and `gradient` from the moments `sums`. A shared variance's gradient is split among its copies."""
    k, n_domains = len(parameters), parameters.shape[1] // 2
    n, total_share = 0.0, 0.0
    for c in range(k):
        n += sums[c, 0]
        total_share += np.exp(parameters[c, 0])
    for c in range(k):
        count, expected = sums[c, 0] + 1e-12, n * np.exp(parameters[c, 0]) / total_share
        em_step[c, 0], gradient[c, 0] = np.log(count / (expected + 1e-12)), count - expected
        for d in range(n_domains):
            variance = np.exp(parameters[c, 1 + n_domains + d])
            em_step[c, 1 + d], gradient[c, 1 + d] = sums[c, 1 + d] / count, sums[c, 1 + d] / variance
            pooled_count, squares, explained, n_copies = 0.0, 0.0, 0.0, 0
            for other in range(0 if equal_variances else c, k if equal_variances else c + 1):
                pooled_count += sums[other, 0] + 1e-12
                squares += sums[other, 1 + n_domains + d]
                explained += sums[other, 1 + d] ** 2 / (sums[other, 0] + 1e-12)
                n_copies += 1
            em_step[c, 1 + n_domains + d] = np.log(
                max(squares - explained, 1e-12 * pooled_count) / pooled_count / variance
            )
            gradient[c, 1 + n_domains + d] = 0.5 * (squares / variance - pooled_count) / n_copies


@kernel
def _compute_dot_product(a: FloatArray, b: FloatArray) -> float:
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@kernel
def _add_step(parameters: FloatArray, step: FloatArray, step_length: float) -> FloatArray:
    """Return `parameters` plus `step_length` times the flat array `step`."""
    updated = parameters.copy()
    flat = updated.reshape(-1)
    for i in range(len(flat)):
        flat[i] += step_length * step[i]
    return updated


@kernel
def _initialize_inverse_hessian(
    parameters: FloatArray, sums: FloatArray, equal_variances: bool, n: float
) -> FloatArray:
    """Return the inverse complete-data information, with which a quasi-Newton step approximates an EM step."""
    (k, width), n_domains = parameters.shape, parameters.shape[1] // 2
    inverse = np.zeros((k * width, k * width))
    for c in range(k):
        count, offset = sums[c, 0] + 0.1, c * width
        inverse[offset, offset] = 1 / count
        for d in range(1, n_domains + 1):
            inverse[offset + d, offset + d] = np.exp(parameters[c, n_domains + d]) / count
            for other in range(0 if equal_variances else c, k if equal_variances else c + 1):
                inverse[offset + n_domains + d, other * width + n_domains + d] = 2 / (n if equal_variances else count)
    return inverse


@kernel
def maximize_likelihood(
    columns: FloatArray,
    weights: FloatArray,
    parameters: FloatArray,
    equal_variances: bool,
    tolerance: float,
    max_passes: int,
) -> tuple[FloatArray, float, int, int]:
    """Maximise the likelihood by EM and then BFGS, since plain EM needs thousands of passes when classes overlap.

    It stops when ten steps together gain less than `tolerance`, or after `max_passes` passes over the data.

    Returns:
        The parameters, the log-likelihood, the number of passes, and CONVERGED, COLLAPSED or RUNNING.
    """
    size, n_domains = parameters.size, parameters.shape[1] // 2
    em_step, gradients = np.empty(parameters.shape), np.empty(parameters.shape)
    gradient, previous, direction, change = gradients.reshape(-1), np.empty(size), np.empty(size), np.empty(size)
    value, sums = _compute_moments(columns, weights, parameters)
    _fill_em_step_and_gradient(parameters, sums, equal_variances, em_step, gradients)
    inverse, recent_values = np.zeros((size, size)), np.full(10, -np.inf)
    n_passes, n_steps, n_em_steps = 1, 0, EM_STEPS
    while n_passes < max_passes:
        for c in range(len(parameters)):
            for d in range(n_domains):
                if not parameters[c, 1 + n_domains + d] >= MIN_LOG_VARIANCE:
                    return parameters, value, n_passes, COLLAPSED
        if value - recent_values[n_steps % 10] < tolerance:
            return parameters, value, n_passes, CONVERGED
        recent_values[n_steps % 10] = value
        n_steps += 1
        if n_em_steps:
            parameters = _add_step(parameters, em_step.reshape(-1), 1.0)
            value, sums = _compute_moments(columns, weights, parameters)
            _fill_em_step_and_gradient(parameters, sums, equal_variances, em_step, gradients)
            n_passes, n_em_steps = n_passes + 1, n_em_steps - 1
            if not n_em_steps:
                inverse = _initialize_inverse_hessian(parameters, sums, equal_variances, weights.sum())
            continue

        max_component = 1.0
        for i in range(size):
            direction[i] = _compute_dot_product(inverse[i], gradient)
            max_component = max(max_component, abs(direction[i]))
        slope, step_length = _compute_dot_product(direction, gradient), 1 / max_component
        for _ in range(6):
            trial = _add_step(parameters, direction, step_length)
            trial_value, sums = _compute_moments(columns, weights, trial)
            n_passes += 1
            if slope > 0 and trial_value >= value + 1e-4 * step_length * slope:
                break
            step_length *= 0.3
        else:
            n_em_steps = 1
            continue
        for i in range(size):
            previous[i] = gradient[i]
        parameters, value = trial, trial_value
        _fill_em_step_and_gradient(parameters, sums, equal_variances, em_step, gradients)
        # Powell's damping keeps the inverse positive definite on the saddles between solutions.
        curvature = step_length * (slope - _compute_dot_product(direction, gradient))
        damping = (
            1.0
            if curvature > 0.2 * step_length**2 * slope
            else 0.8 * step_length**2 * slope / (step_length**2 * slope - curvature)
        )
        for i in range(size):
            previous[i] = damping * (previous[i] - gradient[i]) + (1 - damping) * step_length * previous[i]
            direction[i] *= step_length
        curvature = _compute_dot_product(direction, previous)
        for i in range(size):
            change[i] = _compute_dot_product(inverse[i], previous)
        update_scale = (1 + _compute_dot_product(change, previous) / curvature) / curvature
        for i in range(size):
            direction_factor, change_factor, row = (
                update_scale * direction[i] - change[i] / curvature,
                direction[i] / curvature,
                inverse[i],
            )
            for j in range(size):
                row[j] += direction_factor * direction[j] - change_factor * change[j]
    return parameters, value, n_passes, RUNNING
