"""The order α and the diffusivity D(c) behind a concentration field."""

from fraccore.diffusion.fit import fit_diffusion
from fraccore.diffusion.forward import solve_diffusion
from fraccore.diffusion.result import DiffusionResult
from fraccore.diffusion.simulation import simulate_diffusion
from fraccore.diffusion.study import NoiseStudy, noise_study

__all__ = ["DiffusionResult", "NoiseStudy", "fit_diffusion", "noise_study", "simulate_diffusion", "solve_diffusion"]
