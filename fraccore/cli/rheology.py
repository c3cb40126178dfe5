"""The options of `fraccore rheology`."""

import argparse

HELP = "Fit fractional viscoelastic models to relaxation, creep, sweeps or stress-strain histories."


def add_options(group: argparse._ArgumentGroup) -> None:
    add = group.add_argument
    add("--model", metavar="NAME", help="default: rank the catalogue")
    add("--method", choices=("direct", "pinn"), help="default: direct")
