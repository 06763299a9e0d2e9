"""The `toruscast` command. Each subcommand imports what it needs, so that `--help` is quick."""

import os
import sys
from typing import NoReturn

import click

from toruscast.errors import InputError
from toruscast_service.cli import backup, offline, roles
from toruscast_service.errors import StartupError

toruscast = click.Group(
    "toruscast",
    help="Torus-to-torus regression: two angles in, two angles out.",
    context_settings={"show_default": True, "max_content_width": 100},
    commands=[
        *(offline.fit, offline.predict, offline.backtest, offline.simulate, offline.example),
        *(roles.serve, roles.api, roles.worker, roles.scheduler, roles.health, roles.openapi),
        *(backup.backup, backup.restore),
    ],
)
click.version_option(package_name="toruscast", message="%(prog)s %(version)s")(toruscast)


def main() -> None:
    # The matrices are small, and the cores are better spent on more processes.
    for variable in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"):
        os.environ.setdefault(variable, "1")
    try:
        toruscast(prog_name="toruscast", standalone_mode=False)
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
    except click.Abort:
        _stop("stopped.", 130)
    except click.ClickException as error:
        _stop(error.format_message(), error.exit_code)
    except (InputError, OSError) as error:
        _stop(str(error), 1)
    except StartupError as error:
        _stop(str(error), os.EX_CONFIG)


def _stop(cause: str, status: int) -> NoReturn:
    click.echo(f"toruscast: {' '.join(cause.split())}", err=True)
    sys.exit(status)
