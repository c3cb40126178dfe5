"""Fractional viscoelastic models from mechanical tests."""

from fraccore.rheology.cards import material_card
from fraccore.rheology.catalogue import CATALOGUE
from fraccore.rheology.fit import fit_rheology, fit_samples
from fraccore.rheology.network import Network, Parallel, Series, Springpot, dashpot, spring, springpot
from fraccore.rheology.notation import parse_network
from fraccore.rheology.predict import Prediction, predict, relaxation_spectrum
from fraccore.rheology.prony import PronySeries, prony_series
from fraccore.rheology.result import RheologyResult
from fraccore.rheology.superposition import MasterCurve, master_curve

__all__ = [
    "CATALOGUE",
    "MasterCurve",
    "Network",
    "Parallel",
    "Prediction",
    "PronySeries",
    "RheologyResult",
    "Series",
    "Springpot",
    "dashpot",
    "fit_rheology",
    "fit_samples",
    "master_curve",
    "material_card",
    "parse_network",
    "predict",
    "prony_series",
    "relaxation_spectrum",
    "spring",
    "springpot",
]
