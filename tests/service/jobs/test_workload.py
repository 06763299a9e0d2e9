"""How much work is accepted."""

import pytest

from toruscast.errors import InputError
from toruscast.models.options import ModelOptions
from toruscast_service.jobs import workload
from toruscast_service.models.storage import NO_DATA

TEN_YEARS_OF_TEN_MINUTES = 525_600


def test_many_leads_share_one_fit_unless_the_model_is_mobius():
    def work(**options):
        return workload.of_fit(TEN_YEARS_OF_TEN_MINUTES, ModelOptions(**options), NO_DATA, 120)

    workload.require_bearable(work())
    with pytest.raises(InputError, match="`leads`"):
        workload.require_bearable(work(model="mobius"))
