from pathlib import Path

import pytest

from treecompile.ir import limits
from treecompile.tables import limits as table_limits
from treecompile.train import settings
from treecompile.train.boosting import booster

PAGE = Path(__file__).parent.parent / "docs" / "limits.md"


@pytest.mark.parametrize("module", [limits, table_limits, booster, settings])
def test_the_manual_states_each_limit(module):
    stated = [each.most for each in vars(module).values() if isinstance(each, limits.Limit)]
    assert stated
    assert [most for most in stated if f"| {most:,} |" not in PAGE.read_text("utf-8")] == []
