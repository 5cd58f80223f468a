import os
import socket

import pytest


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def missing_server(reason):
    """A laptop may lack a server; CI may not."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
