"""Settings of the whole process: precision, devices, folders and memory."""

import contextlib
import ctypes
import gc
import logging
import os
import sys
from collections.abc import Iterator
from pathlib import Path

import jax

_MOST_PROGRAMS = 400


def enable_float64() -> None:
    # The scoped switch is thread-local, and a worker thread would round silently.
    jax.config.update("jax_enable_x64", True)


def current_device() -> jax.Device:
    chosen = jax.config.jax_default_device
    return chosen if isinstance(chosen, jax.Device) else jax.devices(chosen)[0]


def device_kinds() -> list[str]:
    """ "gpu" if JAX sees one, and "cpu". The first is the default."""
    return list(dict.fromkeys([jax.default_backend(), "cpu"]))


@contextlib.contextmanager
def on_device(kind: str | None) -> Iterator[None]:
    """Run the fits of this thread on the "cpu" or the "gpu". None leaves the choice to JAX."""
    from fraccore.data import FraccoreError

    if kind and kind not in device_kinds():
        raise FraccoreError(f"JAX sees no {kind} here: install fraccore's cuda extra, or choose the cpu.")
    with jax.default_device(jax.devices(kind)[0] if kind else None):
        yield


def app_folder() -> Path:
    """Where app.py, pages/ and sample_data/ are: beside the package in a checkout, and inside it in a wheel."""
    package = Path(__file__).resolve().parent
    return package / "dashboard" if (package / "dashboard").is_dir() else package.parent


def cache_folder() -> Path:
    """Where compiled programs and results are kept between runs."""
    import platformdirs

    return Path(os.environ.get("FRACCORE_CACHE_DIR") or platformdirs.user_cache_dir("fraccore"))


def keep_compiled_programs() -> None:
    """Let later processes reuse what this one compiles."""
    folder = Path(jax.config.jax_compilation_cache_dir or cache_folder() / "compiled")
    try:
        # Whoever can write here can run code as this user.
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError:
        return  # A read-only home costs speed, nothing else.
    jax.config.update("jax_compilation_cache_dir", str(folder))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
    jax.config.update("jax_compilation_cache_max_size", 2**30)  # This also makes JAX lock the folder while it writes.


def log_details_on_request() -> None:
    if os.environ.get("FRACCORE_DEBUG"):
        logging.getLogger("fraccore").setLevel(logging.DEBUG)
        logging.getLogger("fraccore").addHandler(logging.StreamHandler())


def release_memory() -> None:
    """Keep a long-lived server small. JAX holds every program that it has compiled, and glibc every freed block."""
    if len(current_device().client.live_executables()) > _MOST_PROGRAMS:
        jax.clear_caches()
        gc.collect()
    if sys.platform == "linux":
        with contextlib.suppress(AttributeError):  # Other C libraries have no such call.
            ctypes.CDLL(None).malloc_trim(0)
