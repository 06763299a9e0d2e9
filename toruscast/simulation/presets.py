"""The designs behind the paper's Tables 1 to 5."""

from math import pi
from typing import Literal, NamedTuple

import numpy as np

from toruscast.models.mobius import MobiusParameters
from toruscast.simulation.distributions import (
    Mixture,
    VonMises,
    VonMisesCosine,
    VonMisesSine,
    WrappedCauchy,
)
from toruscast.simulation.scenario import Scenario

PresetName = Literal["table1", "table2", "table3", "table4", "table5"]


class Preset(NamedTuple):
    sample_sizes: tuple[int, ...]
    design: tuple[Scenario, ...]
    cut_placement: bool = False


def _parameters(*values: float) -> MobiusParameters:
    return MobiusParameters.from_array(np.array(values))


def _table1(kappa3: float) -> Scenario:
    return Scenario(
        label=f"κ₃ = {kappa3}",
        parameters=_parameters(pi / 3, -1.7, 1.2, -1.8, 1.5, pi, 2),
        covariates=VonMises(kappa=1),
        errors=VonMisesSine(kappa1=3, kappa2=3, kappa3=kappa3),
    )


def _table2(rho3: float) -> Scenario:
    return Scenario(
        label=f"ρ₃ = {rho3}",
        parameters=_parameters(0, 0.3, -3.5, 1.7, 0.5, 0, 0.7),
        covariates=VonMises(kappa=1),
        errors=VonMisesCosine(kappa1=4, kappa2=4, kappa3=rho3),
    )


def _table3(kappa3: float, rho3: float) -> Scenario:
    return Scenario(
        label=f"κ₃ = {kappa3}, ρ₃ = {rho3}",
        parameters=_parameters(pi / 4, -3.3, -5.5, -4.7, -3.1, pi / 4, -0.3),
        covariates=WrappedCauchy(zeta=0.2, mu=pi),
        errors=Mixture(
            first=VonMisesSine(kappa1=4, kappa2=5, kappa3=kappa3),
            second=VonMisesCosine(kappa1=5, kappa2=6, kappa3=rho3),
        ),
    )


def _table4(radius_ratio: float) -> Scenario:
    # The paper names no distributions for this table; these are Table 1's at κ₃ = 0.
    return Scenario(
        label=f"r/R = {radius_ratio}",
        parameters=_parameters(0, 0.3, 0.5, 0.7, 0.4, pi, 1.4),
        covariates=VonMises(kappa=1),
        errors=VonMisesSine(kappa1=3, kappa2=3),
        radius_ratio=radius_ratio,
    )


_TABLE5 = Scenario(
    label="cut placement",
    parameters=_parameters(pi / 3, 1.3, 0.5, -0.7, 0.4, pi, 0.5),
    covariates=VonMisesSine(kappa1=2, kappa2=2, kappa3=-1),
    errors=VonMisesSine(kappa1=4, kappa2=4, kappa3=1),
)

PRESETS: dict[PresetName, Preset] = {
    "table1": Preset((50, 150, 500), (_table1(-1), _table1(0), _table1(1))),
    "table2": Preset((50, 150, 500), (_table2(-1), _table2(0), _table2(1))),
    "table3": Preset((50, 250), (_table3(0, 0), _table3(-3.35, 2.04))),
    "table4": Preset((250,), tuple(_table4(tenths / 10) for tenths in range(1, 11))),
    "table5": Preset((250,), (_TABLE5,), cut_placement=True),
}
