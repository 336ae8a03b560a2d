"""Small changes that make a text say something else. Each gives None if the text offers no place for it."""

import difflib
import itertools
import random
import re
from collections import defaultdict
from collections.abc import Callable
from functools import cache

import wordfreq

from data.prose import HAN, is_chinese

OPPOSITES = """
rise/fall rose/fell increase/decrease increased/decreased more/less higher/lower above/below before/after first/last win/lose
won/lost buy/sell bought/sold open/closed north/south east/west left/right early/late always/sometimes may/must can/must and/or
to/from he/she his/her men/women good/bad true/false with/against import/export maximum/minimum included/excluded all/some
old/new large/small most/least accepted/rejected Monday/Friday June/July May/March km/miles days/weeks years/months in/out on/off
上涨/下跌 增加/减少 增长/下降 提高/降低 买/卖 之前/之后 以上/以下 同意/反对 成功/失败 盈利/亏损 进口/出口 开始/结束 最高/最低 男/女 左/右
东/西 南/北 上午/下午 今年/去年 可以/必须 通过/否决 收入/支出 原告/被告 甲方/乙方 美元/欧元 年/月 高/低 多/少 前/后 内/外 大/小 胜/负 公里/米
""".split()
SURNAMES, GIVEN_NAMES = "王李张刘陈杨赵黄周吴徐孙胡朱高林何郭马罗", "伟芳娜敏静丽强磊军洋勇艳杰娟涛明超霞平刚华建国志文"
PLACES = "北京 上海 广州 深圳 天津 重庆 四川 山东 江苏 浙江 河南 湖北 中国 美国 日本 英国 法国 德国 俄罗斯 韩国".split()
NAME = re.compile(r"(?<=[a-z,] )[A-Z][a-z]{2,}\b")
Change = Callable[[random.Random, str, str], str | None]


def _replace_one(rng: random.Random, text: str, pattern: str | re.Pattern[str], new: Callable[[str], str]) -> str | None:
    if not (found := list(re.finditer(pattern, text))):
        return None
    chosen = rng.choice(found)
    changed = text[: chosen.start()] + new(chosen[0]) + text[chosen.end() :]
    return changed if changed.lower() != text.lower() else None


def other_figure(rng: random.Random, figure: str) -> str:
    if not figure.isdigit():
        return rng.choice("二三四五六七八九" if len(figure) == 1 else ["two", "three", "five", "six", "ten", "twenty", "billion"])
    at = rng.randrange(len(figure))
    return (
        figure + "0" if rng.random() < 0.1 else figure[:at] + rng.choice("123456789".replace(figure[at], "")) + figure[at + 1 :]
    )


def change_figure(rng: random.Random, text: str, donor: str) -> str | None:
    return _replace_one(
        rng, text, r"[0-9]+|\b(two|three|four|five|ten|million)\b|[二三四五六七八九]", lambda old: other_figure(rng, old)
    )


def change_figures(rng: random.Random, text: str, donor: str) -> str | None:
    share = rng.choice([0.3, 1, 1])
    changed = re.sub("[0-9]+", lambda found: other_figure(rng, found[0]) if rng.random() < share else found[0], text)
    return changed if changed != text else None


def negate(rng: random.Random, text: str, donor: str) -> str | None:
    if is_chinese(text):
        return _replace_one(
            rng, text, "(?<![不没未无])[是会能有在要将已可]", lambda old: ("没" if old == "有" else rng.choice("不不未")) + old
        )
    ending = rng.choice([" not", " not", " not", " never", "n't"])
    return _replace_one(
        rng, text, r"\b(is|was|are|were|has|had|have|would|could|should|must|does|did)\b(?! not|['’])", lambda old: old + ending
    )


def change_name(rng: random.Random, text: str, donor: str) -> str | None:
    if not is_chinese(text):
        return _replace_one(rng, text, NAME, lambda _: rng.choice(NAME.findall(donor) or ["Harlow", "Quentin", "Maribor"]))
    if rng.random() < 0.5:
        return _replace_one(rng, text, "|".join(PLACES), lambda _: rng.choice(PLACES))
    person = f"(?<=记者|书记|主任|局长|经理|教授|主席|市长)[{SURNAMES}][{HAN}]{{1,2}}"
    return _replace_one(rng, text, person, lambda old: rng.choice(SURNAMES) + "".join(rng.choices(GIVEN_NAMES, k=len(old) - 1)))


@cache
def _vocabulary(language: str) -> tuple[list[str], dict[str, list[str]]]:
    """Common words, and the same grouped by how they start."""
    words = [
        word for word in wordfreq.top_n_list(language, 30_000)[60:] if word.isalpha() and len(word) > (language == "en") * 2 + 1
    ]
    by_start = defaultdict(list)
    for word in words:
        by_start[word[: 3 if language == "en" else 1]].append(word)
    return words, dict(by_start)


def change_word(rng: random.Random, text: str, donor: str) -> str | None:
    """Another real word in a word's place: an opposite, one that is spelt much the same, or any."""
    chance, chinese = rng.random(), is_chinese(text)
    if chance < 0.45:
        opposite = {a: b for both in OPPOSITES for a, b in (both.split("/"), both.split("/")[::-1]) if a.isascii() != chinese}
        return _replace_one(rng, text, "|".join(opposite) if chinese else rf"\b({'|'.join(opposite)})\b", opposite.__getitem__)
    words, by_start = _vocabulary("zh" if chinese else "en")
    if chinese:
        known = [
            text[at : at + 2] for at in range(min(len(text), 600) - 1) if text[at : at + 2] in by_start.get(text[at], ())[:12]
        ]
        return _replace_one(rng, text, "|".join(known), lambda _: rng.choice(words[:1200])) if known else None

    def other(old: str) -> str:
        alike = difflib.get_close_matches(old, by_start.get(old[:3], []), 8, 0.7) if chance < 0.75 else []
        stem = old[: max(4, len(old) - 3)]
        return rng.choice([word for word in alike if not word.startswith(stem) and not old.startswith(word)] or words[:8000])

    return _replace_one(rng, text, r"\b[a-z]{5,}\b", other)


def swap_roles(rng: random.Random, text: str, donor: str) -> str | None:
    """Who did what to whom: two nearby names or figures change places."""
    found = list(re.finditer(rng.choice([NAME.pattern + "|" + "|".join(PLACES), "[0-9]+"]), text))
    near = [(a, b) for a, b in itertools.pairwise(found) if a[0] != b[0] and 1 < b.start() - a.end() < 60]
    if not near:
        return None
    a, b = rng.choice(near)
    return text[: a.start()] + b[0] + text[a.end() : b.start()] + a[0] + text[b.end() :]


def change_subject(rng: random.Random, text: str, donor: str) -> str | None:
    """A name becomes another wherever it stands; or two names change places throughout."""
    if is_chinese(text):
        names = [text[at : at + 3] for at in range(min(len(text), 300)) if re.match(f"[{HAN}]{{3}}", text[at : at + 3])]
        others = re.findall(f"[{HAN}]{{2,3}}", donor) or PLACES
    else:
        names = re.findall(r"[A-Z]\w{4,}", text[:300])
        others = re.findall(r"[A-Z]\w{4,}", donor) or ["Maribor"]
    repeated = [name for name in dict.fromkeys(names) if text.count(name) > 1 and wordfreq.zipf_frequency(name, "en") < 4.5]
    if not repeated:
        return None
    old, chance = rng.choice(repeated), rng.random()
    made_up = rng.choice(others)[:4] + rng.choice([old[-3:], rng.choice(others)[-4:].lower()])
    new = rng.choice(repeated) if chance < 0.2 else made_up if chance < 0.6 and old.isascii() else rng.choice(others)
    return re.sub(f"{old}|{new}", lambda found: new if found[0] == old else old, text) if new != old else None


def change_symbol(rng: random.Random, text: str, donor: str) -> str | None:
    return _replace_one(rng, text, r"[<>+*$€£%]|(?<= )(?=\d)", lambda old: rng.choice("<>+*$€£" if old else "-"))


CHANGES: dict[Change, float] = {
    change_figure: 4,
    negate: 3,
    change_name: 3,
    change_word: 4,
    swap_roles: 2,
    change_subject: 2,
    change_symbol: 0.5,
}


def change_fact(rng: random.Random, text: str, donor: str, changes: dict[Change, float] = CHANGES) -> str | None:
    """One change of any kind. `donor` is another text, from which names are taken."""
    tries = rng.choices(list(changes), list(changes.values()), k=6)
    return next(filter(None, (change(rng, text, donor) for change in tries)), None)
