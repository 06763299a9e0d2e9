"""Start the service, take a generated buoy and model runs to a forecast over HTTP, and stop."""

import socket
import subprocess
import sys
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

from toruscast import FitOptions, GuidanceOptions, example_guidance, example_ndbc, read_file
from toruscast.data.examples import EXAMPLE_DELAY, example_guidance_csv
from toruscast_service.client import Client, ForecasterSettings

OUTPUT = Path("demo-output")
LEADS = [timedelta(hours=hours) for hours in (1, 6, 12, 24)]


def main() -> None:
    OUTPUT.mkdir(exist_ok=True)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    print(f"Starting Redis, the API, the workers and the scheduler (log: {OUTPUT}/service.log)")
    with tempfile.TemporaryDirectory() as data_dir, (OUTPUT / "service.log").open("w") as log:
        command = ["-m", "toruscast_service", "serve", "--port", str(port), "--data-dir", data_dir]
        service = subprocess.Popen([sys.executable, *command], stdout=log, stderr=log)
        try:
            with Client(f"http://127.0.0.1:{port}", retry_seconds=120) as client:
                client.wait_until_ready()
                tour(client)
        finally:
            service.terminate()
            service.wait()


def tour(client: Client) -> None:
    buoy = example_ndbc(days=120, end=datetime.now(UTC))
    dataset = client.upload(buoy)
    print(f"\nUploaded {dataset.rows:,} hourly rows of generated buoy data.")

    paper = client.fit(dataset.id, FitOptions(lead=LEADS[1], model="mobius"))
    print(f"\nThe paper's model at 6 hours: loss {paper.loss:.4f}")
    print("  " + "  ".join(f"{name} {value:.3f}" for name, value in paper.parameters))

    alone = client.fit(dataset.id, FitOptions(lead=LEADS[1]))

    runs = example_guidance_csv(example_guidance(read_file(buoy).data))
    client.upload_guidance(dataset.id, "example", runs, GuidanceOptions(delay=EXAMPLE_DELAY))
    print("\nUploaded generated weather model runs. They show the method, and not a real gain.")
    best = client.fit(dataset.id, FitOptions(lead=LEADS[1]))
    raw = [scores.raw.reference_mae for scores in best.validation.guidance["example"].both]

    print(f"\n{'Held-out error at 6 hours':26}{'waves':>8}{'wind':>8}")
    for name, (waves, wind) in (
        ("persistence", best.validation.persistence.both),
        ("the paper's model", paper.validation.error.both),
        ("the buoy alone", alone.validation.error.both),
        ("the raw runs", raw),
        ("the buoy with the runs", best.validation.error.both),
    ):
        print(f"  {name:24}{waves:7.1f}°{wind:7.1f}°")

    settings = ForecasterSettings(dataset=dataset.id, leads=LEADS, schedule="0 3 * * *")
    client.wait(client.put_forecaster("demo", settings).refit_job)
    forecast = client.forecast("demo")
    print(f"\nForecast from {forecast.observed_at:%d %b %H:%M} UTC, with 90% arcs")
    for source, issued in forecast.runs.items():
        print(f"It uses the run of {issued[0]:%d %b %H:%M} UTC from the source {source!r}.")
    for lead, valid_time in enumerate(forecast.valid_time):
        print(
            f"  {valid_time:%d %b %H:%M}"
            f"   waves {round(forecast.phi[lead]) % 360:3}° ± {forecast.arcs.phi[lead]:3.0f}°"
            f"   wind {round(forecast.theta[lead]) % 360:3}° ± {forecast.arcs.theta[lead]:3.0f}°"
        )

    report = OUTPUT / "report.html"
    report.write_text(client.report(best.model_id), encoding="utf-8")
    print(f"\nOpen the report: {report.resolve().as_uri()}")


if __name__ == "__main__":
    main()
