"""The options of `fraccore discover`."""

import argparse

from fraccore.cli.values import assignments, number, span

HELP = "Find the time-space fractional equation behind a field."


def add_options(group: argparse._ArgumentGroup) -> None:
    add = group.add_argument
    add("--periodic", action="store_true", help="the field wraps around in space")
    add("--method", choices=("direct", "lasso"), help="default: direct")
    add(
        "--terms",
        action="append",
        metavar="TERM",
        help="search only these: terms such as u^2*u_x or 'riesz(beta)', "
        "or the groups reactions, derivatives, products, left, right and riesz",
    )
    add("--add", action="append", metavar="TERM", help="extend the library")
    add("--drop", action="append", metavar="TERM", help="leave a term or a group out of the library")
    add("--force", action="append", metavar="TERM", help="keep a term in the equation")
    add("--bound", action=assignments(span), metavar="ORDER=LOW:HIGH", help="limit alpha, beta or gamma")
    add("--max-terms", type=int, metavar="N", help="the largest equation to consider; default: 6")
    add("--size", type=int, metavar="N", help="report the best equation of this many terms")
    add("--penalty", type=number, metavar="LAMBDA", help="of the lasso method; default: from the noise")
