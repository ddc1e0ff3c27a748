"""A system card, and where cards are found."""

import os
import re
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import (
    Field,
    PositiveFloat,
    PositiveInt,
    PrivateAttr,
    field_validator,
    model_validator,
)

from silentbench.errors import BenchError, existing, unknown_name, wrong_type
from silentbench.registry import installed
from silentbench.settings import Checked, read_yaml, without_paths
from silentbench.tasks.outputs import Produces
from silentbench.tasks.sources import Accepts
from silentbench.tasks.task import Task

PLACES = ("{inputs}", "{outputs}")
Timeout = Annotated[float, Field(gt=0, le=1e6)]
Text = Annotated[str, Field(coerce_numbers_to_str=True)]


class FileWeights(Checked):
    folder: str
    know: str  # goes on from "The weights of NAME", as in "know one speaker"


class Card(Checked):
    name: Annotated[Text, Field(min_length=1)]
    accepts: list[Accepts]
    produces: Produces
    python: str | None = None
    command: Annotated[list[Text], Field(min_length=1)] | None = None
    timeout: Timeout | None = None  # seconds for each item
    settings: dict[str, Any] = {}
    recipes: dict[str, dict[str, Any]] = {}  # each is laid over `settings`; the first by default
    inference_settings: list[str] | None = None  # keys of `settings` that leave weights valid
    batch: PositiveInt = 8
    demo_weights: str | None = None  # a checkpoint folder, relative to the card
    weights: list[str] = []  # more such folders, each taken for the data that it was trained on
    general_weights: dict[str, str] = {}  # and by language or "any", those for all other data
    file_weights: FileWeights | None = None  # or else, those for a file that comes without data
    default_for: list[Accepts] = []  # what `transcribe` or `recover` gives it, with no --system
    lowest_fps: PositiveFloat | None = None  # of the video that they give to its shipped weights
    judges: list[str] = []  # the languages in which it judges predicted speech by default
    description: str = ""
    paper: str | None = None
    licence: str | None = None
    training_data: str | list[str] | None = None
    _folder: Path = PrivateAttr(default_factory=Path)
    _instance: Any = PrivateAttr(None)

    @field_validator("accepts", mode="before")
    @classmethod
    def _one_or_several(cls, accepts: Any) -> Any:
        kinds = accepts if isinstance(accepts, list) else [accepts]
        return [str(kind).casefold() for kind in kinds]

    @field_validator("produces", mode="before")
    @classmethod
    def _any_case(cls, produces: Any) -> Any:
        return str(produces).casefold()

    @field_validator("settings", "recipes", mode="before")
    @classmethod
    def _may_be_blank(cls, values: Any) -> Any:
        return {} if values is None else values

    @field_validator("python")
    @classmethod
    def _names_a_class(cls, python: str | None) -> str | None:
        if python and not re.fullmatch(r"\w[\w.-]*:\w+", python):
            raise ValueError("write module:Class, such as my_module:MySystem")
        return python

    @model_validator(mode="after")
    def _one_way_to_run(self) -> Self:
        if self.command and (self.python or self.settings):
            raise ValueError("a card with a command takes neither python nor settings")
        if self.command and not all(any(p in w for w in self.command) for p in PLACES):
            raise ValueError('the command must use "{inputs}" and "{outputs}", in quotes')
        return self

    @property
    def folder(self) -> Path:
        return self._folder

    @property
    def instance(self) -> Any:
        """The object that a caller passed in place of a card."""
        return self._instance

    @property
    def has_own_code(self) -> bool:
        """Whether its module lies beside it, rather than in an installed package."""
        top = re.split("[.:]", self.python or "")[0]
        return bool(top) and any((self.folder / name).exists() for name in (top, f"{top}.py"))

    def check_fits(self, task: Task) -> None:
        if task.accepts not in self.accepts or task.produces != self.produces:
            raise BenchError(
                f"'{self.name}' turns {' or '.join(self.accepts)} into {self.produces}, but "
                f"{task.name} gives {task.accepts} and wants {task.produces}. See `bench list`."
            )

    def describe(self) -> dict[str, Any]:
        """For a result's record."""
        about = self.model_dump(exclude={"settings", "recipes"}, exclude_defaults=True)
        return {"system": self.name, "card": without_paths(about)}


def read_card(path: Path) -> Card:
    values = read_yaml(path)
    if not isinstance(values, dict):
        raise BenchError(f"{path} is not a card. It needs the keys name, accepts and produces.")
    card = Card.parse({str(key).casefold(): value for key, value in values.items()}, path)
    card._folder = path.absolute().parent
    return card


def installed_cards() -> dict[str, Path]:
    """Each entry point names a package, whose `<name>.yaml` files are cards."""
    specs = [find_spec(point.module) for point in installed("silentbench.cards")]
    folders = [folder for spec in specs if spec for folder in spec.submodule_search_locations or []]
    return {path.stem: path for folder in folders for path in sorted(Path(folder).glob("*.yaml"))}


def find_card(system: Any, task: Task | None = None) -> Card:
    """`system` is an installed card's name, a card's path, or an object that does `task`."""
    if not isinstance(system, str | os.PathLike):
        return _card_of(system, task)
    cards, path = installed_cards(), Path(system)
    if str(system) in cards:
        return read_card(cards[str(system)])
    if path.suffix.lower() in (".yaml", ".yml") or len(path.parts) > 1 or path.is_file():
        return read_card(existing(path))
    raise unknown_name("system", str(system), cards)


def _card_of(system: Any, task: Task | None) -> Card:
    if isinstance(system, type):
        raise BenchError(f"The system is a class. Pass an instance, such as {system.__name__}().")
    if not (task and callable(getattr(system, "predict", None))):
        raise wrong_type("The system", "a name, a card's path or an object with predict()", system)
    values = {"name": type(system).__name__, "accepts": task.accepts, "produces": task.produces}
    # An object may use any of these names for something else.
    for key in ("name", "accepts", "produces", "description", "paper", "licence", "training_data"):
        if isinstance(value := getattr(system, key, None), str):
            values[key] = value
    card = Card.parse(values, f"The {type(system).__name__} object")
    card._instance = system
    return card
