import warnings

import pytest


@pytest.fixture(autouse=True)
def quiet_library():
    """scikit-learn remarks on the extreme values and bare arrays that these tests give it."""
    warnings.filterwarnings("ignore", module="sklearn|numpy|pandas")
