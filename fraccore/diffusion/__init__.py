"""The order α and the diffusivity D(c) behind a concentration field."""

from fraccore.diffusion.fit import fit_diffusion
from fraccore.diffusion.forward import solve_diffusion
from fraccore.diffusion.result import DiffusionResult
from fraccore.diffusion.simulation import simulate

__all__ = ["DiffusionResult", "fit_diffusion", "simulate", "solve_diffusion"]
