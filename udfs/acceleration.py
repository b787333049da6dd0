"""Anderson acceleration of an EM algorithm (Walker & Ni 2011)."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from udfs.arrays import FloatArray

HISTORY_LENGTH = 12
TOLERANCE = 1e-5  # on the largest change of a parameter in a plain EM step
# At a boundary, such as a correlation of 1, the parameters never converge. The iteration then stops when the objective
# gains less than STALL_GAIN in STALL_STEPS steps.
STALL_STEPS, STALL_GAIN = 25, 2e-3


@dataclass(frozen=True)
class FixedPoint:
    """The parameters at which the iteration stopped, and the number of EM steps that it evaluated."""

    parameters: FloatArray
    n_iter: int
    converged: bool


def find_fixed_point(
    em_step: Callable[[FloatArray], tuple[FloatArray, float]], start: FloatArray, max_iter: int
) -> FixedPoint:
    """Iterate `em_step` with Anderson acceleration, and return its fixed point.

    Args:
        em_step: Maps parameters to the next parameters, and to the objective at its input, which is maximised.
        start: The initial parameters, shape (parameters,).
        max_iter: The number of calls of `em_step` after which no further iteration starts.
    """
    point = start
    image, objective = em_step(point)
    images, residuals, best_objectives = [image], [image - point], [objective]
    n_iter = 1
    while n_iter < max_iter and np.isfinite(objective):
        has_stalled = (
            len(best_objectives) > STALL_STEPS and best_objectives[-1] - best_objectives[-1 - STALL_STEPS] < STALL_GAIN
        )
        if np.abs(residuals[-1]).max() < TOLERANCE or (has_stalled and np.abs(residuals[-1]).max() < 1e-2):
            return FixedPoint(point, n_iter, True)
        extrapolation = _extrapolate_step(np.array(images), np.array(residuals))
        for step_size in (1.0, 0.25, 0.0):
            point = images[-1] + step_size * extrapolation
            image, new_objective = em_step(point)
            n_iter += 1
            # The priors shift the scale, which is fixed after the step, so the objective can decrease slightly.
            if new_objective > objective - 0.02 or not extrapolation.any():
                break
        objective = new_objective
        history_length = HISTORY_LENGTH if step_size else 1
        images, residuals = [*images[-history_length:], image], [*residuals[-history_length:], image - point]
        best_objectives.append(max(best_objectives[-1], objective))
    return FixedPoint(point, n_iter, False)


def _extrapolate_step(images: FloatArray, residuals: FloatArray) -> FloatArray:
    """Return the step from the last image to the combination of `images` with the smallest residual.

    Both arguments have shape (iterations, parameters). The step is scaled so that no element exceeds 1.
    """
    if len(images) < 3:
        return np.zeros(images.shape[1])
    coefficients = np.linalg.lstsq(np.diff(residuals, axis=0).T, residuals[-1], rcond=1e-8)[0]
    extrapolation = -coefficients @ np.diff(images, axis=0)
    # Near a saddle point the extrapolation points back to it, so it is given the direction of the EM step.
    return extrapolation * np.sign(extrapolation @ residuals[-1]) / max(np.abs(extrapolation).max(), 1)
