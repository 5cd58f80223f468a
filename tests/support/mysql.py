"""A real MariaDB, standing for MySQL, for tests and benchmarks."""

import os
import secrets
import shutil
import subprocess
import tempfile
import time
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

import pymysql
import pytest
from pymysql.constants import CLIENT

from airflow_nova.resources.connection import Connection
from tests.support.servers import free_port, missing_server

ROW_BINLOG = {"log_bin": "binlog", "binlog_format": "ROW", "binlog_row_metadata": "FULL", "server_id": 1}
_STARTUP_SECONDS = 60


@dataclass(frozen=True)
class Database:
    port: int
    name: str
    user: str
    password: str = field(repr=False)

    @property
    def url(self):
        return f"mysql://{self.user}:{self.password}@127.0.0.1:{self.port}/{self.name}"

    @property
    def connection(self):
        return Connection(
            name="shop",
            type="mysql",
            config={"host": "127.0.0.1", "port": str(self.port), "database": self.name, "sslmode": "disable"},
            secret={"user": self.user, "password": self.password},
        )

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
        """Runs and commits `sql`, and returns the rows of its last statement."""
        with closing(self.session()) as session:
            return run(session, sql, parameters)

    def create_database(self, options=""):
        name = f"db_{secrets.token_hex(6)}"
        self.execute(f"CREATE DATABASE {name} {options}")
        return replace(self, name=name)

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
        database = Database(free_port(), "mysql", "admin", secrets.token_hex(12))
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
            flags = [f"--{name}={value}" for name, value in settings.items()]
            server = subprocess.Popen([find_server(), *shared, *flags], **how)
        try:
            _wait_until_ready(database, server, log)
            yield database
        finally:
            server.kill()  # The data is about to be deleted.
            server.wait()


def _wait_until_ready(database, server, log):
    deadline = time.monotonic() + _STARTUP_SECONDS
    while server.poll() is None and time.monotonic() < deadline:
        try:
            database.execute("SELECT 1")
            return
        except pymysql.OperationalError:
            time.sleep(0.05)
    raise RuntimeError(f"MariaDB did not start:\n{log.read_text()}")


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
