"""Draws items, students and responses. This module shares no code with the estimators that it is used to test."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from warehouse.simulation.design import Design
from warehouse.simulation.routing import Routing

NOT_ADMINISTERED, NOT_REACHED, OMITTED = 7, 8, 9
STRATUM_COUNT = 80


@dataclass(frozen=True)
class Country:
    """The simulated students of one country. Each array has a row per student.

    Attributes:
        name: The country code.
        school: The school index, from 0. Schools 2h and 2h + 1 are the two halves of variance stratum h.
        booklet: The booklet number, from 1.
        weight: The sampling weight.
        is_male: Whether the student is male.
        escs: The index of economic, social and cultural status.
        theta: The true abilities in logits, of shape (students, domains).
        plausible_values: Draws on the reporting scale, of shape (students, domains, 5).
        codes: The score, NOT_ADMINISTERED, NOT_REACHED or OMITTED, of shape (students, items).
        paths: The columns `testlet_1` to `testlet_3`; no columns for a linear test.
    """

    name: str
    school: np.ndarray
    booklet: np.ndarray
    weight: np.ndarray
    is_male: np.ndarray
    escs: np.ndarray
    theta: np.ndarray
    plausible_values: np.ndarray
    codes: np.ndarray
    paths: pd.DataFrame

    @property
    def fay_weights(self) -> np.ndarray:
        return compute_fay_weights(self.weight, self.school)


def compute_fay_weights(weight: np.ndarray, school: np.ndarray) -> np.ndarray:
    """Return the weights of balanced repeated replication with Fay's factor 0.5, of shape (students, 80).

    Args:
        weight: The sampling weight of each student.
        school: The school index of each student. Schools 2h and 2h + 1 form variance stratum h modulo 80.
    """
    signs = _build_hadamard_matrix()[school // 2 % STRATUM_COUNT] * np.where(school % 2, -1, 1)[:, None]
    return weight[:, None] * (1 + 0.5 * signs)


def simulate_items(design: Design) -> pd.DataFrame:
    """Return the items table of `design`, with the true item parameters and the index of each item's `cluster`."""
    random = np.random.default_rng([design.seed, 0])
    cluster_count = 1 + max(cluster for booklet in design.booklets for cluster in booklet)
    domain_tables = []
    for index, domain in enumerate(design.domains):
        item_count = design.item_count
        items = pd.DataFrame(
            {"item_id": [f"{domain[0].upper()}{100 * (index + 1) + i:03}Q01" for i in range(item_count)]}
        )
        items["domain"], items["cluster"] = domain, np.arange(item_count) * cluster_count // item_count
        for name, categories in design.categorizations.items():
            items[name] = random.permutation(np.resize(categories, item_count))
        if design.has_word_count:
            items["word_count"] = random.integers(15, 150, item_count)
        is_multiple_choice = items.get("format", "") == "multiple choice"
        items["max_score"] = 1 + (~np.broadcast_to(is_multiple_choice, item_count) & (random.random(item_count) < 0.2))
        items["difficulty"] = random.normal(0, 0.9, item_count).round(4)
        items["step_1"] = np.where(items.max_score == 2, random.normal(-0.3, 0.5, item_count).round(4), np.nan)
        items["step_2"] = -items.step_1
        items["slope"] = 1.0 if design.model == "pcm" else random.lognormal(0.3, 0.3, item_count).round(4)
        items["guessing"] = np.where(
            is_multiple_choice & (design.model == "3pl"), random.beta(10, 34, item_count).round(4), 0.0
        )
        domain_tables.append(items)
    return pd.concat(domain_tables, ignore_index=True)


def simulate_countries(design: Design, items: pd.DataFrame) -> Iterator[Country]:
    """Yield the students of one country at a time, so that memory use does not depend on the number of countries.

    Args:
        design: The survey. Each country has a separate random stream, derived from the seed and the country's index.
        items: An items table with the columns of `simulate_items`, and with `is_routing` for an adaptive test.
    """
    for stream, (name, mean) in enumerate(design.countries.items(), 1):
        random = np.random.default_rng([design.seed, stream])
        student_count, domain_count = design.student_count, len(design.domains)
        school = np.arange(student_count) // design.school_size
        school_effects = random.normal(size=(3, school[-1] + 1))[:, school]
        is_male = random.random(student_count) < 0.5
        escs = 0.6 * school_effects[0] + 0.8 * random.normal(size=student_count)
        general_factor = (
            0.3 * escs + 0.45 * school_effects[1] + np.sqrt(1 - 0.3**2 - 0.45**2) * random.normal(size=student_count)
        )
        specific_factors = random.normal(size=(student_count, domain_count))
        theta = (
            np.sqrt(design.correlation) * general_factor[:, None] + np.sqrt(1 - design.correlation) * specific_factors
        )
        group_mean = (mean + design.sex_gap * (is_male - 0.5))[:, None]
        # θ and its plausible values are exchangeable draws around a measure whose reliability is 0.9.
        measure = 0.9 * theta + 0.3 * random.normal(size=theta.shape)
        draws = (group_mean + measure)[:, :, None] + np.sqrt(0.1) * random.normal(size=(student_count, domain_count, 5))
        booklet = random.integers(len(design.booklets), size=student_count)
        codes = _simulate_responses(design, items, name, group_mean + theta, is_male, random)
        if design.routing:
            paths = _apply_routing(design, design.routing, items, codes, random)
        else:
            paths = pd.DataFrame(index=range(student_count))
            _apply_booklets(design, items, codes, booklet, random)
        weight = (20 * np.exp(0.3 * school_effects[2])).round(3)
        values = (500 + 85 * draws).round(3)
        yield Country(
            name, school, booklet + 1, weight, is_male, escs.round(3), group_mean + theta, values, codes, paths
        )


def _simulate_responses(
    design: Design,
    items: pd.DataFrame,
    country: str,
    theta: np.ndarray,
    is_male: np.ndarray,
    random: np.random.Generator,
) -> np.ndarray:
    """Return each student's score on every item, or OMITTED, of shape (students, items)."""
    logits = theta[:, pd.Index(design.domains).get_indexer(items.domain)] - items.difficulty.to_numpy()
    for effect in design.effects:
        if effect.country == country:
            is_affected = (effect.sex is None) | (is_male == (effect.sex == "male"))
            logits += effect.logits * np.outer(is_affected, items[effect.categorization] == effect.category)
    slope = items.slope.to_numpy()
    score_1_odds = np.exp(slope * (logits - items.step_1.fillna(0).to_numpy()))
    score_2_odds = np.exp(2 * slope * logits) * (items.max_score == 2).to_numpy()
    draws = random.random(score_1_odds.shape) * (1 + score_1_odds + score_2_odds)
    codes = (draws > 1).astype(np.int8) + (draws > 1 + score_1_odds)
    codes[random.random(score_1_odds.shape) < items.guessing.to_numpy()] = 1
    codes[(codes == 0) & (random.random(score_1_odds.shape) < design.omission_rate)] = OMITTED
    return codes


def _apply_booklets(
    design: Design, items: pd.DataFrame, codes: np.ndarray, booklet: np.ndarray, random: np.random.Generator
) -> None:
    """Set `codes` in place to NOT_ADMINISTERED outside each student's booklet, and to NOT_REACHED at its end."""
    is_administered = np.array([items.cluster.isin(clusters) for clusters in design.booklets])[booklet]
    not_reached_count = random.geometric(0.25, len(booklet)) * (random.random(len(booklet)) < design.not_reached_rate)
    position_from_end = np.cumsum(is_administered[:, ::-1], axis=1)[:, ::-1]
    codes[position_from_end <= not_reached_count[:, None]] = NOT_REACHED
    codes[~is_administered] = NOT_ADMINISTERED


def _apply_routing(
    design: Design, routing: Routing, items: pd.DataFrame, codes: np.ndarray, random: np.random.Generator
) -> pd.DataFrame:
    """Set `codes` in place to NOT_ADMINISTERED outside each student's path, and to NOT_REACHED at its end.

    Return the paths. A testlet that a student does not start is not administered, and is missing in the path.
    """
    item_ids = pd.Index(items.item_id)
    is_correct = (codes == items.max_score.to_numpy()) & items.is_routing.to_numpy()
    paths = routing.draw_paths(pd.DataFrame(is_correct, columns=item_ids), random)
    not_reached_count = random.geometric(0.08, len(codes)) * (random.random(len(codes)) < design.not_reached_rate)
    complete_codes, is_started = codes.copy(), np.ones(paths.shape, bool)
    codes[:] = NOT_ADMINISTERED
    for testlets, rows in paths.groupby(list(paths)).indices.items():
        columns, sizes = (
            item_ids.get_indexer(routing.get_item_ids(testlets)),
            [len(routing.testlets[name]) for name in testlets],
        )
        reached_count = np.maximum(len(columns) - not_reached_count[rows, None], 1)
        is_started[rows] = np.cumsum(sizes) - sizes < reached_count
        path_codes = np.where(
            np.arange(len(columns)) < reached_count, complete_codes[np.ix_(rows, columns)], NOT_REACHED
        )
        codes[np.ix_(rows, columns)] = np.where(
            np.repeat(is_started[rows], sizes, axis=1), path_codes, NOT_ADMINISTERED
        )
    return paths.where(is_started)


def _build_hadamard_matrix() -> np.ndarray:
    """Return a Hadamard matrix of order 80, by Paley's construction from the quadratic residues modulo 79."""
    prime = STRATUM_COUNT - 1
    character = np.where(np.isin(np.arange(prime), np.arange(1, prime) ** 2 % prime), 1, -1)
    core = character[(np.arange(prime) - np.arange(prime)[:, None]) % prime]
    return np.pad(core, ((1, 0), (1, 0)), constant_values=1)


def choose_options(codes: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """Return multiple-choice options from 1 to 4: the item's key where the score is 1, and a distractor elsewhere.

    Args:
        codes: The scores, of shape (students, items).
        keys: The correct option of each item.
    """
    distractors = 1 + (keys + np.arange(len(codes))[:, None] % 3) % 4
    return np.where(codes == 1, keys, distractors)
