import pytest

from tests.service.forecasters.station import Station


@pytest.fixture
def station(http):
    made = []

    def make(*args, **settings):
        made.append(Station(http, *args, **settings))
        return made[-1]

    yield make
    for each in made:
        http.delete(each.path)
