"""The generator: a labelled corpus with the five duplicate types and their look-alikes, planted in real text."""

import random
from collections.abc import Callable
from dataclasses import replace

from data import duplicates, look_alikes
from data.prose import sentences_of, size_of
from data.records import Record
from data.sources import Sources
from data.supply import Exhausted, Supply

LONG_SENTENCE = 80

# Each kind's maker, and how often it is drawn. A kind that starts with a type's letter is a group of duplicates.
KINDS: dict[str, tuple[Callable[[Supply], list[Record]], float]] = {
    "A-template": (duplicates.templated, 11),
    "B-repost": (duplicates.reposted, 10),
    "B-restamp": (duplicates.restamped, 3),
    "B-rewrite": (duplicates.rewritten, 6),
    "C-noise": (duplicates.noisy, 12),
    "C-real": (duplicates.really_damaged, 10),
    "D-excerpt": (duplicates.excerpted, 6),
    "keep-host": (look_alikes.hosts, 0.7),
    "keep-short-fact": (look_alikes.short_fact, 10),
    "keep-long-fact": (look_alikes.long_fact, 5),
    "keep-figures": (look_alikes.other_figures, 2),
    "keep-filled-in": (look_alikes.filled_in, 3),
    "keep-overlap": (look_alikes.overlapping, 6),
    "keep-prompt": (look_alikes.shared_prompt, 2),
    "keep-outcome": (look_alikes.other_outcome, 2),
    "keep-holder": (look_alikes.other_holder, 1),
    "keep-same-site": (look_alikes.same_site, 3),
    "keep-real-page": (look_alikes.real_pages, 1.5),
    "keep-listing": (look_alikes.listings, 3),
    "keep-form": (look_alikes.forms, 2.5),
    "keep-same-event": (look_alikes.same_event, 0.7),
    "keep-word-order": (look_alikes.reordered_words, 6),
    "keep-half-rewrite": (look_alikes.diverging_rewrite, 1),
    "keep-commentary": (look_alikes.commentary, 1.5),
    "keep-phrase": (look_alikes.phrase_inside, 0.4),
    "keep-quoted": (look_alikes.quoted_reply, 0.2),
    "unique": (look_alikes.unique, 12),
}


def generate(sources: Sources, families: int, seed: int | str) -> list[Record]:
    """Draw up to this many families of records. No source text is used twice, so small sources give a small corpus."""
    rng = random.Random(f"five types {seed}")
    supply, records, seen = Supply(sources, rng), list[Record](), set[str]()
    kinds = rng.choices(list(KINDS), [share for _, share in KINDS.values()], k=families)
    # The five types come first, so that even a tiny corpus has them all.
    first = [kind for kind in KINDS if kind == "keep-host" or not kind.startswith(("keep", "unique"))]
    for family, kind in enumerate([*first, *kinds]):
        try:
            made = KINDS[kind][0](supply)
        except Exhausted:
            continue
        group = len(records)
        for record in made:
            if record.text.strip() and record.text not in seen:
                seen.add(record.text)
                record.kind = kind
                record.family = family
                record.group = group if kind[0].isupper() else len(records)
                records.append(record)
    rng.shuffle(records)
    return records


def without_natural_duplicates(sources: Sources) -> Sources:
    """Leave out each text that shares a long sentence with an earlier one, so that a benchmark's labels are complete."""
    seen = set[str]()

    def is_new(text: str) -> bool:
        own = {"".join(sentence.split()) for sentence in sentences_of(text) if size_of(sentence) >= LONG_SENTENCE}
        new = seen.isdisjoint(own)
        seen.update(own)
        return new

    docs, events = ([row for row in rows if is_new(row["text"])] for rows in (sources.docs, sources.events))
    return replace(
        sources, docs=docs, events=events, pages=[row for row in sources.pages if is_new(row["content"])] or sources.pages
    )
