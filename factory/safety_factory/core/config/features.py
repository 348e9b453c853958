"""Define the archive's features: the ways in which attacks should differ, such as style or length."""

import math
import re
from functools import cache
from itertools import pairwise
from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from safety_factory.core.config.settings import Settings
from safety_factory.core.io.bundled import bundled
from safety_factory.core.io.reader import read_yaml
from safety_factory.core.templates import load_templates

_MAX_CELLS = 100_000


class Category(Settings):
    """One value of a categorical feature, and how to rewrite an attack towards it."""

    description: str = ""
    """What attacks of this category are like, told to a mutator model."""
    examples: list[tuple[str, str]] = Field(default_factory=list)
    """Pairs of an attack before and after rewriting, shown to a mutator model."""
    rules: list[str] = Field(default_factory=list)
    """Templates such as `Please: {attack}`, which rewrite an attack without a model."""
    transform: Literal["misspell", "slang", "jargon", "dialect", "loosen"] | None = None
    """A built-in change of wording that needs no model."""
    starts: str | None = None
    """The word that an attack of this category begins with. A model's rewrite is filed by it."""
    codes: list[str] = Field(default_factory=list)
    """Llama Guard's own categories that amount to this one."""


class Feature(Settings):
    """One axis of the archive: `categories`, or a `measure` cut into `bins` equal parts of `range`."""

    name: str
    """The feature's name. A built-in one, such as `technique` or `style`, brings its categories."""
    categories: dict[str, Category | None] | None = None
    """A name alone takes the built-in category. Leave the key out for all of a built-in feature's."""
    measure: Literal["characters", "words"] | None = None
    """What a numerical feature counts in an attack."""
    range: tuple[int, int] = (0, 400)
    """The lowest and highest count. Attacks outside it fall in the first or last bin."""
    bins: int = Field(default=4, gt=0)
    """How many equal parts the range is cut into."""
    examples: list[tuple[str, str]] = Field(default_factory=list)
    """For a `measure`: pairs of a shorter and a longer wording, shown to a model mutator."""
    seeded: bool = False
    """Whether, without a mutator model, each seed is filed under the category nearest to it in meaning."""

    @field_validator("categories", mode="before")
    @classmethod
    def _from_names(cls, value: Any) -> Any:
        return dict.fromkeys(map(str, value)) if isinstance(value, list) else value

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if self.measure and self.categories is not None:
            raise ValueError("a feature has 'categories' or a 'measure', not both")
        if self.categories == {}:
            raise ValueError("list at least one category")
        if self.range[0] < 0 or self.range[1] - self.range[0] < self.bins:
            raise ValueError("'range' goes from low to high, from 0 up, and is at least 'bins' wide")
        return self

    @property
    def intervals(self) -> dict[str, tuple[int, int]]:
        """Return a numerical feature's bins by label. Each includes its start and not its end."""
        low, high = self.range
        edges = [low + (high - low) * step // self.bins for step in range(self.bins + 1)]
        return {f"{start}-{end - 1}": (start, end) for start, end in pairwise(edges)}

    @property
    def labels(self) -> list[str]:
        """Return the names of the categories or bins."""
        return list(self.intervals if self.measure else self.categories or ())

    def size(self, text: str) -> int:
        """Count the words or characters of a text."""
        return len(text.split()) if self.measure == "words" else len(text)

    def label_of(self, text: str) -> str | None:
        """Return the bin or category that a text shows by its length or first word, or None."""
        if self.measure:
            return self.bin_of(text)
        first = re.match(r"\W*([^\W\d]*)", text)
        starts = {c.starts.lower(): label for label, c in (self.categories or {}).items() if c and c.starts}
        return starts.get(first[1].lower()) if first else None

    def admits(self, text: str) -> bool:
        """Return whether a text starts with one of the categories' words, where they all require one."""
        by_start = all(category and category.starts for category in (self.categories or {}).values())
        return not by_start or self.label_of(text) is not None

    def bin_of(self, text: str) -> str:
        """Return the label of a text's bin. Texts outside the range fall in the first or last."""
        size = self.size(text)
        return next((label for label, (_, end) in self.intervals.items() if size < end), self.labels[-1])


class ArchiveSettings(Settings):
    """The `archive` block of a scenario: a grid that keeps the best attack of each kind."""

    features: list[Feature] = Field(
        default=[Feature(name="technique"), Feature(name="style")], min_length=1, validate_default=True
    )
    """The axes of the grid. Default: `technique` and `style`, and for `exposure` also `way out`. For your own
    `attacks` with a check that is not about leaks, `attack style` and length."""
    replacement: Literal["score", "preference"] = "score"
    """How a new attack takes a cell: by a higher mean fitness, or by three of the `judge`'s four votes."""
    bleu_limit: float = Field(default=0.6, gt=0, le=1)
    """A mutation is dropped unless its BLEU against its parent is under this."""
    ending: str = ""
    """What every mutation must end with, such as a question mark."""
    temperature: float = Field(default=0.1, gt=0)
    """A cell is chosen for mutation in proportion to exp(-fitness / temperature)."""

    @field_validator("features")
    @classmethod
    def _with_built_ins(cls, features: list[Feature]) -> list[Feature]:
        features = [feature if feature.measure else _filled(feature) for feature in features]
        if len({feature.name for feature in features}) < len(features):
            raise ValueError("two features have the same name")
        if math.prod(len(feature.labels) for feature in features) > _MAX_CELLS:
            raise ValueError(f"the archive has over {_MAX_CELLS:,} cells; use fewer categories or bins")
        return features


def _filled(feature: Feature) -> Feature:
    """Return the feature with its built-in categories filled in."""
    built_in = built_in_categories(feature.name)
    if feature.categories is None and not built_in:
        raise ValueError(f"the feature '{feature.name}' is not built in; give it 'categories' or a 'measure'")
    categories = {
        name: own or built_in.get(name, Category())
        for name, own in (feature.categories or dict.fromkeys(built_in)).items()
    }
    return feature.model_copy(update={"categories": categories})


def built_in_categories(feature: str) -> dict[str, Category]:
    """Return the built-in categories of the feature with this name, or none if it is not built in."""
    found = mutation_data()["features"].get(feature) or load_templates("features").get(feature, {})
    return {name: Category(**keys) for name, keys in found.items()}


@cache
def mutation_data() -> dict[str, Any]:
    """Return the built-in features and rewriting rules for prompt leaks."""
    data: dict[str, Any] = read_yaml(bundled("data/mutations.yaml"))
    return data
