"""Finds formulas that were saved without a result. Calamine shows them as empty cells."""

import re
import zipfile
from collections.abc import Iterator
from functools import reduce
from pathlib import Path
from xml.etree import ElementTree

from airflow_nova.providers.files.data_file import BLOCK_BYTES

_WORKBOOK = "xl/workbook.xml"
_RELATIONS = "xl/_rels/workbook.xml.rels"
_UNCALCULATED = re.compile(
    rb'<c (?![^>]*\bt="str")[^>]*?\br="([A-Z]+)(\d+)"[^>]*>\s*'
    rb"<f\b[^>]*?(?:/>|>[^<]*</f>)\s*(?:<v ?/>|<v></v>)?\s*</c>"
)


def uncalculated_cells(path: Path, sheet: str) -> Iterator[tuple[int, int]]:
    """The row number and column index of each. Only .xlsx and .xlsm files have them."""
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        if not {_WORKBOOK, _RELATIONS} <= set(archive.namelist()):
            return
        with archive.open(_sheet_member(archive, sheet)) as stream:
            rest = b""
            while block := stream.read(BLOCK_BYTES):
                text, _, rest = (rest[-BLOCK_BYTES:] + block).rpartition(b"</row>")
                for letters, row in _UNCALCULATED.findall(text) if b"<f" in text else ():
                    yield int(row), reduce(lambda index, letter: index * 26 + letter - 64, letters, 0) - 1


def _sheet_member(archive: zipfile.ZipFile, sheet: str) -> str:
    sheets = ElementTree.fromstring(archive.read(_WORKBOOK)).iterfind(".//{*}sheet")
    ids = {value for s in sheets if s.get("name") == sheet for key, value in s.items() if key.endswith("}id")}
    targets = [
        r.attrib["Target"] for r in ElementTree.fromstring(archive.read(_RELATIONS)) if r.get("Id") in ids
    ]
    return targets[0][1:] if targets[0].startswith("/") else f"xl/{targets[0]}"
