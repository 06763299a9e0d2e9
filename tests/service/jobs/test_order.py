"""Which job a worker takes first."""

from tests.service.requests import create_dataset, ok, result, rows, series
from tests.service.stack import WAIT, eventually, frozen

FEED = series(10)


def test_what_a_user_waits_for_goes_before_scheduled_refits(stack, http):
    dataset = create_dataset(http, series=rows(FEED, slice(-1)))

    def create(name, schedule):
        settings = {"dataset": dataset, "leads": ["PT1H"], "schedule": schedule}
        return ok(http.put(f"/v1/forecasters/{name}", json=settings), 201)["refit_job"]

    def line():
        steps = stack.redis().zrange("toruscast:waiting:bulk", 0, -1)
        return [step.decode().partition("/")[0] for step in steps]

    for name in ("order-a", "order-b"):
        result(http.get(f"/v1/jobs/{create(name, 'PT1S')}", headers=WAIT))
    worker = stack.child("bulk")
    with frozen(worker, *worker.children()):
        ok(http.post(f"/v1/datasets/{dataset}/observations", json=FEED))
        eventually(lambda: len(line()) == 2)
        assert stack.metric("queue_age_seconds", lane="bulk") > 0
        scheduled = ok(http.get("/v1/forecasters/order-a"))["refit_job"]
        first_fit = create("order-c", "P1D")
        asked_for = ok(http.post("/v1/forecasters/order-b/refit"), 202)["id"]
        assert line() == [asked_for, first_fit, scheduled]
        for name in "abc":
            assert http.delete(f"/v1/forecasters/order-{name}").status_code == 204
