"""What a server and a table must be like to be followed, and where the log stands."""

from __future__ import annotations

import re

import pymysql
from pymysql.connections import Connection as Session
from pymysql.constants import ER

from airflow_nova.errors import ConfigError
from airflow_nova.providers.mysql import catalog
from airflow_nova.providers.mysql.binlog.places import Place
from airflow_nova.providers.mysql.reads import Table
from airflow_nova.providers.mysql.sessions import code_of, fetch
from airflow_nova.resources.ingest import TableOptions

_SETTINGS = {
    "log_bin": "ON",
    "binlog_format": "ROW",
    "binlog_row_image": "FULL",
    "binlog_row_metadata": "FULL",
    "binlog_row_value_options": "",
}
_REPLICA_SIGNS = ("read_only", "wsrep_on")
_RELAYS = ("log_replica_updates", "log_slave_updates")
_CASCADE = re.compile(
    r"^  CONSTRAINT (.+?) FOREIGN KEY .* (ON (?:DELETE|UPDATE) (?:CASCADE|SET NULL|SET DEFAULT))",
    re.MULTILINE,
)


def check_server(session: Session, database: str, subject: str) -> None:
    names = (*_SETTINGS, *_REPLICA_SIGNS, *_RELAYS)
    found = dict(fetch(session, "SHOW GLOBAL VARIABLES WHERE variable_name IN %s", names))
    wanted = dict(_SETTINGS)
    replicating = fetch(session, "SHOW GLOBAL STATUS WHERE variable_name = 'Slaves_running' AND value > 0")
    if replicating or any(found.get(sign, "OFF") != "OFF" for sign in _REPLICA_SIGNS):
        wanted[next(name for name in _RELAYS if name in found)] = "ON"
    if wrong := [name for name, value in wanted.items() if found.get(name, "") != value]:
        has = ", ".join(f"{name} = {found.get(name)}" for name in wrong)
        needs = ", ".join(f"{name} = {wanted[name] or repr('')}" for name in wrong)
        raise ConfigError(f"{subject}: the server has {has}; for CDC, set {needs} in its configuration")
    _, _, only, ignored = _log_status(session)
    if (only and database not in only.split(",")) or database in ignored.split(","):
        raise ConfigError(
            f"{subject}: the server does not log the database {database}; "
            "add it to binlog_do_db, or take it out of binlog_ignore_db"
        )


def check_table(table: Table, definition: catalog.Definition, options: TableOptions) -> None:
    if options.where:
        raise ConfigError(
            f"{table.label}: `where` cannot be applied to MySQL's log; remove it and filter in a SQL task"
        )
    if not definition.attributes:
        raise ConfigError(f"{table.label} does not exist; check its name and `schema`")
    storage = catalog.storage(table.session, table.database, table.name)
    if (storage.kind, storage.engine) != ("BASE TABLE", "InnoDB"):
        found = f"{storage.engine} table" if storage.kind == "BASE TABLE" else storage.kind.lower()
        raise ConfigError(
            f"{table.label}: CDC follows plain InnoDB tables, and found: {found}; load it without CDC"
        )
    if not (definition.key or options.key):
        raise ConfigError(f"{table.label} has no primary key; add one, or name its unique columns as `key`")
    # The catalog hides foreign keys from a user who may only read.
    [(_, statement)] = fetch(table.session, f"SHOW CREATE TABLE {table.sql}")
    if cascade := _CASCADE.search(statement):
        raise ConfigError(
            f"{table.label}: its foreign key {cascade[1]} has {cascade[2]}, and the log leaves out the rows "
            "that this changes; make the foreign key RESTRICT, or load the table without CDC"
        )


def log_end(session: Session) -> Place:
    file, offset, _, _ = _log_status(session)
    return Place(file, offset)


def _log_status(session: Session) -> tuple[str, int, str, str]:
    try:
        rows = fetch(session, "SHOW MASTER STATUS")
    except pymysql.Error as error:
        if code_of(error) != ER.PARSE_ERROR:
            raise
        rows = fetch(session, "SHOW BINARY LOG STATUS")  # Its only name since MySQL 8.4.
    file, offset, only, ignored, *_ = rows[0]
    return file, offset, only, ignored
