"""Tells source code from prose."""

from semhash_llm.arrays import Array
from semhash_llm.kernels import inline_kernel, inner_kernel
from semhash_llm.pairs import edits as e
from semhash_llm.pairs.measures import ISOLATED_CONTENT
from semhash_llm.pairs.notation import Written, gap_before
from semhash_llm.pairs.side import Side
from semhash_llm.text.tokens import AFTER_NEWLINE, AFTER_SPACE, BRACKETS_SHIFT, KIND, NUMBER, SHOUTED, SYMBOL, UNDERSCORE, WORD

OPERATORS, EQUALS = tuple(map(ord, "=<>*/#\\+^~@")), ord("=")
CODE_SHARE, STATEMENT_SHARE, TECHNICAL_TOKENS = 0.05, 0.01, 6
IDENTIFIER_SIZE, LINE_TOKENS, STATEMENT_LINES = 16, 32, 0.2


@inner_kernel
def is_code(own: Side, low: int, high: int) -> bool:
    """By its operators, its LongCamelCaseNames, and words joined as in `a_b` or `a(b)`.

    Menus have such marks too, so outside the matching core they count only in sure content. Among long comments, a few
    assignments and joined names are enough, and in a few lines one assignment nearly is.
    """
    marks, statements, names, assigns, before = 0.0, 0.0, 0, False, SYMBOL
    for i in range(len(own.shape)):
        shape, joined = own.shape[i], (own.shape[i] & (KIND | AFTER_SPACE | AFTER_NEWLINE) == WORD) & (before == WORD)
        if joined | (shape & KIND == SYMBOL) | (shape & SHOUTED > 0):
            inside, char = low <= i < high, own.chars[own.char_offsets[i]]
            weight = 1.0 if inside else own.content[i] ** 2
            marks += weight * ((shape & KIND == SYMBOL and char in OPERATORS) + 0.5 * joined)
            is_identifier = inside and shape & SHOUTED > 0 and own.level[i] == 0
            marks, names = marks + 4 * (is_identifier and own.size[i] > IDENTIFIER_SIZE), names + is_identifier
            statements += weight * (char == EQUALS or (joined and shape >> BRACKETS_SHIFT == UNDERSCORE))
            assigns |= char == EQUALS and weight >= ISOLATED_CONTENT
        before = shape & KIND
    tokens = len(own.shape)
    is_dense = marks + names * assigns >= max(CODE_SHARE * tokens, min(TECHNICAL_TOKENS / (1 + 2 * assigns), 0.3 * tokens))
    return is_dense or statements >= max(STATEMENT_SHARE * tokens, min(TECHNICAL_TOKENS, 0.1 * tokens + 1))


@inner_kernel
def statements_in(own: Side, written: Written, edits: Array, low: int, high: int) -> tuple[bool, bool]:
    """A short function may have no operator, but it has lines such as `def size(self):` or `struct point {`.

    Gives whether such lines open the text or are a good part of it, and whether one of them, in the matching core, is edited.
    """
    tokens, in_statements, opens, edited, start, at, shapes = len(own.shape), 0, False, False, 0, 0, 0
    for stop in range(1, tokens + 1):
        shapes |= own.shape[stop] if stop < tokens else AFTER_NEWLINE | 1 << BRACKETS_SHIFT
        if not shapes & AFTER_NEWLINE:
            continue
        has_brackets, shapes = shapes >> BRACKETS_SHIFT, 0
        if has_brackets and stop - start <= LINE_TOKENS and (_is_call(written, start, stop) or _opens_block(written, stop)):
            in_statements, opens = in_statements + stop - start, opens or (start == 0 and low < stop)
            while at < len(edits) and edits[at, e.STOP] <= start:
                at += 1
            if at < len(edits) and edits[at, e.START] < stop and edits[at, e.EDIT_KIND] < e.PASSAGE_ADDED:
                edited |= start < high and low < stop + LINE_TOKENS and own.content[start] >= ISOLATED_CONTENT / 2
        start = stop
    return opens or in_statements >= STATEMENT_LINES * tokens > 0, edited


@inline_kernel
def _is_call(written: Written, start: int, stop: int) -> bool:
    """Whether a name in this line touches an opening bracket. "Clause 5(a)", "copy(s)" and a gloss in Chinese are prose."""
    text, found = written.text, False
    for i in range(start, stop):
        after, kind = written.end[i], written.shape[i] & KIND
        while after < len(text) and text[after] == ord("_"):
            after += 1
        if after + 1 < len(text) and text[after] == ord("("):
            is_name = kind == WORD or (kind == NUMBER and i > start and written.end[i - 1] == written.start[i])
            is_plural = text[after + 1] == ord("s") and text[min(after + 2, len(text) - 1)] == ord(")")
            found |= is_name and not is_plural and max(text[after - 1], text[after + 1]) < 0x80
    return found


@inline_kernel
def _opens_block(written: Written, stop: int) -> bool:
    """Whether the line that ends before this token ends in a brace."""
    (start, end), last = gap_before(written, stop), 0
    for byte in written.text[start:end]:
        if byte == ord("\n"):
            break
        last = byte if byte > ord(" ") else last
    return last == ord("{")
