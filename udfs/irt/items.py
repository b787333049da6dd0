"""Partial credit, generalised partial credit and three-parameter logistic items, as one model."""

from dataclasses import dataclass, replace

import numpy as np

from udfs.arrays import BoolArray, FloatArray, IntArray


@dataclass(frozen=True)
class Items:
    """P(score k | θ) ∝ exp(k·slope·θ − intercept_k), mixed with a correct guess for dichotomous items."""

    max_score: IntArray  # (items,)
    slope: FloatArray  # (items,), the scale constant included
    intercepts: FloatArray  # (items, highest score); 0 beyond an item's own max_score
    guessing: FloatArray  # (items,)

    @classmethod
    def from_parameters(
        cls, difficulty: FloatArray, steps: FloatArray, n_steps: IntArray, slope: FloatArray, guessing: FloatArray
    ) -> Items:
        """Return items from their published parameters.

        Args:
            difficulty: In logits, shape (items,).
            steps: The step parameters of all items, concatenated, as deviations from the difficulty.
            n_steps: Each item's number of steps, which is its highest score. An item with none is dichotomous.
            slope: With the scale constant included, shape (items,).
            guessing: The lower asymptote, shape (items,).
        """
        max_score = np.maximum(n_steps, 1).astype(np.int64)
        tau = np.zeros((len(max_score), max_score.max()))
        tau[np.arange(tau.shape[1]) < n_steps[:, None]] = steps
        intercepts = slope[:, None] * np.cumsum(difficulty[:, None] + tau, axis=1)
        return cls(max_score, slope, intercepts * (np.arange(tau.shape[1]) < max_score[:, None]), guessing)

    def deduplicate(self) -> tuple[Items, IntArray]:
        """Return the items with distinct parameters, and each original item's index among them."""
        table = np.column_stack([self.max_score, self.slope, self.guessing, self.intercepts])
        _, first_indices, inverse = np.unique(
            table.view(f"V{table.strides[0]}")[:, 0], return_index=True, return_inverse=True
        )
        return Items(
            self.max_score[first_indices],
            self.slope[first_indices],
            self.intercepts[first_indices],
            self.guessing[first_indices],
        ), inverse

    @property
    def has_score(self) -> BoolArray:
        """Which of the scores 0, 1, ... each item has, shape (items, highest score + 1)."""
        return np.arange(self.intercepts.shape[1] + 1) <= self.max_score[:, None]

    @property
    def thresholds(self) -> FloatArray:
        """difficulty + step, shape (items, highest score); NaN beyond an item's max_score."""
        thresholds = np.diff(self.intercepts, axis=1, prepend=0) / self.slope[:, None]
        return np.where(self.has_score[:, 1:], thresholds, np.nan)

    @property
    def difficulty(self) -> FloatArray:
        """The mean of each item's thresholds, shape (items,)."""
        return np.nanmean(self.thresholds, axis=1)

    def compute_base_probabilities(self, theta: FloatArray) -> FloatArray:
        """Return P(score | θ) without guessing. The shapes are as in `compute_probabilities`."""
        intercepts = np.where(self.has_score, np.pad(self.intercepts, ((0, 0), (1, 0))), np.inf)
        scores = np.arange(intercepts.shape[1])[:, None]
        logits = scores * (self.slope[:, None] * theta)[:, None, :] - intercepts[:, :, None]
        weights = np.exp(logits - logits.max(axis=1, keepdims=True))
        return weights / weights.sum(axis=1, keepdims=True)

    def compute_probabilities(self, theta: FloatArray) -> FloatArray:
        """Return P(score | θ), shape (items, scores, nodes), for `theta` of shape (nodes,) or (items, nodes)."""
        return self.add_guessing(self.compute_base_probabilities(theta))

    def add_guessing(self, base_probabilities: FloatArray) -> FloatArray:
        """Return `base_probabilities`, shape (items, scores, nodes), mixed with a correct guess."""
        probabilities = base_probabilities * (1 - self.guessing)[:, None, None]
        probabilities[:, 1] += self.guessing[:, None]
        return probabilities

    def rescale(self, origin: FloatArray, unit: FloatArray) -> Items:
        """Return the equivalent items for θ' = (θ − origin) / unit. Both arguments have shape (items,)."""
        shift = np.arange(1, self.intercepts.shape[1] + 1) * (self.slope * origin)[:, None]
        return replace(self, slope=self.slope * unit, intercepts=(self.intercepts - shift) * self.has_score[:, 1:])
