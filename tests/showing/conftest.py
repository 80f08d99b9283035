import shutil

import pandas as pd
import pytest

import treecompile as tc
from tests.cli.conftest import cli
from treecompile.tables import example_table

__all__ = ["cli"]

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]


@pytest.fixture(scope="session")
def penguins():
    return pd.read_csv(example_table())


@pytest.fixture(scope="session")
def penguin_tree(penguins):
    tree = tc.DecisionTreeClassifier(random_state=0)
    return tc.load(tree.fit(penguins.drop(columns="species"), penguins["species"]))


@pytest.fixture(scope="module")
def tab():
    playwright = pytest.importorskip("playwright.sync_api")
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("Chromium is not installed")
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=chromium, args=QUIET)
        yield browser.new_page(offline=True)
        browser.close()


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def any_tab(request, tmp_path_factory):
    """A page of each browser in turn."""
    if request.param == "chromium":
        yield request.getfixturevalue("tab")
        return
    pytest.importorskip("websockets")
    from tests.support.firefox import firefox_page

    firefox = shutil.which("firefox-esr") or shutil.which("firefox")
    if not firefox:
        pytest.skip("Firefox is not installed")
    with firefox_page(firefox, tmp_path_factory.mktemp("firefox")) as page:
        yield page


@pytest.fixture
def opened(tab, tmp_path):
    """Shows a model in the browser. Any error or request for another file fails the test."""
    faults = []
    listeners = {
        "pageerror": lambda error: faults.append(error),
        "request": lambda request: request.is_navigation_request() or faults.append(request.url),
    }

    def open_file(model, name="report.html", **options):
        tc.show(model, out=tmp_path / name, **options)
        tab.goto((tmp_path / name).as_uri())
        if name.endswith(".html"):
            tab.wait_for_selector("#trees .node", state="attached", timeout=10_000)
        return tab

    for event, listener in listeners.items():
        tab.on(event, listener)
    yield open_file
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert not faults
