"""Places fragments in the records that host them, by character, and cuts them out on request."""

import json
import re
from collections.abc import Iterable
from functools import partial
from itertools import compress, pairwise
from typing import NamedTuple

import numpy as np

from semhash_llm.arrays import Array, batches_of, bytes_of, decoded, inverse, run_starts, strings_to_arrow
from semhash_llm.io.fields import SEPARATOR, Fields
from semhash_llm.io.records import Changes
from semhash_llm.runtime.columns import BATCH_BYTES, Column, Ragged, ragged
from semhash_llm.runtime.workers import Workers
from semhash_llm.stages.fragments import Fragments
from semhash_llm.text.positions import in_chars

Span = tuple[int, int]
# A fragment's bounds are its first and last token. The punctuation that belongs to those goes with it.
OPENING = "“‘「『《（【([¿¡\"'"
CLOSING = re.compile(r"""[.,;:!?…。，、；：！？”’」』》）】)\]"']*""")
WORD = re.compile(r"\w")


class Cuts(NamedTuple):
    spans: Array  # Per occurrence: its start and end in characters, and whether it was cut.
    changes: Changes | None

    @property
    def records_cut(self) -> int:
        return int(np.count_nonzero(self.changes.values.lengths())) if self.changes else 0


def cuts_of(fragments: Fragments, corpus: Ragged, fields: Fields | None, workers: Workers) -> Cuts:
    """With no `fields`, nothing is cut."""
    if not len(fragments.record):
        return Cuts(np.zeros((0, 3), np.int64), None)
    order = np.lexsort([fragments.start, fragments.record])
    places = np.stack([fragments.record, fragments.start, fragments.end, ~run_starts(fragments.fragment)], 1)[order]
    bounds = np.append(np.flatnonzero(run_starts(places[:, 0])), len(places))
    hosts = places[bounds[:-1], 0]
    batches = (places[bounds[part.start] : bounds[part.stop]] for part in batches_of(corpus.lengths(hosts), BATCH_BYTES))
    segments = workers.keep(partial(_cut_records, corpus, fields), batches)
    return Cuts(
        Column.of(segments, "spans").whole()[inverse(order)], Changes(hosts, Ragged.of(segments, "values")) if fields else None
    )


def _cut_records(corpus: Ragged, fields: Fields | None, places: Array) -> dict[str, Array]:
    """`places` has rows of a record, a start and an end in bytes, and whether this is a repeat, which may go."""
    opens, spans, values = run_starts(places[:, 0]), [], []
    texts = corpus.texts(places[opens, 0])
    chars, is_repeat = in_chars(texts, opens.cumsum() - 1, places[:, 1:3]).tolist(), places[:, 3].tolist()
    for data, (first, stop) in zip(texts.to_pylist(), pairwise([*np.flatnonzero(opens).tolist(), len(places)]), strict=True):
        text = decoded(data)
        found = [widened(text, span) for span in chars[first:stop]]
        repeats = compress(found, is_repeat[first:stop])
        new, done = cut(text, repeats, fields) if fields else ({}, set())
        spans += [(*span, span in done) for span in found]
        values.append(json.dumps(new, ensure_ascii=False) if new else "")
    return {"spans": np.array(spans, np.int64), **ragged("values", *bytes_of(strings_to_arrow(values)))}


def widened(text: str, span: Span) -> Span:
    (start, end), opened = span, span[0]
    while opened and text[opened - 1] in OPENING:
        opened -= 1
    # A straight quote that touches the text before it closes that text.
    closes = opened and text[opened] in "\"'" and not text[opened - 1].isspace()
    return opened + bool(closes and opened < start), CLOSING.match(text, end).end()  # type: ignore[union-attr]


def cut(text: str, spans: Iterable[Span], fields: Fields) -> tuple[dict[str, str], set[Span]]:
    """The new values of the fields that change, and the spans that were cut. No cut empties a field or joins two.

    A record with a list or an object in a text field, such as a chat, is never cut.
    """
    before, done, limit = text.split(SEPARATOR), set(), len(text)
    if len(before) != len(fields.text):
        return {}, set()
    for span in sorted(spans, reverse=True):
        left, right = text[: span[0]], text[min(span[1], limit) :]
        shorter = left + (right.lstrip(" ") if not left or left[-1].isspace() else right)
        after = shorter.split(SEPARATOR)
        if len(after) == len(before) and all(WORD.search(new) or new == old for old, new in zip(before, after, strict=True)):
            text, limit = shorter, span[0]
            done.add(span)
    return {name: new for name, old, new in zip(fields.text, before, text.split(SEPARATOR), strict=True) if new != old}, done
