"""Run by rheojax's own interpreter: reads times and moduli as JSON, and prints the warm seconds and the misfit."""

import json
import logging
import statistics
import sys
import time

import numpy as np
from rheojax.models import FractionalMaxwellModel


def fit(t: np.ndarray, modulus: np.ndarray) -> tuple[float, float]:
    began = time.perf_counter()
    model = FractionalMaxwellModel().fit(t, modulus, test_mode="relaxation")
    seconds, fitted = time.perf_counter() - began, np.asarray(model.predict(t, test_mode="relaxation"))
    return seconds, float(np.sqrt(np.mean(np.log10(fitted / modulus) ** 2)))


if __name__ == "__main__":
    logging.disable()
    curve = np.array(json.load(sys.stdin))
    times, misfits = zip(*[fit(*curve) for _ in range(4)][1:], strict=True)
    print(json.dumps([statistics.median(times), min(misfits)]))
