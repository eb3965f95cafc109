"""Parsing a query, to say plainly what is wrong with it and to learn which tables it reads."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches

import sqlglot
from sqlglot import exp
from sqlglot.errors import ParseError, SqlglotError
from sqlglot.tokenizer_core import Token, TokenType

from billing_assets.core.text import one_line
from billing_assets.warehouse.ad_hoc.result import MOST_CHARACTERS, QueryError
from billing_assets.warehouse.dialect import Dialect

_ONLY_SELECT = "Only one SELECT can be run, and nothing can be written."
_OPENINGS = (TokenType.SELECT, TokenType.WITH, TokenType.FROM, TokenType.L_PAREN)
_INSTEAD = {
    **dict.fromkeys(("DESC", "DESCRIBE", "SHOW"), " See `billing sql --tables` and `--columns TABLE`."),
    **dict.fromkeys(("PIVOT", "UNPIVOT", "SUMMARIZE", "VALUES"), " Put it inside one: select * from (…)."),
}
# Python keeps a byte that is not UTF-8 as a surrogate, and UTF-16 is full of zeros.
_NOT_TEXT = re.compile(r"[\0\ud800-\udfff]")
_STATEMENTS = (exp.DML, exp.DDL, exp.Command, exp.Into)
_ROW_MAKERS = ("generate_series", "json_each", "json_tree")
# BigQuery's own, which compute from their arguments alone. Any other prefix is a dataset, or ML, AI, OBJ or KEYS.
_FUNCTION_PREFIXES = ("", "safe", "net", "safe.net", "hll_count")


@dataclass(frozen=True)
class Statement:
    text: str
    tree: exp.Query
    references: Sequence[tuple[exp.Table, str]]
    """Each place where it reads a table, with that table's name as `dataset.table`."""

    @property
    def tables(self) -> list[str]:
        return sorted({name for _, name in self.references})

    def mentions(self, column: str) -> bool:
        return any(each.name.lower() == column for each in self.tree.find_all(exp.Column))


def parse(text: str, dialect: Dialect, offered: Collection[str]) -> Statement:
    """`offered` names the tables that it may read, as `dataset.table`."""
    if len(text) > MOST_CHARACTERS:
        raise QueryError(f"The query has {len(text):,} characters, and the limit is {MOST_CHARACTERS:,}.")
    if _NOT_TEXT.search(text):
        raise QueryError("The query is not UTF-8 text. Save it as UTF-8.")
    text = text.removeprefix("\N{BYTE ORDER MARK}")
    try:
        tree = _only_select(text, dialect)
    except ParseError as error:
        at = error.errors[0] if error.errors else {}
        where = f" at line {at['line']}, near `{one_line(at['highlight'], 40)}`" if at.get("line") else ""
        raise QueryError(f"The query is not valid SQL{where}.") from None
    except SqlglotError:
        raise QueryError("The query is not valid SQL. Is a quote or a comment left open?") from None
    except RecursionError:
        raise QueryError("The query is nested too deeply.") from None
    return Statement(text, tree, list(_references(tree, offered)))


def table_named(written: str, offered: Collection[str]) -> str:
    """The dataset may be left out."""
    names = {name.partition(".")[2]: name for name in offered}
    if (name := names.get(written.lower(), written.lower())) in offered:
        return name
    raise QueryError(f"There is no table {one_line(written, 120)} to query. {_hint(written.lower(), names)}")


def _hint(written: str, names: Mapping[str, str]) -> str:
    table = written.rpartition(".")[2]
    if table in names:
        return f"Write {names[table]}, without a project or a dataset prefix."
    close = [f"Did you mean {names[each]}? " for each in get_close_matches(table, names, 1, 0.75)]
    return f"{''.join(close)}Only billing_marts and ops can be read; `billing sql --tables` lists their tables."


def _only_select(text: str, dialect: Dialect) -> exp.Query:
    tokens = sqlglot.tokenize(text, dialect.engine)
    while tokens and tokens[-1].token_type is TokenType.SEMICOLON:
        tokens.pop()
    if not tokens:
        raise QueryError("The query is empty.")
    if tokens[0].token_type not in _OPENINGS:
        word = one_line(tokens[0].text, 40).upper()
        raise QueryError(f"{_ONLY_SELECT} This starts with {word}.{_INSTEAD.get(word, '')}")
    if any(token.token_type is TokenType.SEMICOLON for token in tokens):
        raise QueryError(f"{_ONLY_SELECT} This has several statements.")
    if any(token.token_type is TokenType.PIPE_GT for token in tokens):
        # sqlglot folds the steps into one SELECT, so a sum after a LIMIT would be of every row.
        raise QueryError("Pipe syntax (|>) cannot be used. Write the steps with WITH.")
    if dialect.engine == "bigquery":
        _refuse_routines(tokens)
    [tree] = sqlglot.Dialect.get_or_raise(dialect.engine).parser().parse(tokens, text)
    if not isinstance(tree, exp.Query) or tree.find(*_STATEMENTS):
        raise QueryError(f"{_ONLY_SELECT} This would write.")
    return tree


def _refuse_routines(tokens: Sequence[Token]) -> None:
    """A function of a dataset can be a remote one, which sends its arguments to any server."""
    for position, token in enumerate(tokens):
        if position and token.token_type is TokenType.L_PAREN:
            start = position - 1
            while start >= 2 and tokens[start - 1].token_type is TokenType.DOT:
                start -= 2
            name = "".join(each.text for each in tokens[start:position])
            is_name = tokens[position - 1].token_type not in (TokenType.NUMBER, TokenType.STRING)
            if is_name and name.lower().rpartition(".")[0] not in _FUNCTION_PREFIXES:
                raise QueryError(f"{one_line(name, 120)}() cannot be called: only BigQuery's plain functions can.")


def _references(tree: exp.Query, offered: Collection[str]) -> Iterator[tuple[exp.Table, str]]:
    for source in tree.find_all(exp.Table, exp.Lateral):
        if isinstance(source.this, exp.Func):
            name = source.this.name if isinstance(source.this, exp.Anonymous) else source.this.sql_name()
            if name.lower() not in _ROW_MAKERS and not isinstance(source.this, exp.Unnest | exp.Explode):
                raise QueryError(f"{one_line(name, 60).lower()}() cannot be read: only billing_marts and ops can.")
        elif isinstance(source, exp.Table):
            written = ".".join(part.name for part in source.parts)
            if "." in written or written.lower() not in _named_queries(source):
                yield source, table_named(written, offered)


def _named_queries(table: exp.Table) -> Iterator[str]:
    """The names from WITH that hide a table here. Unless it is recursive, each sees only those before it."""
    node: exp.Expr = table
    while parent := node.parent:
        if isinstance(parent, exp.With):
            visible = parent.expressions if parent.recursive else parent.expressions[: node.index]
        else:
            visible = parent.ctes if isinstance(parent, exp.Query) and not isinstance(node, exp.With) else []
        yield from (each.alias.lower() for each in visible)
        node = parent
