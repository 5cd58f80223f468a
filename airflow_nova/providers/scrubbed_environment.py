"""The environment in which users' code runs: enough to start Python, and none of the task's secrets."""

import os
import site
from pathlib import Path

_KEPT_VARIABLES = (
    "PATH",
    "LANG",
    "LC_ALL",
    "TZ",
    "PYTHONPATH",
    "LD_LIBRARY_PATH",
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
)


def scrubbed_environment(home: Path) -> dict[str, str]:
    return {
        **{name: os.environ[name] for name in _KEPT_VARIABLES if name in os.environ},
        "HOME": str(home),
        # Airflow's own image installs packages under the real home.
        "PYTHONUSERBASE": site.getuserbase(),
    }
