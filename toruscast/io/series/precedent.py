"""How an earlier file was read, for a later one that is to be read like it."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from toruscast.io.columns import COVARIATE_UNITS, ColumnUse
from toruscast.io.options import ReadOptions
from toruscast.io.positions import grid_point
from toruscast.io.quality import Quality
from toruscast.io.tables.headings import Heading, called, meaning

_OWN_COLUMNS = ("time", "phi", "theta", "wind_u", "wind_v", *COVARIATE_UNITS)


@dataclass(frozen=True)
class Precedent:
    options: ReadOptions = field(default_factory=ReadOptions)
    columns: dict[str, ColumnUse] = field(default_factory=dict)
    """By the field of `ReadOptions` that would name each."""
    covariates: dict[str, ColumnUse] = field(default_factory=dict)
    """The further ones."""

    def was_chosen(self, role: str) -> bool:
        """Whether no other column can stand in: the user named it, or its name sets it apart."""
        if role not in self.columns:
            return False
        name = meaning(self.columns[role].name)
        return bool(getattr(self.options, role)) or name.role not in (role, "direction")

    def use_of(self, role: str, column: Heading) -> ColumnUse | None:
        """How this very column was read, if it was."""
        use = self.columns.get(role)
        return use if use and called([column], use.name) else None

    @property
    def zone(self) -> str | None:
        """Of its local times, or the offsets that its times had."""
        zone = self.columns["time"].units if "time" in self.columns else None
        return self.options.timezone or (None if zone == "UTC" else zone)


def precedent_of(quality: Quality) -> Precedent:
    columns = {
        role.replace(".", "_"): use
        for role, use in quality.columns.items()
        if role in _OWN_COLUMNS or use.direction
    }
    wind = columns.get("theta")
    if wind and not (wind.units or "").endswith(("degrees", "radians")):
        for role, name in zip(("wind_u", "wind_v"), wind.name.split(", "), strict=False):
            columns[role] = ColumnUse(name=name, units=wind.units)
        columns = {role: use for role, use in columns.items() if use.name != wind.name}
    place = quality.position or grid_point(quality.notes) or ()
    stated = dict(zip(("latitude", "longitude"), place, strict=False), station=quality.station)
    return Precedent(
        ReadOptions().model_copy(update=stated | quality.options),
        columns,
        {
            name: use
            for name, use in quality.columns.items()
            if name not in _OWN_COLUMNS and not use.direction
        },
    )


@dataclass(frozen=True)
class Request:
    """Everything that bears on how a table is read."""

    options: ReadOptions
    earlier: Precedent
    predictors_only: bool = False
    alone: bool = True
    """Whether it is the only table."""
    runs: bool = False
    """Whether it holds a model's runs, and not observations."""

    @cached_property
    def hints(self) -> ReadOptions:
        """The options, and the earlier ones where they are silent."""
        if not self.earlier.columns:
            return self.options
        given: dict[str, Any] = self.options.as_given()
        if "latitude" in given or "station" in given:
            given = dict.fromkeys(("latitude", "longitude", "station")) | given
        return self.earlier.options.model_copy(update=given)
