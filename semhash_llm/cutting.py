"""Cuts fragments out of the records that host them."""

import re
from collections.abc import Iterable

from semhash_llm.io.fields import SEPARATOR, Fields

Span = tuple[int, int]
# A fragment's bounds are its first and last token. The punctuation that belongs to those goes with it.
OPENING = "“‘「『《（【([¿¡\"'"
CLOSING = re.compile(r"""[.,;:!?…。，、；：！？”’」』》）】)\]"']*""")
WORD = re.compile(r"\w")


def widened(text: str, span: Span) -> Span:
    start, end = span
    opened = len(text[:start].rstrip(OPENING))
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
