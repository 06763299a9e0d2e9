"""What a Monte Carlo study asks for, and how it is cut into parts."""

from math import ceil
from typing import Annotated, NamedTuple, Self

from pydantic import Field, model_validator

from toruscast.models.options import LossName, Seed
from toruscast.models.training import MIN_PAIRS
from toruscast.records import Integer, Record
from toruscast.simulation.presets import PRESETS, PresetName
from toruscast.simulation.scenario import Scenario

MAX_SAMPLE_SIZE = 20_000
MIN_REPLICATES = 2
MAX_REPLICATES = 100_000

# Work is counted in rows. A fit costs about as much to start as this many rows add to it.
_FIT_OVERHEAD = 200
_PART_WORK = 50_000
MAX_WORK = 50_000_000
"""About ten of the paper's tables. With a short last part for each cell, 1,200 parts at most."""

SampleSize = Annotated[Integer, Field(ge=MIN_PAIRS, le=MAX_SAMPLE_SIZE)]


class Cell(NamedTuple):
    """One row of a study's table."""

    n: int
    scenario: Scenario


class Batch(NamedTuple):
    """The replicates of one cell that make one part."""

    cell: Cell
    replicates: range


class Study(Record):
    """A Monte Carlo study of the `mobius` estimator: each scenario at each sample size."""

    preset: PresetName | None = None
    """The design of one of the paper's tables. Give this or `design`."""
    design: Annotated[tuple[Scenario, ...], Field(min_length=1, max_length=20)] | None = None
    """Scenarios of your own."""
    sample_sizes: Annotated[tuple[SampleSize, ...], Field(min_length=1, max_length=10)] | None = (
        None
    )
    """Pairs in each data set. A `design` needs them; a preset has the paper's by default."""
    replicates: Annotated[Integer, Field(ge=MIN_REPLICATES, le=MAX_REPLICATES)] = 1000
    """How many data sets to draw and fit, for each scenario and sample size."""
    loss: LossName = "geometric"
    """The loss that the fits minimise."""
    cut_placement: Annotated[bool, Field(strict=True)] = False
    """Also refit with the predictors rotated in steps of 30°, as `table5` always does."""
    seed: Seed = 0
    """The same seed gives the same result, on any number of workers."""

    @property
    def cells(self) -> list[Cell]:
        """The rows of the result, in order."""
        sizes, design = self.sample_sizes or (), self.design or ()
        if self.preset is not None:
            preset = PRESETS[self.preset]
            sizes, design = sizes or preset.sample_sizes, preset.design
        return [Cell(n, scenario) for n in sizes for scenario in design]

    @property
    def rotates(self) -> bool:
        """Whether each replicate has its cut placement checked."""
        return self.cut_placement or (
            self.preset is not None and PRESETS[self.preset].cut_placement
        )

    @property
    def fits_per_replicate(self) -> int:
        """The fit itself, and with cut placement one at each of twelve rotations."""
        return 13 if self.rotates else 1

    @property
    def batches(self) -> list[Batch]:
        """The parts, in order. They depend on nothing but the study."""
        batches = []
        for cell in self.cells:
            size = ceil(_PART_WORK / self._work_per_replicate(cell))
            for first in range(0, self.replicates, size):
                batches.append(Batch(cell, range(first, min(first + size, self.replicates))))
        return batches

    def _work_per_replicate(self, cell: Cell) -> int:
        return (cell.n + _FIT_OVERHEAD) * self.fits_per_replicate

    @model_validator(mode="after")
    def _is_complete_and_bounded(self) -> Self:
        if (self.preset is None) == (self.design is None):
            raise ValueError('give either a `preset`, such as "table2", or a `design`, not both')
        if not self.cells:
            raise ValueError("a `design` needs `sample_sizes`, such as [50, 500]")
        work = sum(map(self._work_per_replicate, self.cells))
        if work * self.replicates > MAX_WORK:
            most = MAX_WORK // work
            remedy = f", or for at most {most:,} `replicates`" if most >= MIN_REPLICATES else ""
            raise ValueError(
                f"the study is too large: its work, n + {_FIT_OVERHEAD} summed over its fits, is "
                f"{work * self.replicates:,} and the limit is {MAX_WORK:,}; ask for fewer or "
                f"smaller `sample_sizes`{remedy}"
            )
        return self
