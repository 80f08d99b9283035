import os
from contextlib import closing

import pytest

from tests.sql.servers import SERVERS, started
from treecompile.targets.sql.running.databases import connect

CHOSEN = os.environ.get("TREECOMPILE_TEST_ENGINES", "sqlite duckdb").split()


@pytest.fixture(scope="session", params=SERVERS)
def url(request):
    """Of each engine in turn. One that was asked for and cannot start is a failure."""
    if request.param not in CHOSEN:
        pytest.skip(f"TREECOMPILE_TEST_ENGINES does not name {request.param}")
    with started(request.param) as url:
        yield url


@pytest.fixture
def database(url):
    with closing(connect(url, read_only=False)) as database:
        yield database
