"""Where catalogs live: the home's SQLite file, a Postgres database, or an Iceberg REST server."""

from __future__ import annotations

import os
import re
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING

from pyiceberg.catalog import Catalog

from airflow_nova.errors import ConfigError, NotConfiguredError, UnavailableError
from airflow_nova.providers.iceberg.local_files import DurableFileIO, location_of
from airflow_nova.resources.names import CATALOG_NAME
from airflow_nova.settings import Settings

if TYPE_CHECKING:
    from sqlalchemy import URL
    from sqlalchemy.engine import ExceptionContext

_BUSY_SECONDS = 60
_CONNECT_SECONDS = 5


def open_catalog(settings: Settings, name: str, first_use_lock: AbstractContextManager[object]) -> Catalog:
    if not re.fullmatch(CATALOG_NAME, name):
        raise ConfigError(f"{name!r} cannot name a catalog; use lower-case letters and digits")
    if settings.catalog_url and not is_on_postgres(settings):
        return _rest_catalog(settings, name)
    return _sql_catalog(settings, name, first_use_lock)


def is_on_postgres(settings: Settings) -> bool:
    return bool(settings.catalog_url) and not settings.catalog_url.startswith(("http://", "https://"))


def _sql_catalog(settings: Settings, name: str, first_use_lock: AbstractContextManager[object]) -> Catalog:
    from pyiceberg.catalog.sql import SqlCatalog
    from sqlalchemy import event
    from sqlalchemy.exc import OperationalError

    database = catalog_database(settings)
    properties = {
        "warehouse": f"{_lake_location(settings)}/{name}",
        "uri": database.render_as_string(hide_password=False),
        **_file_properties(settings),
    }
    try:
        # Opening a new SQL catalog creates its tables, which fails if two processes do it at once.
        with first_use_lock:
            catalog = SqlCatalog(name, **properties)
    except OperationalError as error:
        reason = " ".join(str(error.orig).split())
        raise UnavailableError(f"the database of catalog {name} cannot be opened: {reason}") from None
    if settings.catalog_url:
        from airflow_nova.providers.watchdog import watched_engine

        catalog.engine.dispose()
        catalog.engine = watched_engine(database)

    @event.listens_for(catalog.engine, "handle_error")
    def report_outage(context: ExceptionContext) -> None:
        if isinstance(context.sqlalchemy_exception, OperationalError) and not context.is_pre_ping:
            reason = str(context.original_exception).partition("\n")[0]
            raise UnavailableError(f"the database of catalog {name} did not answer: {reason}")

    return catalog


def catalog_database(settings: Settings) -> URL:
    from sqlalchemy import URL, make_url

    if not settings.catalog_url:
        path = str(settings.lake_dir / "catalog.db")
        return URL.create("sqlite", database=path, query={"timeout": str(_BUSY_SECONDS)})
    if not re.fullmatch(r"postgres(ql)?://[^/:]*(:\d+)?/.+", settings.catalog_url):
        raise ConfigError(
            "[nova] catalog_url is neither postgresql://host/database nor a REST server's https:// address"
        )
    url = make_url(settings.catalog_url)
    user, _, password = settings.catalog_credential.partition(":")
    query = {"connect_timeout": str(_CONNECT_SECONDS), **url.query}
    return url.set("postgresql+psycopg2", user or None, password or None, query=query)


def _lake_location(settings: Settings) -> str:
    location = settings.lake_location.rstrip("/") or str(settings.lake_dir)
    if {"?", "#"} & set(location):
        raise ConfigError(f"Iceberg cannot address {location}; choose a NOVA_HOME or location without ? or #")
    if location.startswith("s3://"):
        return location
    if not Path(location).is_absolute():
        raise ConfigError(f"[nova] lake_location is {location!r}; give a full path, or s3://bucket/prefix")
    return location_of(Path(location))


def _rest_catalog(settings: Settings, name: str) -> Catalog:
    from pyiceberg.exceptions import OAuthError, RESTError, ServerError, ServiceUnavailableError

    from airflow_nova.providers.iceberg.rest_catalog import TimedRestCatalog

    if settings.lake_location and not settings.objects_location:
        raise ConfigError("a REST server chooses where its tables go; leave [nova] lake_location empty")
    url = settings.catalog_url.rstrip("/")
    properties = {"uri": url, "warehouse": name, **_file_properties(settings)}
    if settings.catalog_credential:
        properties["credential"] = settings.catalog_credential
        properties["oauth2-server-uri"] = settings.catalog_token_url or f"{url}/v1/oauth/tokens"
    try:
        return TimedRestCatalog(name, **properties)
    except (OSError, ServerError, ServiceUnavailableError) as error:
        raise UnavailableError(f"the catalog at {url} did not answer ({type(error).__name__})") from None
    except OAuthError:
        raise NotConfiguredError(f"the catalog at {url} refused [nova] catalog_credential") from None
    except RESTError as error:
        raise NotConfiguredError(f"the catalog at {url} refused the warehouse {name}: {error}") from None


def _file_properties(settings: Settings) -> dict[str, str]:
    properties = {"py-io-impl": f"{DurableFileIO.__module__}.{DurableFileIO.__name__}"}
    if settings.s3_endpoint:
        # Without a region, pyiceberg would ask Amazon where the bucket is.
        region = os.environ.get("AWS_REGION") or os.environ.get("AWS_DEFAULT_REGION") or "us-east-1"
        properties |= {"s3.endpoint": settings.s3_endpoint, "s3.region": region}
    return properties
