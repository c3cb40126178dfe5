"""Options that say how to read a file, and `fraccore template`."""

import argparse
import sys
from typing import Any

from fraccore.cli.values import assignments, span
from fraccore.data.measurement import ROLES
from fraccore.files.contents import DECIMALS
from fraccore.files.misleading import REASONS
from fraccore.files.templates import JOBS, template

KEYWORDS = (
    *("column", "unit", "block", "decimal"),
    *("test", "specimen", "step", "deformation", "keep"),
    *("axis", "layout", "crop"),
)
"""The options that go to the reader; the others go to the job's verb."""


def add_options(group: argparse._ArgumentGroup, command: str) -> None:
    add = group.add_argument
    add("--column", action=assignments(), metavar="ROLE=NAME", help="the column (name or number) or array of a role")
    add("--unit", action=assignments(), metavar="ROLE=UNIT", help="the unit of a column")
    add("--block", metavar="NAME", help="the sheet, step or isotherm to fit")
    add("--decimal", choices=tuple(DECIMALS), help="the decimal mark, if the numbers leave it open")
    if command == "rheology":
        add("--test", choices=tuple(ROLES), help="default: from the file")
        add(
            "--specimen",
            action=assignments(),
            metavar="SIZE=VALUE",
            help="length, and area, diameter or width and thickness, each with its unit, as in length=20mm",
        )
        add("--step", metavar="VALUE", help="the strain or stress that was held, if no column has it, as in 2%%")
        add("--deformation", choices=("shear", "tension"), help="whether the modulus is G or E; default: from the file")
        add("--keep", action="append", choices=(*REASONS, "all"), help="put back rows that are left out by default")
    else:
        add("--axis", action=assignments(span), metavar="x=FIRST:LAST", help="even coordinates, if the file has none")
        add("--layout", metavar="x,t", help="the order in which the axes are stored, if the file leaves it open")
        add("--crop", action=assignments(span), metavar="x=LOW:HIGH", help="the range of a coordinate to keep")


def add_commands(commands: argparse._SubParsersAction) -> None:
    summary = "Print a CSV file to copy your own numbers into."
    command = commands.add_parser("template", help=summary, description=summary)
    command.add_argument("job", choices=JOBS)
    command.add_argument("--test", choices=tuple(ROLES), default="relaxation", help="the kind of rheology file")
    command.set_defaults(run=_print_template)


def _print_template(options: dict[str, Any]) -> int:
    sys.stdout.write(template(options["job"], options["test"]).content.decode())
    return 0
