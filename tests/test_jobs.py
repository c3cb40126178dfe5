from concurrent.futures import ThreadPoolExecutor

import pytest

from fraccore import FraccoreError, Upload, fit_files


@pytest.fixture(params=["threads", "dask"])
def executor(request):
    if request.param == "threads":
        with ThreadPoolExecutor(2) as pool:
            yield pool
        return
    from distributed import Client, LocalCluster

    cluster = LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None)
    with cluster, Client(cluster) as client:
        yield client.get_executor()


def test_a_batch_keeps_its_order_and_survives_a_bad_file(executor, sample_data, relaxation_fit):
    files = [
        sample_data / "relaxation.csv",
        Upload("empty.csv", b""),
        sample_data / "isotherms.csv",
        sample_data / "creep.csv",
    ]
    first, empty, ambiguous, last = fit_files("rheology", files, executor=executor)
    assert first.parameters == relaxation_fit.parameters and last.model == "fractional-zener"
    assert isinstance(empty, FraccoreError) and "empty" in str(empty)
    assert ambiguous.setting == "block"
