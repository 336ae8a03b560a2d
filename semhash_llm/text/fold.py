"""The table that says what each code point folds to, and what class of character that is.

It is stored with the weights, so a text encodes the same whatever Unicode version Python has.
"""

import unicodedata

import numpy as np

from semhash_llm.arrays import Array

LETTER, DIGIT, IDEOGRAPH, SYMBOL, MARK, INVISIBLE, APOSTROPHE, SPACE, NEWLINE, STOP, PUNCTUATION, BRACKET = range(12)

# An entry is a code point, its class and an upper-case bit. If a character folds to several, the entry holds
# their number and the place in the table where their entries stand.
POINT_MASK, CLASS_SHIFT, UPPER_BIT, COUNT_SHIFT = 0x1FFFFF, 21, 1 << 25, 26
TABLE_POINTS = 0x20000
FIELD_MARK = 0x1E  # The record separator, which stands between a record's text fields.

# Cyrillic and Greek letters that pass for Latin ones. One to one, so Russian words stay distinct.
CONFUSABLES = dict(zip("аеорсухіјѕԁԛԝοɑɡ", "aeopcyxijsdqwoag", strict=True))
# Scripts written without spaces, where each letter is a token: Thai and Lao, Myanmar, Khmer, kana, Han.
UNSPACED = [(0x0E00, 0x0EFF), (0x1000, 0x109F), (0x1780, 0x17FF), (0x3005, 0x30FF), (0x3400, 0x9FFF), (0xF900, 0xFAFF)]
CLASS_OF = {
    **dict.fromkeys("#%&*/@\\‰§", SYMBOL),
    **dict.fromkeys("'’‘`ʼ", APOSTROPHE),
    **dict.fromkeys("\n\r\v\f\x85\u2028\u2029", NEWLINE),
    **dict.fromkeys(".!?。।؟", STOP),
    **dict.fromkeys("()[]{}-:_", BRACKET),  # Punctuation in prose, but syntax in code and formulas.
    **dict.fromkeys("\u034f\u0640\u115f\u1160", INVISIBLE),
    "\ufffd": PUNCTUATION,
    chr(FIELD_MARK): SYMBOL,
}
CLASS_OF_CATEGORY = {
    "Cf": INVISIBLE,
    "Cs": INVISIBLE,
    "Cc": SPACE,
    "Nd": DIGIT,
    "L": LETTER,
    "M": MARK,
    "Z": SPACE,
    "P": PUNCTUATION,
}


def class_of(char: str) -> int:
    if char in CLASS_OF:
        return CLASS_OF[char]
    if 0xFE00 <= ord(char) <= 0xFE0F:  # Variation selectors.
        return INVISIBLE
    category = unicodedata.category(char)
    found = CLASS_OF_CATEGORY.get(category, CLASS_OF_CATEGORY.get(category[0], SYMBOL))
    return IDEOGRAPH if found == LETTER and any(low <= ord(char) <= high for low, high in UNSPACED) else found


def fold(char: str) -> str:
    if char in "−–":  # Both serve as a minus sign.
        return "-"
    # Compatibility folding would make 10² equal to 102.
    if unicodedata.decomposition(char).startswith(("<super>", "<sub>", "<fraction>")):
        return char
    folded = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", char).casefold())
    folded = "".join(CONFUSABLES.get(part, part) for part in folded)
    # The tokeniser makes room for one character per byte.
    return folded if len(folded) <= len(char.encode(errors="surrogatepass")) else char.lower()[0]


def build_fold_table() -> Array:
    table, expansions = [], list[int]()
    for char in map(chr, range(TABLE_POINTS)):
        upper = UPPER_BIT if char.isupper() else 0
        entries = [ord(part) | class_of(part) << CLASS_SHIFT | upper for part in fold(char)]
        if len(entries) == 1:
            table.append(entries[0])
        else:
            table.append(TABLE_POINTS + len(expansions) | len(entries) << COUNT_SHIFT)
            expansions += entries
    return np.array(table + expansions, np.int32)
