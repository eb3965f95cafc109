"""The `[warehouse]` table."""

from decimal import Decimal
from pathlib import Path
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import Field, model_validator

from billing_assets.config.section import Section
from billing_assets.core.loopback import is_loopback

MIB = 2**20


class WarehouseSettings(Section):
    engine: Literal["duckdb", "bigquery"] = "duckdb"
    path: Path | None = None
    memory_limit: Annotated[str, Field(pattern=r"^\d+(\.\d+)? ?[MG]i?B$")] = "1500MB"
    # These also apply on DuckDB, to the sources that read a BigQuery table.
    project: Annotated[str, Field(pattern=r"^([a-z0-9.-]+:)?[a-z0-9-]+$")] | None = None
    location: Annotated[str, Field(pattern=r"^[A-Za-z0-9-]+$")] = "US"
    dataset_prefix: Annotated[str, Field(pattern=r"^[A-Za-z0-9_]*$")] = ""
    # BigQuery reads 0 as no cap, and bills every query at least 10 MiB.
    maximum_bytes_billed: Annotated[int, Field(ge=10 * MIB)] = 20 * 1024 * MIB
    api_endpoint: Annotated[str, Field(pattern=r"^https?://\S+$")] | None = None

    @model_validator(mode="after")
    def _emulator_names_its_project(self) -> Self:
        if self.is_emulator and not self.project:
            raise ValueError("set `project`: an emulator has no credentials to take it from")
        return self

    @property
    def memory_limit_bytes(self) -> int:
        number = self.memory_limit.rstrip(" MGiB")
        unit = self.memory_limit.removeprefix(number).strip()
        return int(Decimal(number) * {"MB": 10**6, "GB": 10**9, "MiB": MIB, "GiB": 1024 * MIB}[unit])

    @property
    def is_emulator(self) -> bool:
        return is_loopback(urlsplit(self.api_endpoint or "").hostname)
