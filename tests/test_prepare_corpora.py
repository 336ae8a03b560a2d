import json
import subprocess
from dataclasses import replace

from data.public.converters import SOURCES
from data.public.rows import page
from data.sources import read_rows
from scripts import prepare_corpora


def test_the_pinned_commit_is_fetched_and_converted(tmp_path, monkeypatch, capsys):
    repository = tmp_path / "host" / SOURCES["docs-multilingual"].repository
    repository.mkdir(parents=True)

    def git(*arguments):
        command = ["git", "-C", repository, "-c", "user.name=test", "-c", "user.email=test@example.com", *arguments]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()

    git("init")
    for text in ("Pinned.", "Changed later."):
        for language in ("de", "en"):
            (repository / f"xquad.{language}.json").write_text(json.dumps({"data": [{"paragraphs": [{"context": text}]}]}))
        git("add", ".")
        git("commit", "-m", text)
    monkeypatch.setitem(SOURCES, "docs-multilingual", replace(SOURCES["docs-multilingual"], commit=git("rev-parse", "HEAD~")))
    options = [f"--host=file://{tmp_path}/host", f"--clones={tmp_path}/clones", f"--out={tmp_path}/out"]

    assert prepare_corpora.main(["pairs-ocr", "docs-multilingual", *options]) == 2
    assert "error: pairs-ocr" in capsys.readouterr().err
    german, english = read_rows(tmp_path / "out/docs-multilingual.jsonl.zst")
    assert (german["text"], german["lang"], english["lang"]) == ("Pinned.", "de", "en")
    assert german["split"] == english["split"]  # Translations never straddle splits.


def test_a_page_is_cut_at_its_main_content():
    html = b"<html><body><p>Home</p><p>The harbour reopened on Monday.</p><p>Imprint</p></body></html>"
    [row] = page(html, "https://www.news.example/a", "The harbour reopened on Monday.")
    assert [row[part] for part in ("site", "header", "content", "footer")] == [
        "news.example",
        "Home",
        "The harbour reopened on Monday.",
        "Imprint",
    ]
