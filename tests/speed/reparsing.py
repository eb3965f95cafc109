"""Sites with other source types differ in a few models, so dbt's partial parsing need go over only those."""

import os
import re
from contextlib import contextmanager, suppress
from hashlib import sha256
from unittest import mock

from tests.speed import SHARED, shared_folder
from tools.statement_shapes import DATASET_PREFIX


def for_this_site(pickled: bytes) -> bytes:
    """Gives what was parsed for another site on the emulator this one's datasets, whose names are as long."""
    prefix = os.environ["BILLING_DBT_DATASET_PREFIX"]
    return (
        re.sub(DATASET_PREFIX.encode(), prefix.encode(), pickled) if re.fullmatch(DATASET_PREFIX, prefix) else pickled
    )


@contextmanager
def from_an_earlier_parse(key: str):
    """Of any process in the test run. dbt's check of the profile is skipped, so `key` must hold all that matters."""
    from dbt.contracts.graph.manifest import Manifest
    from dbt.parser.manifest import ManifestLoader, extended_mashumaro_encoder, extended_mashumuro_decoder

    if SHARED not in os.environ:  # The benchmarks use the harness too.
        yield
        return
    file = shared_folder() / f"parsed-{sha256(key.encode()).hexdigest()}"

    def read(loader):
        with suppress(FileNotFoundError):
            return Manifest.from_msgpack(for_this_site(file.read_bytes()), decoder=extended_mashumuro_decoder)

    def write(loader):
        if not file.exists():
            draft = file.with_suffix(f".{os.getpid()}")
            draft.write_bytes(loader.manifest.to_msgpack(extended_mashumaro_encoder))
            draft.replace(file)

    with mock.patch.multiple(
        ManifestLoader, read_manifest_for_partial_parse=read, write_manifest_for_partial_parse=write
    ):
        yield
