"""Loads a paged JSON API into Iceberg with Nova and with plain dlt, and checks what arrived."""

import json
import sys
from datetime import UTC, datetime, timedelta
from functools import partial
from hashlib import md5

from benchmarks import contents
from benchmarks.race import race
from benchmarks.table import record
from benchmarks.tools import dlt_environment, nova_load
from tests.support.sites import ALLOWED_HOST, Reply, running_site

PAGE_RECORDS = 1000
START = datetime(2024, 1, 1, tzinfo=UTC)
ROW_HASH = (
    "left(md5(concat_ws('|', id, customer, state, round(amount * 100)::bigint, is_paid::int, "
    "epoch(updated_at)::bigint, coalesce(note, '~'))), 15)"
)
DLT = """
import sys, dlt
from dlt.sources.rest_api import rest_api_source
paginator = {"type": "json_link", "next_url_path": "next"}
orders = {"name": "orders", "endpoint": {"path": "orders", "data_selector": "data", "paginator": paginator}}
source = rest_api_source({"client": {"base_url": sys.argv[1]}, "resources": [orders]})
pipeline = dlt.pipeline("bench", pipelines_dir="state", destination=dlt.destinations.filesystem(sys.argv[2]))
pipeline.run(source, write_disposition="replace", table_format="iceberg", loader_file_format="parquet")
"""


def order(number):
    return {
        "id": number,
        "customer": f"Customer {number * 7919 % 100_003}",
        "state": ("new", "paid", "shipped", "returned")[number % 4],
        "amount": number * 37 % 100_000 / 100,
        "is_paid": number % 3 == 0,
        "updated_at": f"{START + timedelta(seconds=number):%FT%TZ}",
        "note": f'Ring "twice" at café {number % 97}' if number % 5 == 0 else None,
    }


def pages_and_expected(count):
    """The pages are made beforehand, so that serving them costs next to nothing."""
    pages, checksum = [], 0
    for start in range(0, count, PAGE_RECORDS):
        records = [order(number) for number in range(start, min(start + PAGE_RECORDS, count))]
        link = f"orders?page={len(pages) + 1}" if start + PAGE_RECORDS < count else None
        pages.append(json.dumps({"data": records, "next": link, "total": count}).encode())
        checksum += sum(map(row_hash, records))
    return pages, (count, checksum)


def row_hash(row):
    plain = row | {
        "amount": round(row["amount"] * 100),
        "is_paid": int(row["is_paid"]),
        "updated_at": int(START.timestamp()) + row["id"],
        "note": row["note"] or "~",
    }
    return int(md5("|".join(map(str, plain.values())).encode()).hexdigest()[:15], 16)


def nova(url, folder):
    paging = {"type": "next_url", "next_path": "next"}
    config = {"resources": [{"name": "orders", "path": "orders"}], "pagination": paging}
    command, environment = nova_load(f"rest-api://?baseUrl={url}", {"from": {"config": config}}, folder)
    return command, environment | {"AIRFLOW__NOVA__EGRESS_ALLOW": ALLOWED_HOST}


def dlt(url, folder):
    return [sys.executable, "-c", DLT, url, folder / "lake"], dlt_environment(folder)


def run(options):
    for scale in options.scales:
        _load(round(500_000 * scale), options)


def _load(records, options):
    pages, expected = pages_and_expected(records)
    with running_site() as site:
        kind = {"Content-Type": "application/json"}
        site.routes["/orders"] = lambda request: Reply(pages[int(request.query.get("page", 0))], headers=kind)
        contenders = {"nova": partial(nova, site.url), "dlt": partial(dlt, site.url)}
        results = race(
            contenders, lambda folder: contents.in_iceberg(folder, "orders", ROW_HASH) == expected, options
        )
    record("A paged JSON API to Iceberg", "`nova run`", f"{records:,} rows", *results)
