import os
import shutil
import subprocess
from html.parser import HTMLParser

import pytest
from conftest import write_jsonl

import semhash_llm

ATTACK = "<img src=x onerror=\"document.title='hacked'\"><script>document.title='hacked'</script>{{ 7 * 7 }}"


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text, self.marked, self._classes = set(), "", [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self._classes = dict(attributes).get("class") or ""

    def handle_data(self, data):
        self.text += data
        self.marked += [(name, data) for name in self._classes.split()]
        self._classes = ""


@pytest.fixture(scope="module")
def report(tmp_path_factory, sample, articles):
    folder = tmp_path_factory.mktemp("report")
    hostile = [{"id": f"{ATTACK}{fee}", "text": f"{ATTACK} It costs {fee} crowns. {articles[0]}"} for fee in (41, 41, 97)]
    semhash_llm.dedup_files(write_jsonl(folder / "in.jsonl", sample + hostile), folder / "out")
    return folder / "out/report.html"


def check(page):
    assert not page.tags & {"script", "img", "link", "iframe", "a"}
    assert f"{ATTACK}41" in page.text
    assert {("differs", "41"), ("differs", "97")} <= set(page.marked)
    assert any(name == "boilerplate" and len(text) > 30 for name, text in page.marked)


def test_the_page_marks_differences_and_users_text_stays_text(report):
    check(Page(report.read_text()))


def test_in_a_browser(report, tmp_path):
    if not (browser := shutil.which("chromium") or shutil.which("google-chrome")):
        assert not os.environ.get("CI"), "CI must install Chromium"
        pytest.skip("needs Chromium")
    quiet = "headless disable-gpu disable-quic no-first-run disable-background-networking"
    quiet += " disable-component-update disable-sync dump-dom"
    flags = [f"--{flag}" for flag in quiet.split()] + ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    dom = subprocess.run(
        [browser, *flags, f"--user-data-dir={tmp_path}", report.as_uri()], capture_output=True, text=True, check=True
    ).stdout
    assert "<title>Deduplication report</title>" in dom
    check(Page(dom))
