"""Times as files spell them. A date that could be read two ways is never guessed at."""

from dataclasses import dataclass

from blogroll.storage.files.staging import Staged

_CLOCKS = ("", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p")
_DAY_FIRST = ("%d/%m/%y", "%d/%m/%Y", "%d-%m-%Y")
_MONTH_FIRST = ("%m/%d/%y", "%m/%d/%Y", "%m-%d-%Y")
_UNMISTAKABLE = (
    *("%d.%m.%y", "%d.%m.%Y", "%Y-%m-%d", "%Y.%m.%d", "%Y/%m/%d", "%d-%b-%y", "%d-%b-%Y"),
    *("%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%a %d %b %Y", "%A %B %d %Y", "%Y%m%dT%H%M%SZ"),
)
# One call each: in a list of formats, DuckDB lets a row's offset carry over to the next rows.
_WITH_OFFSETS = ("%a, %d %b %Y %H:%M:%S %z", "%Y-%m-%d %H:%M:%S %z")
# With no name of a zone, since BST and its like stand for several.
_ISO = r"^\d{4}-[-\d]{3,5}([T ][\d:.]+(Z|[-+][\d:]+)?)?$"
_COMPACT_DATES = (1990_01_01, 2099_12_31)
_SPREADSHEET_DAYS = (36_526, 54_789)  # the years 2000 to 2049


@dataclass(frozen=True)
class TimeColumn:
    """SQL over `raw`."""

    seconds: str  # null where the cell is empty or not understood
    ambiguous: str = "false"


def read_times(staged: Staged, name: str) -> TimeColumn:
    cell, duck = f'"{name}"', staged.duck
    if duck.sql(f"SELECT {cell} FROM raw").types[0] != "VARCHAR":
        return TimeColumn(f"CAST({cell} AS DOUBLE)")
    # A cast that fails is slow, so the commonest failure is not tried.
    number = f"CASE WHEN NOT contains({cell}, ':') THEN TRY_CAST({cell} AS DOUBLE) END"
    is_iso = f"regexp_matches({cell}, '{_ISO}')"
    day_first, month_first = _parsed(cell, _DAY_FIRST), _parsed(cell, _MONTH_FIRST)
    [(least, most)] = duck.execute(f"SELECT min({number}), max({number}) FROM raw").fetchall()
    [(some_day_first, some_month_first)] = duck.execute(f"""
        SELECT bool_or({day_first} IS NOT NULL AND {month_first} IS NULL),
            bool_or({day_first} IS NULL AND {month_first} IS NOT NULL)
        FROM raw WHERE regexp_matches({cell}, '^\\d\\d?[-/]')
    """).fetchall()

    # A column shows its order by a day past the 12th. Without that, only 5/5/2024 and its like are safe.
    if some_day_first == some_month_first:
        either = f"coalesce({day_first}, {month_first})"
        slashed = f"CASE WHEN {day_first} <> {month_first} THEN NULL ELSE {either} END"
    else:
        slashed = day_first if some_day_first else month_first
    ambiguous = f"{day_first} <> {month_first}"
    numeric = number
    # As Unix seconds, such numbers would all fall within a few days of 1970.
    from_sheet = least is not None and staged.file.format in ("csv", "tsv")
    if from_sheet and _COMPACT_DATES[0] <= least <= most <= _COMPACT_DATES[1]:
        numeric = f"epoch(try_strptime({cell}, '%Y%m%d'))"
    elif from_sheet and _SPREADSHEET_DAYS[0] <= least <= most <= _SPREADSHEET_DAYS[1]:
        numeric, ambiguous = "NULL", f"({ambiguous} OR {number} IS NOT NULL)"
    zoned = ", ".join(f"epoch(try_strptime({cell}, '{format}'))" for format in _WITH_OFFSETS)
    seconds = f"""CASE WHEN {cell} IS NULL THEN NULL
        WHEN {is_iso} THEN epoch(TRY_CAST({cell} AS TIMESTAMPTZ))
        WHEN {number} IS NOT NULL THEN {numeric}
        ELSE coalesce({slashed}, {_parsed(cell, _UNMISTAKABLE)}, {zoned}) END"""
    return TimeColumn(seconds, ambiguous)


def _parsed(cell: str, dates: tuple[str, ...]) -> str:
    formats = [date + clock for date in dates for clock in _CLOCKS]
    return f"epoch(try_strptime(regexp_replace({cell}, ',| (UTC|GMT)$', '', 'g'), {formats}))"
