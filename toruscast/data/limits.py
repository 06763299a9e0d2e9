"""How much data is taken at once. Forty years of hourly rows are under a tenth of this."""

from datetime import timedelta

from toruscast.errors import TooLargeError

MAX_ROWS = 4_000_000
MAX_COVARIATES = 16
MAX_FILES = 1000
MAX_UNPACKED_BYTES = 512 * 2**20
# The header and the first row of data must lie within this many rows of a file.
HEAD_ROWS = 300
# For one source of guidance. Ten years of four runs a day, hourly to 120 hours, fit within them.
MAX_GUIDANCE_ROWS = 2_000_000
MAX_RUNS = 100_000
MAX_RUN_LEAD = timedelta(days=60)
MAX_DELAY = timedelta(days=30)


def limit_rows(rows: int) -> None:
    if rows > MAX_ROWS:
        raise TooLargeError(f"There are more than {MAX_ROWS:,} rows; send a shorter period.")


def limit_guidance(rows: int, runs: int = 0) -> None:
    if rows > MAX_GUIDANCE_ROWS or runs > MAX_RUNS:
        raise TooLargeError(
            f"A source of guidance holds at most {MAX_GUIDANCE_ROWS:,} rows and {MAX_RUNS:,} runs; "
            "send fewer or shorter runs, or trim the old ones."
        )


def limit_files(count: int) -> None:
    if count > MAX_FILES:
        raise TooLargeError(f"There are more than {MAX_FILES:,} files; send fewer at a time.")


def limit_covariates(count: int) -> None:
    if count > MAX_COVARIATES:
        raise TooLargeError(
            f"covariates: there are {count}, and the limit is {MAX_COVARIATES}; leave some out."
        )


def limit_unpacked(size: int) -> None:
    if size > MAX_UNPACKED_BYTES:
        raise TooLargeError(
            f"The file holds more than {MAX_UNPACKED_BYTES // 2**20} MB once unpacked; "
            "send a shorter period, fewer columns or a smaller area."
        )
