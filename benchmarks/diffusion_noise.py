"""The PINN paper's figure 2, as a table and as build/diffusion-noise.svg."""

import argparse
from pathlib import Path

import altair as alt

from benchmarks import synthetic
from benchmarks.measuring import duration, heading, row
from fraccore.charts.diffusion import study_charts
from fraccore.diffusion.study import study_field
from fraccore.export.figures import drawn

_LEVELS = (0, 0.1, 0.25, 1)
_DRAWS = 2


def run(options: argparse.Namespace) -> None:
    methods = [method for method in ("direct", "pinn") if options.only in method]
    study = study_field(synthetic.blob(), synthetic.BLOB_ALPHA, synthetic.blob_diffusivity(), _LEVELS, methods, _DRAWS)
    heading("method", "noise", "error in α", "error in D", "time")
    for each in study.rows():
        percents = (
            f"{100 * each[name]:.{digits}f} %" for name, digits in {"noise": 0, "alpha_error": 1, "D_error": 1}.items()
        )
        row(each["method"], *percents, duration(each["seconds"]))
    Path("build").mkdir(exist_ok=True)
    figure = alt.hconcat(*study_charts(study).values()).resolve_scale(color="independent", strokeDash="independent")
    Path("build/diffusion-noise.svg").write_text(drawn(figure, 250), "utf-8")
