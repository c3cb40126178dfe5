"""Discovery beside PySINDy's weak form, on Burgers' equation at 25 % noise: `python -m benchmarks.discovery_speed`.

Both are warm. fraccore has no settings but `periodic`, and its time includes the search for orders, the intervals and
solving the equation. PySINDy has whole orders only. It is timed on one fit, and is given the settings that recover
the true terms most often on these very draws, which no user could know.
"""

import importlib.util
import itertools
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from fraccore import discover, read_field
from fraccore._runtime import keep_compiled_programs
from fraccore.data import Field

DATA = Path(__file__).resolve().parents[2] / "shared" / "data" / "fields" / "pysindy_burgers.mat"
TRUTH = {"u*u_x": -1.0, "u_xx": 0.1}
NOISE, DRAWS = 0.25, 10
DOMAINS = (200, 1000)  # PySINDy's test functions
WIDTHS = (0.05, 0.1, 0.2)  # half of each, as a share of the grid
THRESHOLDS = (0.02, 0.05, 0.08)
_NAMES = {"uu_1": "u*u_x", "u_11": "u_xx"}

Found = dict[str, float]


def ours(field: Field) -> Found:
    equation = discover(field, periodic=True).equation
    return equation.spelled() | ({} if equation.alpha == 1 else {"alpha": equation.alpha})


def pysindy(field: Field, domains: int, width: float, threshold: float) -> Found:
    """Its library is u, u^2 and u^3, derivatives up to the fourth, and their products."""
    import pysindy as ps

    np.random.seed(0)  # It draws its domains from the global generator.
    grid = np.stack(np.meshgrid(field.space[0], field.t, indexing="ij"), -1)
    library = ps.WeakPDELibrary(
        function_library=ps.PolynomialLibrary(3, include_bias=False),
        derivative_order=4,
        spatiotemporal_grid=grid,
        K=domains,
        H_xt=width * np.ptp(grid, (0, 1)),
    )
    model = ps.SINDy(ps.STLSQ(threshold, alpha=1e-12), library)
    model.fit(field.values.T[..., None], field.t, feature_names=["u"])
    pairs = zip(model.get_feature_names(), model.coefficients()[0], strict=True)
    return {_NAMES.get(name, name): float(value) for name, value in pairs if value}


def measure(fit: Callable[..., Found], fields: list[Field], *settings: Any) -> tuple[int, float, float]:
    """How often just the true terms are found, the RMS of their worst relative error then, and the median seconds."""
    fit(fields[0], *settings)
    errors, seconds = [], []
    for field in fields:
        began = time.perf_counter()
        found = fit(field, *settings)
        seconds.append(time.perf_counter() - began)
        if found.keys() == TRUTH.keys():
            errors.append(max(abs(found[name] / value - 1) for name, value in TRUTH.items()))
    return len(errors), float(np.sqrt(np.mean(np.square(errors or [np.nan])))), float(np.median(seconds))


def _row(name: str, right: int, error: float, seconds: float) -> None:
    print(f"| {name} | {right} of {DRAWS} | {100 * error:.1f} % | {seconds:.2f} |", flush=True)


def main() -> None:
    if not DATA.exists():
        print(f"Discovery beside PySINDy is skipped: there is no {DATA}.")
        return
    keep_compiled_programs()
    clean, rng = Field.of(read_field(DATA)), np.random.default_rng(0)
    noises = NOISE * clean.values.std() * rng.standard_normal((DRAWS, *clean.values.shape))
    fields = [Field(clean.t, clean.space, clean.values + noise) for noise in noises]
    print("| tool | right terms | coefficient error | seconds |\n|---|---:|---:|---:|")
    _row("fraccore", *(own := measure(ours, fields)))
    if not importlib.util.find_spec("pysindy"):
        print("\nPySINDy is skipped: it is not installed.")
        return
    ratios = []
    for domains in DOMAINS:
        tried = {each: measure(pysindy, fields, domains, *each) for each in itertools.product(WIDTHS, THRESHOLDS)}
        width, threshold = min(tried, key=lambda each: (-tried[each][0], tried[each][1]))
        _row(f"PySINDy, {domains} domains, half-width {width}, threshold {threshold}", *tried[width, threshold])
        ratios.append(f"{own[2] / tried[width, threshold][2]:.2f} times as long as PySINDy with {domains} domains")
    print(f"\nfraccore takes {', and '.join(ratios)}.")


if __name__ == "__main__":
    main()
