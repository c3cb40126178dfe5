"""The options of `fraccore rheology`."""

import argparse

from fraccore.cli.values import assignments, span

HELP = "Fit fractional viscoelastic models to relaxation, creep, sweeps or stress-strain histories."


def add_options(group: argparse._ArgumentGroup) -> None:
    add = group.add_argument
    add("--model", metavar="NAME", help="see `fraccore models`, or give a network such as 'springpot | spring'; default: rank them")
    add("--method", choices=("direct", "pinn"), help="default: direct")
    add("--bound", action=assignments(span), metavar="NAME=LOW:HIGH", help="keep a parameter in a range")
    add("--imposed", choices=("strain", "stress"), help="the controlled channel of a history; default: from the data")
    add("--initial", choices=("step", "ramp", "offset", "length"), help="what a history's first strain is")
    add("--preload", choices=("auto", "fit", "none"), help="an unknown offset in the response; default: auto")
    add("--recipe", choices=("improved", "published"), help="how the PINN is trained; default: improved")
    add("--steps", type=int, help="the PINN's training steps; default: the recipe's")
