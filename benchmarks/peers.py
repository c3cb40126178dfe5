"""fraccore beside other tools. Times are warm medians, with the result cache off, unless a row says otherwise."""

import argparse
import importlib.util
import itertools
import json
import math
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import fraccore
from benchmarks import synthetic
from benchmarks.measuring import duration, heading, rms, row, timed, warm, warm_in_turn
from fraccore import Field
from fraccore._runtime import one_blas_thread
from fraccore.diffusion.study import study_field

_CURVES = ("relax_fish_muscle", "relax_hdpe", "relax_ps145")
_BURGERS = {"u*u_x": -1.0, "u_xx": 0.1}
_DRAWS = 10
_PINN_DRAWS = 3


class Skipped(Exception):
    """Says what is missing."""


class Figures(NamedTuple):
    seconds: float
    accuracy: str = ""


class Comparison(NamedTuple):
    work: str
    ours: Figures
    peer: str
    theirs: Figures


def run(options: argparse.Namespace) -> None:
    heading("work", "fraccore", "accuracy", "beside", "time", "accuracy", "their time / ours")
    skipped = []
    for compare in (mittag_leffler, caputo, rheology, sweeps, diffusion, discovery, command):
        try:
            for work, ours, peer, theirs in compare(options) if options.only in compare.__name__ else ():
                times, ratio = (duration(ours.seconds), duration(theirs.seconds)), theirs.seconds / ours.seconds
                row(work, times[0], ours.accuracy, peer, times[1], theirs.accuracy, f"{float(f'{ratio:.3g}'):g}")
        except Skipped as reason:
            skipped.append(f"Skipped {compare.__name__}: {reason}.")
    print("", *skipped, sep="\n")


def mittag_leffler(options: argparse.Namespace) -> Iterator[Comparison]:
    """At order 1/2, which has a closed form. Neither tool treats that order specially."""
    from scipy.special import erfcx

    peer, x = _peer("pymittagleffler"), np.geomspace(1e-3, 1e3, 100_000)
    tools = lambda: np.asarray(fraccore.mittag_leffler(-x, 0.5)), lambda: peer.mittag_leffler(-x, 0.5, 1.0).real
    ours, theirs = (_against(erfcx(x), tool) for tool in tools)
    yield Comparison("Mittag-Leffler, 100,000 values", ours, "pymittagleffler", theirs)


def caputo(options: argparse.Namespace) -> Iterator[Comparison]:
    _peer("pycaputo")
    from pycaputo.differentiation import caputo, diff
    from pycaputo.grid import make_uniform_points

    grid = make_uniform_points(10_000, 0, 1)
    t, values = grid.x, grid.x**2
    tools = (
        lambda: np.asarray(fraccore.caputo_derivative(values, t, 0.6))[1:],
        lambda: diff(caputo.L1(0.6), values, grid)[1:],
    )
    ours, theirs = (_against(2 * t[1:] ** 1.4 / math.gamma(2.4), tool) for tool in tools)
    yield Comparison("Caputo derivative, 10,000 points", ours, "pycaputo", theirs)


def rheology(options: argparse.Namespace) -> Iterator[Comparison]:
    """The misfit is the RMS of log10. Ours includes the intervals."""
    if not options.rheojax:
        raise Skipped("give --rheojax the Python 3.12 of an environment that has it")
    for name in _CURVES:
        data = fraccore.read_measurement(_public(options, f"rheology/{name}.csv"))
        fit, seconds = warm(lambda data=data: fraccore.fit_rheology(data, model="fractional-maxwell"))  # type: ignore[misc]
        curve = json.dumps([data.x[data.used].tolist(), data.y[data.used, 0].tolist()])
        answer = subprocess.check_output(
            [options.rheojax, Path(__file__).with_name("with_rheojax.py")], input=curve, text=True
        )
        their_seconds, misfit = json.loads(answer.splitlines()[-1])
        ours, theirs = (
            Figures(seconds, f"misfit {fit.misfits[0] / math.log(10):.3g}"),
            Figures(their_seconds, f"misfit {misfit:.3g}"),
        )
        yield Comparison(f"fractional Maxwell, {name}", ours, "rheojax", theirs)


def sweeps(options: argparse.Namespace) -> Iterator[Comparison]:
    """SciPy gets the closed form and a fair guess, and gives linearised intervals. The error is in the larger order."""
    from scipy.optimize import least_squares

    def moduli(parameters: np.ndarray) -> np.ndarray:
        modulus = 1 / (np.exp(-parameters[::2]) @ (1j * omega) ** -parameters[1::2, None])
        return np.log([modulus.real, modulus.imag])

    def by_hand(logs: np.ndarray) -> tuple[float, np.ndarray]:
        fit = least_squares(lambda p: (moduli(p) - logs).ravel(), [9, 0.7, 8.5, 0.2], bounds=(0, [np.inf, 1] * 2))
        return fit.x[1], np.linalg.inv(fit.jac.T @ fit.jac) * 2 * fit.cost / (logs.size - 4)

    rng, omega = np.random.default_rng(0), np.geomspace(0.1, 100, 31)
    truths = rng.uniform([8, 0.6, 8, 0.1], [10, 0.9, 9, 0.3], (1500, 4))
    logs = [moduli(truth) + 0.02 * rng.standard_normal((2, len(omega))) for truth in truths]
    tests = [fraccore.Measurement("oscillation", omega, np.exp(one.T)) for one in logs]

    def batch() -> list[float]:
        fits: list[Any] = fraccore.fit_samples(tests, model="fractional-maxwell")
        return [fit.parameters["order_1"].value for fit in fits]

    runs = warm_in_turn([batch, lambda: [by_hand(one)[0] for one in logs]], 7)
    ours, theirs = (Figures(seconds, f"order to {rms(orders - truths[:, 1]):.4f}") for orders, seconds in runs)
    yield Comparison("1,500 sweeps with intervals", ours, "a loop of SciPy's least_squares", theirs)


def diffusion(options: argparse.Namespace) -> Iterator[Comparison]:
    """Every method sees the same draws. Each draw of the published recipe takes minutes."""
    clean, truth = synthetic.blob(), synthetic.blob_diffusivity()

    def measure(method: str, **settings: Any) -> Figures:
        warm_up: dict[str, Any] = settings | ({"steps": 1} if settings else {})
        fraccore.fit_diffusion(synthetic.noisy(clean, 0.25), method=method, **warm_up)
        (found,) = study_field(clean, synthetic.BLOB_ALPHA, truth, [0.25], [method], _PINN_DRAWS, **settings).rows()
        return Figures(found["seconds"], f"α {100 * found['alpha_error']:.1f} %, D {100 * found['D_error']:.1f} %")

    direct, fast, published = measure("direct"), measure("pinn", recipe="fast"), measure("pinn", recipe="published")
    for name, ours in (("direct", direct), ("our PINN recipe", fast)):
        yield Comparison(f"diffusion at 25 % noise, {name}", ours, "the published PINN recipe", published)


def discovery(options: argparse.Namespace) -> Iterator[Comparison]:
    """PySINDy is timed on one fit, with the settings that do best on these very draws, which no user could know."""
    _peer("pysindy")
    clean = Field.of(fraccore.read_field(_public(options, "fields/pysindy_burgers.mat")))
    fields = [synthetic.noisy(clean, 0.25, seed) for seed in range(_DRAWS)]

    def measure(fit: Callable[..., dict[str, float]], *settings: float) -> tuple[int, Figures]:
        fit(fields[0], *settings)
        equations, seconds = zip(*(timed(fit, field, *settings) for field in fields), strict=True)
        right = [found for found in equations if found.keys() == _BURGERS.keys()]
        errors = [max(abs(found[name] / value - 1) for name, value in _BURGERS.items()) for found in right]
        accuracy = f"right in {len(right)} of {_DRAWS}" + (f", to {100 * rms(errors):.1f} %" if right else "")
        return len(right), Figures(statistics.median(seconds), accuracy)

    ours = measure(_discovered)[1]
    for domains in (200, 1000):
        tried = [measure(_pysindy, domains, *each) for each in itertools.product((0.05, 0.1, 0.2), (0.02, 0.05, 0.08))]
        yield Comparison(
            "Burgers at 25 % noise", ours, f"PySINDy, {domains} domains", max(tried, key=lambda each: each[0])[1]
        )


def command(options: argparse.Namespace) -> Iterator[Comparison]:
    """Whole processes. The first finds an empty cache, and each later one a file of a new length."""
    with tempfile.TemporaryDirectory() as folder:
        environment = os.environ | {"FRACCORE_CACHE_DIR": folder, "JAX_COMPILATION_CACHE_DIR": ""}

        def python(*arguments: str) -> float:
            return timed(subprocess.check_output, [sys.executable, *arguments], env=environment)[1]

        def fit(points: int) -> float:
            path, columns = Path(folder, f"{points}.csv"), np.transpose([*synthetic.relaxation(points).values()])
            np.savetxt(path, columns, delimiter=",", header="time (s),G(t) (Pa)")
            return python("-m", "fraccore", "rheology", str(path), "--no-cache")

        imports = Figures(statistics.median(python("-c", "import jax, pandas") for _ in range(5)))
        first, *later = map(fit, (100, 37, 210, 555, 1300, 4000))
    for when, seconds in (("first run ever", first), ("new file", statistics.median(later))):
        yield Comparison(f"`fraccore rheology`, {when}", Figures(seconds), "`import jax, pandas`", imports)


def _peer(name: str) -> Any:
    if not importlib.util.find_spec(name):
        raise Skipped(f"{name} is not installed; the extra `peers` has it")
    return importlib.import_module(name)


def _public(options: argparse.Namespace, name: str) -> Path:
    if not (options.data / name).exists():
        raise Skipped(f"there is no {name} in the folder of --data")
    return options.data / name


def _against(exact: np.ndarray, tool: Callable[[], np.ndarray]) -> Figures:
    values, seconds = warm(tool, 9)
    return Figures(seconds, f"error {abs(values - exact).max():.0e}")


def _discovered(field: Field) -> dict[str, float]:
    equation = fraccore.discover(field, periodic=True).equation
    return equation.spelled() | ({} if equation.alpha == 1 else {"alpha": equation.alpha})


@one_blas_thread()
def _pysindy(field: Field, domains: int, half_width: float, threshold: float) -> dict[str, float]:
    """Its weak form, with u, u² and u³, derivatives up to the fourth, and their products."""
    ps = _peer("pysindy")
    np.random.seed(0)  # It draws its domains from the global generator.
    grid = np.stack(np.meshgrid(field.space[0], field.t, indexing="ij"), -1)
    library = ps.WeakPDELibrary(
        function_library=ps.PolynomialLibrary(3, include_bias=False),
        derivative_order=4,
        spatiotemporal_grid=grid,
        K=domains,
        H_xt=half_width * np.ptp(grid, (0, 1)),
    )
    model = ps.SINDy(ps.STLSQ(threshold, alpha=1e-12), library)
    model.fit(field.values.T[..., None], field.t, feature_names=["u"])
    pairs = zip(model.get_feature_names(), model.coefficients()[0], strict=True)
    return {{"uu_1": "u*u_x", "u_11": "u_xx"}.get(name, name): float(value) for name, value in pairs if value}
