"""A forecaster to test, with the feed that it runs on."""

import itertools
from datetime import UTC, datetime

from tests.service.requests import create_dataset, ok, result, rows, series
from tests.service.stack import WAIT

NOW = datetime.now(UTC)
FEED = series(33, seed=4, end=NOW)
HELD_BACK = 60
names = (f"station-{number}" for number in itertools.count())


class Station:
    """A forecaster on generated data whose last rows are still to come."""

    def __init__(self, http, history=None, **settings):
        self.http, self.name, self.sent = http, next(names), len(FEED["time"]) - HELD_BACK
        self.path = f"/v1/forecasters/{self.name}"
        self.dataset = create_dataset(http, series=history or rows(FEED, slice(self.sent)))
        self.settings = {
            "dataset": self.dataset,
            "leads": ["PT1H", "PT6H"],
            "window": "P30D",
            "schedule": "0 3 29 2 *",
        } | settings
        ok(http.put(self.path, json=self.settings), 201)
        self.await_refit()

    def get(self, route="", **query):
        return ok(self.http.get(self.path + route, params=query))

    def post(self, route, **body):
        return ok(self.http.post(self.path + route, json=body))

    def change(self, **settings):
        self.settings |= settings
        return ok(self.http.put(self.path, json=self.settings))

    def await_refit(self):
        return result(self.http.get(f"/v1/jobs/{self.get()['refit_job']}", headers=WAIT))

    def refit(self):
        return result(self.http.post(f"{self.path}/refit", headers=WAIT))

    def push(self, count=1, **columns):
        body = rows(FEED, slice(self.sent, self.sent + count)) | columns
        self.sent += count
        self.append(body)
        return body

    def append(self, body):
        return ok(self.http.post(f"/v1/datasets/{self.dataset}/observations", json=body))
