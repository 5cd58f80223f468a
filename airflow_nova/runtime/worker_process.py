"""A worker of the server's pool: runs the generators that it is sent, and sends back what they yield."""

import os
import sys
import threading
import traceback
from multiprocessing.connection import Connection

from airflow_nova.errors import NovaError


def serve(pipe: Connection) -> None:
    while True:
        generator, arguments = pipe.recv()
        try:
            for item in generator(*arguments):
                pipe.send(("item", item))
        except NovaError as error:
            # As the nearest class of the error tree: a subclass may not survive pickling.
            kind = next(base for base in type(error).__mro__ if base.__module__ == NovaError.__module__)
            pipe.send(("error", kind(str(error))))
        except Exception:
            pipe.send(("error", RuntimeError(traceback.format_exc())))
        else:
            pipe.send(("end", None))


def _exit_with_server() -> None:
    sys.stdin.read()
    os._exit(0)


if __name__ == "__main__":
    threading.Thread(target=_exit_with_server, daemon=True).start()
    serve(Connection(int(sys.argv[1])))
