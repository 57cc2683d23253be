import gc
import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

os.environ["MPLBACKEND"] = "agg"
# Before numpy loads. The workers already take every core, and BLAS threads would spin against them.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
settings.register_profile(
    "evalkit",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=int(os.environ.get("EVALKIT_TEST_EXAMPLES", "16")),
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.data_too_large],
)
settings.load_profile("evalkit")


def pytest_collection_finish():
    """Thousands of collected tests would otherwise be walked by every full garbage collection."""
    gc.freeze()


# A class's scope ends with each plain test, so that the small blocks reach no other, yet hypothesis
# accepts it.
@pytest.fixture(scope="class", params=["whole", "blocked"])
def both_paths(request):
    """Run a test twice: as small input runs, and through the blocks, key sort and threads.

    Starting threads is most of that time, so a module whose cases meet them in another test
    sets `N_THREADS` to 1.
    """
    with pytest.MonkeyPatch.context() as patch:
        if request.param == "blocked":
            patch.setattr("evalkit._base.blocks.SIZE", 8)
            patch.setenv("EVALKIT_NUM_THREADS", str(getattr(request.module, "N_THREADS", 3)))
        yield


@pytest.fixture(scope="session")
def public_data():
    folder = os.environ.get("EVALKIT_TEST_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("EVALKIT_TEST_DATA does not name the folder of public data sets")
    return Path(folder)
