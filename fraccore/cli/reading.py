"""Options that say how to read a file."""

import argparse

from fraccore.cli.values import assignments, span

KEYWORDS = ("test", "column", "unit", "block", "axis")
"""The options that go to the reader; the others go to the job's verb."""


def add_options(group: argparse._ArgumentGroup, command: str) -> None:
    add = group.add_argument
    add("--column", action=assignments(), metavar="ROLE=NAME", help="the column or array that plays a role")
    add("--unit", action=assignments(), metavar="ROLE=UNIT", help="the unit of a column")
    add("--block", metavar="NAME", help="the sheet, step or isotherm to fit")
    add(
        "--axis",
        action=assignments(span),
        metavar="x=FIRST:LAST",
        help="even coordinates, if the file has none",
    )
    if command == "rheology":
        add("--test", choices=("relaxation", "creep", "oscillation", "history"), help="default: from the file")
