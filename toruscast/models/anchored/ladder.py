"""Choose one direction's terms and penalty for each set of inputs that a row may have."""

import numpy as np

from toruscast.features.feature_set import PRETRAINED, FeatureSet, Needs
from toruscast.features.past import Past
from toruscast.models.anchored.regression import Choice, Regression
from toruscast.models.model import PAIRS_TO_VERIFY
from toruscast.progress import Progress, stage

# The log-likelihood ratio that more terms must show to displace a simpler rule.
_WITH_BENEFIT_OF_DOUBT, _WITH_PROOF = -3.0, 3.0
# And that the network must show. It helps at most marine stations, so a narrow loss is forgiven.
_FOR_THE_NETWORK = -1.5
# In a station's first days a loss may be one spell of odd weather, and there is nothing else.
_FOR_THE_NETWORK_AT_FIRST = -8.0
# Terms that gain this much on the network mark a station unlike those that it knows.
_UNLIKE = 5.0
# Where pairs overlap, the rows after a block betray where it ended, and even a random walk shows a
# little skill.
_CHANCE_SKILL = 0.01

_NETWORK = Needs({PRETRAINED})
_STARTS = Needs({"other", PRETRAINED})


def climb(regression: Regression, progress: Progress) -> dict[Needs, Choice]:
    """For each set of inputs, in order of preference: its terms, unless fewer do better."""
    features = regression.features
    ladder = _ladder(features, regression.angle, bool(regression.folds))
    doubtful = {name for name, each in features.inputs.items() if each.must_prove_itself}
    # A penalty is tuned for the fullest usual set with a history, and for that without. The other
    # sets borrow them.
    fullest = {"history" in needs: needs for needs in ladder if not needs & doubtful}
    waiting = stage(progress, 0, 0)
    tuned = {False: regression.cross_validate(fullest[False], None, waiting)}
    if stacked := _on_the_network(regression, fullest.get(True), waiting):
        tuned[True], ladder = stacked, _with_the_network(ladder, stacked.needs)
    elif True in fullest:
        tuned[True] = regression.cross_validate(fullest[True], None, waiting)
    choices: dict[Needs, Choice] = {}
    for done, needs in enumerate(ladder, 1):
        waiting = stage(progress, done / len(ladder), done / len(ladder))
        if needs == _NETWORK:
            choices[needs] = regression.anchor_alone(needs)
            continue
        like = tuned["history" in needs]
        choice = like if like.needs == needs else regression.cross_validate(needs, like, waiting)
        simpler = [
            each
            for fewer, each in choices.items()
            if fewer < needs and each.design and fewer & _NETWORK == needs & _NETWORK
        ]
        if not needs & doubtful:
            choices[needs] = _winner(regression, choice, simpler, _WITH_BENEFIT_OF_DOUBT)
        elif _winner(regression, choice, simpler, _WITH_PROOF) is choice:
            choices[needs] = regression.cross_validate(needs, None, waiting)
    return dict(reversed(choices.items()))


def _on_the_network(
    regression: Regression, needs: Needs | None, progress: Progress
) -> Choice | None:
    """The terms on top of the network. None if persistence, or the terms alone, do better."""
    if regression.features.opinion is None:
        return None
    network, persistence = (regression.anchor_alone(each) for each in (_NETWORK, Needs()))
    if regression.folds is None:
        return network
    is_new = _is_new(regression.features.past)
    margin = _FOR_THE_NETWORK_AT_FIRST if is_new else _FOR_THE_NETWORK
    if regression.gain(network.residuals, persistence.residuals) < margin:
        return None
    if needs is None:
        return network
    stacked = regression.cross_validate(needs | _NETWORK, None, progress)
    # Where the terms have much to mend, the station is unlike those that the network knows.
    is_unlike = regression.gain(stacked.residuals, network.residuals) > _UNLIKE and not is_new
    alone = regression.cross_validate(needs, None if is_unlike else stacked, progress)
    margin = 0 if is_unlike else margin
    best = _winner(regression, stacked, [], _WITH_BENEFIT_OF_DOUBT)
    return stacked if regression.gain(best.residuals, alone.residuals) > margin else None


def _is_new(past: Past | None) -> bool:
    """Whether the longest lead has about as few pairs as the gate takes without the network."""
    assert past is not None
    leads = past.settings.leads
    beyond = (leads.longest - leads.shortest) / past.settings.step_seconds if leads else 0
    return len(np.unique(past.times)) - beyond < 1.5 * PAIRS_TO_VERIFY


def _with_the_network(ladder: list[Needs], fullest: Needs) -> list[Needs]:
    """The network copes with missing inputs itself, so fewer rules are needed behind the best.

    Without a history it has little to go on, and the station's own rules know the prevailing turn.
    """
    plain = [needs for needs in ladder if "history" not in needs]
    if fullest == _NETWORK:
        return [*plain, _NETWORK]
    stacked = [needs | _NETWORK for needs in ladder if "history" in needs]
    return plain + [needs for needs in stacked if needs >= fullest or "other" not in needs]


def _winner(regression: Regression, choice: Choice, simpler: list[Choice], margin: float) -> Choice:
    if regression.folds is None:
        return choice
    alone = regression.anchor_alone(choice.needs)
    rival = min(simpler, key=lambda each: regression.mean_loss(each.residuals), default=alone)
    chance = _CHANCE_SKILL * (1 - regression.effective_sample_size / len(regression.turns))
    to_beat = (1 - chance) * regression.mean_loss(alone.residuals)
    has_skill = PRETRAINED in choice.needs or regression.mean_loss(choice.residuals) < to_beat
    better = regression.gain(choice.residuals, rival.residuals) > margin
    return choice if has_skill and better else rival


def _ladder(features: FeatureSet, angle: int, can_validate: bool) -> list[Needs]:
    """The sets of inputs to try, simplest first.

    Each input is added in turn, if it is there on half of the rows and brings terms. That is done
    without the other direction and with it, so that either sensor may die.
    """
    names = [name for name in features.inputs if name not in _STARTS and can_validate]
    starts = [Needs(), Needs({"other"})][: 1 + (features.rows_with({"other"}).mean() >= 0.5)]
    ladder = list(starts)
    for needs in starts:
        is_fallback = needs != starts[-1]
        for name in names:
            more = needs | {name}
            if (
                features.rows_with(more).mean() >= 0.5
                and len(features.terms(more, angle)) > len(features.terms(needs, angle))
                and not (is_fallback and features.inputs[name].must_prove_itself)
            ):
                ladder.append(needs := more)
    return sorted(ladder, key=lambda needs: (len(needs - {"other"}), len(needs)))
