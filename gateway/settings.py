"""Typed settings, from `config.toml` and then from FEEDPOST_SECTION__KEY variables."""

import difflib
import ipaddress
import os
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import urlsplit

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    SecretStr,
    ValidationError,
    field_validator,
)
from pydantic_settings import BaseSettings, NoDecode, PydanticBaseSettingsSource, SettingsConfigDict
from w3lib.encoding import html_to_unicode

from gateway import durations
from gateway.errors import UserError
from gateway.model import DOMAIN
from gateway.preferences import Preferences

_PREFIX = "FEEDPOST_"
_NAMED = ("category", "feed")  # these hold a table for each name
_MAIL_ADDRESS = re.compile(r"[A-Za-z0-9_-]+(?:\.[A-Za-z0-9_-]+)*@[A-Za-z0-9-]+(?:\.[A-Za-z0-9-]+)*")


def _split(value: object) -> object:
    return value.replace(",", " ").split() if isinstance(value, str) else value


Interval = Annotated[int, BeforeValidator(lambda value: durations.interval(str(value)))]
Duration = Annotated[int, BeforeValidator(lambda value: durations.parse(str(value))), Field(gt=0)]
Port = Annotated[int, Field(ge=1, le=65535)]
Network = Annotated[ipaddress.IPv4Network | ipaddress.IPv6Network, BeforeValidator(ipaddress.ip_network)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, str_strip_whitespace=True)


class Listener(Section):
    enabled: bool = True
    host: str = Field(default="127.0.0.1", min_length=1)
    port: Port
    tls_port: Port | None = None


class Imap(Listener):
    port: Port = 2143


class Smtp(Listener):
    port: Port = 2587


class Nntp(Listener):
    port: Port = 2119
    public: bool = False


class Tls(Section):
    certificate: str = ""
    key: str = ""


class Control(Section):
    address: str = f"feeds@{DOMAIN}"
    from_outside: bool = False

    @field_validator("address")
    @classmethod
    def _is_an_address(cls, address: str) -> str:
        if not _MAIL_ADDRESS.fullmatch(address):
            raise ValueError("write a plain mail address, such as feeds@example.org")
        return address


class Fetch(Section):
    every: Interval = durations.HOUR
    proxy: SecretStr = SecretStr("")
    timeout: Duration = durations.MINUTE
    max_megabytes: int = Field(default=100, gt=0)
    allow_private: Annotated[tuple[Network, ...], NoDecode, BeforeValidator(_split)] = ()

    @field_validator("proxy")
    @classmethod
    def _is_a_proxy(cls, proxy: SecretStr) -> SecretStr:
        url = proxy.get_secret_value()
        parts = urlsplit(url if "://" in url else "http://" + url)
        if url and (parts.scheme not in ("http", "https", "socks5", "socks5h") or not parts.hostname):
            raise ValueError("write it like http://host:3128 or socks5://host:1080")
        return proxy


class Deliver(Section):
    url: str = ""
    password: SecretStr = SecretStr("")
    password_command: str = ""
    token_command: str = ""


class Database(Section):
    url: SecretStr = SecretStr("")


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix=_PREFIX, env_nested_delimiter="__", frozen=True)

    fetch: Fetch = Fetch()
    items: Preferences = Preferences()
    category: dict[str, Preferences] = {}
    feed: dict[str, Preferences] = {}
    deliver: Deliver = Deliver()
    control: Control = Control()
    imap: Imap = Imap()
    smtp: Smtp = Smtp()
    nntp: Nntp = Nntp()
    tls: Tls = Tls()
    database: Database = Database()

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        return env_settings, init_settings


def load(path: Path) -> Settings:
    for variable in map(str.upper, os.environ):
        if variable.startswith(_PREFIX) and ("__" in variable or variable[len(_PREFIX) :].lower() in _sections()):
            name = variable.removeprefix(_PREFIX).lower().replace("__", ".")
            if ".".join(name.split(".")[:2]) not in known_keys():
                raise UserError(f"{variable}: {_unknown(name)}")
    try:
        return Settings(**_read(path))
    except ValidationError as error:
        raise UserError("\n".join(_explain(problem, path) for problem in error.errors())) from None


def known_keys() -> list[str]:
    return [f"{name}.{key}" for name, section in _sections().items() for key in section.model_fields]


def _sections() -> dict[str, type[BaseModel]]:
    return {name: type(field.default) for name, field in Settings.model_fields.items() if name not in _NAMED}


def _read(path: Path) -> dict[str, Any]:
    try:
        written = tomllib.loads(html_to_unicode(None, path.read_bytes())[1])
    except FileNotFoundError:
        return {}
    except tomllib.TOMLDecodeError as error:
        hint = "Text goes in quotes, and a Windows path in single quotes."
        raise UserError(f"{path} is not valid TOML: {error}. {hint}") from None
    sections = {name.lower(): _lower_case(section, name.lower() in _NAMED) for name, section in written.items()}
    for name in sections.keys() - {*_sections(), *_NAMED}:
        raise UserError(f"{path}: {_unknown(name)}")
    return sections


def _lower_case(section: object, is_named: bool = False) -> object:
    if not isinstance(section, dict):
        return section
    if is_named:
        return {name: _lower_case(table) for name, table in section.items()}
    return {key.lower().replace("-", "_"): value for key, value in section.items()}


def _explain(problem: Mapping[str, Any], path: Path) -> str:
    name = ".".join(map(str, problem["loc"][: 3 if problem["loc"][0] in _NAMED else 2]))
    variable = _PREFIX + name.upper().replace(".", "__")
    origin = variable if variable in map(str.upper, os.environ) else path
    if problem["type"] == "extra_forbidden":
        return f"{origin}: {_unknown(name)}"
    return f"{origin}: {name}: {problem['msg'].removeprefix('Value error, ')}"


def _unknown(name: str) -> str:
    meant = [key for key in known_keys() if key.endswith("." + name)] or difflib.get_close_matches(
        name, [*known_keys(), *_sections()], n=1
    )
    advice = f"Did you mean {' or '.join(meant)}?" if meant else "Remove it."
    return f"there is no setting '{name}'. {advice}"
