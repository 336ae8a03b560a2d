"""Words whose presence or absence changes a fact, however common they are."""

import numpy as np

from semhash_llm.arrays import Array, strings_to_arrow
from semhash_llm.kernels import inner_kernel, u64
from semhash_llm.text.lexicon import Lexicon
from semhash_llm.text.tokens import KIND, NUMBER, tokenise

PLAIN, NEGATION, NUMERAL, QUALIFIER = range(4)
ROLE_SLOTS = 4096

# As the tokeniser reads them, with no apostrophes. Words that are common and harmless in another language are left out.
NEGATIONS = """
    no not never none nor neither nobody nothing nowhere cannot without unless except non hardly barely rarely seldom
    dont doesnt didnt isnt arent wasnt werent cant couldnt wont wouldnt shouldnt mustnt hasnt havent hadnt aint neednt
    nicht kein keine keinen keiner keinem nie niemals ohne pas jamais aucun aucune sans nunca ningún ninguna sin não nem
    senza niet geen nooit zonder inte ikke aldrig nu değil yok không chưa tidak bukan не нет ни никогда без
    δεν μην όχι لا لم لن ليس غير नहीं 안 않다 못 不 没 沒 未 无 無 非 勿 否 莫 禁
""".split()
NUMERALS = """
    zero two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen
    nineteen twenty thirty forty fifty sixty seventy eighty ninety hundred thousand million billion trillion half twice
    〇 零 一 二 两 兩 三 四 五 六 七 八 九 十 百 千 万 萬 亿 億
""".split()
# Damage loses any word alike. When one of these is missing, it is more likely that someone took it out.
QUALIFIERS = """
    only solely exclusively all any each every both some most more less least almost nearly approximately over under
    may must shall should former vice deputy allegedly partly partially fully jointly
    副 前 原 仅 僅 只 约 約 近 超 逾 余 餘 半 每 均 曾 拟 擬 疑
""".split()


def role_table(lexicon: Lexicon) -> Array:
    """A hash table of these words: each entry is a token's hash, then two bits of its role. 0 is an empty slot."""
    tokens, table = tokenise(strings_to_arrow([*NEGATIONS, *NUMERALS, *QUALIFIERS]), lexicon), np.zeros(ROLE_SLOTS, np.int64)
    roles = [NEGATION] * len(NEGATIONS) + [NUMERAL] * len(NUMERALS) + [QUALIFIER] * len(QUALIFIERS)
    for token, role in zip(tokens.hash[tokens.offsets[:-1]].tolist(), roles, strict=True):
        slot = token % ROLE_SLOTS
        while table[slot]:
            slot = (slot + 1) % ROLE_SLOTS
        table[slot] = token << 2 | role
    return table


@inner_kernel
def role_of(shape: int, token: int, roles: Array) -> int:
    slot = token & ROLE_SLOTS - 1
    while roles[u64(slot)] and roles[u64(slot)] >> 2 != token:
        slot = slot + 1 & ROLE_SLOTS - 1
    return NUMERAL if shape & KIND == NUMBER else roles[u64(slot)] & 3
