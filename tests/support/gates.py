"""Holds a load at chosen rows of a Postgres table, for as long as a test likes."""

from contextlib import closing, contextmanager

import psycopg2

from tests.support.nova import wait_for

_GATE = """
CREATE OR REPLACE FUNCTION gate(id int) RETURNS boolean LANGUAGE plpgsql AS $$ BEGIN
    WHILE NOT pg_try_advisory_xact_lock_shared(id) LOOP PERFORM pg_sleep(0.1); END LOOP;
    RETURN true;
END $$"""
_WAITING = "SELECT pid FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep'"


class Gates:
    def __init__(self, database, cursor, ids):
        self._database, self._cursor, self._seen = database, cursor, set()
        self.where = f"id NOT IN ({', '.join(map(str, ids))}) OR gate(id)"
        """The load's row filter."""

    def close(self, row):
        self._cursor.execute("SELECT pg_advisory_lock(%s)", [row])

    def open(self):
        self._cursor.execute("SELECT pg_advisory_unlock_all()")

    def await_arrivals(self, count):
        """Until so many sessions in all have come to a closed gate."""

        def arrived():
            self._seen.update(self._database.execute(_WAITING))
            return len(self._seen) >= count

        wait_for(arrived)


@contextmanager
def gates_at(database, *ids):
    database.execute(_GATE)
    with closing(psycopg2.connect(database.url)) as session:
        session.autocommit = True
        yield Gates(database, session.cursor(), ids)
