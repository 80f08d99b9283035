import pytest

from treecompile.errors import command_line
from treecompile.tables import ReadOptions, read_training_table


@pytest.fixture
def messages_name_flags():
    with command_line():
        yield


@pytest.fixture
def save(tmp_path):
    def save(content, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


@pytest.fixture
def read(save):
    """Reads text for training. Keywords go to ReadOptions or the reader, whichever takes them."""

    def read(content, **keywords):
        options = {key: keywords.pop(key) for key in list(keywords) if hasattr(ReadOptions, key)}
        return read_training_table(save(content), ReadOptions(**options), **keywords)

    return read
