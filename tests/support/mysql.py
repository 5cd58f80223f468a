"""A real MariaDB, standing for MySQL, for tests and benchmarks."""

import os
import secrets
import shutil
import subprocess
import tempfile
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import ClassVar

import pymysql
import pytest
from pymysql.constants import CLIENT

from tests.support.daemon import Daemon
from tests.support.database import Database
from tests.support.servers import free_port, missing_server

ROW_BINLOG = {"log_bin": "binlog", "binlog_format": "ROW", "binlog_row_metadata": "FULL", "server_id": 1}


class Mysql(Database):
    type = "mysql"
    options: ClassVar = {"sslmode": "disable"}

    def session(self):
        """In autocommit, and taking several statements at once."""
        return pymysql.connect(
            host="127.0.0.1",
            port=self.port,
            database=self.name,
            user=self.user,
            password=self.password,
            autocommit=True,
            local_infile=True,
            ssl_disabled=True,
            client_flag=CLIENT.MULTI_STATEMENTS,
        )

    def execute(self, sql, parameters=None):
        with closing(self.session()) as session:
            return run(session, sql, parameters)

    def create_user(self, *grants):
        """This database as a new user sees it, who has `grants` such as `SELECT ON t`."""
        user = replace(self, user=f"user_{secrets.token_hex(6)}", password=secrets.token_hex(12))
        self.execute(f"CREATE USER {user.user} IDENTIFIED BY '{user.password}'")
        for grant in grants:
            self.execute(f"GRANT {grant} TO {user.user}")
        return user


def run(session, sql, parameters=None):
    cursor = session.cursor()
    cursor.execute(sql, parameters)
    rows = cursor.fetchall()
    while cursor.nextset():
        rows = cursor.fetchall()
    return list(rows)


def find_server():
    return shutil.which("mariadbd", path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")


@contextmanager
def running_mysql(**settings):
    """Starts a new server on loopback and yields its `mysql` database, as a user who may do everything."""
    with tempfile.TemporaryDirectory(prefix="nova-mysql-") as temporary:
        folder = Path(temporary)
        database = Mysql(free_port(), "mysql", "admin", secrets.token_hex(12))
        (folder / "start.sql").write_text(
            f"GRANT ALL ON *.* TO admin IDENTIFIED BY '{database.password}' WITH GRANT OPTION;\n"
        )
        shared = ["--no-defaults", f"--datadir={folder / 'data'}", "--innodb-log-file-size=32M"]
        if os.geteuid() == 0:
            shared.append("--user=root")
        settings = {
            "bind_address": "127.0.0.1",
            "port": database.port,
            "socket": folder / "socket",
            "init_file": folder / "start.sql",
            "skip_name_resolve": 1,
            "character_set_server": "utf8mb4",
            "innodb_flush_log_at_trx_commit": 0,
            "innodb_doublewrite": 0,
            "debug_no_sync": 1,
            **settings,
        }
        log = folder / "server.log"
        with log.open("w") as output:
            how = {"cwd": folder, "stdout": output, "stderr": output}
            if subprocess.run(["mariadb-install-db", *shared, "--skip-test-db"], **how).returncode:
                raise RuntimeError(f"mariadb-install-db failed:\n{log.read_text()}")
        command = [find_server(), *shared, *(f"--{name}={value}" for name, value in settings.items())]
        with Daemon().set_up(command, log, lambda: _answers(database), cwd=folder):
            yield database


def _answers(database):
    try:
        return database.execute("SELECT 1")
    except pymysql.OperationalError:
        return False


@pytest.fixture(scope="session")
def mysql_server():
    if not find_server():
        missing_server("no MariaDB found; install mariadb-server")
    with running_mysql(**ROW_BINLOG) as server:
        yield server


@pytest.fixture
def mysql(mysql_server):
    """A new, empty database."""
    database = mysql_server.create_database()
    yield database
    mysql_server.execute(f"SET lock_wait_timeout = 10; DROP DATABASE IF EXISTS {database.name}")
