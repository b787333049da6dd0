"""Defines the parameters of a simulated survey."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from warehouse.simulation.routing import Routing

# The mathematics clusters in each of the 13 booklets of PISA 2003. Nine booklets have at least two.
PISA2003_BOOKLETS = (
    (0, 1, 3), (1, 2, 4), (2, 3, 5), (3, 4, 6), (0, 4, 5), (1, 5, 6), (2, 6), (3,), (4,), (5,), (6, 0), (1,), (0, 2),
)  # fmt: skip

# Four of the five categorizations of Yıldırım, Yıldırım & Verhelst; the fifth is the numeric word_count.
CATEGORIZATIONS = {
    "format": ("multiple choice", "short answer", "extended response"),
    "content": ("space and shape", "change and relationships", "uncertainty", "quantity"),
    "competency": ("reproduction", "connections", "reflection"),
    "context": ("personal and educational", "public and scientific"),
}


@dataclass(frozen=True)
class Effect:
    """Simulated differential item functioning: the items of one category are easier for one group of students.

    Attributes:
        country: The code of the group's country.
        categorization: The column of the items table that contains `category`.
        category: The value of that column for the affected items.
        logits: The decrease in difficulty; negative if the items are harder.
        sex: "female" or "male" to restrict the group; None for the whole country.
    """

    country: str
    categorization: str
    category: str
    logits: float
    sex: str | None = None


@dataclass(frozen=True)
class Design:
    """The parameters of a simulated survey. Latent abilities are in logits, with a variance of about 1.

    Attributes:
        countries: The latent mean of each country, by code.
        student_count: The number of students per country.
        domains: The names of the latent dimensions.
        item_count: The number of items per domain.
        booklets: The indices of the item clusters in each booklet.
        categorizations: The categories that are assigned to items at random, by column name.
        has_word_count: Whether items get the numeric column `word_count`.
        model: "pcm", "gpcm", or "3pl", which applies to multiple-choice items and uses the GPCM for the others.
        effects: The differential item functioning to simulate.
        correlation: The latent correlation between any two domains.
        sex_gap: The latent mean of boys minus that of girls.
        school_size: The number of students per school.
        omission_rate: The probability that an incorrect response is coded as omitted.
        not_reached_rate: The probability that a student does not reach the end of the test.
        routing: The adaptive design that replaces `booklets`; None for a linear test.
        seed: The seed of all random streams.
    """

    countries: Mapping[str, float]
    student_count: int
    domains: Sequence[str] = ("math",)
    item_count: int = 84
    booklets: Sequence[Sequence[int]] = PISA2003_BOOKLETS
    categorizations: Mapping[str, Sequence[str]] = field(default_factory=lambda: CATEGORIZATIONS)
    has_word_count: bool = False
    model: str = "pcm"
    effects: Sequence[Effect] = ()
    correlation: float = 0.8
    sex_gap: float = 0.15
    school_size: int = 25
    omission_rate: float = 0.1
    not_reached_rate: float = 0.1
    routing: Routing | None = None
    seed: int = 1


def create_countries(count: int, low: float = -0.8, high: float = 0.8) -> dict[str, float]:
    """Return `count` countries S01, S02, ... with latent means evenly spaced from `low` to `high`, in logits."""
    return {f"S{i + 1:02}": low + (high - low) * (i / (count - 1) if count > 1 else 0.5) for i in range(count)}
