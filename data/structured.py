"""Made-up content that is not prose: tables, logs, records, code, listings and blobs.

Such text looks like boilerplate, and two instances of one form look alike, yet their values are the content.
"""

import base64
import json
import random
import re
import sysconfig
from collections.abc import Callable
from functools import cache
from pathlib import Path

from data.prose import HAN, is_chinese, sentences_of

Form = Callable[[random.Random, random.Random, list[str]], str]
OPERATORS = ["+", "-", "*", "/", "<", ">", "<=", ">=", "==", "!=", "&&", "||", "%"]
OUTCOMES_EN = (
    """
    Answer|A|Final answer|The answer is|####|Result|Output|Response|Assistant|Label|Sentiment|Class|Score|Grade|Status|Verdict|Price
    Total|Amount due|Balance|Quantity|Size|Weight|Dose|Version|Model|Part no.|Invoice|Case no.|Due date|Deadline|Expires|Effective date
    Winner|Buyer|Tenant|Patient|Account|Room|Question|Q|Input|Target|Priority|Severity|Colour|Departure|Signed
""".strip()
    .replace("\n    ", "|")
    .split("|")
)
OUTCOMES_ZH = (
    "答案 答 结果 标签 情感 类别 得分 状态 价格 合计 金额 数量 型号 版本 编号 截止日期 有效期至 甲方 问 剂量 结论".split()
)
VERDICTS_EN = (
    "yes no true false positive negative neutral approved rejected open closed high low spam A B C D correct wrong".split()
)
VERDICTS_ZH = "是 否 正确 错误 正面 负面 中性 通过 驳回 合格 高 低 A B C D".split()


def _figure(layout: random.Random) -> Callable[[random.Random], str]:
    top = 10 ** layout.randint(1, 5)
    unit = layout.choice(["", "", " kg", " km", "%", " mm", " ms", "元", " USD"])
    return layout.choice([
        lambda rng: f"{rng.randrange(top)}{unit}",
        lambda rng: f"{rng.random() * top:.1f}{unit}",
        lambda rng: f"${rng.random() * top:,.2f}",
        lambda rng: f"{rng.randint(1, 12)}/{rng.randint(1, 28)}/{rng.randint(1990, 2030)}",
        lambda rng: f"{rng.randint(0, 9)}-{rng.randint(0, 9)}",
    ])  # fmt: skip


def table(layout: random.Random, rng: random.Random, words: list[str]) -> str:
    gap = layout.choice([" | ", "\t", ",", " ", ": "])
    columns = [_figure(layout) for _ in range(layout.randint(1, 5))]
    counted, label = layout.random() < 0.5, layout.choice(words).title()
    rows = [
        " ".join(layout.choices(words, k=layout.randint(2, 9))).capitalize(),
        gap.join(layout.choices(words, k=len(columns) + 1)),
    ]
    for row in range(layout.randint(3, 40)):
        name = f"{label} {row + 1}" if counted else layout.choice(words).title()
        rows.append(gap.join([name, *(column(rng) for column in columns)]))
    return "\n".join(rows)


def log(layout: random.Random, rng: random.Random, words: list[str]) -> str:
    messages = [" ".join(layout.choices(words, k=layout.randint(2, 6))) for _ in range(3)]
    day = f"20{rng.randint(10, 30)}-{rng.randint(1, 12):02}-{rng.randint(1, 28):02}"
    return "\n".join(
        f"{day} {rng.randrange(24):02}:{rng.randrange(60):02}:{rng.randrange(60):02} {layout.choice(['INFO', 'WARN', 'ERROR'])} "
        f"{layout.choice(messages)} id={rng.randrange(9999)}"
        for _ in range(layout.randint(1, 25))
    )


def record(layout: random.Random, rng: random.Random, words: list[str]) -> str:
    values = {}
    for key in layout.choices(words, k=layout.randint(3, 14)):
        chooser = rng if layout.random() < 0.6 else layout
        values[key] = _figure(layout)(chooser) if layout.random() < 0.5 else " ".join(chooser.choices(words, k=2)).title()
    if layout.random() < 0.4:
        return json.dumps(values, indent=layout.choice([None, 2]), ensure_ascii=False)
    gap = layout.choice([": ", " = ", " "])
    return "\n".join(f"{key.title()}{gap}{value}" for key, value in values.items())


def code(layout: random.Random, rng: random.Random, words: list[str]) -> str:
    names = [layout.choice(["_", "", "."]).join(layout.choices(words, k=layout.randint(1, 2))) for _ in range(6)] + [
        "i",
        "n",
        "x",
    ]
    shapes = layout.choice([
        ["def {0}({1}, {2}):", "    if {0} {op} {n}:", "    {0} = {1} {op} {2}", "    return {0}[{n}]", "import {0}", "# {0} {1}"],
        ["int {0}(char *{1}) {{", "  if ({0} {op} {1}) {{", "  {0}->{1} = {2}({n});", "  return {0} {op} {n};", "}}", "#define {0} {n}"],
        ["const {0} = require('{1}');", "{0}.{1}(({2}) => {2} {op} {n});", "export function {0}({1}) {{", "}};", "// {0} {1} {2}"],
        ["SELECT {0}, {1} FROM {2}", "WHERE {0} {op} {n}", "ORDER BY {0} LIMIT {n};", "$ {0} --{1} {n} /{2}/{0}"],
    ])  # fmt: skip
    lines: list[str] = []
    for _ in range(layout.randint(1, 40)):
        fixed, varied = (random.Random(source.random()) for source in (layout, rng))
        chooser = varied if layout.random() < 0.3 or not lines else fixed
        lines.append(
            layout.choice(shapes).format(*chooser.choices(names, k=3), op=chooser.choice(OPERATORS), n=chooser.randrange(99))
        )
    return "\n".join(lines)


def blob(layout: random.Random, rng: random.Random, words: list[str]) -> str:
    data = rng.randbytes(layout.randint(12, 600))
    encoded = data.hex() if layout.random() < 0.4 else base64.b64encode(data).decode()
    return f"{layout.choice(words)} {layout.choice(words)}:\n" + re.sub("(.{64})", "\\1\n", encoded)


FORMS: list[Form] = [table, table, log, record, record, code, code, blob]


def words_of(text: str) -> list[str]:
    return re.findall(f"[{HAN}]{{2,3}}|[^\\W\\d{HAN}]{{3,}}", text[:3000].lower()) or ["item"]


def filled_form(rng: random.Random, text: str, style: int | None = None) -> str:
    """A form made of the text's words. Instances of one `style` share their layout and differ in their values."""
    layout = random.Random(rng.random() if style is None else style)
    return layout.choice(FORMS)(layout, rng, words_of(text))


@cache
def _standard_library() -> list[list[str]]:
    paths = sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))
    return [path.read_text("utf-8").splitlines() for path in paths if path.stat().st_size > 2000]


def real_code(rng: random.Random) -> str:
    """Lines of Python's standard library, often from the top of a file, where imports and notices stand."""
    lines = rng.choice(_standard_library())
    start = rng.randrange(len(lines)) * (rng.random() < 0.7)
    return "\n".join(lines[start : start + rng.choice([3, 8, 30, 80])]).strip() or lines[0]


def with_holder(rng: random.Random, text: str, names: str, style: int) -> str:
    """The text under a line that says whose it is, as a licence or a deed has. `names` is a text to take names from."""
    layout, year = random.Random(style), rng.randint(1985, 2030)
    holder = " ".join(rng.choices(re.findall(r"[A-Z][a-z]{2,}", names) or ["Harlow", "Quentin", "Maribor"], k=rng.randint(1, 3)))
    holder += rng.choice(
        ["", "", ", Inc.", " Ltd", " and contributors", " Authors", f" <{holder.split()[0].lower()}@example.org>"]
    )
    years = rng.choice([f"{year} ", f"{year}, ", f"{year}-{year + rng.randint(1, 9)} ", f"{year}-present ", ""])
    line = layout.choice(["Copyright (c) ", "Copyright (C) ", "Copyright © ", "Copyright ", "Copyright: "]) + years + holder
    title = layout.choice(["", "", f"{layout.choice(words_of(text)).upper()} License\n\n"])
    return title + line + layout.choice(["\n\n", "\n\n", "\nAll rights reserved.\n\n", ". All rights reserved.\n", "\n"]) + text


def listing_items(rng: random.Random, text: str, count: int) -> list[str]:
    """Entries of an index, a calendar or a catalogue, made from the text's sentences."""
    length, extra, titled = rng.randint(15, 70), _figure(rng), rng.random() < 0.6
    pattern = rng.choice(["{0} {1}", "{0} {1}", "{1} {0}", "{0} ({1})", "- {0}", "{0}", "{0}\n{1}"])
    phrases = [phrase.strip() for sentence in sentences_of(text) for phrase in re.split("[,，]", sentence) if len(phrase) > 10]
    return [pattern.format(phrase[:length].title() if titled else phrase[:length], extra(rng)) for phrase in phrases[:count]]


def with_outcome(rng: random.Random, text: str, style: int) -> str:
    """The text with a short line that looks like a stamp and is content: an answer, a label, a price, a date due."""
    layout = random.Random(style)
    name = layout.choice(OUTCOMES_ZH if is_chinese(text) else OUTCOMES_EN)
    verdicts = VERDICTS_ZH if is_chinese(text) else VERDICTS_EN
    value = _figure(layout)(rng) if layout.random() < 0.5 else rng.choice(verdicts if layout.random() < 0.6 else words_of(text))
    line = name + layout.choice([": ", ": ", ":\n", " ", " = "]) + value
    gap = layout.choice(["\n", "\n", "\n\n", " "])
    return text + gap + line if layout.random() < 0.8 else line + gap + text
