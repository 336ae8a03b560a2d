import csv
import errno
import io
import itertools
import json
import os
import zipfile
from datetime import date
from decimal import Decimal

import pyarrow as pa
import pyarrow.csv
import pyarrow.feather
import pyarrow.parquet as pq
import pytest
from conftest import read_jsonl, write_jsonl
from hypothesis import given
from hypothesis import strategies as st

import semhash_llm
from semhash_llm.io.json_text import array_items

TEXT = 'The "old" mill,\nby the weir, reopens in spring.'
CSV = f'id,text,n\r\n007,"{TEXT.replace(chr(34), chr(34) * 2)}",1.10\r\n9007199254740993,Another line.,2\r\n'
CSV_COPY = CSV + CSV.split("\r\n")[1].replace("007", "008") + "\r\n"
WRITERS = {
    "parquet": lambda rows, stream: pq.write_table(rows, stream, 7),
    "arrow": lambda rows, stream: pyarrow.feather.write_feather(rows, stream, chunksize=7),
    "csv": pyarrow.csv.write_csv,
    "json": lambda rows, stream: stream.write(json.dumps(rows.to_pylist()).encode()),
    "jsonl": lambda rows, stream: stream.write("\n".join(map(json.dumps, rows.to_pylist())).encode()),
}
READERS = {
    "parquet": lambda data: pq.read_table(pa.BufferReader(data)).to_pylist(),
    "arrow": lambda data: pa.ipc.open_file(data).read_all().to_pylist(),
    "csv": lambda data: list(csv.DictReader(io.StringIO(data.decode(), newline=""))),
    "json": json.loads,
    "jsonl": lambda data: list(map(json.loads, data.splitlines())),
}


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def table():
    columns = {"id": [2**53 + 1, 2, 3], "text": [TEXT, None, TEXT], "day": [date(2020, 1, 2)] * 3, "fee": [Decimal("1.10")] * 3}
    return pa.table(columns | {"kind": pa.array("aba").dictionary_encode(), "tags": [["x"], [], None]}, metadata={"owner": "us"})


def test_parquet_keeps_its_types_metadata_and_codec(cli, tmp_path, out):
    with pq.ParquetWriter(source := tmp_path / "in.parquet", table().schema, compression="zstd") as writer:
        writer.write_table(table())
        writer.add_key_value_metadata({"late": "key"})
    cli("dedup", source, "-o", out)
    kept, before = pq.ParquetFile(out / "kept/in.parquet"), pq.ParquetFile(source)
    assert kept.read().equals(before.read().slice(0, 2), check_metadata=True)
    assert (kept.metadata.metadata[b"late"], kept.metadata.row_group(0).column(0).compression) == (b"key", "ZSTD")
    assert read_jsonl(out / "removed.jsonl")[0]["kept_id"] == 2**53 + 1


@pytest.mark.parametrize("kind", ["file", "stream"])
def test_arrow(kind, cli, tmp_path, out):
    with getattr(pa.ipc, f"new_{kind}")(source := tmp_path / "in.arrow", table().schema) as writer:
        writer.write_table(table())
    cli("dedup", source, "-o", out)
    assert getattr(pa.ipc, f"open_{kind}")(out / "kept/in.arrow").read_all().equals(table().slice(0, 2), check_metadata=True)


def test_a_json_array_stays_an_array(cli, tmp_path, out):
    rows = [{"text": TEXT, "n": 1}, {"text": "Other ] , text"}, {"text": TEXT}]
    (source := tmp_path / "in.json").write_text("\ufeff" + json.dumps(rows, indent=2))
    cli("dedup", source, "-o", out)
    assert json.loads((out / "kept/in.json").read_text()) == rows[:2]
    source.write_text(json.dumps(rows)[:-1])
    assert "not a valid JSON array" in cli("dedup", source, "-o", tmp_path / "other", fails=True)


@pytest.mark.parametrize("mark", ["", "\ufeff"])
def test_csv_rows_come_out_as_they_were_written(mark, cli, tmp_path, out):
    (source := tmp_path / "in.csv").write_bytes((mark + CSV_COPY).encode())
    cli("dedup", source, "-o", out)
    assert (out / "kept/in.csv").read_bytes() == (mark + CSV).encode()
    [row] = read_jsonl(out / "removed.jsonl")
    assert (row["id"], row["kept_id"], row["location"]["line"]) == ("008", "007", 5)


@pytest.mark.parametrize(
    "saved, cure",
    [
        (b'id;text\n1;"Fir, yew"\n2;"Fir, yew"\n', ["--delimiter", ";"]),
        (b"Export of 3 May\n\nid,text\n1,Fir\n2,Fir\n", ["--skip-rows", "2"]),
        (b"id,text\n1,Caf\xe9\n2,Caf\xe9\n", ["--encoding", "cp1252"]),
        (b'id,text\n1,"Fir" she said\n2,"Fir" she said\n', ["--no-quotes"]),
    ],
)
def test_a_csv_file_saved_another_way_names_the_option_that_cures_it(saved, cure, cli, tmp_path, out):
    (source := tmp_path / "in.csv").write_bytes(saved)
    message = cli("dedup", source, "-o", out, fails=True)
    assert all(part in message for part in cure)
    cli("dedup", source, "-o", out, *cure)
    assert (out / "kept/in.csv").read_bytes() == b"".join(saved.splitlines(keepends=True)[:-1])


def test_a_row_with_too_many_cells_is_rejected_or_stops_a_strict_run(cli, tmp_path, out):
    (source := tmp_path / "in.tsv").write_text("id\ttext\n1\tFir\n2\tYew\tstray\n")
    assert "line 3" in cli("dedup", source, "-o", out, "--strict", fails=True)
    cli("dedup", source, "-o", out)
    assert [row["line"] for row in read_jsonl(out / "rejected.jsonl")] == [3]


def test_a_folder_of_documents(cli, tmp_path, out, articles):
    (folder := tmp_path / "docs" / "old").mkdir(parents=True)
    for name, text in {
        "a.md": articles[0],
        "old/a.md": articles[0].upper(),
        "old/b.txt": articles[1],
        "c.pdf": "%PDF",
        ".hidden": "",
    }.items():
        (folder.parent / name).write_text(text)
    cli("dedup", folder.parent, "-o", out, "--keep", "first")
    assert sorted(path.relative_to(out / "kept").as_posix() for path in out.glob("kept/**/*.*")) == ["a.md", "old/b.txt"]
    assert read_jsonl(out / "removed.jsonl")[0]["id"] == str(folder / "a.md")
    assert [row["file"] for row in read_jsonl(out / "rejected.jsonl")] == [str(folder.parent / "c.pdf")]


def test_globs_urls_and_mixed_formats(cli, tmp_path, out):
    write_jsonl(tmp_path / "part-1.jsonl", [{"text": TEXT}])
    with zipfile.ZipFile(tmp_path / "more.zip", "w") as archive:
        archive.writestr("more.csv", CSV)
    cli("dedup", tmp_path / "part-*.jsonl", f"zip://more.csv::file://{tmp_path}/more.zip", "-o", out)
    assert [row["id"] for row in read_jsonl(out / "removed.jsonl")] == ["007"]
    assert (out / "kept/more.csv").exists()


def test_nested_fields_are_read_and_cut(cli, tmp_path, out, sample):
    rows = [{"meta": {"key": row["id"], "body": row["text"]}} for row in sample if row["kind"] == "keep-host"]
    pq.write_table(pa.Table.from_pylist(rows), tmp_path / "in.parquet")
    expected = semhash_llm.dedup(rows, text_field="meta.body", cut_fragments=True).kept
    assert sum(row not in rows for row in expected) == 8
    for source, read in (
        (write_jsonl(tmp_path / "in.jsonl", rows), read_jsonl),
        (tmp_path / "in.parquet", lambda path: pq.read_table(path).to_pylist()),
    ):
        cli("dedup", source, "-o", out, "--overwrite", "--text-field", "meta.body", "--id-field", "meta.key", "--cut-fragments")
        assert read(out / "kept" / source.name) == expected


def test_chats_differ_by_any_turn_role_or_tool_call(articles):
    def chat(answer, role="assistant", **more):
        return {
            "messages": [
                {"role": "user", "content": f"{articles[0]} How many were there?"},
                {"role": role, "content": answer, **more},
            ]
        }

    chats = [
        chat("12"),
        chat("13"),
        chat("12", "system"),
        chat(None, tool={"name": "count"}),
        chat(None, tool={"name": "search"}),
        chat("12"),
    ]
    assert semhash_llm.dedup(chats, text_field="messages", cut_fragments=True).kept == chats[:5]


def test_annotating_keeps_every_record_in_every_format(cli, tmp_path, out):
    (tmp_path / "in.csv").write_bytes(CSV.encode())
    pq.write_table(table(), tmp_path / "in.parquet")
    inputs = write_jsonl(tmp_path / "in.jsonl", [{"text": TEXT}, {}]), tmp_path / "in.csv", tmp_path / "in.parquet"
    cli("dedup", *inputs, "-o", out, "--annotate")
    with (out / "kept/in.csv").open(newline="") as file:
        rows = [*read_jsonl(out / "kept/in.jsonl"), *csv.DictReader(file), *pq.read_table(out / "kept/in.parquet").to_pylist()]
    marks = [(int(row["dedup_cluster"]), int(row["dedup_cluster_size"]), row["dedup_verdict"]) for row in rows]
    assert marks == [
        (0, 4, "kept"),
        (1, 1, "kept"),
        (0, 4, "exact"),
        (3, 1, "kept"),
        (0, 4, "exact"),
        (5, 1, "kept"),
        (0, 4, "exact"),
    ]
    assert (rows[2]["text"], rows[2]["n"]) == (TEXT, "1.10")
    assert "already have" in cli("dedup", out / "kept/in.jsonl", "-o", tmp_path / "again", "--annotate", fails=True)


def test_a_dry_run_writes_findings_only(cli, tmp_path, out):
    cli("dedup", write_jsonl(tmp_path / "in.jsonl", [{"text": TEXT}] * 2), "-o", out, "--dry-run")
    assert len(read_jsonl(out / "removed.jsonl")) == 1
    assert not (out / "kept").exists()


@given(st.lists(st.dictionaries(st.text(max_size=3), st.text(max_size=40) | st.integers(), max_size=2), max_size=5), st.data())
def test_an_array_is_split_the_same_wherever_its_pieces_end(rows, data):
    text = json.dumps(rows, indent=data.draw(st.sampled_from([None, 1]))) + data.draw(st.sampled_from(["", "\n"]))
    cuts = sorted(data.draw(st.sets(st.integers(min(4, len(text)), len(text)))) | {0, len(text)})
    assert list(map(json.loads, array_items(text[a:b] for a, b in itertools.pairwise(cuts)))) == rows


@pytest.mark.parametrize("suffix", ["parquet", "arrow", "csv", "json", "parquet.gz", "jsonl.gz"])
def test_a_file_of_many_chunks_gives_what_its_records_do(suffix, tmp_path, out, sample, small_batches):
    rows = [{"id": row["id"], "text": row["text"]} for row in sample]
    with pa.output_stream(source := tmp_path / f"in.{suffix}") as stream:
        WRITERS[suffix.split(".")[0]](pa.Table.from_pylist(rows), stream)
    semhash_llm.dedup_files(source, out, cut_fragments=True)
    expected = semhash_llm.dedup(rows, cut_fragments=True)
    assert READERS[suffix.split(".")[0]](pa.input_stream(out / "kept" / source.name).read()) == expected.kept
    assert [row["id"] for row in read_jsonl(out / "removed.jsonl")] == [row["id"] for row in expected.removed]


def test_rows_of_empty_cells_are_blank_lines(cli, tmp_path, out):
    (source := tmp_path / "in.csv").write_text("id,text\n1,Fir\n,\n2,\n,\n")
    cli("dedup", source, "-o", out)
    assert (out / "kept/in.csv").read_text() == "id,text\n1,Fir\n2,\n"


@pytest.mark.parametrize("ids", [["007", "7"], [2**53 + 1, -1], [2**70, 1], [1.0, 2], [True, 1], ["\ud800", "a"], ["7", 7]])
def test_ids_of_any_kind_come_back_unchanged(ids, cli, tmp_path, out):
    (source := tmp_path / "in.jsonl").write_text("".join(json.dumps({"id": name, "text": TEXT}) + "\n" for name in ids))
    cli("dedup", source, "-o", out)
    [row] = read_jsonl(out / "removed.jsonl")
    assert repr([row["kept_id"], row["id"]]) == repr(ids)


@pytest.mark.parametrize("suffix", ["gz", "zst"])
@pytest.mark.parametrize("damage", [lambda data: data[:-9], lambda data: data[:3] + bytes(40) + data[43:]])
def test_a_damaged_compressed_file_is_refused(suffix, damage, cli, tmp_path, out, sample):
    with pa.output_stream(source := tmp_path / f"in.jsonl.{suffix}") as stream:
        WRITERS["jsonl"](pa.table({"text": [row["text"] for row in sample]}), stream)
    source.write_bytes(damage(source.read_bytes()))
    assert "Cannot read" in cli("dedup", source, "-o", out, fails=True)


def test_a_subfolder_that_cannot_be_listed_stops_the_run(cli, tmp_path, out, monkeypatch):
    (closed := tmp_path / "docs" / "closed").mkdir(parents=True)
    (closed.parent / "a.txt").write_text(TEXT)
    scandir = os.scandir

    def refusing(path):  # Permissions would not hold back root.
        if path == str(closed):
            raise PermissionError(errno.EACCES, "Permission denied")
        return scandir(path)

    monkeypatch.setattr(os, "scandir", refusing)
    assert f"Cannot list {closed}" in cli("dedup", closed.parent, "-o", out, fails=True)
