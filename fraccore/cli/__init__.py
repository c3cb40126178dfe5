"""The `fraccore` command."""

import argparse
import io
import os
import sys
from collections.abc import Sequence

from fraccore import __version__, _runtime
from fraccore.cli import app, diffusion, discovery, fitting, reading, rheology
from fraccore.cli.terminal import complain
from fraccore.data import FraccoreError
from fraccore.jobs import attempt


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="fraccore", description="Fractional-calculus models from measurements.")
    parser.add_argument("--version", action="version", version=f"fraccore {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    app.add_commands(commands)
    for name, job in {"rheology": rheology, "diffusion": diffusion, "discover": discovery}.items():
        # An option that was not given is left out, so that the defaults stand once, in the Python verb.
        command = commands.add_parser(name, help=job.HELP, description=job.HELP, argument_default=argparse.SUPPRESS)
        job.add_options(command.add_argument_group("the model"))
        reading.add_options(command.add_argument_group("reading the files"), name)
        fitting.add_options(command)
    for module in (fitting, reading, rheology, diffusion, discovery):
        module.add_commands(commands)
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A Windows pipe cannot encode every unit's sign.
    options = vars(build_parser().parse_args(arguments))
    _runtime.log_details_on_request()
    _runtime.keep_compiled_programs()
    try:
        status = attempt(options.pop("run"), options)
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes again at exit.
        return 1
    return complain("fraccore", status) if isinstance(status, FraccoreError) else status
