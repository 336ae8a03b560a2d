"""Builds the lexicon from wordfreq's word lists and the training documents."""

from functools import cache

import numpy as np
import wordfreq

from data.homophones import homophones
from data.sources import Sources
from semhash_llm.arrays import Array, owners_of, strings_to_arrow
from semhash_llm.text.fold import build_fold_table
from semhash_llm.text.lexicon import BUCKET_BITS, LEVELS_PER_ZIPF, MAX_LEVEL, Lexicon, build_buckets
from semhash_llm.text.tokens import IDEOGRAPH, KIND, WORD, tokenise


@cache
def common_words(english: int, chinese: int, other: int) -> list[dict[str, float]]:
    """The most frequent words of each of wordfreq's languages, with their frequencies."""
    lists = []
    for language in sorted(wordfreq.available_languages()):
        count = {"en": english, "zh": chinese}.get(language, other)
        if count:
            frequencies = wordfreq.get_frequency_dict(language, "best" if count > 25_000 else "small")
            lists.append({word: frequencies[word] for word in list(frequencies)[:count]})
    return lists


def build_lexicon(sources: Sources, words: list[dict[str, float]], min_documents: int) -> Lexicon:
    blank = Lexicon(build_fold_table(), np.zeros(1 << BUCKET_BITS, np.int64), _sound_table())
    found = [_listed_units(listed, blank) for listed in words]
    found.append(_corpus_units([row["text"] for row in sources.docs], blank, min_documents))
    units, frequencies = (np.concatenate(column) for column in zip(*found, strict=True))
    order = np.argsort(-frequencies, kind="stable")  # A word of several languages takes its highest frequency.
    levels = np.clip(np.round(LEVELS_PER_ZIPF * (9 + np.log10(frequencies[order]))), 1, MAX_LEVEL).astype(np.int64)
    return blank._replace(buckets=build_buckets(units[order], levels))


def _sound_table() -> Array:
    table = np.arange(1 << 16, dtype=np.int32)
    for alike in homophones().values():
        table[list(map(ord, alike))] = ord(alike[0])
    return table


def _listed_units(listed: dict[str, float], blank: Lexicon) -> tuple[Array, Array]:
    tokens = tokenise(strings_to_arrow(list(listed)), blank)
    units, place = np.unique(tokens.unit, return_inverse=True)
    return units, np.bincount(place, np.array(list(listed.values()))[owners_of(tokens.offsets)])


def _corpus_units(texts: list[str], blank: Lexicon, min_documents: int) -> tuple[Array, Array]:
    """What word lists lack: pairs of ideographs across word bounds, and the corpus's names and terms.

    Rare units are left out, or the training text would look better known than any text met later.
    """
    tokens = tokenise(strings_to_arrow(texts), blank)
    counted = np.isin(tokens.shape & KIND, (WORD, IDEOGRAPH))
    units, counts = np.unique(tokens.unit[counted], return_counts=True)
    per_text = np.unique(tokens.unit[counted].astype(np.int64) << 32 | owners_of(tokens.offsets)[counted])
    common = np.unique(per_text >> 32, return_counts=True)[1] >= min_documents
    return units[common], counts[common] / max(len(tokens.unit), 10**7)
