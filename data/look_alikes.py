"""Plants records that look like duplicates and must all stay. Each function returns records that are groups of their own."""

import textwrap

from data import boilerplate, damage, facts, structured
from data.duplicates import article, on_site, repost_of, rewrite_versions
from data.pages import whole_page
from data.prose import PIECE, crop, is_chinese, log_uniform, sentences_of, short_line, size_of
from data.records import Record
from data.supply import Exhausted, Supply

# Amid damage, another word could pass for a typo. These changes could not.
PLAIN_CHANGES: dict[facts.Change, float] = {facts.change_figure: 4, facts.negate: 2, facts.change_name: 1}


def _changed(supply: Supply, text: str, changes: dict[facts.Change, float] = facts.CHANGES) -> str:
    if (changed := facts.change_fact(supply.rng, text, supply.donor(), changes)) is None:
        raise Exhausted
    return changed


def _dressed(supply: Supply, texts: list[str]) -> list[Record]:
    """Look-alikes get the same templates, credits and wear as duplicates, so that none of those gives the answer away."""
    rng, chance = supply.rng, supply.rng.random()
    if chance < 0.12:
        page, style = (supply.template(), rng.getrandbits(32)) if rng.random() < 0.5 else (None, None)
        return [on_site(supply, text, page, style) for text in texts]
    if chance < 0.24:
        return [Record(boilerplate.credited(rng, text).text) for text in texts]
    return [Record(damage.restyle(rng, text) if chance < 0.34 and at else text) for at, text in enumerate(texts)]


def unique(supply: Supply) -> list[Record]:
    return [Record(supply.sentence() if supply.rng.random() < 0.4 else article(supply))]


def short_fact(supply: Supply) -> list[Record]:
    rng, sentence = supply.rng, supply.sentence()
    if rng.random() < 0.2:
        return [Record(sentence), Record(damage.corrupt(rng, _changed(supply, sentence, PLAIN_CHANGES)))]
    changed = _changed(supply, sentence)
    return [Record(sentence), Record(_changed(supply, changed) if rng.random() < 0.15 else changed)]


def long_fact(supply: Supply) -> list[Record]:
    rng, text = supply.rng, article(supply)
    if rng.random() < 0.25:
        return [Record(text), Record(damage.wear(rng, _changed(supply, text, PLAIN_CHANGES)))]
    changed = _changed(supply, text)
    for _ in range(rng.choice([0, 0, 0, 1, 3, 8])):
        changed = _changed(supply, changed)
    # Sometimes there are many versions, or how many records share a passage would give the answer away.
    return _dressed(supply, [text, changed, *(_changed(supply, text) for _ in range(rng.choice([0, 0, 0, 1, 4])))])


def other_figures(supply: Supply) -> list[Record]:
    text = article(supply)
    changed = _changed(supply, text, {facts.change_figures: 1})
    if supply.rng.random() < 0.25:
        return [Record(text), Record(repost_of(supply.rng, sentences_of(changed)).text)]
    return _dressed(supply, [text, changed])


def filled_in(supply: Supply) -> list[Record]:
    """One text about two subjects, as stubs and notices are: many names, figures and phrases differ."""
    rng, text, donor = supply.rng, supply.passage(100, 1500), supply.donor()
    pieces = PIECE.findall(text)
    others = PIECE.findall(donor if is_chinese(donor) == is_chinese(text) else supply.sentence())
    for _ in range(rng.randint(1, 2 + len(pieces) // 25)):
        at, source = rng.randrange(len(pieces)), rng.randrange(len(others))
        pieces[at : at + rng.randint(2, 6)] = others[source : source + rng.randint(2, 6)]
    changed = "".join(pieces)
    for _ in range(rng.randint(1, 4)):
        changed = _changed(
            supply, changed, {facts.change_subject: 3, facts.change_name: 2, facts.change_figure: 2, facts.change_word: 1}
        )
    return _dressed(supply, [text, changed])


def overlapping(supply: Supply) -> list[Record]:
    """Each has something that the other lacks: at the ends, as neighbouring chunks do, or anywhere."""
    rng, sentences = supply.rng, sentences_of(supply.passage(500, 6000))
    long = [at for at, sentence in enumerate(sentences) if size_of(sentence.strip()) >= 45]
    if len(long) < 3:
        raise Exhausted
    count, chance = int(log_uniform(rng, 1, len(long) / 2)), rng.random()
    if chance < 0.35:
        lacks = [set(range(long[count - 1] + 1)), set(range(long[-count], len(sentences)))]
    else:
        start = len(long) - 2 * count if chance < 0.55 else rng.randint(0, len(long) - 2 * count)
        chosen = long[start : start + 2 * count] if chance < 0.8 else rng.sample(long, 2 * count)
        lacks = [set(chosen[:count]), set(chosen[count:])]
    texts = ["".join(sentence for at, sentence in enumerate(sentences) if at not in lacked).strip() for lacked in lacks]
    return _dressed(supply, [damage.wear(rng, text) if rng.random() < 0.3 else text for text in texts])


def shared_prompt(supply: Supply) -> list[Record]:
    """A long instruction, and a short question or answer of each record's own."""
    rng, prompt = supply.rng, supply.passage(100, 1500)
    pattern = rng.choice(["{0} {1}", "{0}\n{1}", "{0}\n\nQuestion: {1}", "{1}\n{0}", "{0}\n\x1e\n{1}"])
    own = [supply.sentence() for _ in range(rng.randint(2, 4))]
    own = [
        "".join(PIECE.findall(text)[: rng.randint(3, 9)]).strip() + rng.choice("?.") if rng.random() < 0.6 else text
        for text in own
    ]
    return [Record(pattern.format(prompt, text), [text]) for text in own]


def other_outcome(supply: Supply) -> list[Record]:
    text, style = supply.passage(60, 2500), supply.rng.getrandbits(32)
    if supply.rng.random() < 0.4 and (line := short_line(supply.rng, supply.donor())):
        pattern = supply.rng.choice(["{0}\n{1}", "{0} {1}", "{1}\n{0}"])
        return [Record(pattern.format(text, version)) for version in (line, _changed(supply, line))]
    versions = [structured.with_outcome(supply.rng, text, style) for _ in range(supply.rng.choice([2, 2, 3, 6]))]
    return list(map(Record, dict.fromkeys(versions)))


def other_holder(supply: Supply) -> list[Record]:
    rng, text, style = supply.rng, supply.passage(400, 3000), supply.rng.getrandbits(32)
    layouts = (style if rng.random() < 0.5 else rng.getrandbits(32) for _ in range(rng.choice([2, 2, 3, 6])))
    return [Record(structured.with_holder(rng, text, supply.donor(), layout)) for layout in layouts]


def same_site(supply: Supply) -> list[Record]:
    rng, page, style = supply.rng, supply.template(), supply.rng.getrandbits(32)
    return [
        on_site(supply, supply.sentence() if rng.random() < 0.15 else article(supply), page, style)
        for _ in range(rng.randint(2, 4))
    ]


def real_pages(supply: Supply) -> list[Record]:
    flat = supply.rng.random() < 0.3
    pages = [
        whole_page(page, flat)
        for page in supply.rows("sites")[:4]
        if len(page["content"]) < 30_000 and supply.claim(page["content"])
    ]
    return [Record(page.text, [page.content]) for page in pages]


def listings(supply: Supply) -> list[Record]:
    """Two issues of a list. Sometimes the same prose stands around both, and then only the entries are their own."""
    rng = supply.rng
    items = list(dict.fromkeys(structured.listing_items(rng, supply.doc(700), rng.randint(6, 80))))
    # The entries of a directory look just like a menu. A site's menu is used once, or two listings would be copies.
    if rng.random() < 0.3 and supply.claim((page := supply.template())["site"]):
        items = list(dict.fromkeys(f"{page['header']}\n{page['footer']}".split("\n")))[:120]
    if len(items) < 6:
        raise Exhausted
    own = rng.randint(max(2, len(items) // 8), len(items) // 2)
    issues = [
        "\n".join(items[own:]),
        "\n".join(rng.sample(items[:-own], len(items) - own) if rng.random() < 0.3 else items[:-own]),
    ]
    if rng.random() < 0.4:
        return _dressed(supply, issues)
    before = supply.passage(60, 1200)
    after = supply.passage(60, 1000) * (rng.random() < 0.6)
    page, style = supply.template(), rng.getrandbits(32)
    return [on_site(supply, f"{before}\n{issue}\n{after}", page, style) for issue in issues]


def forms(supply: Supply) -> list[Record]:
    rng, words, style = supply.rng, supply.doc(), supply.rng.getrandbits(32)
    texts = [structured.filled_form(rng, words, style) for _ in range(rng.randint(2, 3))]
    if rng.random() < 0.3:
        texts = [texts[0], _changed(supply, texts[0], {facts.change_figure: 3, facts.change_symbol: 1})]
    lead = supply.passage(60, 800) + "\n" if rng.random() < 0.3 else ""
    return _dressed(supply, [lead + text for text in dict.fromkeys(texts)])


def same_event(supply: Supply) -> list[Record]:
    reports = supply.rows("events")
    return [Record(row["text"]) for row in supply.rng.sample(reports, min(len(reports), 6))]


def reordered_words(supply: Supply) -> list[Record]:
    row = supply.rows("different")[0]
    if not (supply.claim(row["a"]) and supply.claim(row["b"])):
        raise Exhausted
    return [Record(row["a"]), Record(row["b"])]


def diverging_rewrite(supply: Supply) -> list[Record]:
    """A rewrite in which each version has lines that the other lacks, or other figures."""
    rng, (first, second, *_) = supply.rng, rewrite_versions(supply)
    if rng.random() < 0.3 and sum(map(str.isdigit, second)) > 8:
        return [Record(first), Record(_changed(supply, second, {facts.change_figures: 1}))]
    a, b = sentences_of(first), sentences_of(second)
    share = rng.uniform(0.25, 0.5)
    return [Record("".join(a[max(1, round(share * len(a))) :])), Record("".join(b[: -max(1, round(share * len(b)))]))]


def phrase_inside(supply: Supply) -> list[Record]:
    rng, text = supply.rng, supply.passage(400, 4000)
    pieces = PIECE.findall(text)
    start = rng.randrange(max(len(pieces) - 16, 1))
    return [Record(text), Record("".join(pieces[start : start + rng.randint(4, 16)]).strip())]


def quoted_reply(supply: Supply) -> list[Record]:
    original = supply.passage(200, 1200)
    quoted = textwrap.indent(damage.rewrap(supply.rng, original), "> ")
    return [Record(original), Record(f"{quoted}\n\n{supply.passage(80, 600)}")]


def commentary(supply: Supply) -> list[Record]:
    """A passage of another text, under a headline or with a remark of its own."""
    rng, source = supply.rng, supply.passage(1200, 8000)
    passage, own = crop(rng, source, 250, size_of(source) / 2), supply.passage(60, 300)
    return [Record(source), Record(rng.choice([f"{own}\n{passage}", f"{own}\n{passage}", f"{passage}\n{own}"]))]


def hosts(supply: Supply) -> list[Record]:
    """Type E: one passage pasted into unrelated texts."""
    rng, fragment, records = supply.rng, supply.passage(230, 600), []
    for _ in range(min(4 + int(rng.paretovariate(1.0)), 40)):
        sentences = sentences_of(supply.passage(150, 5000))
        at = rng.randint(0, len(sentences))
        own = ["".join(part).strip() for part in (sentences[:at], sentences[at:])]
        pasted = damage.rewrap(rng, fragment) if rng.random() < 0.25 else fragment
        text = rng.choice(["\n", " "]).join(filter(None, [own[0], pasted, own[1]]))
        records.append(Record(text, list(filter(None, own)), fragment=pasted))
    return records
