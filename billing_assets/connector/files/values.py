"""DuckDB SQL that turns a cell into a typed value, or stops with the cause.

Each expression tries the standard spelling first, so that a clean file pays for nothing else.
"""

from dataclasses import dataclass
from typing import Literal

from billing_assets.connector.files.columns import Kind
from billing_assets.connector.files.credits import NOT_CREDITS, credits_from_text
from billing_assets.warehouse.dialect import DUCKDB

REFUSAL = "billing-assets refuses: "
NOT_LABELS = "''"
"""What a `labels` cell gives when it holds something else, such as plain text. Its row still has a cost."""
SQL_TYPES: dict[Kind, str] = {
    "string": "varchar",
    "int64": "bigint",
    "numeric": "decimal(38, 9)",
    "bool": "boolean",
    "timestamp": "timestamp",
    "json": "varchar",
    "labels": "varchar",
    "credits": "struct(type varchar, name varchar, amount decimal(33, 9))[]",
}
# Wider casts are several times slower, and few amounts need them.
_NARROW = "decimal(18, 9)"
_PLACEHOLDERS = "'', 'NULL', 'null'"
_BLANKS = " \t\u00a0"
_CLOCKS = ("", " %H:%M:%S", " %H:%M", " %I:%M:%S %p", " %I:%M %p", " %H:%M:%S.%f")
_COMMON_CLOCKS = ("T__:__:__Z", "T__:__:__.000Z", " __:__:__")
_NAMED_DAYS = ("%d %b %y", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%a %d %b %Y", "%A %B %d %Y")
_FIRST_YEAR, _LAST_YEAR = 1990, 2199


@dataclass(frozen=True)
class Spelling:
    """How one file writes its values. None means that nothing has settled it."""

    date_order: Literal["dmy", "mdy"] | None
    decimal_mark: Literal[".", ","] | None
    point_is_decimal: bool
    """Whether 1.234 is a little over one, while `decimal_mark` is unsettled."""
    position: str | None = None
    """The column that places a row in an error, where the scan has one."""
    rows_above: int = 0
    """What to add to the position, for the number that an editor would show."""
    is_usually_month_first: bool = False
    is_private: bool = False

    def refuse(self, cause: str, name: str = "", value: str | None = None) -> str:
        shown = [f"' `', left(cast({value} as varchar), 60), '`'"] if value and not self.is_private else []
        rest = [DUCKDB.text(f": {name}".rstrip()), *shown, DUCKDB.text(f" {cause}")]
        if not self.position:
            return refusal("'a row'", *rest)
        # Where refusals share a part, such as the number as text, DuckDB works it out ahead for every row.
        return refusal(
            f"format('row {{}}{{}}', scanned.{self.position} + {self.rows_above}, concat({', '.join(rest)}))"
        )


def refusal(*parts: str) -> str:
    """Stops the query. The parts are SQL, and make up what the user reads after the file's name."""
    return f"error(concat({DUCKDB.text(REFUSAL)}, {', '.join(parts)}))"


def tidied(text: str) -> str:
    """Trimmed, and without a placeholder. Looking at the ends first is ten times faster than trimming every cell."""
    bare = without_placeholder(f"trim({text}, '{_BLANKS}')")
    return f"case when {_is_null_word(text)} then null when {_may_be_padded(text)} then {bare} else {text} end"


def may_be_untidy(text: str) -> str:
    return f"{_is_null_word(text)} or {_may_be_padded(text)}"


def _is_null_word(text: str) -> str:
    return f"{text} = 'NULL' or {text} = 'null'"


def _may_be_padded(text: str) -> str:
    ends = " or ".join(f"ends_with({text}, '{blank}')" for blank in _BLANKS)
    return f"{text} < '!' or {text} >= '\u00a0' or {ends}"


def tidied_id(key: str) -> str:
    """Data frames write the id 12 as 12.0 once its column has a gap."""
    return rf"""case
        when starts_with({key}, ' ') or ends_with({key}, ' ') or ends_with({key}, '.0')
        then nullif(regexp_replace(trim({key}), '^(\d+)\.0$', '\1'), '') else {key}
    end"""


def without_placeholder(text: str) -> str:
    return f"case when {text} in ({_PLACEHOLDERS}) then null else {text} end"


def shortcut(kind: Kind, value: str, type_id: str) -> tuple[str, str] | None:
    """For a Parquet value: a test for an unusual one, and what all others simply are."""
    if kind == "timestamp" and type_id.startswith(("timestamp", "date")):
        moment = _moment(value, type_id)  # null for `infinity` too
        return f"not coalesce({_is_plausible(moment)}, {value} is null)", moment
    if (kind, type_id) == ("string", "varchar"):
        return f"{value} in ({_PLACEHOLDERS})", value
    if (kind, type_id) == ("labels", "varchar"):
        is_none = f"{value} in ({_PLACEHOLDERS}, '[]', '{{}}')"
        is_object = f"starts_with({value}, '{{') and json_valid({value}) and {_has_no_empty_value(value)}"
        return f"not ({is_none} or ({is_object}))", f"case when {is_none} then null else {value} end"
    return None


def from_text(kind: Kind, text: str, name: str, spelling: Spelling) -> str:
    if kind == "string":
        return text
    parsers = {"timestamp": _timestamp, "bool": _bool, "json": _json, "labels": _labels, "credits": _credits}
    parse = parsers.get(kind, _number)
    return f"cast(case when {text} is not null then {parse(text, name, spelling)} end as {SQL_TYPES[kind]})"


def from_typed(kind: Kind, value: str, type_id: str, name: str, spelling: Spelling, narrowed: str | None) -> str:
    """A Parquet value that is not text."""
    if type_id in ("struct", "list", "map"):
        text = f"cast(to_json({value}) as varchar)"
        if kind == "labels" and type_id == "list":
            return _pairs_as_object(value)
        return text if kind in ("json", "string") else from_text(kind, text, name, spelling)
    if kind == "timestamp" and type_id.startswith(("timestamp", "date")):
        moment = _moment(value, type_id)
        refusal = spelling.refuse("is not a plausible date.", name, value)
        return f"case when {value} is null or {_is_plausible(moment)} then {moment} else {refusal} end"
    if kind == "numeric" and type_id not in ("boolean", "blob"):
        refusal = spelling.refuse("is not a number.", name, value)
        return f"case when {value} is not null then coalesce({_plain_number(value, narrowed)}, {refusal}) end"
    return from_text(kind, f"cast({value} as varchar)", name, spelling)


def _moment(value: str, type_id: str) -> str:
    # Adding microseconds avoids a slow trip through time zones.
    return f"make_timestamp(epoch_us({value}))" if "zone" in type_id else f"cast({value} as timestamp)"


def _plain_number(value: str, narrowed: str | None = None) -> str:
    wide = SQL_TYPES["numeric"]
    # BigQuery's NUMERIC must also hold the sums.
    tries = (f"try_cast({narrowed or value} as {_NARROW})", f"try_cast({value} as decimal(33, 9))")
    return f"coalesce({', '.join(f'cast({each} as {wide})' for each in tries)})"


def _number(text: str, name: str, spelling: Spelling) -> str:
    # Currency signs, spaces and apostrophes go; a minus may be typographic, trailing or a pair of brackets.
    bare = f"regexp_replace(replace({text}, '\u2212', '-'), '[\\s\u00a0\u202f''\u2019$€£¥]', '', 'g')"
    bare = f"regexp_replace({bare}, '^\\((.*)\\)$|^([^-]*)-$', '-\\1\\2')"

    def written_with(mark: str) -> str:
        other = "," if mark == "." else "."
        shape = rf"[-+]?([1-9]\d{{0,2}}([{other}]\d\d\d?)*[{other}]\d{{3}}|\d*)([{mark}]\d*)?([eE][-+]?\d+)?"
        plain = _plain_number(f"replace(replace(n, '{other}', ''), ',', '.')")
        return f"when regexp_full_match(n, '{shape}') then {plain}"

    if mark := spelling.decimal_mark:
        cases, advice = written_with(mark), f" with `{mark}` as its decimal mark"
    else:
        doubt = 'may or may not be thousands. Set decimal_mark = "." or decimal_mark = "," for this source.'
        cases = rf"when regexp_full_match(n, '[-+]?[1-9]\d{{0,2}}[.,]\d{{3}}') then {spelling.refuse(doubt, name, 'n')}"
        cases, advice = f"{cases} {written_with('.')} {written_with(',')}", ""
    tries = [_plain_number(text)] if mark == "." or (not mark and spelling.point_is_decimal) else []
    tries += [_let("n", bare, f"case {cases} end"), spelling.refuse(f"is not a number{advice}.", name, text)]
    return f"coalesce({', '.join(tries)})"


def _timestamp(text: str, name: str, spelling: Spelling) -> str:
    # A cast to a plain timestamp drops an offset and PM, and any cast takes 4/1/25 for the year 4.
    standard = r"20\d\d-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d{})?)?(Z| UTC|\+00(:00)?)?)?"
    words = f"trim(regexp_replace({text}, '[\\s,/\u00a0\u202f]+|-', ' ', 'g'))"
    words = rf"regexp_replace({words}, '^(\d+)\. ?(\d+)\. ?(\d+)', '\1 \2 \3')"
    words = rf"regexp_replace({words}, ' ?(UTC|GMT|Z)$', '')"

    def parsed(*days: str) -> str:
        return f"cast(try_strptime(w, {[day + clock for day in days for clock in _CLOCKS]}) as timestamp)"

    day_first, month_first = parsed("%d %m %y", "%d %m %Y"), parsed("%m %d %y", "%m %d %Y")
    doubt = 'could be day first or month first. Set date_order = "dmy" or date_order = "mdy" for this source.'
    unsettled = (
        rf"case when regexp_matches({text}, '^\d+\.') then {day_first} "
        f"when {day_first} != {month_first} then {spelling.refuse(doubt, name, text)} "
        f"else coalesce({day_first}, {month_first}) end"
    )
    if spelling.is_usually_month_first:
        unsettled = rf"case when regexp_matches({text}, '^\d+\.') then {day_first} else {month_first} end"
    numbered = {"dmy": day_first, "mdy": month_first, None: unsettled}[spelling.date_order]
    other = rf"""case
        when regexp_matches({text}, '^\d{{4}}-.*\d:\d\d.*[-+]\d\d(:?\d\d)?$')
            then cast(try_cast(regexp_replace({text}, ' ([-+])', '\1') as timestamptz) as timestamp)
        when regexp_matches({text}, '\d:\d\d.*[-+]\d') then null
        when regexp_matches(w, '^\d{{4}} ') then {parsed("%Y %m %d")}
        when regexp_matches(w, '^\d\d? \d\d? ') then {numbered}
        when regexp_full_match(w, '\d{{8}}') then try_strptime(w, '%Y%m%d')
        when regexp_full_match(w, '\d{{5}}([.,]\d+)?')
            then timestamp '1899-12-30' + to_seconds(round(cast(replace(w, ',', '.') as double) * 86400))
        when regexp_full_match(w, '\d{{10}}(\.\d+)?|\d\.\d+[eE]\+?9')
            then make_timestamp(cast(cast(w as double) * 1e6 as bigint))
        when regexp_full_match(w, '\d{{13}}|\d{{16}}') then make_timestamp(cast(rpad(w, 16, '0') as bigint))
        else {parsed(*_NAMED_DAYS)}
    end"""
    plausible = _let("t", _let("w", words, other), f"case when {_is_plausible('t')} then t end")
    refusal = spelling.refuse("is not a date. Write it as 2026-09-01T00:00:00Z.", name, text)
    # The cast to milliseconds is twice as fast, and `like` three times as fast as a regular expression.
    is_common = " or ".join(f"{text} like '20__-__-__{clock}'" for clock in _COMMON_CLOCKS)
    first = f"""case
        when {is_common} then try_cast({text} as timestamp_ms)::timestamp
        when regexp_full_match({text}, '{standard.format("{1,3}")}') then try_cast({text} as timestamp_ms)::timestamp
        when regexp_full_match({text}, '{standard.format("+")}') then try_cast({text} as timestamp)
    end"""
    if spelling.date_order == "mdy" or (spelling.is_usually_month_first and not spelling.date_order):
        first += rf", case when regexp_full_match({text}, '\d+/\d+/20\d\d') then try_strptime({text}, '%m/%d/%Y') end"
    return f"coalesce({first}, {plausible}, {refusal})"


def _is_plausible(moment: str) -> str:
    return f"{moment} between timestamp '{_FIRST_YEAR}-01-01' and timestamp '{_LAST_YEAR}-12-31 23:59:59.999999'"


def _bool(text: str, name: str, spelling: Spelling) -> str:
    return f"coalesce(try_cast({text} as boolean), {spelling.refuse('is neither true nor false.', name, text)})"


def _json(text: str, name: str, spelling: Spelling) -> str:
    return f"case when json_valid({text}) then {text} else {spelling.refuse('is not JSON.', name, text)} end"


def _credits(text: str, name: str, spelling: Spelling) -> str:
    return credits_from_text(text, spelling.refuse(NOT_CREDITS, name, text))


def _labels(text: str, name: str, spelling: Spelling) -> str:
    def from_pairs(key: str, value: str) -> str:
        parsed = f"""from_json({text}, '[{{"{key}": "varchar", "{value}": "varchar"}}]')"""
        return _let("pairs", parsed, _pairs_as_object("pairs"))

    # Google's FOCUS export capitalizes the two names.
    pairs = rf"""case
        when regexp_matches({text}, '"Key"\s*:') then {from_pairs("Key", "Value")}
        when regexp_matches({text}, '"key"\s*:') then {from_pairs("key", "value")}
        else {NOT_LABELS}
    end"""
    braced = f"'{{' || {text} || '}}'"
    return f"""case
        when {text} in ('[]', '{{}}') then null
        when starts_with({text}, '{{') and json_valid({text}) then {_filled_first(text)}
        when starts_with({text}, '[') and json_valid({text}) then {pairs}
        when json_valid({braced}) then {_filled_first(braced)}
        else {NOT_LABELS}
    end"""


def _filled_first(labels: str) -> str:
    """Rules ignore a key's case and take its first value, so an empty `Team` must not come before `team`."""
    members = f"list_zip(json_keys({labels}), json_extract({labels}, '$.*'))"
    is_empty = """cast(member[2] as varchar) in ('""', 'null')"""
    filled, empty = (
        f"[concat(to_json(member[1]), ':', member[2]) for member in {members} if {test}]"
        for test in (f"not {is_empty}", is_empty)
    )
    return f"""case
        when {_has_no_empty_value(labels)} then {labels}
        when list_unique(json_keys(lower({labels}))) = len(json_keys({labels})) then {labels}
        else concat('{{', array_to_string({filled} || {empty}, ','), '}}')
    end"""


def _has_no_empty_value(labels: str) -> str:
    return f"""not contains({labels}, '""') and not contains({labels}, 'null')"""


def _pairs_as_object(pairs: str) -> str:
    """Null without any key. Joining text is twice as fast as writing a map as JSON, and takes a repeated key."""
    member = "to_json(pair['key']::varchar) || ':' || coalesce(to_json(pair['value'])::varchar, 'null')"
    joined = f"'{{' || list_aggregate([{member} for pair in {pairs}], 'string_agg') || '}}'"
    has_empty = f"list_contains([coalesce(pair['value']::varchar, '') for pair in {pairs}], '')"
    return f"case when {has_empty} then {_let('joined', joined, _filled_first('joined'))} else {joined} end"


def _let(name: str, value: str, body: str) -> str:
    """Evaluate `value` once, and only for the rows that get this far."""
    return f"list_transform([{value}], lambda {name}: {body})[1]"
