import shlex

import pytest
from click.testing import CliRunner

from treecompile.cli.commands import treecompile


@pytest.fixture
def cli(tmp_path, monkeypatch):
    """Runs a command line in an empty folder, and checks its exit status."""
    monkeypatch.chdir(tmp_path)

    def run(command, status=0):
        result = CliRunner().invoke(treecompile, shlex.split(command), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return run
