"""The `[nova]` section of `airflow.cfg`, read without importing Airflow."""

from __future__ import annotations

import os
from collections.abc import Mapping
from configparser import ConfigParser, Error, InterpolationError
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from airflow_nova.errors import ConfigError

DEFAULT_CATALOG = "warehouse"
FIRST_GROUP = "data"
SECTION = "nova"
ENVIRONMENT_PREFIX = "AIRFLOW__NOVA__"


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
    def load(cls, section: Mapping[str, Any] | None = None) -> Settings:
        """Code inside Airflow passes Airflow's view of the section. Other code reads `config_file`."""
        home = Path(os.environ.get("NOVA_HOME") or "~/.nova").expanduser().resolve()
        if section is None:
            section = _section_in(cls(home).config_file)
        overrides = {
            k.removeprefix(ENVIRONMENT_PREFIX).lower(): v
            for k, v in os.environ.items()
            if k.startswith(ENVIRONMENT_PREFIX)
        }
        return cls(home, **{key: _parse(key, str(text)) for key, text in {**section, **overrides}.items()})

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
