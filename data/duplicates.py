"""Plants duplicates of types A to D. Each function returns the records of one group."""

import random
from typing import Any

from data import boilerplate, damage, structured
from data.prose import is_chinese, log_uniform, run_of, sentences_of, size_of
from data.records import Record
from data.supply import Exhausted, Supply

# A copy that lacks only sentences shorter than this is not a clear case of anything, so those are never dropped.
SHORTEST_LOSS, SHORTEST_EXCERPT = 36, 190


def article(supply: Supply, low: int = 250, high: int = 4000) -> str:
    chance = supply.rng.random()
    if chance < 0.04:
        return structured.filled_form(supply.rng, supply.doc())
    return supply.passage(low, high if chance < 0.92 else 5 * high)


def on_site(supply: Supply, content: str, page: dict[str, str] | None = None, style: int | None = None) -> Record:
    wrapped = boilerplate.in_template(supply.rng, content, page or supply.template(), style)
    return Record(wrapped.text, [wrapped.content])


def templated(supply: Supply) -> list[Record]:
    rng, content = supply.rng, article(supply, 200, 3000)
    page, style, same_site = supply.template(), rng.getrandbits(32), rng.random() < 0.15
    records = [Record(content)] if rng.random() < 0.3 else []
    for _ in range(rng.choice([2, 2, 3, 4])):
        copy = damage.wear(rng, content) if rng.random() < 0.15 else content
        if rng.random() < 0.08 and "\n" in copy:
            copy = copy.replace("\n", f"\n{boilerplate.stamp(rng, is_chinese(copy))}\n", 1)
        records.append(on_site(supply, copy, page, style) if same_site else on_site(supply, copy))
    return records


def repost_of(rng: random.Random, sentences: list[str], style: int | None = None, rate: float | None = None) -> Record:
    kept, chance = list(range(len(sentences))), rng.random()
    droppable = [at for at in kept if size_of(sentences[at].strip()) >= SHORTEST_LOSS]
    if chance < 0.4 and len(droppable) > 3:
        lost = rng.randint(1, max(1, len(droppable) // 3))
        dropped = set(droppable[-lost:] if chance < 0.12 else rng.sample(droppable, lost))
        kept = [at for at in kept if at not in dropped]
    holds = frozenset(kept) if len(kept) < len(sentences) else None
    for _ in range(rng.choice([0, 0, 0, 1, 1, 3]) * (len(kept) > 2)):
        at = rng.randrange(len(kept) - 1)
        kept.insert(at + 1 if rng.random() < 0.6 else rng.randrange(len(kept)), kept.pop(at))
    gap = "" if is_chinese(sentences[0]) else " "
    text = "".join(sentences[at] + gap * (not sentences[at][-1].isspace()) for at in kept).strip()
    text = damage.wear(rng, text) if rate is None else damage.garble_words(rng, text, rng.uniform(0, rate))
    return Record(boilerplate.credited(rng, text, style).text if rng.random() < 0.75 else text, holds=holds)


def reposted(supply: Supply) -> list[Record]:
    rng, story = supply.rng, article(supply, 300, 2500)
    # One outlet reposts again and again, or a few outlets repost many stories, or each copy has a credit of its own.
    styles: list[Any] = rng.choice([[rng.getrandbits(32)], supply.outlets, supply.outlets, [None]])
    sentences, rate = sentences_of(story), rng.choice([None, rng.uniform(0.02, 0.16)])
    copies = min(int(rng.paretovariate(0.9)), 100)  # A few stories are very hot.
    return [Record(story), *(repost_of(rng, sentences, rng.choice(styles), rate) for _ in range(copies))]


def restamped(supply: Supply) -> list[Record]:
    """One page, fetched twice: only its counters and stamps differ."""
    story, style = article(supply, 250, 5000), supply.rng.getrandbits(32)
    return [Record(boilerplate.credited(supply.rng, story, style).text) for _ in range(2)]


def rewrite_versions(supply: Supply) -> list[str]:
    rng, texts = supply.rng, supply.rows("rewrites")[0]["texts"]
    lines = [text.split("\n") for text in texts]
    if len({len(version) for version in lines}) == 1 and len(lines[0]) > 5 and rng.random() < 0.7:  # Aligned line by line.
        count = round(log_uniform(rng, 5, len(lines[0])))
        start = rng.randint(0, len(lines[0]) - count)
        return ["\n".join(version[start : start + count]) for version in lines]
    return list(texts)


def rewritten(supply: Supply) -> list[Record]:
    rng, texts = supply.rng, rewrite_versions(supply)
    longest = max(map(len, texts))
    # Two translations hold the same, however wordy each is. Of three reading levels, the shorter leave things out.
    simplified = len({text.count("\n") for text in texts}) > 1 and len(texts) > 2
    records = [Record(text, fullness=len(text) / longest if simplified else 1.0) for text in texts]
    for record in records:
        record.text = damage.flatten(record.text) if rng.random() < 0.2 else record.text
        record.text = boilerplate.credited(rng, record.text).text if rng.random() < 0.1 else record.text
    return records


def noisy(supply: Supply) -> list[Record]:
    sentence = supply.sentence()
    return [Record(sentence), *(Record(damage.corrupt(supply.rng, sentence)) for _ in range(supply.rng.randint(1, 3)))]


def really_damaged(supply: Supply) -> list[Record]:
    row = supply.rows("same")[0]
    if not supply.claim(row["a"]):
        raise Exhausted
    return [Record(row["a"]), Record(row["b"])]


def excerpted(supply: Supply) -> list[Record]:
    rng, parent = supply.rng, supply.passage(900, 25000)
    sentences = sentences_of(parent)
    records = [on_site(supply, parent) if rng.random() < 0.1 else Record(parent)]
    for _ in range(rng.randint(1, 3)):
        run = run_of(rng, sentences, log_uniform(rng, SHORTEST_EXCERPT, 0.7 * size_of(parent)))
        text = "".join(sentences[run.start : run.stop]).strip()
        if size_of(parent) - size_of(text) > 2 * SHORTEST_LOSS:
            text = text[rng.choice([0, 3, 8]) : -rng.randint(1, 20)] if rng.random() < 0.15 else text  # As a chunker leaves it.
            text = damage.wear(rng, text) if rng.random() < 0.6 else text
            records.append(Record(boilerplate.credited(rng, text).text if rng.random() < 0.1 else text, holds=frozenset(run)))
    return records
