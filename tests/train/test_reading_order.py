import re
from pathlib import Path

from treecompile import train

HOME = Path(train.__file__).parent
ORDER = re.findall(r"^\d+\. `(\w+)`", train.__doc__, re.MULTILINE)


def test_each_folder_imports_only_those_before_it():
    assert sorted(ORDER) == sorted(path.parent.name for path in HOME.glob("*/__init__.py"))
    for place, folder in enumerate(ORDER):
        source = "".join(path.read_text("utf-8") for path in (HOME / folder).glob("*.py"))
        imported = set(re.findall(r"from treecompile\.train(?:\.| import )(\w+)", source))
        assert folder == "estimators" or "treecompile.compiled" not in source
        assert not imported & set(ORDER[place + 1 :]), folder
