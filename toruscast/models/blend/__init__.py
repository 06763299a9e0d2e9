"""Blend a station's own forecast with its neighbours and with weather models' runs.

The forecast is the direction of a weighted sum of vectors: ŷ = arg Σ weight·vector.
"""

from toruscast.models.blend.blending import Blended, Blending
from toruscast.models.blend.fitting import fit_blending

__all__ = ["Blended", "Blending", "fit_blending"]
