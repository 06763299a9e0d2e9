"""What the pretrained network says. A rule that needs it turns away from its forecast."""

from collections.abc import Iterator

import numpy as np

from toruscast.features.feature_set import PRETRAINED, Group, Input, Term, View


def groups(view: View) -> Iterator[Group]:
    if view.opinion is None:
        return
    turn, _, expected_error = view.opinion
    yield Group(
        [Input(PRETRAINED, ~np.isnan(view.own))],
        # With a real coefficient of −1, this about takes the network's turn back.
        {"pretrained_turn": Term(0.5j * turn, (0.3, 1e-3), (0.3, 1e-3), is_local=True)},
        {"pretrained_error": np.log(expected_error)},
    )
