"""Small inputs of the kinds that break deduplicators."""

import base64
import random
import re
import textwrap

import pytest

import semhash_llm

CHANGES = [
    ("Inject 2 ml every six hours.", "Inject 20 ml every six hours."),
    ("The account stands at -340 dollars today.", "The account stands at 340 dollars today."),
    ("Guests can use the pool after dark.", "Guests can't use the pool after dark."),
    ("The clause is enforceable in this state.", "The clause is unenforceable in this state."),
    ("She was treated for hypothermia that night.", "She was treated for hyperthermia that night."),
    ("The keys go back to Halvorsen at the end.", "The keys go back to Castellan at the end."),
    ("The night bus runs from Derby to Leeds on Fridays.", "The night bus runs from Leeds to Derby on Fridays."),
    ("The lease runs for three years from then.", "The lease runs for five years from then."),
    ("while (left <= right) step = a * b;", "while (left >= right) step = a / b;"),
    ("total = (price + tax) * count", "total = price + tax * count"),
    ("本季度公司的利润明显上涨，超出了市场预期。", "本季度公司的利润明显下跌，超出了市场预期。"),
    ("承租人可以在屋内饲养宠物。", "承租人不可以在屋内饲养宠物。"),
    ("The ferry sails at 7 am from the east quay.", "The ferry sails at 7 pm from the east quay."),
    ("This leaflet is about stage I of the illness.", "This leaflet is about stage II of the illness."),
    ("The prize went to Anna Karlsen that year.", "The prize went to Anna Karlson that year."),
    ("The nurse gave him hydroxyzine for a week.", "The nurse gave him hydralazine for a week."),
    ("この薬は食前に飲んでください。水と一緒に飲みます。", "この薬は食後に飲んでください。水と一緒に飲みます。"),
    ("Use this command to deprecate an old release.", "Use this command to undeprecate an old release."),
    ("The guest must stay for at least three nights.", "The guest must stay for three nights."),
    ("Write a short poem about the harbour at dawn.", "Write a poem about the harbour at dawn."),
    ("该公司副总经理昨天在北京出席了这次会议。", "该公司总经理昨天在北京出席了这次会议。"),
]
NOTATIONS = [
    ("The transmitter is rated at {} and needs a licence.", "5 mW", "5 MW"),
    ("The usual dose {} mg in the first week.", "is .5", "is 5"),
    ("Cut the beam to a length of {} before you paint it.", "6'", '6"'),
    ("Work out {} when the polynomial has degree three.", "f'(x)", "f(x)"),
    ("The function is defined on {} and nowhere else.", "[0, 1]", "(0, 1)"),
    ("Run the command with {} to see what it does.", "-v", "-V"),
    ("for item in items:\n    total += item\n{}\n", "    print(total)", "print(total)"),
    ("server:\n  tls:\n    enabled: true\n{}\n", "  debug: false", "    debug: false"),
]


def kept(*texts):
    return semhash_llm.dedup(texts).kept_indices


@pytest.mark.parametrize("a, b", CHANGES)
def test_one_changed_fact_keeps_both_however_long_the_text(a, b, articles):
    assert kept(a, b) == [0, 1]
    assert kept(*(f"{articles[0]}\n{change}\n{articles[1]}" for change in (a, b))) == [0, 1]


@pytest.mark.parametrize("text, a, b", NOTATIONS)
def test_case_marks_and_indentation_count_where_they_are_notation(text, a, b, articles):
    assert kept(text.format(a), text.format(b)) == [0, 1]
    [pair] = semhash_llm.dedup([f"{articles[0]}\n{text.format(own)}\n{articles[1]}" for own in (a, b)]).similar
    [difference] = pair["differences"]
    assert difference["kind"] == "notation" and difference["text"] != difference["other_text"]


def test_restyling_is_no_notation():
    text = 'The mast (built in 1962) sends 5 mW to site B, and it\'s "the oldest" of the 3-metre type.'
    curled = text.replace('"the', "“the").replace('"', "”").replace("'", "’").replace("-", "–")
    for copy in (text.upper(), text.lower(), text.title(), re.sub('[(),."]', "", text), curled):
        assert kept(text, copy) == [0]
    program = "def total(items):\n    result = 0\n    for item in items:\n        result += item\n    return result\n"
    assert kept(program, program.replace("    ", "\t"), textwrap.indent(program, "  ")) == [0]


def test_several_insertions_make_a_version_but_lost_words_amid_slips_are_damage(articles):
    terms = "The tenant pays {}500 pounds in advance. The {}owner keeps the keys, and answers within ten {}days."
    assert kept(*(f"{articles[0]}\n{terms.format(*words)}" for words in ([""] * 3, ["up to ", "former ", "working "]))) == [0, 1]
    whole = f"{articles[0]}\n{terms.format('', 'former ', '')}"
    worn = whole.replace("former ", "").replace(" the ", " the the ", 2).replace("tenant", "tennat")
    assert kept(whole, worn) == [0]


@pytest.mark.parametrize("ending", ["Answer: {}", "The total comes to {} pounds.", "Price: ${}", "#### {}"])
def test_a_figure_in_the_last_line_is_content(ending, articles):
    assert kept(*(f"{articles[2]}\n{ending.format(figure)}" for figure in (18, 64))) == [0, 1]


@pytest.mark.parametrize("ending", ["Last modified 2022-07-{} 10:15", "{} comments", "Posted {} minutes ago"])
def test_a_stamp_is_not(ending, articles):
    assert len(kept(*(f"{articles[2]}\n{ending.format(figure)}" for figure in (18, 24)))) == 1


@pytest.mark.parametrize(
    "texts", [["ash", "asp"], ["風", "雲"], ["🙂", "🙁"], ["?", "!"], ["はし", "ばし"], ["ขาว", "ข้าว"], ["x\0y", "x\0z"]]
)
def test_tiny_texts_differ_by_anything(texts):
    assert kept(*texts, texts[0]) == [0, 1]


def test_tables_logs_and_blobs_with_other_values_stay():
    rng = random.Random(0)
    tables = [
        "Meter readings, block C\n" + "\n".join(f"Flat {n} | {rng.randrange(900)} kWh" for n in range(25)) for _ in range(2)
    ]
    logs = [f"2023-04-0{day} 08:00:01 INFO backup of volume data finished" for day in (1, 2)]
    blobs = ["data:image/png;base64," + base64.b64encode(b"header" * 9 + rng.randbytes(300)).decode() for _ in range(2)]
    assert len(kept(*tables, *logs, *blobs)) == 6


def test_a_shared_instruction_or_opening_does_not_make_duplicates(articles):
    assert (
        len(kept(*(f"{articles[3]} {question}" for question in ("Who paid for it?", "When did it start?", "Is it finished?"))))
        == 3
    )
    assert kept(f"{articles[3]}\n{articles[4][:300]}", f"{articles[3]}\n{articles[5][:300]}") == [0, 1]


def test_stubs_about_other_places_stay():
    stub = (
        "{0}\n\n{0} is a hamlet in the parish of Upper Wend, in the north of the county. It lies about 4 miles west of the coast."
    )
    assert len(kept(*map(stub.format, ("Brackenthwaite", "Ollerby", "Stennis")))) == 3


def test_sibling_entries_that_name_each_other_stay():
    north = (
        "North Quay\n\nNorth Quay is a small landing on the east shore of Lake Orvan, in the province of Halmark. It is one "
        "end of the Orvan cable ferry, which links it to South Quay and carries the road between Tessin and Marlby over the lake."
    )
    south = (
        "South Quay\n\nSouth Quay is a landing on the shore of Lake Orvan, in the province of Halmark. It serves as one end "
        "of the Orvan cable ferry to North Quay, which takes the coast road from Tessin to Marlby across the lake."
    )
    assert {side["guard"] for side in semhash_llm.compare(north, south)["evidence"].values()} == {"another subject"}


def test_one_notice_with_two_holders_stays(articles):
    holders = ("2014 Maren Holt", "2019-2022 Brightwater Systems, Inc. and contributors")
    assert kept(*(f"Copyright (c) {holder}\n\n{articles[6]}" for holder in holders)) == [0, 1]


def test_short_modules_and_thinned_programs_stay():
    module = 'from shop.models import {0}\n\n__all__ = ["{0}"]\n'
    assert kept(module.format("OrderLine2d"), module.format("OrderLink2d")) == [0, 1]
    lines = [f"limit_{name} = read_setting('{name}', default={at})" for at, name in enumerate("abcdefghijklmnop")]
    assert kept("\n".join(lines), "\n".join(lines[:6] + lines[8:])) == [0, 1]


@pytest.mark.parametrize(
    "a, b",
    [
        ("def __pow__(self, other):\n    return NotImplemented", "def __rpow__(self, other):\n    return NotImplemented"),
        ("def floor(self):\n    return self", "def floor(self):\n    return self.floor()"),
        (
            "struct poll_out {\n\tuint32_t size;\n\tuint32_t padding;\n};",
            "struct pool_out {\n\tuint32_t size;\n\tuint32_t padding;\n};",
        ),
    ],
)
def test_code_without_operators_has_no_typos_either(a, b, articles):
    assert kept(a, b) == [0, 1]
    assert kept(*(f"{articles[0]}\n{code}\n{articles[1]}" for code in (a, b))) == [0, 1]


def test_one_other_rare_name_is_no_damage(articles):
    text = f"{articles[0]}\nThe deed went to {{}} that winter.\n{articles[1]}"
    worn = text.replace(" the ", " tbe ", 4).replace(" and ", " aud ", 2)
    assert len(kept(text.format("Quorvex"), worn.format("Quorvex"))) == 1
    assert kept(text.format("Quorvex"), worn.format("Hallimund")) == [0, 1]


@pytest.mark.parametrize(
    "a, b",
    [
        ("Belno, Kuyavian-Pomeranian Voivodeship", "Silno, Kuyavian-Pomeranian Voivodeship"),
        ("4 Upload files to your web server", 'source = "./modules/web-server"'),
        ("The manuscript is dated to the 6th century.", "The manuscript is dated to the 6th or 7th century."),
        ("The village lies east of the old mill, by the river.", "The village lies north-east of the old mill, by the river."),
    ],
)
def test_lines_that_say_something_else_stay(a, b):
    assert not semhash_llm.compare(a, b)["duplicate"]


def test_a_phrase_and_a_quoted_original_stay(articles):
    assert kept(articles[0], " ".join(articles[0].split()[20:27])) == [0, 1]
    assert kept(
        articles[0], textwrap.indent(textwrap.fill(articles[0]), "> ") + "\n\nI was there, and it went quite differently."
    ) == [0, 1]


def test_disguises_and_rewrapping_do_not_hide_a_copy(articles):
    line = "Order now and we will double your first deposit for free"
    assert kept(line, line.replace("o", "о").replace("p", "р"), "\u200d".join(line), line.replace("deposit", "depsoit")) == [0]
    assert len(kept(articles[0], textwrap.fill(articles[0], 35), articles[0].upper())) == 1


def test_the_whole_stays_though_its_excerpt_comes_first(articles):
    assert kept(articles[0][: articles[0].index(". ", 300) + 1], articles[0]) == [1]


def test_a_negation_is_no_typo_even_amid_typos():
    clean = (
        "They are senior researchers and postgraduate students, and most of them are doctoral candidates or visiting scientists."
    )
    damaged = (
        "They Are Senor Researchers And Postgraduate Stuents, And Most Of Them Aren'T Docttral Candidates Or Visiting Scientsts."
    )
    kinds = {found["text"]: found["kind"] for found in semhash_llm.compare(damaged, clean)["evidence"]["a_in_b"]["differences"]}
    assert kinds["Aren'T Docttral"] == "negated"
    assert kept(clean, damaged) == [0, 1]


def test_a_name_that_is_replaced_throughout_is_no_damage(articles):
    text = f"{articles[0]}\nThe deed went to {{0}} that winter.\n{articles[1]}\nIt was {{0}} who sold it.\n{articles[2]}"
    worn = text.replace(" the ", " tbe ", 4).replace(" and ", " aud ", 2)
    assert len(kept(text.format("Renanya"), worn.format("Renanya"))) == 1
    verdict = semhash_llm.compare(text.format("Renanya"), worn.format("Marinya"))
    assert {side["guard"] for side in verdict["evidence"].values()} == {"another name"}


def test_a_page_of_menus_with_another_headline_stays(articles):
    words = list(dict.fromkeys(word.title() for word in " ".join(articles[:4]).split() if word.isalpha() and len(word) > 3))
    menu = [f"{first} {second}" for first, second in zip(words[:160:2], words[1:160:2], strict=True)]
    headlines = [
        "Quayside traders win back their Saturday pitches as council drops its plan for a car park",
        "Orvan ferry will stop for hull repairs until February, so commuters must go round by road",
    ]
    pages = ["\n".join([*menu[:40], headline, *menu[40:]]) for headline in headlines]
    assert {side["guard"] for side in semhash_llm.compare(*pages)["evidence"].values()} == {"a line of its own"}


def test_no_threshold_keeps_the_same_words_in_another_layout(articles):
    [removal] = semhash_llm.dedup([articles[0], textwrap.fill(articles[0], 35)], threshold=1).removed
    assert (removal["probability"], removal["stage"]) == (1, "triage")
