"""The order α and the diffusivity D(c) behind a concentration field."""

from fraccore.diffusion.fit import fit_diffusion
from fraccore.diffusion.result import DiffusionResult

__all__ = ["DiffusionResult", "fit_diffusion"]
