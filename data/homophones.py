"""Chinese characters that sound alike, which is how most typos arise in a language typed by sound."""

import re
from collections import Counter, defaultdict
from functools import cache

import pypinyin
import wordfreq


@cache
def sound_of(char: str) -> str:
    """Pinyin without the tone, and without the distinctions that many speakers do not make."""
    return re.sub("(?<=^[zcs])h|(?<=[ei]n)g$", "", pypinyin.lazy_pinyin(char)[0])


@cache
def homophones() -> dict[str, str]:
    """The characters of each sound, commonest first."""
    counts = Counter("".join(wordfreq.top_n_list("zh", 20_000)))
    found = defaultdict[str, str](str)
    for char in sorted(map(chr, range(0x4E00, 0xA000)), key=lambda char: -counts[char]):
        found[sound_of(char)] += char
    return dict(found)
