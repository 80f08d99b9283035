"""The Jinja2 environment that all back ends print through."""

from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

_PACKAGE = Path(__file__).resolve().parent

# A wheel carries the templates inside the package, and a checkout has them beside it.
_LOADER = FileSystemLoader([_PACKAGE / "templates", _PACKAGE.parent / "templates"])
_ENVIRONMENT = Environment(
    loader=_LOADER,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)


def render(template: str, **values: object) -> str:
    return _ENVIRONMENT.get_template(template).render(values)


def source(name: str) -> str:
    """Read a file of the templates' folder as it is. Fixed code needs no templating."""
    return _LOADER.get_source(_ENVIRONMENT, name)[0]
