import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, Phase, settings

# Models are drawn from a seed, which shrinking cannot make simpler.
settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    phases=[Phase.explicit, Phase.generate],
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

# Tests run in parallel, so each library keeps to one thread.
os.environ.setdefault("OMP_NUM_THREADS", "1")


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    """Keeps the tests' libraries out of the user's cache."""
    os.environ["TREECOMPILE_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def shared_data():
    """The folder of public tables and model files, which the repository does not carry."""
    folder = os.environ.get("TREECOMPILE_TEST_DATA")
    if not folder:
        pytest.skip("TREECOMPILE_TEST_DATA does not name the folder of public test data")
    return Path(folder)
