"""The options of `fraccore discover`."""

import argparse
from pathlib import Path
from typing import Any

import fraccore
from fraccore.cli import reading
from fraccore.cli.fitting import saved_fit
from fraccore.cli.values import assignments, number, span
from fraccore.export.bundle import write_new
from fraccore.export.tables import to_text
from fraccore.files.npz import to_npz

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


def add_commands(commands: argparse._SubParsersAction) -> None:
    summary = "Print the equation of a saved discovery as text, LaTeX or a Python script, or list its alternatives."
    export = commands.add_parser("equation", help=summary, description=summary)
    export.add_argument("fit", metavar="FIT", help="a .fraccore file, as `fraccore discover --out` writes")
    export.add_argument("--as", choices=("text", "latex", "python", "alternatives"), default="text")
    export.set_defaults(run=_equation)

    summary = "Solve an equation from a field's start and edges, and compare the solution with the field."
    check = commands.add_parser("solve", help=summary, description=summary, argument_default=argparse.SUPPRESS)
    add = check.add_argument
    add("file", metavar="FILE")
    add(
        "--term", action=assignments(number), required=True, metavar="TERM=COEFFICIENT", help="such as 'riesz(1.5)=0.2'"
    )
    add("--alpha", type=number, default=1.0, help="the time order; default: 1")
    add("--periodic", action="store_true", default=False, help="the field wraps around in space")
    add("--start", type=number, default=None, metavar="TIME", help="when the process began, if before the first frame")
    add("--out", type=Path, metavar="FILE.npz", help="write the solution to a new file")
    reading.add_options(check.add_argument_group("reading the file"), "discover")
    check.set_defaults(run=_solve)


def _equation(options: dict[str, Any]) -> int:
    result = saved_fit(options["fit"], "discover")

    def alternatives() -> str:
        return to_text([result.row(candidate) for candidate in (*result.front, *result.rivals)])

    writers = {"text": result.text, "latex": result.latex, "python": result.script, "alternatives": alternatives}
    print(writers[options["as"]]().rstrip())
    return 0


def _solve(options: dict[str, Any]) -> int:
    from fraccore.discovery import Equation, simulate

    field = fraccore.read_field(
        options["file"], **{name: options[name] for name in reading.KEYWORDS if name in options}
    )
    equation = Equation.of(options["term"], options["alpha"])
    simulation = simulate(equation, field, periodic=options["periodic"], start=options["start"])
    print(equation.text(field.source is not None), simulation.summary(), sep="\n")
    if "out" in options:
        out, content = options["out"], to_npz(field.t, field.space, u=simulation.values)
        print("Wrote", *write_new(out.parent, out.stem, {".npz": lambda: content}))
    return 0
