"""What the two angles are called, and whether they say where things come from or go to."""

from typing import Annotated, Literal

from pydantic import Field
from typing_extensions import TypeAliasType

from toruscast.circular.angles import ANGLE_NAMES
from toruscast.errors import InputError
from toruscast.records import PerAngle, Record

Direction = Literal["from", "to"]
Directions = PerAngle[Direction]
Label = TypeAliasType("Label", Annotated[str, Field(pattern=r"^[^\x00-\x1f\x7f]{1,80}$")])
Labels = PerAngle[Label]

COMING_FROM = Directions(phi="from", theta="from")


class Described(Record):
    """What the two angles are."""

    labels: Labels = Labels(phi="phi", theta="theta")
    phi_direction: Direction = "from"
    theta_direction: Direction = "from"

    @property
    def directions(self) -> Directions:
        if "to" not in (self.phi_direction, self.theta_direction):
            return COMING_FROM
        return Directions(phi=self.phi_direction, theta=self.theta_direction)

    @staticmethod
    def of(labels: PerAngle[str], directions: Directions = COMING_FROM) -> "Described":
        fields = {f"{name}_direction": direction for name, direction in directions}
        return Described(labels=Labels(**dict(labels)), **fields)


WAVE, WIND = "wave direction", "wind direction"
MARINE_LABELS = Labels(phi=WAVE, theta=WIND)
UNDESCRIBED, MARINE = Described(), Described(labels=MARINE_LABELS)


def resolve_directions(
    phi: Direction | None, theta: Direction | None, remembered: Directions
) -> Directions:
    """The convention of new data, which must be stated where earlier data was given as `to`."""
    for name, stated in zip(ANGLE_NAMES, (phi, theta), strict=True):
        if stated is None and getattr(remembered, name) == "to":
            raise InputError(
                f'{name}_direction: the earlier data was given with {name} as "going to", so '
                f'state how it is meant here: set {name}_direction to "to" or "from".'
            )
    if "to" not in (phi, theta):
        return COMING_FROM
    return Directions(phi=phi or "from", theta=theta or "from")
