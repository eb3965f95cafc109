"""Every row of a file is read, or the file is refused."""

import csv
import gzip
import io
import json
import random
from decimal import Decimal
from functools import cache

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from billing_assets.connector.files.columns import Column, FileFormat
from billing_assets.connector.files.listing import find_local_files
from billing_assets.connector.files.reader import FileReader
from billing_assets.core.errors import SourceError
from billing_assets.pipeline.ingest.load import fetch_context

START = Column("timestamp", "start", required=True)
COLUMNS = {"start": START, "cost": Column("numeric", "cost", required=True), "tags": Column("labels", "tags")}
HEADER = "service,start,note,cost\n"
# DuckDB reads text in buffers of 32 MB, and gives each thread a part of one.
SEAMS = (8_000_000, 16_000_000, 32_000_000, 2**25)
SMALL, LARGE = 120, 34_000


@pytest.fixture
def total(site):
    """The rows and cost that `read` finds, or the rows that `count` does."""
    project = site.configure("start_date = 2026-06-01").project

    def total(content, way="read"):
        site.write("in/bill", content)
        [file] = find_local_files(project.settings, "in/*")
        with fetch_context(project) as context, FileReader(context, FileFormat()) as reader:
            if way == "count":
                counts = reader.count(file, {"service": Column("string", "service")}, START, "a bill", "row_count")
                return reader.query(f"select coalesce(sum(row_count), 0) as rows from '{counts}'")[0]["rows"]
            rows = reader.read(file, COLUMNS, "a bill")
            total.notes = reader.notes
            sql = f"select count(start) as rows, coalesce(sum(cost), 0) as cost from ({rows})"
            return tuple(reader.query(sql, file)[0].values())

    return total


@cache
def rows(count):
    """The large file has long rows, since its size matters and not their number."""
    note = "n" * (1000 if count == LARGE else 10)
    return [
        {"service": "vm", "start": f"2026-06-{n % 28 + 1:02}T00:00:00Z", "note": note, "cost": f"{n % 97 + 1}.50"}
        for n in range(count)
    ]


def expected(count, way="read"):
    return count if way == "count" else (count, sum(Decimal(row["cost"]) for row in rows(LARGE)[:count]))


def written(form, count):
    if form == "csv":
        return (HEADER + "".join(",".join(row.values()) + "\n" for row in rows(count))).encode()
    objects = [json.dumps(row) for row in rows(count)]
    return ("\n".join(objects) + "\n" if form == "jsonl" else "[" + ",\n".join(objects) + "]").encode()


def place(chance, content):
    seams = [seam + chance.randint(-3000, 3000) for seam in SEAMS if seam < len(content)]
    return chance.choice([*seams, *(chance.randrange(300, len(content) - 1) for _ in range(3))])


def cut(chance, content):
    return content[: place(chance, content)]


def cut_after_a_comma(chance, content):
    return content[: content.rindex(b",", 0, place(chance, content)) + 1]


def zero_filled(chance, content):
    return cut(chance, content).ljust(len(content), b"\0")


def with_a_hole(chance, content):
    at, size = place(chance, content), chance.choice([1, 512, 4096, 3_000_000])
    return (content[:at] + bytes(size) + content[at + size :])[: len(content)]


def with_a_stray_quote(chance, content):
    at = content.rindex(b",", 0, place(chance, content)) + chance.choice([0, 1, 1, 1, 2])
    return content[:at] + b'"' + content[at:]


def with_two_stray_quotes(chance, content):
    """One opens a note and the other closes a later one, so that the rows between are a cell."""
    opening = content.rindex(b"nnnnnnnnn", 0, place(chance, content))
    opening = len(content[:opening].rstrip(b"n"))
    closing = content.rindex(b"n,", 0, opening + chance.choice([1500, 4000, 1_000_000, 9_000_000])) + 1
    return b'"'.join([content[:opening], content[opening:closing], content[closing:]])


DAMAGE = [cut, cut_after_a_comma, zero_filled, with_a_hole, with_a_stray_quote]


def outcome(total, content, way):
    try:
        return total(content, way)
    except SourceError as error:
        assert str(error).startswith("in/bill: ")
        return "refused"


@pytest.mark.parametrize("form", ["csv", "jsonl", "array"])
@pytest.mark.parametrize(("count", "rounds"), [(SMALL, 6), (LARGE, 2)])
def test_damaged_text_is_read_whole_or_refused(total, form, count, rounds):
    whole = written(form, count)
    assert (total(whole), total(whole, "count")) == (expected(count), count)
    for damage in [*DAMAGE, with_two_stray_quotes] if form == "csv" else DAMAGE:
        for seed in range(rounds):
            way = ("read", "count")[seed % 2]
            content = damage(random.Random(f"{form} {damage.__name__} {seed}"), whole)
            allowed = ["refused", expected(count, way)]
            if whole.startswith(content) and form != "array":
                # Nothing shows a cut at a line end. `count` reads no cost, so to it a cut there is at one too.
                is_at_a_line_end = b"\n" in whole[len(content) - 1 : len(content) + 1]
                if is_at_a_line_end or way == "count":
                    allowed.append(expected(content.rstrip().count(b"\n") + (form != "csv"), way))
            assert outcome(total, content, way) in allowed, (damage.__name__, seed)


@pytest.mark.parametrize("form", ["csv", "jsonl"])
@pytest.mark.parametrize("count", [SMALL, LARGE])
def test_a_gzip_file_of_several_members_is_read_whole_or_refused(total, form, count):
    text = written(form, count)
    # Without compression, changed bytes unpack well and only the checksum shows them.
    whole = b"".join(gzip.compress(part, compresslevel=0, mtime=0) for part in (text[:1000], text[1000:]))
    assert (total(whole), total(whole, "count")) == (expected(count), count)
    chance = random.Random(count)
    repriced = whole.replace(b"7.50", b"9.50", 1)
    for content in (repriced, whole[:-4], *(damage(chance, whole) for damage in (cut, zero_filled, with_a_hole))):
        assert outcome(total, content, chance.choice(["read", "count"])) == "refused"


@pytest.mark.parametrize("compression", ["none", "snappy", "zstd"])
def test_a_damaged_parquet_file_is_refused(total, compression):
    chance, count = random.Random(compression), 20_000
    costs = [chance.randrange(1, 2**62) for _ in range(count)]  # they do not compress, so a hole reads as values
    table = pa.table({"start": ["2026-06-01"] * count, "cost": costs})
    pq.write_table(table, buffer := io.BytesIO(), compression=compression, use_dictionary=["start"])
    whole = buffer.getvalue()
    assert total(whole) == (count, sum(costs))
    for at in chance.sample(range(len(whole) - 20_000), 4):
        for content in (whole[:at], whole[:at].ljust(len(whole), b"\0"), whole[:at] + bytes(8192) + whole[at + 8192 :]):
            assert outcome(total, content, "read") == "refused", at


def test_a_parquet_file_of_costs_that_really_are_zero_is_read(total):
    table = pa.table({"start": ["2026-06-01"] * 5001, "cost": [0.0] * 5000 + [2.0]})
    for compression in ("none", "snappy"):
        pq.write_table(table, buffer := io.BytesIO(), compression=compression, use_dictionary=False)
        assert total(buffer.getvalue()) == (5001, 2)


@pytest.mark.parametrize("way", ["read", "count"])
def test_a_stray_quote_and_a_zero_filled_download_are_refused_with_their_place(total, way):
    whole = written("csv", LARGE)
    lines = whole.split(b"\n")
    lines[5000] = lines[5000].replace(b",n", b',"n')
    with pytest.raises(SourceError, match=r"row 5001: .*a quote in it is not closed"):
        total(b"\n".join(lines), way)
    lines[5100] = lines[5100].replace(b"n,", b'n",')
    with pytest.raises(SourceError, match="row 5001: a stray quote in it is closed only in row 5101"):
        total(b"\n".join(lines), way)
    with pytest.raises(SourceError, match=r"damaged: it has zero bytes in line 7\d\d\d\."):
        total(whole[:8_000_000].ljust(len(whole), b"\0"), way)


ROW = "vm,2026-06-01,n,1.25\n"
TAGGED = 'start,cost,tags\n2026-06-01,1,"{""team"":""web""}"'
REFUSED = {
    "a quote opens the header's last name": ('start,cost,"note\n2026-06-01,1,n\n', "not closed"),
    "and a row closes it": ('start,cost,"note\n2026-06-01,1,n"\n2026-06-01,1,n\n', "closed only in row 2"),
    "quotes in neighbouring rows": (HEADER + '"' + ROW + ROW.replace("vm", 'vm"'), "closed only in row 3"),
    "cut before the first cell that is read": (HEADER + ROW + "v", "row 3: .*cut off"),
    "cut inside the last amount": (HEADER + (ROW * 60)[:-2], "its last cost stops early"),
    "the same in a short file": (HEADER + (ROW * 3).replace("1.25", "100.00")[:-5], "its last cost stops early"),
    "cut at a quote inside the last tags": (TAGGED[:-3], "its last tags stops early"),
    "cut after an array's comma": ('[{"start": "2026-06-01", "cost": 1},\n', "array does not end"),
    "nothing but zeros": ("\0" * 5000, "zero bytes in line 1"),
    "UTF-16 without a mark": ((HEADER + ROW).encode("utf-16-le"), "not UTF-8"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_damage_is_refused_with_its_cause(total, case):
    content, cause = REFUSED[case]
    with pytest.raises(SourceError, match=cause):
        total(content)


def test_whole_files_that_resemble_damaged_ones_are_read(total):
    notes = ["select a, b, c, d,\n  1, 2, 3, 4\nfrom t", 'a 5" disk', "x,y\n2026-06-01,z"]
    csv.writer(text := io.StringIO()).writerows(["vm", "2026-06-01", note, "1.25"] for note in notes)
    assert total(HEADER + text.getvalue()) == (3, Decimal("3.75"))
    assert total(HEADER + ROW.replace(",n,", ',5" disk,') * 2) == (2, Decimal("2.5"))
    assert total(HEADER.replace("note", '"a\nnote"') + ROW) == (1, Decimal("1.25"))
    assert total(HEADER + (ROW * 60).rstrip()) == (60, 75)
    assert total(TAGGED) == (1, 1)
    assert total.notes == []


def test_a_last_amount_that_may_be_whole_or_cut_is_read_with_a_note(total):
    assert total(HEADER + ROW * 2 + "vm,2026-06-01,n,3") == (3, Decimal("5.5"))
    assert total.notes == ["in/bill: no line end follows the last amount; check that it is not cut off"]


def row_of(form, size):
    if form.startswith("csv"):
        filler = ("n" * 99 + "\n" if form == "csv of many lines" else "n" * 100) * (size // 200)
        return f'{HEADER}{ROW}"{filler}",2026-06-01,"{filler}",1.25\n{ROW}'
    objects = [json.dumps({"start": "2026-06-01", "cost": 1.25, "note": "n" * length}) for length in (1, size, 1)]
    return {"jsonl": "\n".join(objects), "array": f"[{','.join(objects)}]", "joined": "\r".join(objects)}[form]


@pytest.mark.parametrize(
    ("form", "megabytes"), [("csv", 2), ("csv of many lines", 2), ("jsonl", 16), ("array", 16), ("joined", 16)]
)
def test_the_size_of_a_row_is_limited(total, form, megabytes):
    assert total(row_of(form, megabytes * 10**6 - 1000)) == (3, Decimal("3.75"))
    for size in (megabytes * 10**6 + 1000, 40 * 10**6):
        with pytest.raises(SourceError, match=f"longer than the limit of {megabytes} MB"):
            total(row_of(form, size))


@pytest.mark.parametrize("start", [HEADER + ROW, '{"start": "2026-06-01", "cost": 1}\n{"note": "'])
def test_a_huge_row_is_refused_without_reading_to_its_end(total, start):
    unreadable_after_200_mb = gzip.compress(start.encode()) + gzip.compress(b"n" * 10**6) * 200 + b"not gzip"
    with pytest.raises(SourceError, match=r"row [23]: it is longer than the limit"):
        total(unreadable_after_200_mb)


@pytest.mark.parametrize(
    ("within", "beyond", "cause"),
    [
        ("title\n" * 50 + HEADER + ROW, "title\n" * 51 + HEADER + ROW, "it has no column start"),
        (HEADER + ROW.replace("1.25", "9" * 24), HEADER + ROW.replace("1.25", "1" + "0" * 24), "not a number"),
        (HEADER + "vm,1990-01-01,n,1", HEADER + "vm,1989-12-31 23:59:59,n,1", "not a date"),
        (HEADER + "vm,2199-12-31 23:59:59,n,1", HEADER + "vm,2200-01-01,n,1", "not a date"),
    ],
    ids=["title rows", "digits", "first year", "last year"],
)
def test_the_other_limits_are_exact(total, within, beyond, cause):
    assert total(within)[0] == 1
    with pytest.raises(SourceError, match=cause):
        total(beyond)


def test_the_number_of_files_is_limited(site, monkeypatch):
    monkeypatch.setattr("billing_assets.connector.files.listing.MAX_FILES", 2)
    settings = site.configure("start_date = 2026-06-01").project.settings
    for name in "abc":
        site.write(f"in/{name}.csv", "")
    assert len(find_local_files(settings, "in/[ab].csv")) == 2
    with pytest.raises(SourceError, match="more than 2 files"):
        find_local_files(settings, "in")
