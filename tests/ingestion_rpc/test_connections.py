"""Connections: their secrets, their versions, where they may lead, and who sees them."""

import sqlite3

import pytest
from alembic import command
from alembic.config import Config
from sqlalchemy import create_engine

from airflow_nova.control.store.database import MIGRATIONS
from airflow_nova.errors import ConfigError, NotConfiguredError
from airflow_nova.providers.secrets import FernetSecrets, read_reference
from tests.ingestion_rpc.support import SINK, SOURCE, graph, login, refused
from tests.support.servers import free_port

PORT = free_port()
SHOP = {
    "host": "127.0.0.1",
    "port": PORT,
    "username": "reader",
    "password": "hunter2",
    "database_name": "shop",
}
BY_REST = {
    "name": "shop",
    "scope": "group",
    "ownerGroup": "sales",
    "type": "postgresql",
    "config": {"host": "127.0.0.1", "port": str(PORT), "note": "kept"},
    "secret": {"user": "reader", "password": "hunter2"},
}


def for_task(local, name, group="sales"):
    return local.services.connections.resolve(group, name)


def test_a_secret_comes_back_only_as_a_reference(local):
    made = local.ann.source("postgres", "My Shop (EU)", **SHOP)
    assert (made.version, made.replication, list(made.secret_refs)) == (
        "1",
        "REPLICATION_MODE_STANDARD",
        ["password"],
    )
    assert made.config == {key: value for key, value in SHOP.items() if key != "password"}
    assert local.sam.connection.get(id=made.id).connection == made
    assert for_task(local, "my-shop-eu").secret == {"user": "reader", "password": "hunter2"}
    [listed] = local.rest("ann", "GET /connections")["connections"]
    assert (listed["name"], listed["type"], listed["config"]["database"]) == (
        "my-shop-eu",
        "postgresql",
        "shop",
    )
    local.ann.source("postgres", "url", dsn=f"postgres://reader:hunter2@127.0.0.1:{PORT}/shop")
    assert for_task(local, "url").config == for_task(local, "my-shop-eu").config
    everything = local.post("ListConnections", {}).text + str(
        local.rest.execute("SELECT * FROM connections, audit")
    )
    assert "hunter2" not in everything


def test_updates_keep_an_omitted_secret_and_need_the_current_version(local):
    first = local.ann.source("postgres", "shop", **SHOP)
    second = local.sam.edit(
        first, name="Renamed", config=first.config | {"password": "", "ssl_mode": "require"}
    )
    assert (second.version, second.name, second.updated_by_user_id) == ("2", "Renamed", "sam")
    third = local.ann.edit(second, secret_refs=None)
    assert for_task(local, "shop").secret["password"] == "hunter2"
    with refused("aborted"):
        local.ann.edit(second)
    for change in ({"connector": "mysql"}, {"kind": SINK}, {"config": third.config | {"replication": "cdc"}}):
        with refused("invalid_argument", "cannot change"):
            local.ann.edit(third, **change)
    local.ann.edit(third, config=third.config | {"password": "new"})
    assert for_task(local, "shop").secret["password"] == "new"


def test_another_address_needs_the_secrets_again(local):
    made, elsewhere = local.ann.source("postgres", **SHOP), {"port": PORT + 1.0}
    with refused("invalid_argument", "needs its secrets again; give password"):
        local.sam.edit(made, config=made.config | elsewhere)
    with refused("invalid_argument", "needs its secrets again"):
        local.sam.connector.discover_resources(connection_id=made.id, config=elsewhere)
    with refused("failed_precondition"):
        local.sam.source("postgres", refs=made.secret_refs, **made.config | elsewhere)
    assert local.sam.edit(made, config=SHOP | elsewhere).config["port"] == PORT + 1


def test_references_resolve_only_under_the_groups_own_prefix(local, monkeypatch):
    monkeypatch.setenv("NOVA_SECRET_SALES__SOURCE_DSN", f"postgres://u:first@127.0.0.1:{PORT}/d")
    made = local.ann.source("postgres", "shop", refs={"dsn": "sales/source/dsn"})
    assert local.ann.edit(made).secret_refs == {"dsn": "sales/source/dsn"}
    monkeypatch.setenv("NOVA_SECRET_SALES__SOURCE_DSN", f"postgres://u:second@127.0.0.1:{PORT}/d")
    assert for_task(local, "shop").secret["password"] == "second"
    assert local.rest.execute("SELECT secret FROM connections") == [(b"",)]
    for reference in ("sales/source/dsn", "hr/../sales/source/dsn", "hr/unset", "PATH"):
        with refused("failed_precondition"):
            local.bob.source("postgres", refs={"dsn": reference})
    with refused("invalid_argument", "not a secret"):
        local.ann.source("postgres", refs={"host": "sales/source/dsn"}, username="u")


@pytest.mark.parametrize("group", ["a_b", "a.b", "A-b", "a"])
def test_no_other_group_spells_a_groups_prefix(monkeypatch, group):
    monkeypatch.setenv("NOVA_SECRET_A_2DB__KEY", "theirs")
    assert read_reference("a-b", "a-b/key") == "theirs"
    for path in ("key", "2db/key", "2db//key"):
        with pytest.raises(NotConfiguredError):
            read_reference(group, f"{group}/{path}")


def test_deletion_is_soft_and_waits_for_the_pipelines_that_use_it(local):
    source, lake = local.ann.source(), local.ann.sink("iceberg")
    pipeline = local.ann.new_pipeline(graph(source, lake), name="Nightly")
    for used in (source, lake):
        with refused("failed_precondition", "Nightly"):
            local.ann.connection.delete(id=used.id)
    local.ann.save(pipeline, local.ann.sample_graph())
    local.ann.connection.delete(id=source.id)
    assert source.id not in [each.id for each in local.ann.connection.list().connections]
    [deleted] = [
        each for each in local.ann.connection.list(include_deleted=True).connections if each.deleted_at
    ]
    assert (deleted.id, deleted.deleted_by_user_id) == (source.id, "ann")
    with refused("failed_precondition"):
        local.ann.edit(source)
    assert not local.ann.pipeline.validate(graph=graph(source, lake)).valid


def test_a_connection_made_by_rest_is_the_same_connection(local):
    local.rest("ann", "POST /connections", 201, BY_REST)
    [shop] = local.ann.connection.list(kind=SOURCE).connections
    assert (shop.connector, shop.config) == ("postgres", {"host": "127.0.0.1", "port": PORT})
    assert set(shop.secret_refs) == {"username", "password"}
    assert [each.id for each in local.ann.connection.list(kind=SINK).connections] == [shop.id]
    edited = local.ann.edit(shop, config=shop.config | {"database_name": "d"})
    assert "reader" not in str(edited)
    connection = for_task(local, "shop")
    assert (connection.secret, connection.config["note"]) == (BY_REST["secret"], "kept")
    assert local.ann.source(name="shop").id != shop.id and for_task(local, "shop").type == "postgresql"


def test_groups_do_not_see_each_others_connections(local):
    made = local.ann.source()
    assert local.bob.connection.list(include_deleted=True).connections == []
    for attempt in (
        lambda rpc: rpc.edit(made),
        lambda rpc: rpc.connector.discover_resources(connection_id=made.id),
        lambda rpc: rpc.connector.get_resource_columns(connection_id=made.id),
        lambda rpc: rpc.connector.validate_config(connection_id=made.id),
    ):
        with refused("not_found"):
            attempt(local.bob)
        with refused("permission_denied"):
            attempt(local.admin)
    for attempt in (local.bob.connection.get, local.bob.connection.delete):
        with refused("not_found"):
            attempt(id=made.id)
    assert local.admin.connection.get(id=made.id).connection == made


def test_a_managed_connection_serves_its_groups_as_it_is(local, postgres):
    postgres.execute("CREATE TABLE orders ()")
    managed = {"scope": "managed", "ownerGroup": None, "usableBy": ["sales"]}
    stored = postgres.connection.model_dump(include={"config", "secret"})
    local.rest("admin", "POST /connections", 201, BY_REST | managed | stored)
    [shop] = local.admin.connection.list().connections
    assert local.ann.connector.discover_resources(connection_id=shop.id).resources[0].name == "orders"
    with refused("permission_denied"):
        local.ann.connector.discover_resources(connection_id=shop.id, config={"database_name": "postgres"})
    with refused("not_found"):
        local.bob.connector.discover_resources(connection_id=shop.id)


def test_loopback_is_refused_until_it_is_allowed(local, local_with, postgres):
    postgres.execute("CREATE TABLE orders ()")
    saved, strict = local.ann.source("postgres", **login(postgres)), local_with()
    for config in (login(postgres), {"dsn": postgres.url}):
        with refused("invalid_argument", "egress_allow"):
            strict.ann.source("postgres", **config)
        with refused("invalid_argument", "egress_allow"):
            strict.ann.connector.discover_resources(connector="postgres", config=config)
    with refused("invalid_argument", "egress_allow"):
        strict.ann.connector.discover_resources(connection_id=saved.id)
    assert strict.admin.connector.discover_resources(connector="postgres", config=login(postgres)).resources


def test_the_servers_own_role_and_files_are_for_administrators(local, local_with, tmp_path):
    trusting, rest = (
        local_with(trusted_groups=("sales",), egress_allow=("127.0.0.1",)),
        f"http://127.0.0.1:{PORT}",
    )
    with refused("permission_denied", "instance_profile"):
        local.ann.sink("s3", bucket="b")
    with refused("permission_denied", "trusted"):
        local.ann.sink("iceberg", catalog={"uri": rest})
    for catalog in (
        {"type": "sql", "uri": f"sqlite:///{tmp_path}/c.db"},
        {"uri": rest, "warehouse": f"file://{tmp_path}"},
        {"uri": rest, "properties": {"py-io-impl": "x"}},
    ):
        with refused("permission_denied", "administrators"):
            trusting.ann.sink("iceberg", catalog=catalog)
        assert local.admin.sink("iceberg", catalog=catalog).id
    with refused("invalid_argument", "egress_allow"):
        local_with(trusted_groups=("sales",)).ann.sink("iceberg", catalog={"uri": rest})
    assert trusting.ann.sink("iceberg", catalog={"uri": rest}).id


def test_an_outside_catalog_becomes_pyicebergs_properties(local):
    uri = f"http://127.0.0.1:{PORT}"
    catalog = {
        "provider": "lakekeeper",
        "uri": uri,
        "warehouse": "w",
        "properties": {"s3.region": "eu", "s3.secret-access-key": "hunter2"},
        "auth": {"type": "client_credentials", "client_id": "me", "client_secret": "hunter3"},
    }
    made = local.admin.edit(local.admin.sink("iceberg", "other", catalog=catalog))
    assert set(made.secret_refs) == {"catalog.auth.client_secret", "catalog.properties.s3.secret-access-key"}
    assert made.config["catalog"]["properties"] == {"s3.region": "eu"} and "hunter" not in str(made)
    connection = for_task(local, "other", "data")
    assert connection.config == {"type": "rest", "uri": uri, "warehouse": "w", "s3.region": "eu"}
    assert connection.secret == {"s3.secret-access-key": "hunter2", "credential": "me:hunter3"}
    with refused("invalid_argument", "cannot change"):
        local.admin.edit(made, config={}, secret_refs={"catalog.uri": ""})
    local.ann.sink("iceberg", "lake")
    with pytest.raises(ConfigError, match="Nova's lake"):
        for_task(local, "lake")


def test_the_connections_of_the_first_release_get_ids(settings, local_with):
    settings.home.mkdir()
    config = Config()
    config.set_main_option("script_location", str(MIGRATIONS))
    with create_engine(f"sqlite:///{settings.store_path}").begin() as config.attributes["connection"]:
        command.upgrade(config, "0001")
    sealed = FernetSecrets(settings.home / "secret.key").seal(BY_REST["secret"])
    with sqlite3.connect(settings.store_path) as store:
        store.executemany(
            "INSERT INTO connections (scope, owner, name, type, config, secret, version) "
            """VALUES ('group', 'sales', ?, 'postgresql', '{"host": "h"}', ?, 3)""",
            [("a", sealed), ("b", sealed)],
        )
    upgraded = local_with()
    found = upgraded.ann.connection.list(sorting={"sort_by": "SORT_BY_CREATED_AT"}).connections
    assert {(each.name, each.version) for each in found} == {("a", "3"), ("b", "3")} and found[0].id != found[
        1
    ].id
    assert for_task(upgraded, "a").secret == BY_REST["secret"]
