"""Simulates the routing of a three-stage adaptive test, following the design of PISA 2018's reading test."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

# The probability of a hard testlet for a score below, within and above the middle band.
HARD_TESTLET_PROBABILITIES = np.array([0.1, 0.5, 0.9])


@dataclass(frozen=True)
class Rule:
    """The selection of the next testlet from the number of fully correct routing items so far.

    Attributes:
        middle_band: The lowest and highest score for which easy and hard testlets are equally likely.
        easy: The names of the easy testlets.
        hard: The names of the hard testlets.
    """

    middle_band: tuple[int, int]
    easy: Sequence[str]
    hard: Sequence[str]


@dataclass(frozen=True)
class Routing:
    """The design of an adaptive test.

    Attributes:
        testlets: The item IDs of each testlet, in order of presentation.
        rules: The rule for the next stage, by the sequence of testlets already taken.
        swap_probability: The probability that a student takes the second and third stages in reverse order.
    """

    testlets: Mapping[str, Sequence[str]]
    rules: Mapping[tuple[str, ...], Rule]
    swap_probability: float = 0.25

    def draw_paths(self, is_correct: pd.DataFrame, random: np.random.Generator) -> pd.DataFrame:
        """Return the columns `testlet_1` to `testlet_3`, with a row per student.

        Args:
            is_correct: A row per student and a column per item ID; false for items that are not used for routing.
            random: The generator of the student's country.
        """
        student_count, core_testlets = len(is_correct), [prefix[0] for prefix in self.rules if len(prefix) == 1]
        paths = pd.DataFrame(
            {
                "is_swapped": random.random(student_count) < self.swap_probability,
                "testlet_1": random.choice(core_testlets, student_count),
            }
        )
        for stage in (2, 3):
            next_testlets = np.empty(student_count, object)
            for (is_swapped, *prefix), rows in paths.groupby(list(paths)).indices.items():
                rule = self._derive_swapped_rule(*prefix) if is_swapped else self.rules[tuple(prefix)]
                score = is_correct[self.get_item_ids(prefix)].to_numpy()[rows].sum(axis=1)
                band = np.digitize(score, [rule.middle_band[0], rule.middle_band[1] + 1])
                options = (random.choice(testlets, len(rows)) for testlets in (rule.hard, rule.easy))
                next_testlets[rows] = np.where(random.random(len(rows)) < HARD_TESTLET_PROBABILITIES[band], *options)
            paths[f"testlet_{stage}"] = next_testlets
        return paths.drop(columns="is_swapped")

    def get_item_ids(self, testlets: Sequence[str]) -> list[str]:
        """Return the item IDs of `testlets`, in order of presentation."""
        return [item for testlet in testlets for item in self.testlets[testlet]]

    def _derive_swapped_rule(self, core: str, second: str | None = None) -> Rule:
        """Return the rule after the testlets `core` and `second` for a student whose later stages are reversed."""
        core_rule = self.rules[core,]
        later_rules = [self.rules[core, testlet] for testlet in (*core_rule.easy, *core_rule.hard)]
        if second is None:
            easy = [testlet for rule in later_rules for testlet in rule.easy]
            hard = [testlet for rule in later_rules for testlet in rule.hard]
            return Rule(core_rule.middle_band, easy, hard)
        middle_band = next(rule.middle_band for rule in later_rules if second in (*rule.easy, *rule.hard))
        return Rule(middle_band, core_rule.easy, core_rule.hard)


def create_small_routing(items: pd.DataFrame) -> Routing:
    """Return a design with a third of the items per stage: two core testlets, then twice an easy and a hard testlet.

    Args:
        items: A result of `simulate_items`, with the additional boolean column `is_routing`.
    """
    core, *later_stages = (items.iloc[rows] for rows in np.array_split(np.arange(len(items)), 3))
    testlets = {"core A": core.item_id[::2], "core B": core.item_id[1::2]}
    for stage, stage_items in enumerate(later_stages, 2):
        is_hard = stage_items.difficulty > stage_items.difficulty.median()
        testlets |= {f"easy {stage}": stage_items.item_id[~is_hard], f"hard {stage}": stage_items.item_id[is_hard]}
    rules = {}
    for core_testlet in ("core A", "core B"):
        for prefix in [(core_testlet,), (core_testlet, "easy 2"), (core_testlet, "hard 2")]:
            routing_item_count = sum(items.is_routing[testlets[testlet].index].sum() for testlet in prefix)
            stage = len(prefix) + 1
            rules[prefix] = Rule(
                (round(0.4 * routing_item_count), round(0.6 * routing_item_count)), [f"easy {stage}"], [f"hard {stage}"]
            )
    return Routing({name: list(item_ids) for name, item_ids in testlets.items()}, rules)
