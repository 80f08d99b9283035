"""A database's URL, taken apart."""

from dataclasses import dataclass, field
from urllib.parse import parse_qsl, unquote, urlsplit

from treecompile.errors import Unavailable

_MALFORMED = (
    "The URL is not of the form scheme://user:password@host:port/database?setting=value. "
    "In a password, write / as %2F, ? as %3F, # as %23, & as %26, [ as %5B and ] as %5D."
)


@dataclass(frozen=True)
class Address:
    user: str | None
    password: str | None = field(repr=False)
    host: str | None
    port: int | None
    path: str  # a database or a file, less the slash that parts it from the host
    settings: dict[str, str] = field(repr=False)

    @staticmethod
    def of(url: str) -> "Address":
        try:
            parts = urlsplit(url)
            port, settings = parts.port, dict(parse_qsl(parts.query, strict_parsing="&" in url))
        except ValueError:
            raise Unavailable(_MALFORMED) from None
        # Otherwise a piece of the password could pass for the host, and show in a message.
        if parts.fragment or (parts.netloc and "@" in parts.path + parts.query):
            raise Unavailable(_MALFORMED)
        user, password = (part and unquote(part) for part in (parts.username, parts.password))
        password = settings.pop("password", password)
        return Address(user, password, parts.hostname, port, unquote(parts.path[1:]), settings)

    def without_password(self, message: str) -> str:
        return message.replace(self.password, "***") if self.password else message
