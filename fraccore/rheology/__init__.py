"""Fractional viscoelastic models from mechanical tests."""

from fraccore.rheology.catalogue import CATALOGUE
from fraccore.rheology.fit import fit_rheology, fit_samples
from fraccore.rheology.network import Network, Parallel, Series, Springpot, dashpot, spring, springpot
from fraccore.rheology.notation import parse_network
from fraccore.rheology.result import RheologyResult

__all__ = [
    "CATALOGUE",
    "Network",
    "Parallel",
    "RheologyResult",
    "Series",
    "Springpot",
    "dashpot",
    "fit_rheology",
    "fit_samples",
    "parse_network",
    "spring",
    "springpot",
]
