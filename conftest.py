"""Keep every test and doctest away from the reader's cache, data and repository settings."""

import gc
import os

import pytest

if "PYTEST_XDIST_WORKER" in os.environ:  # each worker has one core
    os.environ.setdefault("OMP_NUM_THREADS", "1")
# For the workers: glibc would hand each large array's memory back, and fetch it again page by page.
os.environ.update(MALLOC_MMAP_THRESHOLD_=str(2**25), MALLOC_TRIM_THRESHOLD_=str(2**28))
gc.disable()  # until all is imported


def pytest_runtestloop():
    """Collections of garbage need not go through the libraries' million objects."""
    gc.freeze()
    gc.set_threshold(20_000)
    gc.enable()


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """One worker builds the site, and a file's tests stay together with what they share."""
    for item in items:
        reads_site = "built" in getattr(item, "fixturenames", ())
        item.add_marker(pytest.mark.xdist_group("site" if reads_site else item.location[0]))
        if item.path.name == "README.md":  # its examples train networks
            item.add_marker(pytest.mark.slow)


@pytest.fixture(scope="session", autouse=True)
def own_folders(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("NOISEBOUNDS_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("NOISEBOUNDS_DATA", str(tmp_path_factory.mktemp("data")))
        patch.delenv("GITHUB_REPOSITORY", raising=False)
        patch.delenv("GITHUB_SHA", raising=False)
        yield


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("NOISEBOUNDS_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def _device(kind):
    """The real device if there is one, and otherwise a simulation of it."""
    import torch

    from tests.simulated_device import simulated

    if getattr(torch, kind).is_available():
        yield kind
        return
    with simulated(kind) as mode:
        yield kind
    assert mode.operations, f"the test computed nothing on {kind}"


@pytest.fixture
def cuda():
    yield from _device("cuda")


@pytest.fixture
def mps():
    yield from _device("mps")


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    """Each device that has float64."""
    yield from _device(request.param)


@pytest.fixture(params=["cuda", "mps"])
def gpu(request):
    yield from _device(request.param)
