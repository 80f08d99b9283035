import pytest

import treecompile as tc


@pytest.fixture
def fit(tmp_path):
    """Trains on a frame by way of a CSV file."""

    def fit(frame, **options):
        frame.to_csv(tmp_path / "table.csv", index=False)
        return tc.fit(tmp_path / "table.csv", **options)

    return fit
