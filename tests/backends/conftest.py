import sys

import fake_cupy
import pytest

from faircut import InputError
from faircut.backends.selection import create_device
from faircut.runtime.context import RunContext


@pytest.fixture(scope="package")
def client():
    from distributed import Client, LocalCluster

    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 50}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def fake_gpu(monkeypatch):
    if sys.platform != "linux" or not fake_cupy.COMPILER:
        pytest.skip("the fake CuPy needs Linux and a C++ compiler")
    monkeypatch.setitem(sys.modules, "cupy", fake_cupy)


@pytest.fixture
def real_gpu():
    try:
        create_device("cuda", RunContext())
    except InputError:
        pytest.skip("CuPy or a GPU is not available")


@pytest.fixture(params=["fake_gpu", "real_gpu"])
def gpu(request):
    request.getfixturevalue(request.param)
    return create_device("cuda", RunContext())
