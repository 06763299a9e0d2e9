"""Checks of a fitted model: its residuals, its coefficients and its branch cut."""

from toruscast.circular.von_mises import WatsonTest, concentration, watson_test
from toruscast.evaluation.diagnostics.correlation import circular_correlation
from toruscast.evaluation.diagnostics.diagnosis import Diagnostics, diagnose
from toruscast.evaluation.diagnostics.permutation import PermutationTest, permutation_test
from toruscast.evaluation.diagnostics.placement import CutPlacement, cut_placement

__all__ = [
    "CutPlacement",
    "Diagnostics",
    "PermutationTest",
    "WatsonTest",
    "circular_correlation",
    "concentration",
    "cut_placement",
    "diagnose",
    "permutation_test",
    "watson_test",
]
