"""One function per data set. Its name, with hyphens, is the name of the file that it gives."""

import csv
import gzip
import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

from data.public.repositories import Convert, Files, Source
from data.public.rows import document, lines_of, linked_pairs, page, pair, table, versions
from data.sources import Row

SOURCES: dict[str, Source] = {}


def source(repository: str, commit: str, paths: str) -> Callable[[Convert], Convert]:
    def register(convert: Convert) -> Convert:
        SOURCES[convert.__name__.replace("_", "-")] = Source(repository, commit, paths, convert)
        return convert

    return register


@source("ZhouYii/PatchedDistro", "961716d8a5a0df1a6373a4d61e360a0b5d1b85cd", r"^data/A[AG]/wiki_[0-2][0-9]$")
def docs_wikipedia(files: Files) -> Iterator[Row]:
    for data in files.values():
        for text in re.findall(r"<doc [^>]*>(.*?)</doc>", data.decode(errors="replace"), re.S):
            if len(text) > 200:
                yield document(text.replace("<br>", ""))


@source("ramybaly/Article-Bias-Prediction", "ced8111a720948e6a410e52031ace99c4e53f096", r"^data/jsons/[0-7]")
def docs_news_en(files: Files) -> Iterator[Row]:
    for data in files.values():
        article = json.loads(data)
        yield document(f"{article['title']}\n{article['content_original']}")


@source("IAAR-Shanghai/CRUD_RAG", "1aace383994e1f68efa12cf2a8e2dadfb4102ceb", r"80000_docs/documents_dup_part_[1-3]_part")
def docs_news_zh(files: Files) -> Iterator[Row]:
    for data in files.values():
        yield from (document(line.split("正文：", 1)[-1]) for line in lines_of(data) if len(line) > 80)


@source("02noDarling/MyLegalBenchRag", "ffe332e6473bf5ee344e62e10a4b8b1ed4c54a31", r"^src/data/corpus/cuad/")
def docs_contracts(files: Files) -> Iterator[Row]:
    yield from (document(data.decode(errors="replace")) for data in files.values() if len(data) < 60_000)


@source("DRCKnowledgeTeam/DRCD", "b944790de5af02c5fbb7cd9cb1473d27d169eebf", r"\.json$")
def docs_wikipedia_zh_hant(files: Files) -> Iterator[Row]:
    for data in files.values():
        for article in json.loads(data)["data"]:
            yield from (document(part["context"], article["title"]) for part in article["paragraphs"])


@source("ymcui/cmrc2018", "c0eb1b6ba219847457e6af3180da722bbeb656af", r"^data/cmrc2018_(dev|trial)\.json")
def docs_wikipedia_zh(files: Files) -> Iterator[Row]:
    for data in files.values():
        yield from (document(passage["context_text"]) for passage in json.loads(data))


@source("google-deepmind/xquad", "7d30520c717524000f0d9d2f9c10a069acd9d285", r"xquad\.\w\w\.json")
def docs_multilingual(files: Files) -> Iterator[Row]:
    for path, data in files.items():
        for number, article in enumerate(json.loads(data)["data"]):
            yield from (document(p["context"], f"xquad{number}", path.split(".")[1]) for p in article["paragraphs"])


@source("Murrough-Foley/web-content-extraction-benchmark", "c039d5ee9f5a3a984a0e167e63aacd04e76e78a9", r"^(dev|test)/")
def pages_web(files: Files) -> Iterator[Row]:
    seen: set[str | None] = {None}
    for path, data in files.items():
        html = files.get(path.replace("ground-truth", "html").replace(".json", ".html.gz"))
        if path.endswith(".json") and html and (truth := json.loads(data)).get("url") not in seen:
            seen.add(truth["url"])
            yield from page(gzip.decompress(html), truth["url"], truth["ground_truth"].get("main_content") or "")


@source("opendatalab/magic-html", "47d4a7fed12030e906a093b074637f178cb46ef2", r"^benchmark/data/.*(base\.json|\.html)$")
def pages_mixed(files: Files) -> Iterator[Row]:
    html = {Path(path).stem: data for path, data in files.items()}
    for path in (path for path in files if path.endswith("base.json")):
        for key, truth in json.loads(files[path]).items():
            if key in html:
                yield from page(html[key], truth["url"], truth["content"])


@source("nishkalavallabhi/OneStopEnglishCorpus", "37f8db3945cd2f3cc0caafe45674147b224349be", r"^Texts-Sep[^/]+/[^/]+/[^/]+\.txt$")
def rewrites_onestop(files: Files) -> Iterator[Row]:
    levels = defaultdict(list)
    for path, data in files.items():
        levels[Path(path).stem[:-4]].append("\n".join(lines_of(data)).removeprefix("Intermediate").strip())
    yield from (versions(texts, name) for name, texts in levels.items() if len(texts) == 3)


@source(
    "keithecarlson/StyleTransferBibleData", "1c6c8eec242d496c40531d740cd0d57f5f195d05", r"^Data/Bibles/(BBE|DARBY|WEB)/.*\.txt$"
)
def rewrites_bible(files: Files) -> Iterator[Row]:
    chapters = defaultdict(list)
    for path, data in files.items():
        chapters[Path(path).parts[-2:]].append("\n".join(re.sub(r"^\d+ ", "", line) for line in lines_of(data)))
    yield from (versions(texts, book) for (book, _), texts in chapters.items() if len(texts) == 3)


@source(
    "wmt-conference/wmt21-news-systems",
    "f41750dadbf2ba6ab01ca5380347d253298a3427",
    r"^txt/references/newstest2021\.(en-zh|cs-en|de-en|ru-en)\.ref\.[AB]\.",
)
def rewrites_translations(files: Files) -> Iterator[Row]:
    """Runs of ten consecutive segments in two independent human translations, one segment a line."""
    references = defaultdict(list)
    for path, data in files.items():
        references[path.split(".ref.")[0]].append(lines_of(data))
    for name, (first, second) in references.items():
        for at in range(0, len(first) - 9, 10):
            yield versions(["\n".join(lines[at : at + 10]) for lines in (first, second)], f"{name}{at // 50}")


@source("shanybar/event_entity_coref_ecb_plus", "477c09f5fe9862218b74f0830c1797a32012ebb2", r"cybulska_setup/ECB_.*_corpus\.txt")
def events_ecb(files: Files) -> Iterator[Row]:
    words = defaultdict(list)
    for data in files.values():
        for cells in (line.split("\t") for line in lines_of(data) if line.strip()):
            words[cells[0]].append(cells[3])
    for name, tokens in words.items():
        topic = name.split("_")[0]
        text = re.sub(r" ([.,;:!?]|'s\b)", r"\1", " ".join(tokens))
        yield {**document(text, topic), "topic": topic, "event": topic + name.split("_")[1].lstrip("0123456789")}


@source("Shef-AIRE/llms_post-ocr_correction", "86baadbd20eb0abe4b7ac9ae3252d67f20a84e53", r"^data/(train|test)\.csv")
def pairs_ocr(files: Files) -> Iterator[Row]:
    for data in files.values():
        for row in table(data):
            if row["OCR Text"] != row["Ground Truth"]:
                yield pair(row["Ground Truth"], row["OCR Text"], True, row["Sample ID"])


@source("aopolin-lv/ECSpell", "025bf43f1ea5d84a3f0163d1eb79c79e00ff0a74", r"^Data/domains_data/.*\.(train|test)$")
def pairs_typos_zh(files: Files) -> Iterator[Row]:
    for data in files.values():
        for cells in (line.split("\t") for line in lines_of(data)):
            if len(cells) == 3 and cells[1] != cells[2]:
                yield pair(cells[2], cells[1], True, cells[2])


@source("mizt07/paraphrase-generation", "cafd8a31128a70bfcafff4cec6135ab5d4517c30", r"^data/paws/.*tsv")
def pairs_paws(files: Files) -> Iterator[Row]:
    rows = [row for data in files.values() for row in table(data, delimiter="\t", quoting=csv.QUOTE_NONE)]
    yield from linked_pairs([(row["sentence1"], row["sentence2"], row["label"]) for row in rows])


@source("zejunwang1/CSTS", "2e7eeedf505c78bf39d34f836773081cfc98af0c", r"^PAWS-X/(dev|test)_2k\.tsv")
def pairs_paws_zh(files: Files) -> Iterator[Row]:
    rows = [line.split("\t") for data in files.values() for line in lines_of(data)]
    yield from linked_pairs([(a, b, label) for *_, a, b, label in rows if label in ("0", "1") and "NS" not in (a, b)])


@source(
    "webis-de/ecir20-effect-of-near-duplicates-on-ir-evaluation",
    "646368264623fa537e79cd69e1052b944f9adb1b",
    r"^s3-document-pair-sample/[^/]+/[^/]*[02468ace]/",
)
def judged_webis(files: Files) -> Iterator[Row]:
    """Graded 0 to 3 by the Webis authors, whose own evaluation counts 1 and above as duplicates."""
    for path in (path for path in files if path.endswith("/label")):
        texts = [data.decode(errors="replace") for name, data in files.items() if name.startswith(f"{path[:-5]}full-text-")]
        if len(texts) == 2:
            yield {**pair(texts[0], texts[1], int(files[path]) >= 1, path), "grade": int(files[path]), "split": "dev"}
