"""Selects which items are fitted together, and by which model family."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse.csgraph import connected_components

from udfs.arrays import BoolArray, IntArray
from udfs.irt.estimation import Fit, Model, Sample, fit_model
from udfs.irt.item_step import FreeParameters
from udfs.irt.items import Items

FAMILIES = ("pcm", "gpcm", "3pl")


@dataclass(frozen=True)
class ItemPool:
    """Items with their supplied parameters. Both masks have shape (items,)."""

    items: Items  # with slope 1 and no guessing where nothing is supplied
    is_supplied: BoolArray
    can_be_guessed: BoolArray

    def get_free_parameters(self, family: str) -> FreeParameters:
        """Return the parameters that `family`, one of FAMILIES, estimates. Under 3pl, unguessable items are gpcm."""
        if family not in FAMILIES:
            raise ValueError(f"`model` must be one of {', '.join(FAMILIES)}; got {family!r}.")
        free = ~self.is_supplied
        is_guessable = self.can_be_guessed & (self.items.max_score == 1)
        return FreeParameters(free, free & (family != "pcm"), free & is_guessable & (family == "3pl"))


def find_linked_sets(is_taken: BoolArray) -> list[BoolArray]:
    """Return a mask of shape (countries,) for each set of countries that common items connect.

    Nothing ties one set's scale to another's, as with paper and computer tests, so a joint fit would not be identified.

    Args:
        is_taken: Whether each country took each item, shape (countries, items).
    """
    n_sets, set_index = connected_components(is_taken.astype(float) @ is_taken.T)
    return [set_index == index for index in range(n_sets)]


def fit_family(
    sample: Sample, pool: ItemPool, family: str, dimension: IntArray, variance_by_country: bool
) -> tuple[Fit, FreeParameters]:
    """Fit a model family, and return the fit and the parameters that were free in it.

    Args:
        sample: The students.
        pool: The items.
        family: One of FAMILIES, or `auto` for whichever of pcm and gpcm has the lower BIC.
        dimension: Each item's dimension index, shape (items,).
        variance_by_country: Whether each country has its own residual covariance matrix.
    """
    candidates = [pool.get_free_parameters(name) for name in (("pcm", "gpcm") if family == "auto" else (family,))]
    fits = [(fit_model(sample, Model(pool.items, free, dimension, variance_by_country)), free) for free in candidates]
    return min(fits, key=lambda pair: pair[0].bic)


def calibrate_unidimensional(sample: Sample, pool: ItemPool, family: str) -> tuple[Fit, FreeParameters]:
    """Return the result of `fit_family` for one dimension, with a latent mean and variance per country."""
    return fit_family(sample, pool, family, np.zeros(len(pool.is_supplied), np.int64), variance_by_country=True)
