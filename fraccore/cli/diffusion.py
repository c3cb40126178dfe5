"""The options of `fraccore diffusion`, and the commands that use a saved fit."""

import argparse
from pathlib import Path
from typing import Any

import numpy as np

import fraccore
from fraccore.cli.fitting import saved_fit
from fraccore.cli.terminal import progress_bar
from fraccore.cli.values import number
from fraccore.data import FraccoreError
from fraccore.export.bundle import write_new
from fraccore.export.tables import to_csv
from fraccore.files.npz import to_npz

HELP = "Find the time order and the diffusivity D(c) behind a concentration field."
_MOST_FRAMES = 10_000


def add_options(group: argparse._ArgumentGroup) -> None:
    add = group.add_argument
    add("--diffusivity", choices=("free", "constant"), help="default: free")
    add("--reaction", choices=("none", "linear", "logistic"), help="default: none")
    add("--edges", choices=("auto", "closed", "open"), help="whether material crosses them; default: from the data")
    add("--method", choices=("direct", "pinn"), help="default: direct")
    add("--recipe", choices=("fast", "published"), help="how the PINN is trained; default: fast")
    add("--steps", type=int, metavar="N", help="of the PINN's training; default: the recipe's")


def add_commands(commands: argparse._SubParsersAction) -> None:
    def command(name: str, summary: str, run: Any) -> Any:
        parser = commands.add_parser(name, help=summary, description=summary)
        parser.add_argument("fit", metavar="FIT", help="a .fraccore file, as `fraccore diffusion --out` writes")
        parser.set_defaults(run=run)
        return parser.add_argument

    add = command("simulate", "Write the frames that a saved diffusion fit predicts, past its data too.", _simulate)
    add("--until", type=number, metavar="TIME", help="default: the last frame fitted")
    add("--frames", type=int, default=51, metavar="N", help="default: 51")
    add("--out", type=Path, required=True, metavar="FILE.npz", help="a new file")

    add = command("noise", "Print how the errors of a saved diffusion fit's experiment grow with noise.", _noise)
    add("--levels", type=number, nargs="+", metavar="PERCENT", help="default: 0 5 10 25 50")
    add("--methods", choices=("direct", "pinn"), nargs="+", default=["direct"], help="default: direct")
    add("--draws", type=int, default=1, metavar="N", help="at each level; default: 1")


def _simulate(options: dict[str, Any]) -> int:
    if not 2 <= options["frames"] <= _MOST_FRAMES:
        raise FraccoreError(f"That is no usable number of frames: give from 2 to {_MOST_FRAMES:,}.")
    result, out = saved_fit(options["fit"], "diffusion"), options["out"]
    start, last = result.solution.mesh[[0, -1]]
    t = np.linspace(start, last if options["until"] is None else options["until"], options["frames"])
    field = fraccore.simulate_diffusion(result, t)
    print("Wrote", *write_new(out.parent, out.stem, {".npz": lambda: to_npz(field.t, field.space, c=field.values)}))
    return 0


def _noise(options: dict[str, Any]) -> int:
    from fraccore.diffusion.study import LEVELS, noise_study

    levels = [percent / 100 for percent in options["levels"]] if options["levels"] else LEVELS
    with progress_bar() as monitor:
        study = noise_study(
            saved_fit(options["fit"], "diffusion"), levels, options["methods"], options["draws"], monitor
        )
    print(to_csv(study.rows()), end="")
    return 0
