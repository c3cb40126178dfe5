"""Fit each file of a command, and print the results."""

import argparse
import dataclasses
import json
import sys
import time
from typing import Any

import fraccore
from fraccore.cli import reading
from fraccore.cli.values import assignments, number, span
from fraccore.data import FraccoreError


def add_common_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("files", nargs="+", metavar="FILE", help="each file is a separate fit")
    add("--window", type=span, metavar="LOW:HIGH", help="the range of time or frequency to fit")
    add("--start", type=number, metavar="TIME", help="when the process began, if before the first sample")
    add("--fix", action=assignments(number), metavar="NAME=VALUE", help="hold a parameter")
    add("--seed", type=int, help="for the methods that draw random numbers")
    add("--json", action="store_true", default=False, help="one JSON object per file, each on its own line")
    add("--no-cache", action="store_true", default=False, help="fit again even if this fit is cached")


def fit_files(options: dict[str, Any]) -> int:
    command, files, as_json, _ = (options.pop(name) for name in ("command", "files", "json", "no_cache"))
    hints = {name: options.pop(name) for name in reading.KEYWORDS if name in options}
    read = fraccore.read_measurement if command == "rheology" else fraccore.read_field
    fit = getattr(fraccore, {"rheology": "fit_rheology", "diffusion": "fit_diffusion"}.get(command, command))
    status = 0
    for file in files:
        began = time.perf_counter()
        try:
            result = fit(read(file, **hints), **options)
        except FraccoreError as error:
            status = 1
            if as_json:
                print(json.dumps({"file": file, "error": str(error)}), flush=True)
            else:
                print(f"{file}: {error}", file=sys.stderr)
            continue
        result = dataclasses.replace(result, file=file, seconds=time.perf_counter() - began)
        print(json.dumps(result.to_json(), allow_nan=False) if as_json else f"{file}\n{result}\n", flush=True)
    return status
