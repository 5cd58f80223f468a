"""One bare COPY, thrown away. Arguments: URL, table."""

import os
import sys
from pathlib import Path

import psycopg2

url, table = sys.argv[1:]
with Path(os.devnull).open("wb") as nowhere:
    psycopg2.connect(url).cursor().copy_expert(f"COPY {table} TO STDOUT", nowhere)
