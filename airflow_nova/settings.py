"""The `[nova]` section of `airflow.cfg`, read without importing Airflow."""

from __future__ import annotations

import os
import shlex
from collections.abc import Callable, Mapping
from configparser import ConfigParser, Error, InterpolationError
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from airflow_nova.errors import ConfigError

DEFAULT_CATALOG = "warehouse"
FIRST_GROUP = "data"
SECTION = "nova"
ENVIRONMENT_PREFIX = "AIRFLOW__NOVA__"


def nova_home() -> Path:
    return Path(os.environ.get("NOVA_HOME") or "~/.nova").expanduser().resolve()


def _no_backend(key: str) -> str:
    raise ConfigError(
        f"[{SECTION}] {key}_secret names an entry of Airflow's secrets backend, which only Airflow reads; "
        f"for this command, set {ENVIRONMENT_PREFIX}{key.upper()}"
    )


@dataclass(frozen=True)
class Settings:
    """Each field but `home` is a key of the section; `airflow.cfg.example` describes them."""

    home: Path
    trusted_groups: tuple[str, ...] = (FIRST_GROUP,)
    egress_allow: tuple[str, ...] = ()
    creations_per_hour: int = 10
    starts_per_minute: int = 10
    watched_folder: str = ""
    kubernetes_namespace: str = ""
    retention_days: int = 0
    store_url: str = ""
    store_credential: str = field(default="", repr=False)
    objects_location: str = ""
    vault_url: str = ""
    vault_token: str = field(default="", repr=False)
    vault_role: str = ""
    vault_path: str = "secret/nova"
    wrapped_auth_manager: str = ""
    group_members: tuple[str, ...] = ()
    oidc_issuer: str = ""
    oidc_client_id: str = ""
    oidc_client_secret: str = field(default="", repr=False)
    oidc_cli_client_id: str = ""
    oidc_groups_claim: str = "groups"
    oidc_admin_group: str = ""
    oidc_audiences: tuple[str, ...] = ()
    oidc_member_role: str = "Viewer"
    oidc_service_scope: str = "openid"
    oidc_session_minutes: int = 60
    notebook_bucket: str = ""
    s3_endpoint: str = ""
    catalog_url: str = ""
    catalog_credential: str = field(default="", repr=False)
    catalog_token_url: str = ""
    lake_location: str = ""
    trino_url: str = ""
    trino_credential: str = field(default="", repr=False)
    openlineage_url: str = ""
    metrics_refresh_seconds: int = 300
    model_url: str = ""
    model_name: str = ""
    model_key: str = field(default="", repr=False)
    embedding_model: str = "Xenova/all-MiniLM-L6-v2"

    @classmethod
    def load(
        cls, section: Mapping[str, str] | None = None, from_backend: Callable[[str], str] = _no_backend
    ) -> Settings:
        """Code inside Airflow passes the section of Airflow's file. Other code reads `config_file`."""
        home = nova_home()
        if section is None:
            section = _section_in(cls(home).config_file)
        overrides = {
            k.removeprefix(ENVIRONMENT_PREFIX).lower(): v
            for k, v in os.environ.items()
            if k.startswith(ENVIRONMENT_PREFIX)
        }
        texts = {**section, **overrides}
        for key in SECRET_KEYS:
            # In Airflow's order, the environment first.
            names = (key, f"{key}_cmd", f"{key}_secret")
            given = [*filter(overrides.__contains__, names), *filter(section.get, names)]
            found = {name: texts.pop(name, "") for name in names}
            if given:
                texts[key] = _secret(key, given[0], found[given[0]], from_backend)
        return cls(home, **{key: _parse(key, text) for key, text in texts.items()})

    @property
    def airflow_home(self) -> Path:
        return self.home / "airflow"

    @property
    def airflow_config(self) -> Path:
        return self.airflow_home / "airflow.cfg"

    @property
    def config_file(self) -> Path:
        """The home's own, if `nova up` made one, or else that of the Airflow that this shell would run."""
        if self.airflow_config.exists():
            return self.airflow_config
        if named := os.environ.get("AIRFLOW_CONFIG"):
            return Path(named).expanduser()
        # A home that was named to try something out must not reach the lake of an Airflow that was not.
        otherwise = self.airflow_home if os.environ.get("NOVA_HOME") else "~/airflow"
        return Path(os.environ.get("AIRFLOW_HOME") or otherwise).expanduser() / "airflow.cfg"

    @property
    def lake_dir(self) -> Path:
        return self.home / "lake"

    @property
    def objects_dir(self) -> Path:
        return self.home / "objects"

    @property
    def store_path(self) -> Path:
        return self.home / "store.db"

    @property
    def scratch_dir(self) -> Path:
        """For spills and other large temporary files: the system's temp folder may be in memory."""
        return self.home / "tmp"


SECRET_KEYS = tuple(each.name for each in fields(Settings) if not each.repr)


def _section_in(path: Path) -> dict[str, str]:
    config = ConfigParser()
    # The parser's messages quote the file, which holds secrets.
    try:
        config.read(path, encoding="utf-8")
        return dict(config[SECTION]) if SECTION in config else {}
    except InterpolationError as error:
        raise ConfigError(f"[{SECTION}] {error.option} has a %; write it as %%") from None
    except Error as error:
        raise ConfigError(f"{path} cannot be read as an INI file: {type(error).__name__}") from None


def _secret(key: str, name: str, text: str, from_backend: Callable[[str], str]) -> str:
    """`name` is the key, or the key with `_cmd` or `_secret`."""
    if name == key or not text:
        return text
    if secret := (_output_of(name, text) if name.endswith("_cmd") else from_backend(key)).rstrip("\r\n"):
        return secret
    raise ConfigError(f"[{SECTION}] {name} gave nothing; check it, and remove any empty {key} beside it")


def _output_of(name: str, command: str) -> str:
    import subprocess

    try:
        return subprocess.run(
            shlex.split(command), stdin=subprocess.DEVNULL, capture_output=True, text=True, check=True
        ).stdout
    except (OSError, ValueError, subprocess.CalledProcessError) as error:
        # The command and what it printed may hold the secret.
        raise ConfigError(f"[{SECTION}] {name} failed ({type(error).__name__}); try it in a shell") from None


def _parse(key: str, text: str) -> Any:
    defaults = {each.name: each.default for each in fields(Settings) if each.name != "home"}
    if key not in defaults:
        raise ConfigError(f"[{SECTION}] has no setting {key}; use one of {', '.join(defaults)}")
    if isinstance(defaults[key], tuple):
        return tuple(item.strip() for item in text.split(",") if item.strip())
    if isinstance(defaults[key], int):
        if not text.isdecimal():
            raise ConfigError(f"[{SECTION}] {key} is {text!r}; give a whole number")
        return int(text)
    if (credential := key.removesuffix("_url") + "_credential") in defaults and "@" in text:
        raise ConfigError(f"[{SECTION}] {key} holds a user or a password; move them to {credential}")
    if key.endswith("_credential") and text and ":" not in text:
        raise ConfigError(f"[{SECTION}] {key} has no colon; write name:secret")
    return text
