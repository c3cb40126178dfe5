"""The options of `fraccore rheology`, and the commands that work around a rheology fit."""

import argparse
import json
import sys
from typing import Any

import numpy as np

import fraccore
from fraccore.cli import reading
from fraccore.cli.fitting import saved_fit
from fraccore.cli.values import assignments, number, span
from fraccore.data import FraccoreError
from fraccore.export.tables import curve_rows, to_csv, to_text

HELP = "Fit fractional viscoelastic models to relaxation, creep, sweeps or stress-strain histories."


def add_options(group: argparse._ArgumentGroup) -> None:
    add = group.add_argument
    add(
        "--model",
        metavar="NAME",
        help="see `fraccore models`, or give a network such as 'springpot | spring'; default: rank them",
    )
    add("--method", choices=("direct", "pinn"), help="default: direct")
    add("--bound", action=assignments(span), metavar="NAME=LOW:HIGH", help="keep a parameter in a range")
    add("--imposed", choices=("strain", "stress"), help="the controlled channel of a history; default: from the data")
    add("--initial", choices=("step", "ramp", "offset", "length"), help="what a history's first strain is")
    add("--preload", choices=("auto", "fit", "none"), help="an unknown offset in the response; default: auto")
    add("--recipe", choices=("improved", "published"), help="how the PINN is trained; default: improved")
    add("--steps", type=int, help="the PINN's training steps; default: the recipe's")
    add("--joint", action="store_true", help="fit one material to all the files together")
    add("--same-model", action="store_true", help="fit each file with the one model that serves them all best")


def add_commands(commands: argparse._SubParsersAction) -> None:
    def command(name: str, run: Any, summary: str, *, of_fit: bool = True) -> argparse.ArgumentParser:
        parser = commands.add_parser(name, help=summary, description=summary, argument_default=argparse.SUPPRESS)
        parser.set_defaults(run=run)
        if of_fit:
            parser.add_argument("fit", metavar="FIT", help="a .fraccore file, as `fraccore rheology --out` writes")
        return parser

    command("models", _models, "List the rheology models.", of_fit=False)

    predict = command("predict", _predict, "Predict a test from a rheology fit, as CSV.")
    predict.add_argument("what", metavar="TEST", help="relaxation, creep, oscillation, or a file to compare with")
    predict.add_argument("--loading", action="store_true", help="the file holds a time, and a strain or a stress")
    predict.add_argument("--window", type=span, metavar="LOW:HIGH", help="the times or frequencies of a named test")
    predict.add_argument("--imposed", choices=("strain", "stress"), help="the controlled channel of a history")
    predict.add_argument("--initial", choices=("step", "ramp", "offset", "length"), help="what its first value is")
    predict.add_argument("--json", action="store_true", help="print JSON instead")
    reading.add_options(predict.add_argument_group("reading the file"), "rheology")

    command("spectrum", _spectrum, "Print the relaxation spectrum of a rheology fit, as CSV.")

    add = command("prony", _prony, "Print a rheology fit as a Prony series or a material card.").add_argument
    add("--window", type=span, metavar="LOW:HIGH", help="the times to cover, in s; default: those of the data")
    add("--tolerance", type=number, help="the largest relative error; default: 0.01")
    add("--card", choices=("abaqus", "ansys"), help="print a material card instead of CSV")
    add("--poisson", type=number, help="Poisson's ratio, for a card; default: 0.49")
    add("--stress-unit", choices=("Pa", "kPa", "MPa"), help="for a card; default: Pa")

    master = command("master", _master, "Superpose isotherms, and print the master curve as CSV.", of_fit=False)
    master.add_argument("files", nargs="+", metavar="FILE")
    master.add_argument("--reference", type=number, metavar="CELSIUS", help="default: the middle isotherm")
    master.add_argument("--json", action="store_true", help="print JSON, with the shift factors and their laws")
    reading.add_options(master.add_argument_group("reading the files"), "rheology")


def _given(options: dict[str, Any], *names: str) -> dict[str, Any]:
    return {name: options[name] for name in names if name in options}


def _models(options: dict[str, Any]) -> int:
    from fraccore.rheology.model import CATALOGUE, Model

    parameters = {name: ", ".join(filter(None, Model.of(name).names)) for name in CATALOGUE}
    print(
        to_text(
            [{"model": name, "network": network, "parameters": parameters[name]} for name, network in CATALOGUE.items()]
        )
    )
    return 0


def _predict(options: dict[str, Any]) -> int:
    test, x = options["what"], None
    if test not in ("relaxation", "creep", "oscillation"):
        if "loading" in options:
            test = fraccore.read_loading(test, **_given(options, "column", "unit", "block", "decimal"))
        else:
            test = fraccore.read_measurement(test, **_given(options, *reading.KEYWORDS))
    elif "window" in options:
        low, high = options["window"]
        if not all(end and end > 0 for end in (low, high)):
            raise FraccoreError("Give both ends of the window, each above 0.")
        x = np.geomspace(low, high, 100)
    prediction = fraccore.predict(
        saved_fit(options["fit"], "rheology"), test, x, **_given(options, "imposed", "initial")
    )
    print(json.dumps(prediction.to_json()) if "json" in options else to_csv(curve_rows(prediction.curves)).rstrip())
    if prediction.relative_error is not None:
        print(f"The prediction is off by {100 * prediction.relative_error:.2g} %.", file=sys.stderr)
    return 0


def _spectrum(options: dict[str, Any]) -> int:
    print(
        to_csv(
            curve_rows({"relaxation_spectrum": fraccore.relaxation_spectrum(saved_fit(options["fit"], "rheology"))})
        ),
        end="",
    )
    return 0


def _prony(options: dict[str, Any]) -> int:
    series = fraccore.prony_series(saved_fit(options["fit"], "rheology"), **_given(options, "window", "tolerance"))
    if "card" in options:
        print(fraccore.material_card(series, options["card"], **_given(options, "poisson", "stress_unit")), end="")
    else:
        print(to_csv(series.rows()), end="")
    return 0


def _master(options: dict[str, Any]) -> int:
    hints = _given(options, *reading.KEYWORDS)
    isotherms = [one for file in options["files"] for one in fraccore.read_measurements(file, **hints)]
    master = fraccore.master_curve(isotherms, options.get("reference"))
    print(json.dumps(master.to_json()) if "json" in options else to_csv(master.curve_rows()).rstrip())
    shifts = [{title: f"{value:.4g}" for title, value in row.items()} for row in master.shift_rows()]
    print(*master.findings(), to_text(shifts), sep="\n", file=sys.stderr)
    return 0
