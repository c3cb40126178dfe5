"""The options of `fraccore diffusion`."""

import argparse

HELP = "Find the time order and the diffusivity D(c) behind a concentration field."


def add_options(group: argparse._ArgumentGroup) -> None:
    add = group.add_argument
    add("--diffusivity", choices=("free", "constant"), help="default: free")
    add("--reaction", choices=("none", "linear", "logistic"), help="default: none")
    add("--method", choices=("direct", "pinn"), help="default: direct")
