"""The options of `fraccore discover`."""

import argparse

HELP = "Find the time-space fractional equation behind a field."


def add_options(group: argparse._ArgumentGroup) -> None:
    add = group.add_argument
    add("--periodic", action="store_true", help="the field wraps around in space")
    add("--method", choices=("direct", "lasso"), help="default: direct")
