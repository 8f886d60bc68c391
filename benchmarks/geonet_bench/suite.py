"""Suite files: which solvers run on which pairs, in TOML."""

import itertools
import math
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PrivateAttr,
    ValidationError,
    model_validator,
)

from geonet.settings import unknown
from geonet_baselines.protocol import Goal
from geonet_bench.families.catalogue import FAMILIES, Family
from geonet_bench.families.outside import is_outside
from geonet_bench.headlines import Place, Settings, read_record
from geonet_bench.references import LARGEST_OUTPUT
from geonet_bench.results import Study, parse_shape, shape_text
from geonet_bench.solvers.spec import BUILT_IN, Setting

SHIPPED = Path(__file__).parent / "suites"
MOST_CELLS = 2**24
MOST_SETTINGS = 1000


def _listed(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


def _grid(text: Any) -> tuple[int, ...]:
    sides = str(text).lower().replace(" ", "").split("x")
    if len(sides) > 3 or not all(side.isdecimal() and int(side) > 1 for side in sides):
        raise ValueError(f'{text!r} is not a grid; write 1 to 3 sides of 2 or more, as in "32x32".')
    shape = parse_shape("x".join(sides))
    if math.prod(shape) > MOST_CELLS:
        raise ValueError(f"{text} has more than the limit of {MOST_CELLS:,} cells.")
    return shape


def _values(values: list[Any]) -> list[Setting]:
    if not values or not all(isinstance(value, Setting) for value in values):
        raise ValueError("give a number, a string, true or false, or a list of those to sweep.")
    return values


Count = Annotated[int, Field(ge=1, le=5000)]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Grids = Annotated[
    list[Annotated[tuple[int, ...], BeforeValidator(_grid)]], BeforeValidator(_listed)
]
Sweep = Annotated[list[Any], BeforeValidator(_listed), AfterValidator(_values)]


class Table(BaseModel):
    model_config = ConfigDict(strict=True, frozen=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: Any) -> Any:
        for key in data if isinstance(data, dict) else ():
            if key not in cls.model_fields:
                raise ValueError(unknown("key", key, cls.model_fields))
        return data


class Entry(Table):
    solver: str  # a solver's name, "module:name" or a line-up
    settings: dict[str, Sweep] = {}
    pairs: Count | None = None  # run only on this many of the case's first pairs

    def sweep(self) -> Iterator[dict[str, Setting]]:
        for values in itertools.product(*self.settings.values()):
            yield dict(zip(self.settings, values, strict=True))

    @model_validator(mode="after")
    def _bounded(self) -> Self:
        if math.prod(map(len, self.settings.values())) > MOST_SETTINGS:
            raise ValueError(f"the sweep has more than the limit of {MOST_SETTINGS} settings.")
        return self


Entries = list[Annotated[Entry, BeforeValidator(lambda x: {"solver": x} if type(x) is str else x)]]


class Case(Table):
    study: Annotated[Study, Field(strict=False)] = Study.ACCURACY
    family: Annotated[list[str], BeforeValidator(_listed)] = []
    folder: str | None = None
    pairs: Count | None = None
    input: Grids = []
    output: Grids = []
    solvers: Entries
    timeout_s: Positive | None = None
    check_reference: bool = False

    @property
    def goal(self) -> Goal:
        return Goal(self.study.value) if self.study in list(Goal) else Goal.GEODESIC

    def grids(self, default: tuple[int, ...]) -> list[tuple[tuple[int, ...], tuple[int, ...]]]:
        """Return each input grid with each output grid that is at least as fine."""
        grids = [
            (given, drawn)
            for given in self.input or [default]
            for drawn in self.output or [given]
            if max(drawn) >= max(given)
        ]
        if not grids:
            raise ValueError("every output grid is coarser than the input; give a finer one.")
        for given, drawn in grids:
            if [n * max(drawn) for n in given] != [n * max(given) for n in drawn]:
                names = f"input {shape_text(given)} and output {shape_text(drawn)}"
                raise ValueError(f"{names} must have the same proportions.")
        return grids

    def describe(self, name: str) -> Family:
        """Return what is known of one of this case's families."""
        if name in FAMILIES:
            return FAMILIES[name]
        if not is_outside(name):
            raise ValueError(unknown("family", name, FAMILIES))
        if not self.input:
            raise ValueError(f'{name} has no grid of its own; give one, as in input = "32x32".')
        return Family(self.input[0], (1, 2, 3), closed_form=True, any_box=True)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if bool(self.family) == bool(self.folder):
            raise ValueError("give either `family` or `folder`.")
        if self.goal != Goal.GEODESIC:
            fit = [name for name, family in FAMILIES.items() if family.goal == self.goal]
            if self.folder or self.check_reference or not set(self.family) <= set(fit):
                raise ValueError(
                    f"the study {self.study} takes the family {' or '.join(fit)}, and no "
                    "`folder` or `check_reference`."
                )
        for name in self.family:
            family = self.describe(name)
            if family.goal != self.goal:
                raise ValueError(f'{name} holds no pairs; give it study = "{family.goal}".')
            for _, shape in self.grids(family.shape):
                if len(shape) not in family.dimensions:
                    raise ValueError(f"{name} has no {len(shape)}-D pairs.")
                if len(set(shape)) > 1 and not family.any_box:
                    raise ValueError(f"{name} needs equal sides, not {shape_text(shape)}.")
                if self.check_reference or not family.closed_form:
                    require_reference(name, shape, family.largest_output)
        if self.family and self.pairs is None:
            raise ValueError("say how many `pairs` to draw.")
        return self


class Suite(Table):
    version: Literal[1]
    name: str = ""
    threads: Annotated[int, Field(ge=1)] = 2
    timeout_s: Positive = 60.0
    memory_gb: Positive = 4.0
    repeat_s: Annotated[float, Field(ge=0, le=10)] = 0.03
    lineups: dict[str, Entries] = {}
    cases: Annotated[list[Case], Field(min_length=1)]
    _searched: dict[Place, list[Settings]] = PrivateAttr({})

    def searched(self, place: Place) -> list[Settings]:
        """Return the settings that a recorded search found, the headline first; or none."""
        return self._searched.get(place, [])

    def entries(self, case: Case) -> Iterator[Entry]:
        """Yield a case's solvers, with its line-ups written out."""
        for entry in case.solvers:
            for member in self.lineups.get(entry.solver, [entry]):
                counts = [count for count in (entry.pairs, member.pairs) if count]
                yield member.model_copy(update={"pairs": min(counts, default=None)})

    @model_validator(mode="after")
    def _known_solvers(self) -> Self:
        listed = [entry for case in self.cases for entry in case.solvers]
        for entry in listed:
            if entry.solver in self.lineups and entry.settings:
                raise ValueError(f"the line-up {entry.solver!r} takes no settings; its solvers do.")
        members = itertools.chain(*self.lineups.values())
        for entry in [*members, *(each for each in listed if each.solver not in self.lineups)]:
            if entry.solver not in BUILT_IN and ":" not in entry.solver:
                others = [name for name in self.lineups if name != entry.solver]
                raise ValueError(unknown("solver", entry.solver, [*BUILT_IN, *others]))
        return self


def require_reference(family: str, shape: tuple[int, ...], largest: int | None = None) -> None:
    if max(shape) > (limit := largest or LARGEST_OUTPUT[len(shape)]):
        raise ValueError(
            f"{family} at {shape_text(shape)} is past the {limit} cells a side that numerical "
            "references serve; use a smaller grid, or a closed form such as warp."
        )


def locate_suite(name_or_path: str) -> Path:
    shipped = {path.stem: path for path in sorted(SHIPPED.glob("*.toml"))}
    path = shipped.get(name_or_path, Path(name_or_path))
    if not path.is_file():
        raise ValueError(
            f"There is no suite {name_or_path!r}. Give {', '.join(shipped)} or a TOML file."
        )
    return path.absolute()


def read_suite(path: Path) -> Suite:
    try:
        suite = Suite.model_validate(
            {"name": path.stem} | tomllib.loads(path.read_text("utf-8-sig"))
        )
    except ValidationError as error:
        raise ValueError(f"{path}: {_first_fault(error)}") from None
    except ValueError as error:
        raise ValueError(f"{path} is not valid TOML in UTF-8: {error}") from None
    suite._searched = {each.place: each.to_run() for each in read_record(path).searches}
    return suite


def with_folder(suite: Suite, folder: Path, keep_cases: bool) -> Suite:
    """Add the user's pairs as a case for the solvers of the suite's first case."""
    case = Case(folder=str(folder.resolve()), solvers=suite.cases[0].solvers)
    if keep_cases:
        return suite.model_copy(update={"cases": [*suite.cases, case]})
    return suite.model_copy(update={"name": folder.resolve().name, "cases": [case]})


def _first_fault(error: ValidationError) -> str:
    fault = error.errors()[0]
    place = "".join(f" #{at + 1}" if isinstance(at, int) else f", {at}" for at in fault["loc"])[2:]
    if place == "version":
        return "this geonet-bench reads suites that begin with `version = 1`."
    message = fault["msg"].removeprefix("Value error, ")
    return f"{place}: {message}" if place else message
