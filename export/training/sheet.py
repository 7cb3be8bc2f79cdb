"""A CSV file as a spreadsheet saves it: any separator or decimal mark, titles, empty rows."""

import csv
import io
import math
import re
import unicodedata
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from edge.errors import EdgeError
from export.feature_names import key

_SEPARATORS = ",;\t|"
_MOST_MB = 200
_HEADER_WITHIN = 50  # rows
_LARGEST = 1e30  # Past it lie infinity, and the stand-ins for it that tools write.
# How spreadsheets, R, pandas and Praat write a missing value.
_MISSING = {"", "-", "?", "na", "n/a", "#n/a", "nan", "null", "none", "--undefined--", "#div/0!"}
_THOUSANDS = r"[+-]?[1-9]\d{{0,2}}(?:[{marks}]\d{{3}})+"
_AMBIGUOUS = re.compile(_THOUSANDS.format(marks=".,"))
_DECIMAL_MARK = re.compile(r"[+-]?[\d.,]*([.,])\d+(?:[eE][+-]?\d+)?")
_GROUPED = {
    ".": re.compile(_THOUSANDS.format(marks=", '\xa0\u202f") + r"(?=\.|$)"),
    ",": re.compile(_THOUSANDS.format(marks=". '\xa0\u202f") + r"(?=,|$)"),
}


@dataclass(frozen=True)
class Sheet:
    """`rows` maps each row's number, as a spreadsheet shows it, to its trimmed cells."""

    header: list[str]
    rows: dict[int, list[str]]
    separator: str

    def column(self, name: str) -> dict[int, str]:
        """A column's cells by row, whatever the header's letter case. Empty cells if absent."""
        at = next((at for at, title in enumerate(self.header) if key(title) == key(name)), None)
        if at is None:
            return dict.fromkeys(self.rows, "")
        return {row: cells[at] if at < len(cells) else "" for row, cells in self.rows.items()}

    def has(self, name: str) -> bool:
        return key(name) in map(key, self.header)

    def number(self, cell: str) -> float | None:
        """NaN for a missing value, and None for text that is not a number."""
        if cell.casefold() in _MISSING:
            return math.nan
        cell = cell.replace("\N{MINUS SIGN}", "-")
        if whole := _GROUPED[self._decimal_mark].match(cell):
            cell = re.sub(r"[^\d+-]", "", whole[0]) + cell[whole.end() :]
        try:
            value = float(cell.replace(self._decimal_mark, "."))
        except ValueError:
            return None
        return value if abs(value) < _LARGEST else math.nan

    @cached_property
    def _decimal_mark(self) -> str:
        """Decided for the whole file, since 1,234 alone could be read either way."""
        marks = Counter(
            found[1]
            for cells in self.rows.values()
            for cell in cells
            if (found := _DECIMAL_MARK.fullmatch(cell)) and not _AMBIGUOUS.fullmatch(cell)
        )
        if marks:
            return marks.most_common(1)[0][0]
        commas = any("," in cell for cells in self.rows.values() for cell in cells)
        return "," if commas and self.separator != "," else "."


def read_sheet(path: Path, required: set[str]) -> Sheet:
    """Read the table under the first row that names every `required` column."""
    if path.stat().st_size > _MOST_MB * 10**6:
        raise EdgeError(
            f"{path} is over {_MOST_MB} MB: give a row for each segment, not each frame"
        )
    text = unicodedata.normalize("NFC", path.read_text("utf-8-sig", errors="backslashreplace"))
    for separator in _SEPARATORS:
        try:
            if sheet := _read(text, separator, required):
                return sheet
        except csv.Error:
            continue
    raise EdgeError(
        f"{path} has no header row with the columns {' and '.join(sorted(required))}: "
        "add one, and save the file as CSV in UTF-8"
    )


def _read(text: str, separator: str, required: set[str]) -> Sheet | None:
    header: list[str] = []
    rows = {}
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    for number, raw in enumerate(reader, start=1):
        cells = [cell.strip() for cell in raw]
        if header:
            if any(cells) and cells != header:
                rows[number] = cells
        elif required <= set(map(key, cells)):
            header = cells
        elif number >= _HEADER_WITHIN:
            break
    return Sheet(header, rows, separator) if header else None
