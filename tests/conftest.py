import os
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent


def pytest_configure():
    # Workers, commands and servers share what any of them compiles.
    os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", str(ROOT / "build" / "compiled"))
    from fraccore._runtime import keep_compiled_programs

    keep_compiled_programs()


@pytest.fixture(scope="session")
def shared_data():
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public data in ../shared/data are not here")
    return folder


@pytest.fixture(scope="session")
def sample_data():
    return ROOT / "sample_data"


@pytest.fixture(scope="session")
def relaxation_fit(sample_data):
    import fraccore

    return next(fraccore.fit_files("rheology", [sample_data / "relaxation.csv"]))


@pytest.fixture(autouse=True)
def private_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("FRACCORE_CACHE_DIR", str(tmp_path / "cache"))
