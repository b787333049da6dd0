"""Weighted points."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from udfs.arrays import FloatArray

TRIAL_SIZE = 6000


@dataclass(frozen=True)
class Sample:
    """The points to cluster, with cached moments and memory layouts for the kernels."""

    points: FloatArray  # (students, domains)
    weights: FloatArray  # (students,), positive; a weight of 2 counts as two students

    @cached_property
    def columns(self) -> FloatArray:
        """The points as a contiguous array of shape (domains, students)."""
        return np.ascontiguousarray(self.points.T)

    @cached_property
    def mean(self) -> FloatArray:
        """The weighted mean, shape (domains,)."""
        return np.average(self.points, axis=0, weights=self.weights)

    @cached_property
    def sd(self) -> FloatArray:
        """The weighted standard deviation, shape (domains,)."""
        return np.sqrt(np.average((self.points - self.mean) ** 2, axis=0, weights=self.weights))

    @cached_property
    def centred(self) -> FloatArray:
        """The points minus their weighted mean, shape (domains, students)."""
        return self.columns - self.mean[:, None]

    @cached_property
    def centred_float32(self) -> np.ndarray:
        return self.centred.astype(np.float32)

    @cached_property
    def standardised(self) -> FloatArray:
        """The centred points divided by their weighted standard deviation, shape (domains, students)."""
        return self.centred / self.sd[:, None]

    @cached_property
    def trial_subsample(self) -> Sample:
        """A systematic subsample of at most TRIAL_SIZE rows, on which starts are ranked.

        If a domain is constant in it, this is the whole sample.
        """
        step = -(-len(self.weights) // TRIAL_SIZE)
        subsample = Sample(self.points[::step], np.ascontiguousarray(self.weights[::step]))
        return subsample if step > 1 and subsample.sd.all() else self


def compute_squared_distances(points: FloatArray, centres: FloatArray, scales: FloatArray | float = 1.0) -> FloatArray:
    """Return the squared distances, shape (points, centres). `scales` weights each domain of each centre."""
    origin, scales = centres.mean(axis=0), np.broadcast_to(scales, centres.shape)
    points, centres = points - origin, centres - origin
    return np.maximum(points**2 @ scales.T - 2 * points @ (centres * scales).T + (centres**2 * scales).sum(axis=1), 0)
