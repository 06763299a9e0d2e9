"""Where to let x.phi wrap. For a non-integer η the prediction jumps there."""

import numpy as np

from toruscast.circular.angles import TURN, Floats, wrap


def emptiest_arc(phi: Floats) -> float:
    """The middle of the widest gap between these directions."""
    ordered = np.sort(wrap(phi))
    gaps = np.diff(ordered, append=ordered[0] + TURN)
    widest = gaps.argmax()
    return float(wrap(ordered[widest] + gaps[widest] / 2))


def default_cuts(phi: Floats) -> list[float]:
    """The emptiest arc, then the paper's 0, unless no row lies between them to tell them apart."""
    emptiest = emptiest_arc(phi)
    below = wrap(phi) < emptiest
    return [emptiest, 0.0] if below.any() and not below.all() else [emptiest]
