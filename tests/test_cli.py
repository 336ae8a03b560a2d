import base64
import gzip
import json
import subprocess
import sys
from pathlib import Path

import pyarrow as pa
import pytest
from conftest import SAMPLE, read_jsonl, write_jsonl

LINES = [
    b'{"id": 9007199254740993, "text": "The ferry leaves at dawn."}\n',
    b'{"id": "007", "text": "The ferry leaves at dawn."}\n',
]


@pytest.fixture
def source(tmp_path):
    (tmp_path / "in.jsonl").write_bytes(b"".join(LINES))
    return tmp_path / "in.jsonl"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def test_the_installed_command_writes_every_output(out):
    command = Path(sys.executable).with_name("semhash-llm")
    done = subprocess.run([command, "dedup", SAMPLE, "-o", out], capture_output=True, text=True, check=True)
    summary = json.loads((out / "summary.json").read_text())
    assert f"removed {summary['removed']}" in done.stdout
    assert summary["kept"] == len(read_jsonl(out / "kept/corpus.jsonl"))
    assert summary["removed"] == len(read_jsonl(out / "removed.jsonl")) > 0
    assert summary["similar_pairs"] == len(read_jsonl(out / "similar.jsonl")) > 0
    assert summary["fragments"] == len(read_jsonl(out / "fragments.jsonl")) > 0


def test_help_imports_no_heavy_library():
    program = "import sys, semhash_llm.cli as cli; cli.parser.build_parser(); assert not {'torch', 'numpy'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", program], check=True)


def test_ids_come_back_unchanged_with_their_locations(cli, source, out):
    cli("dedup", source, "-o", out)
    [row] = read_jsonl(out / "removed.jsonl")
    assert (row["id"], row["kept_id"], row["type"]) == ("007", 9007199254740993, "exact")
    assert (row["location"], row["kept_location"]) == ({"file": str(source), "line": 2}, {"file": str(source), "line": 1})


@pytest.mark.parametrize("suffix", [".gz", ".zst"])
def test_compressed_input_gives_compressed_output(suffix, cli, tmp_path, out):
    with pa.output_stream(source := tmp_path / f"in.jsonl{suffix}") as stream:
        stream.write(b"".join(LINES))
    cli("dedup", source, "-o", out)
    assert pa.input_stream(out / "kept" / source.name).read() == LINES[0]


def test_a_truncated_archive_is_an_error_and_leaves_no_output(cli, tmp_path, out):
    (source := tmp_path / "in.jsonl.gz").write_bytes(gzip.compress(SAMPLE.read_bytes())[:-500])
    assert "Cannot read" in cli("dedup", source, "-o", out, fails=True)
    assert list(tmp_path.iterdir()) == [source]


def test_a_bom_crlf_blank_lines_and_odd_characters_change_nothing(cli, source, out):
    first = b'\xef\xbb\xbf{"id": 1, "text": "The ferry leaves\xe2\x80\xa8at dawn from the north pier."}\r\n'
    source.write_bytes(first + b'\r\n  \n{"id": 2, "text": "The ferry leaves at dawn from the north pier.\\ud83d"}')
    cli("dedup", source, "-o", out)
    assert (out / "kept/in.jsonl").read_bytes() == first
    assert read_jsonl(out / "removed.jsonl")[0]["location"]["line"] == 4


@pytest.mark.parametrize("bad", [b'{"text": "cut\n', b'{"text": "caf\xe9"}\n', b"[1]\n", b'{"text": "a"}{"text": "b"}\n'])
def test_a_bad_line_is_set_aside_with_its_bytes(bad, cli, source, out):
    source.write_bytes(LINES[0] + bad + LINES[1])
    cli("dedup", source, "-o", out)
    [row] = read_jsonl(out / "rejected.jsonl")
    assert (row["line"], base64.b64decode(row["bytes_base64"])) == (2, bad)
    assert read_jsonl(out / "removed.jsonl")[0]["location"]["line"] == 3


def test_empty_null_and_absent_texts_are_kept_and_counted(cli, source, out):
    rows = [{"text": ""}, {"text": ""}, {"text": None}, {}, {"text": " "}, {"text": "word"}]
    cli("dedup", write_jsonl(source, rows), "-o", out)
    assert read_jsonl(out / "kept/in.jsonl") == rows
    assert json.loads((out / "summary.json").read_text())["empty"] == 5


def test_an_empty_file_gives_an_empty_result(cli, source, out):
    cli("dedup", write_jsonl(source, []), "-o", out)
    assert (out / "kept/in.jsonl").read_bytes() == b""


def test_a_record_over_the_limit_is_kept_unexamined(cli, source, out, articles, monkeypatch):
    monkeypatch.setattr("semhash_llm.stages.encode.MAX_TEXT_BYTES", 100)
    cli("dedup", write_jsonl(source, [{"text": articles[0]}, {"text": articles[0].upper()}]), "-o", out)
    summary = json.loads((out / "summary.json").read_text())
    assert (summary["kept"], summary["too_long"]) == (2, 2)


def test_fields_are_kept_apart(cli, source, out):
    rows = [{"q": "ab", "a": "c"}, {"q": "a", "a": "bc"}, {"q": "ab", "a": "c"}]
    cli("dedup", write_jsonl(source, rows), "-o", out, "--text-field", "q", "--text-field", "a")
    assert read_jsonl(out / "kept/in.jsonl") == rows[:2]
    assert read_jsonl(out / "removed.jsonl")[0]["id"] == f"{source}:3"


def test_files_of_one_name_keep_their_folders(cli, tmp_path, out):
    for folder in "ab":
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "part.jsonl").write_bytes(LINES[0])
    cli("dedup", tmp_path / "a/part.jsonl", tmp_path / "b/part.jsonl", "-o", out)
    assert [(out / "kept" / folder / "part.jsonl").read_bytes() for folder in "ab"] == [LINES[0], b""]


def test_a_cut_changes_only_the_text(cli, source, out, sample):
    texts = [row["text"] for row in sample if row["kind"] == "keep-host"]
    frame = '{ "meta": {"text": "}"}, "text" : %s, "n": 0.12345678901234567890 }\r\n'
    source.write_bytes("".join(frame % json.dumps(text) for text in texts).encode())
    cli("dedup", source, "-o", out, "--cut-fragments")
    lines = (out / "kept/in.jsonl").read_bytes().decode().splitlines(keepends=True)
    assert sum(json.loads(line)["text"] not in texts for line in lines) == 8
    assert all(line.startswith(frame.split("%s")[0]) and line.endswith(frame.split("%s")[1]) for line in lines)


@pytest.mark.parametrize(
    "arguments, cause",
    [
        (["--text-field", "body"], "'id', 'text'"),
        (["--threshold", "70"], "probability"),
        (["--workers", "0"], "1 or more"),
        (["--weights", "nowhere"], "nowhere"),
        (["--keep", "newest"], "max:FIELD"),
        (["--keep", "max:date"], "No record has a value"),
        (["--judge-url", "http://127.0.0.1:1"], "--judge MODEL"),
        (["--frobnicate"], "--help"),
    ],
)
def test_a_mistake_gets_one_line(arguments, cause, cli, source, out):
    assert cause in cli("dedup", source, "-o", out, *arguments, fails=True)
    assert not out.exists()


def test_utf_16_is_named_as_the_cause(cli, source, out):
    source.write_text(LINES[0].decode(), "utf-16")
    assert "UTF-16" in cli("dedup", source, "-o", out, fails=True)


def test_nothing_is_overwritten_unasked_and_never_an_input(cli, source, out):
    cli("dedup", source, "-o", out)
    assert "--overwrite" in cli("dedup", source, "-o", out, fails=True)
    assert "holds an input" in cli("dedup", out / "kept/in.jsonl", "-o", out, "--overwrite", fails=True)
    cli("dedup", SAMPLE, "-o", out, "--overwrite")
    assert [path.name for path in (out / "kept").iterdir()] == ["corpus.jsonl"]
    (out / "notes.txt").write_text("mine")
    assert "did not write" in cli("dedup", source, "-o", out, "--overwrite", fails=True)


def test_compare_marks_the_difference(cli, tmp_path):
    (tmp_path / "a.txt").write_text("Take 20 ml of the syrup before bed.")
    shown = cli("compare", tmp_path / "a.txt", "Take 70 ml of the syrup before bed.")
    assert shown.startswith("keep both")
    assert "Take [[20]] ml" in shown and "Take [[70]] ml" in shown


def test_compare_pairs_answers_line_by_line(cli, tmp_path, articles):
    whole, part = articles[0], articles[0][: articles[0].index(". ", 300) + 1]
    pairs = [(whole, whole), (whole, whole.upper()), (part, whole), (whole, part), (whole, articles[1]), ("", "")]
    shown = cli("compare", "--pairs", write_jsonl(tmp_path / "pairs.jsonl", [{"a": a, "b": b} for a, b in pairs]))
    verdicts = [json.loads(line) for line in shown.splitlines()]
    assert [row["relation"] for row in verdicts] == ["identical", "equivalent", "a_in_b", "b_in_a", "distinct", "distinct"]
    assert [row["duplicate"] for row in verdicts] == [row["probability"] > 0.5 for row in verdicts] == [True] * 4 + [False] * 2
