"""The `fraccore` command."""

import argparse
import os
import sys
from collections.abc import Sequence

from fraccore import __version__, _runtime
from fraccore.cli import diffusion, discovery, reading, rheology
from fraccore.cli.fitting import add_common_options, fit_files
from fraccore.data import FraccoreError


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="fraccore", description="Fractional-calculus models from measurements.")
    parser.add_argument("--version", action="version", version=f"fraccore {__version__}")
    commands = parser.add_subparsers(dest="command", required=True)
    for name, job in {"rheology": rheology, "diffusion": diffusion, "discover": discovery}.items():
        # An option that was not given is left out, so that the defaults stand once, in the Python verb.
        command = commands.add_parser(name, help=job.HELP, description=job.HELP, argument_default=argparse.SUPPRESS)
        job.add_options(command.add_argument_group("the model"))
        reading.add_options(command.add_argument_group("reading the files"), name)
        add_common_options(command)
        command.set_defaults(run=fit_files)
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    options = vars(build_parser().parse_args(arguments))
    _runtime.keep_compiled_programs()
    try:
        return options.pop("run")(options)
    except FraccoreError as error:
        print(f"fraccore: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes again at exit.
        return 1
