"""Process-wide JAX settings."""

import os
from pathlib import Path

import jax


def enable_float64() -> None:
    # The scoped switch is thread-local, and a worker thread would round silently.
    jax.config.update("jax_enable_x64", True)


def current_device() -> jax.Device:
    return jax.config.jax_default_device or jax.devices()[0]


def cache_folder() -> Path:
    """Where compiled programs and results are kept between runs."""
    import platformdirs

    return Path(os.environ.get("FRACCORE_CACHE_DIR") or platformdirs.user_cache_dir("fraccore"))


def keep_compiled_programs() -> None:
    """Let later processes reuse what this one compiles."""
    folder = cache_folder() / "compiled"
    try:
        # Whoever can write here can run code as this user.
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError:
        return  # A read-only home costs speed, nothing else.
    jax.config.update("jax_compilation_cache_dir", str(folder))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
