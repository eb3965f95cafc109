"""Keeps dbt from working out again what it has worked out before. It renders and runs the same SQL as without."""

import marshal
import os
from copy import deepcopy
from functools import cache
from hashlib import sha256
from itertools import accumulate, islice
from pathlib import Path

from tests.speed import SHARED, shared_folder


@cache
def install() -> None:
    from dbt.clients import yaml_helper
    from dbt_common.behavior_flags import BehaviorFlagRendered
    from dbt_common.clients import agate_helper
    from dbt_common.clients.jinja import MacroFuzzEnvironment
    from dbt_common.dataclass_schema import dbtClassMixin
    from dbt_common.tests import enable_test_caching

    from dbt import compilation
    from tests.speed import lazy_macros

    enable_test_caching()  # dbt's own switch: it keeps the syntax trees of macros
    MacroFuzzEnvironment.compile = _compiling_once(MacroFuzzEnvironment.compile)
    compilation.inject_ctes_into_sql = _injecting_into_the_head(compilation.inject_ctes_into_sql)
    dbtClassMixin.validate = classmethod(_validating_once(dbtClassMixin.validate.__func__))
    lazy_macros.install()
    # For the wording of a warning, dbt would search every loaded module for each frame of the stack.
    BehaviorFlagRendered._default_source = staticmethod(lambda: "dbt.adapters")
    agate_helper.empty_table = cache(agate_helper.empty_table)
    load_yaml = cache(yaml_helper.safe_load)
    yaml_helper.safe_load = lambda text: deepcopy(load_yaml(text))


def _compiling_once(compile_template):
    """For all processes of a test run."""
    compiled = {}

    def compile_once(environment, source, *arguments, **options):
        if arguments or options or not isinstance(source, str):
            return compile_template(environment, source, *arguments, **options)
        key = type(environment).__name__ + source
        if key not in compiled:
            compiled[key] = marshal.loads(kept(key, lambda: marshal.dumps(compile_template(environment, source))))
        return compiled[key]

    return compile_once


def kept(key: str, make) -> bytes:
    """What `make` gave for this key in any process of the test run."""
    if SHARED not in os.environ:  # The benchmarks use the harness too.
        return make()
    file = shared_folder() / sha256(key.encode(errors="surrogatepass")).hexdigest()
    if not file.exists():
        content = make()
        draft = Path(f"{file}.{os.urandom(8).hex()}")
        draft.write_bytes(content)
        draft.replace(file)
    return file.read_bytes()


def _validating_once(validate):
    valid = set()

    def validate_once(kind, data):
        if (key := (kind, repr(data))) not in valid:
            validate(kind, data)
            valid.add(key)

    return validate_once


def _injecting_into_the_head(inject):
    """dbt parses a whole model to find its first keyword, so it is given only the first three words."""
    from sqlparse import lexer, tokens

    def inject_into_head(sql, ctes):
        if not ctes:
            return sql
        read = accumulate(lexer.tokenize(sql), lambda last, new: (new[0], last[1] + new[1]))
        heads = (head for kind, head in read if kind not in tokens.Whitespace and kind not in tokens.Comment)
        head = next(islice(heads, 2, None), sql)
        return inject(head, ctes) + sql[len(head) :]

    return inject_into_head
