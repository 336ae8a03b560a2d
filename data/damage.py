"""Changes that leave a text's content as it was: typos, OCR errors, disguises, lost words and other layouts."""

import html
import random
import re
import string
import textwrap
import unicodedata
from collections.abc import Callable

from data.homophones import homophones, sound_of
from data.prose import IDEOGRAPH, PIECE, is_chinese, log_uniform
from semhash_llm.pairs.vocabulary import NEGATIONS, NUMERALS

MISREADINGS = {"m": "rn", "h": "li", "e": "c", "c": "e", "l": "1", "i": "l", "o": "0", "w": "vv", "n": "u", "u": "n", "t": "f"}
LOOK_ALIKES = dict(zip("aceopxyABCEHKMOPT", "асеорхуАВСЕНКМОРТ", strict=True))
FULL_WIDTH = {point: point + 0xFEE0 for point in range(0x21, 0x7F)}
PUNCTUATION = re.compile(r"(?<!\d)[,.]|[,.](?!\d)|[;!?\"“”，。、；！？]")
COMMON_IDEOGRAPHS = (
    "的是在了有和人这中大为上个国我以要他时来用们生到作地于出就分对成会可主发年动同工也能下过子说产种面而方后多定行学法所民得经"
)
FACTS = {*NEGATIONS, *NUMERALS}


def is_fact(piece: str) -> bool:
    """Damage spares figures and negations: with one of those changed, the copy would say something else."""
    word = re.sub(r"\W", "", piece.lower())
    return word in FACTS or any(char.isdigit() or (char in FACTS and not char.isascii()) for char in piece)


def misspell(rng: random.Random, text: str, rate: float) -> str:
    """Damage about `rate` of the letters, and at least one."""
    pieces = PIECE.findall(text)
    spots = [(p, c) for p, piece in enumerate(pieces) if not is_fact(piece) for c, char in enumerate(piece) if char.isalpha()]
    moves = rng.choices(["drop", "double", "replace", "insert", "swap", "misread", "split"], [5, 4, 5, 1, 2, 1, 0.5], k=5)
    for p, c in sorted(rng.sample(spots, min(len(spots), max(1, round(rate * len(spots))))), reverse=True):
        before, char, after = pieces[p][:c], pieces[p][c], pieces[p][c + 1 :]
        other = rng.choice(text)
        if IDEOGRAPH.match(char):
            other = rng.choice(homophones().get(sound_of(char), char)[:8]) if rng.random() < 0.3 else other
            other = other if IDEOGRAPH.match(other) and not is_fact(other) else rng.choice(COMMON_IDEOGRAPHS)
        elif not other.isalpha() or rng.random() < 0.3:
            other = rng.choice(string.ascii_lowercase) if char.isascii() else char
        changed = {
            "drop": after,
            "double": char * 2 + after,
            "replace": other + after,
            "insert": char + other + after,
            "swap": after[:1] + char + after[1:],
            "misread": MISREADINGS.get(char, other) + after,
            "split": char + rng.choice([" ", "- ", "-\n"]) + after,
        }
        pieces[p] = before + changed[rng.choice(moves)]
    return "".join(pieces)


def garble_words(rng: random.Random, text: str, rate: float) -> str:
    """Drop, double or swap about `rate` of the words, or put another of the same text in their place."""
    pieces = PIECE.findall(text)
    odds = [rng.random() + 0.3, rng.random(), rng.random() ** 2, rng.random() * (rng.random() < 0.6)]
    for at in range(len(pieces) - 1):
        if rng.random() < rate and not is_fact(pieces[at] + pieces[at + 1]) and not is_fact(pieces[at]):
            move = rng.choices(["drop", "double", "swap", "replace"], odds)[0]
            if move == "replace":
                other = rng.choice(pieces)
                pieces[at] = pieces[at] if is_fact(other) else other
            elif move != "swap":
                pieces[at] *= 2 if move == "double" else 0
            elif not is_fact(pieces[at + 1]):
                pieces[at], pieces[at + 1] = pieces[at + 1], pieces[at]
    return "".join(pieces)


def rewrap(rng: random.Random, text: str) -> str:
    if is_chinese(text):  # Not between digits: that would make other figures.
        return re.sub(f"(.{{{rng.randint(15, 45)},}}?)(?={IDEOGRAPH.pattern})", "\\1\n", text)
    return textwrap.fill(text, rng.randint(30, 110), break_long_words=False, break_on_hyphens=False)


def flatten(text: str) -> str:
    return " ".join(text.split())


def _unaccented(text: str) -> str:
    return re.sub("(?<=[a-zA-Z])[\u0300-\u036f]", "", unicodedata.normalize("NFD", text))


RESTYLES: list[tuple[float, Callable[[random.Random, str], str]]] = [
    (4, rewrap),
    (4, lambda _, text: flatten(text)),
    (2, lambda _, text: text.upper()),
    (2, lambda _, text: text.lower()),
    (0.5, lambda _, text: text.title()),
    (3, lambda rng, text: PUNCTUATION.sub(rng.choice([" ", " ", r" \g<0> "]), text) + rng.choice(["", " !", "..."])),
    (1, lambda rng, text: "".join(LOOK_ALIKES.get(char, char) if rng.random() < 0.3 else char for char in text)),
    (1, lambda rng, text: "".join(char + "\u200b" * (char.isalpha() and rng.random() < 0.1) for char in text)),
    (0.3, lambda _, text: text.translate(FULL_WIDTH) if not re.search(r"\d[.,]\d|'", text) else text),
    (0.5, lambda _, text: _unaccented(text)),
    (0.3, lambda _, text: html.escape(text, quote=False).replace('"', "&quot;")),
    (0.3, lambda _, text: re.sub("[’“”—é]", lambda found: found[0].encode().decode("cp1252", "replace"), text)),
]


def restyle(rng: random.Random, text: str) -> str:
    """The same words in another case, layout or encoding."""
    odds, changes = zip(*RESTYLES, strict=True)
    return rng.choices(changes, odds)[0](rng, text)


def corrupt(rng: random.Random, text: str) -> str:
    """What a short text suffers on its way around: some typos, and perhaps another style."""
    if rng.random() < 0.85:
        text = misspell(rng, text, log_uniform(rng, 0.01, 0.14 if is_chinese(text) else 0.09))
    return restyle(rng, text) if rng.random() < 0.45 else text


def wear(rng: random.Random, text: str) -> str:
    """What a long text may suffer when it is copied."""
    chance = rng.random()
    if chance < 0.45:
        text = garble_words(rng, text, log_uniform(rng, 0.006, 0.1))
    elif chance < 0.55:
        text = misspell(rng, text, log_uniform(rng, 0.002, 0.04))
    return restyle(rng, text) if rng.random() < 0.2 else text
