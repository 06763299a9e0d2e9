"""What the two angles are called, and whether they say where things come from or go to."""

from typing import Annotated, Literal

from pydantic import Field
from typing_extensions import TypeAliasType

from toruscast.circular.angles import ANGLE_NAMES, Units
from toruscast.errors import InputError
from toruscast.records import Number, PerAngle, Record

Direction = Literal["from", "to"]
Directions = PerAngle[Direction]
Label = TypeAliasType("Label", Annotated[str, Field(pattern=r"^[^\x00-\x1f\x7f]{1,80}$")])
Labels = PerAngle[Label]

COMING_FROM = Directions(phi="from", theta="from")


class Described(Record):
    """What the two angles are."""

    labels: Labels = Labels(phi="phi", theta="theta")
    """What each angle is called."""
    phi_direction: Direction = "from"
    """Whether phi was given as "coming from" or "going to"."""
    theta_direction: Direction = "from"
    """The same for theta."""

    @property
    def directions(self) -> Directions:
        """Whether each angle was given as "coming from" or "going to"."""
        if "to" not in (self.phi_direction, self.theta_direction):
            return COMING_FROM
        return Directions(phi=self.phi_direction, theta=self.theta_direction)

    @staticmethod
    def of(labels: PerAngle[str], directions: Directions = COMING_FROM) -> "Described":
        """From a label and a convention for each angle."""
        fields = {f"{name}_direction": direction for name, direction in directions}
        return Described(labels=Labels(**dict(labels)), **fields)


WAVE, WIND = "wave direction", "wind direction"
MARINE_LABELS = Labels(phi=WAVE, theta=WIND)
UNDESCRIBED, MARINE = Described(), Described(labels=MARINE_LABELS)


_Text = Annotated[str, Field(max_length=2000)]


class Layout(Record):
    """How a frame, a file or arrays held the angles, so that results can be given alike."""

    units: Units = "radians"
    """The unit of the angles."""
    signed: bool | None = None
    """Whether they ran from −180° to 180°, and not from 0° to 360°. None if that is unknown."""
    columns: Annotated[dict[_Text, _Text], Field(max_length=4)] = Field(default_factory=dict)
    """The columns of the angles, by the reading option that would name each."""
    options: Annotated[dict[_Text, _Text | Number], Field(max_length=32)] = Field(
        default_factory=dict
    )
    """The reading options that were set."""


OptionalLayout = Annotated[Layout | None, Field(exclude_if=lambda layout: layout is None)]


def is_signed(layout: Layout | None, asked: bool | None) -> bool:
    """Whether results run from −180° to 180°: as asked, or else as the data did."""
    return bool(layout and layout.signed) if asked is None else asked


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
