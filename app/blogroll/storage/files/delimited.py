"""CSV and TSV files: finding the header and the dialect, and reading rows as a spreadsheet numbers them."""

import csv
import gzip
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import IO

from blogroll import limits
from blogroll.errors import InvalidError
from blogroll.storage.files.tables import TableFile

NULL = "\\N"
_LINES_ABOVE_HEADER = 30
_ESCAPES = {"b": "\b", "f": "\f", "n": "\n", "r": "\r", "t": "\t", "v": "\v", "\\": "\\", "N": NULL}
_ESCAPE = re.compile(r"\\(.)")
_UNQUOTED_QUOTE = re.compile(r'(?:^|\t)"[^"\t\n]*"[^"\t\r\n]', re.MULTILINE)


@dataclass(frozen=True)
class Layout:
    header: list[str]
    lines_above: int
    delimiter: str
    escaped: bool  # with backslashes and no quoting, as by Postgres's COPY


def open_text(file: TableFile) -> IO[str]:
    opener = gzip.open if file.path.suffix.lower() == ".gz" else open
    return opener(file.path, "rt", encoding="utf-8-sig", newline="")


def column_name(heading: str) -> str:
    return heading.strip().lower()


def find_layout(file: TableFile) -> Layout:
    """The header is the line that names the most columns of the table, whatever stands above it."""
    csv.field_size_limit(limits.BODY_BYTES)
    with open_text(file) as text:
        lines = list(islice(text, _LINES_ABOVE_HEADER))
    if not lines:
        raise InvalidError(f"{file.path.name} is empty: it has not even a header.")
    known = set(file.form.columns)
    candidates = [
        (next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), []), number, delimiter)
        for number, line in enumerate(lines)
        for delimiter in ("\t,;|" if file.format == "tsv" else ",;\t|")
    ]
    header, number, delimiter = max(candidates, key=lambda each: len(known & set(map(column_name, each[0]))))
    return Layout(header, number, delimiter, delimiter == "\t" and _is_escaped(file))


def read_rows(file: TableFile, layout: Layout) -> Iterator[list[str]]:
    """Yield every row below the header, empty ones too."""
    with open_text(file) as text:
        lines = islice(text, layout.lines_above + 1, None)
        if layout.escaped:
            for line in lines:
                cells = line.rstrip("\r\n").split("\t")
                yield (
                    [_ESCAPE.sub(lambda match: _ESCAPES[match[1]], cell) for cell in cells]
                    if "\\" in line
                    else cells
                )
            return
        reader = csv.reader(lines, delimiter=layout.delimiter, skipinitialspace=True, strict=True)
        try:
            yield from reader
        except csv.Error as error:
            # Where later rows begin is now a guess, so this is never a row to skip.
            line_number = reader.line_num + layout.lines_above + 1
            raise InvalidError(
                f"{file.path.name}: a stray quote, at or above line {line_number}: {error}"
            ) from None


def _is_escaped(file: TableFile) -> bool:
    """Whether every backslash is one of COPY's, and either some are there or a quote cannot be quoting."""
    evidence = False
    with open_text(file) as text:
        while block := "".join(text.readlines(2**20)):
            escapes = set(_ESCAPE.findall(block))
            if not escapes <= _ESCAPES.keys():
                return False
            evidence = evidence or bool(escapes or ('"' in block and _UNQUOTED_QUOTE.search(block)))
    return evidence
