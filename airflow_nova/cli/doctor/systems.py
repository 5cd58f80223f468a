"""Checks of the outside systems. Each reaches only what the settings name, and sets nothing up."""

from __future__ import annotations

import os
import uuid
from functools import partial
from pathlib import Path

import httpx

from airflow_nova.cli.doctor.checks import Check, Warn
from airflow_nova.errors import NotConfiguredError, UnavailableError
from airflow_nova.settings import DEFAULT_CATALOG, FIRST_GROUP, Settings

_SECONDS = 10


def checks(settings: Settings) -> dict[str, Check]:
    wanted = (
        ("store", _store, True),
        ("objects", _objects, True),
        ("notebooks", _notebooks, settings.notebook_bucket or settings.objects_location),
        ("catalog", _catalog, True),
        ("lake", _lake, settings.lake_location or settings.objects_location),
        ("trino", _trino, settings.trino_url),
        ("secrets", _vault if settings.vault_url else _key, True),
        ("oidc", _oidc, settings.oidc_issuer),
        ("kubernetes", _kubernetes, settings.kubernetes_namespace),
        ("model", _model, settings.model_url or settings.model_name),
    )
    return {name: partial(check, settings) for name, check, is_wanted in wanted if is_wanted}


def _first_value(settings: Settings, table: str, sql: str) -> object:
    """None if the store or the table is not there yet. The usual way in would migrate the store."""
    from sqlalchemy import URL, create_engine, exc, inspect

    from airflow_nova.control.store.postgres import SCHEMA, Postgres, postgres_url

    if settings.store_url:
        engine, schema = Postgres(postgres_url(settings.store_url, settings.store_credential)).engine, SCHEMA
        advice = "check [nova] store_url and store_credential"
    elif settings.store_path.exists():
        engine, schema = create_engine(URL.create("sqlite", database=str(settings.store_path))), None
        advice = f"restore {settings.store_path} from a backup"
    else:
        return None
    try:
        with engine.connect() as connection:
            return (
                connection.exec_driver_sql(sql).scalar()
                if inspect(connection).has_table(table, schema)
                else None
            )
    except exc.DBAPIError as error:
        raise UnavailableError(f"{str(error.orig).splitlines()[0]}; {advice}") from None
    finally:
        engine.dispose()


def _store(settings: Settings) -> str:
    from airflow_nova.control.store.database import MIGRATIONS

    place = settings.store_url or settings.store_path
    version = _first_value(settings, "alembic_version", "SELECT version_num FROM alembic_version")
    if version is None:
        return f"{place} is set up at the server's first start"
    if not any(MIGRATIONS.glob(f"versions/{version}_*")):
        raise NotConfiguredError(f"a newer release of Nova wrote {place}; upgrade to it")
    return f"{place} answers"


def _objects(settings: Settings) -> str:
    from airflow_nova.providers.objects import open_objects

    # A listing, as a missing bucket answers a request for one object as an empty bucket does.
    next(open_objects(settings).under("releases"), None)
    if settings.store_url and not settings.objects_location:
        return Warn(f"every machine must share {settings.objects_dir}, or set [nova] objects_location")
    return f"in {settings.objects_location or settings.objects_dir}"


def _notebooks(settings: Settings) -> str:
    from airflow_nova.providers.notebook_storage import open_notebook_storage

    open_notebook_storage(settings).latest(FIRST_GROUP)
    return "the bucket answers"


def _catalog(settings: Settings) -> str:
    from airflow_nova.providers.iceberg import Lake

    if not (settings.catalog_url or (settings.lake_dir / "catalog.db").exists()):
        return f"made in {settings.lake_dir} at its first use"
    lake = Lake(settings)
    return f"{lake.address} answers; schemas: {len(lake.catalog().list_namespaces())}"


def _lake(settings: Settings) -> str:
    from airflow_nova.providers.objects import open_lake_objects
    from airflow_nova.providers.objects.bucket import BucketObjects

    open_lake_objects(settings, "_views")
    location = settings.lake_location.rstrip("/") or str(settings.lake_dir)
    if location.startswith("s3://"):
        next(BucketObjects(location, settings.s3_endpoint, settings.scratch_dir).under("_views"), None)
        return f"{location} answers"
    nearest = next(each for each in (Path(location), *Path(location).parents) if each.exists())
    if not (Path(location).is_absolute() and nearest.is_dir() and os.access(nearest, os.W_OK)):
        raise NotConfiguredError(
            "[nova] lake_location: give the full path of a folder that this user can write"
        )
    return f"{location} can be written"


def _trino(settings: Settings) -> str:
    from airflow_nova.providers.trino.client import Client, Login

    if not settings.catalog_url:
        raise NotConfiguredError("Trino cannot read the home's catalog; set [nova] catalog_url")
    user = settings.trino_credential.partition(":")[0] or "nova"
    if [DEFAULT_CATALOG] not in Client(Login.of(settings, user, "nova-doctor")).run("SHOW CATALOGS"):
        raise NotConfiguredError(
            f"Trino shows {user} no catalog {DEFAULT_CATALOG}; add one on [nova] catalog_url"
        )
    return f"{settings.trino_url} answers"


def _vault(settings: Settings) -> str:
    """Tries each thing that the policy must allow, on an entry of its own."""
    from airflow_nova.control.secrets import GROUPS, STORED
    from airflow_nova.providers.vault import Vault

    vault, name = Vault(settings), f"doctor-{uuid.uuid4().hex}"
    vault.names(STORED)
    vault.read(f"{GROUPS}/{name}")
    vault.destroy(f"{STORED}/{name}")
    vault.create(f"{STORED}/{name}", {"fields": "{}"})
    try:
        vault.read(f"{STORED}/{name}")
    finally:
        vault.destroy(f"{STORED}/{name}")
    return f"in Vault at {settings.vault_url}, under {vault.path}"


def _key(settings: Settings) -> str:
    from airflow_nova.control.secrets import IN_VAULT, NO_SHARED_KEY
    from airflow_nova.providers.secrets import FernetSecrets

    found = _first_value(
        settings, "connections", "SELECT secret FROM connections WHERE length(secret) > 0 LIMIT 1"
    )
    sealed = bytes(found) if isinstance(found, bytes | memoryview) else b""
    if sealed.startswith(IN_VAULT):
        raise NotConfiguredError("the store's secrets are in Vault; set [nova] vault_url on every API server")
    FernetSecrets(key := settings.home / "secret.key").unseal(sealed)
    if settings.store_url and not key.exists():
        raise NotConfiguredError(NO_SHARED_KEY)
    if settings.store_url:
        return Warn(f"every API server needs the same {key}, or set [nova] vault_url")
    return f"in the store, under the key {key}"


def _oidc(settings: Settings) -> str:
    from airflow_nova.cli.doctor.oidc import check_oidc

    return check_oidc(settings)


def _kubernetes(settings: Settings) -> str:
    from airflow_nova.providers.kubernetes import check_kubernetes

    return check_kubernetes(settings)


def _model(settings: Settings) -> str:
    """Asks for the list of models, which costs nothing."""
    from airflow_nova.providers.model import require_model

    require_model(settings)
    headers = {"Authorization": f"Bearer {settings.model_key}"} if settings.model_key else {}
    try:
        answer = httpx.get(f"{settings.model_url.rstrip('/')}/models", headers=headers, timeout=_SECONDS)
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise UnavailableError(f"no answer ({type(error).__name__}); check [nova] model_url") from None
    if answer.status_code in (401, 403):
        raise NotConfiguredError("the provider refused the key; check [nova] model_key")
    if answer.is_server_error:
        raise UnavailableError(f"the provider answered {answer.status_code}; try again later")
    if not (answer.is_success and f'"{settings.model_name}"' in answer.text):
        return Warn(
            f"the provider does not list {settings.model_name}; check [nova] model_name and model_url"
        )
    return f"the provider lists {settings.model_name}"
