"""Take database URLs apart, and keep their passwords out of sight."""

import re
from dataclasses import dataclass, field
from urllib.parse import unquote

from treegen.errors import OptionError, UnavailableError

_ENGINES = {
    "sqlite": "sqlite",
    "duckdb": "duckdb",
    "postgresql": "postgres",
    "postgres": "postgres",
    "mysql": "mysql",
    "mariadb": "mysql",
}
_WITHOUT_DRIVER = ("clickhouse", "spark", "bigquery", "snowflake", "mssql")

_SCHEME = re.compile(r"([a-z][a-z0-9]+)(?:\+\w+)?://", re.IGNORECASE)
_SECRET_SETTING = re.compile(r"([?&;\s]\w*(?:password|passwd|pwd|token|secret)=)([^&]*)", re.I)
# People leave "@", "/" and "#" unescaped in passwords, so the host starts after the last "@".
_LOGIN = re.compile(r"(?<=://)([^:/?]*)(?::(.*))?@", re.DOTALL)
_PLACE = re.compile(r"(?:\[([^\]]*)\]|([^:/?]*))(?::(\d{1,5}))?(?:/([^?]*))?(?:\?(.*))?", re.DOTALL)


@dataclass(frozen=True)
class Address:
    engine: str
    user: str
    password: str = field(repr=False)
    host: str
    port: int | None
    database: str
    """A file's path, for SQLite and DuckDB."""
    settings: dict[str, str] = field(repr=False)


def is_url(text: str) -> bool:
    """Whether `text` names a database that treegen can connect to."""
    scheme = _SCHEME.match(text)
    return scheme is not None and scheme[1].lower() in _ENGINES


def engine_of(url: str) -> str:
    """The engine that `url` leads to, named as its dialect is."""
    scheme = _SCHEME.match(url)
    if scheme and scheme[1].lower() in _WITHOUT_DRIVER:
        raise UnavailableError(
            f"treegen cannot connect to {scheme[0]}, only to SQLite, DuckDB, PostgreSQL and MySQL."
        )
    if scheme is None or not is_url(url):
        # Text of an unknown shape may hold a password anywhere, so none of it is repeated.
        raise OptionError(
            "A database URL starts with sqlite:///, duckdb:///, postgresql://, mysql:// or "
            f"mariadb://{f', not {scheme[0]}' if scheme else ''}."
        )
    return _ENGINES[scheme[1].lower()]


def redact(url: str) -> str:
    """`url` with stars for its password."""
    url = _SECRET_SETTING.sub(r"\1***", url)
    return _LOGIN.sub(lambda login: login[0] if login[2] is None else f"{login[1]}:***@", url, 1)


def without_secrets(message: str, url: str) -> str:
    """A driver's message, with stars wherever it repeats a password from `url`."""
    secrets = [value for _, value in _SECRET_SETTING.findall(url)]
    if login := _login(url):
        secrets.append(login[2])
    for secret in filter(None, secrets):
        message = message.replace(secret, "***").replace(unquote(secret), "***")
    return message


def address_of(url: str) -> Address:
    engine, login = engine_of(url), _login(url)
    place = _PLACE.fullmatch(url[login.end() :] if login else url.partition("://")[2])
    if place is None:
        raise OptionError(
            f"This {engine} URL is not of the form SCHEME://USER:PASSWORD@HOST:PORT/DATABASE."
        )
    pairs = (pair.partition("=") for pair in (place[5] or "").split("&") if pair)
    settings = {unquote(key): unquote(value) for key, _, value in pairs}
    user, password = (unquote(part or "") for part in (login.groups() if login else ("", "")))
    return Address(
        engine,
        user=settings.pop("user", user),
        password=settings.pop("password", password),
        host=settings.pop("host", unquote(place[1] or place[2])),
        port=int(place[3]) if place[3] else None,
        database=unquote(place[4] or ""),
        settings=settings,
    )


def _login(url: str) -> re.Match[str] | None:
    setting = _SECRET_SETTING.search(url)
    return _LOGIN.search(url, 0, setting.start() if setting else len(url))
