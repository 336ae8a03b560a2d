import textwrap

from conftest import read_jsonl, write_jsonl

import semhash_llm

INSTRUCTION = "Read the following question carefully, think step by step, and give the final answer on a line of its own. "
QUESTIONS = [
    "A baker sells 14 loaves each morning and twice as many each evening. How many does she sell in a week?",
    "Which gas do plants take in through their leaves during photosynthesis?",
    "一列火车每小时行驶八十公里，从甲地到乙地用了三个小时，两地相距多远？",
    "Name the strait that separates the two largest islands of New Zealand.",
]
ITEMS = [INSTRUCTION + question for question in QUESTIONS]


def found(*records, items=ITEMS):
    return {row["id"]: row["item_id"] for row in semhash_llm.decontaminate(records, items).removed}


def test_an_item_is_found_rewrapped_with_typos_or_inside_a_long_page(articles):
    page = "\n".join([*articles[:6], QUESTIONS[2], *articles[6:12]])
    typos = QUESTIONS[0].replace("morning", "mornign").replace("loaves", "loavs")
    assert found(ITEMS[3], textwrap.fill(ITEMS[1].upper(), 25), f"{articles[0]} {typos}", page, articles[1]) == {
        0: 3,
        1: 1,
        2: 0,
        3: 2,
    }


def test_the_instruction_alone_or_other_figures_are_not_the_item():
    assert (
        found(INSTRUCTION, INSTRUCTION + "Which bird can fly backwards?", ITEMS[0].replace("14", "19"), "", "photosynthesis")
        == {}
    )


def test_a_repeated_item_does_not_pass_for_an_instruction(articles):
    assert found(f"{articles[0]} {QUESTIONS[1]}", items=[QUESTIONS[1]] * 5 + [QUESTIONS[1].upper(), QUESTIONS[0]]) == {0: 0}


def test_a_tiny_item_removes_only_its_copies():
    assert found("Paris", "He lives in Paris.", items=["Paris"]) == {0: 0}


def test_the_command_names_the_item_and_its_place(cli, tmp_path, articles):
    rows = [{"id": "dirty", "text": f"{articles[0]} {QUESTIONS[1]} {articles[1]}"}, {"id": "clean", "text": articles[2]}]
    test = write_jsonl(tmp_path / "test.jsonl", [{"id": f"q{at}", "question": item} for at, item in enumerate(ITEMS)])
    cli(
        "decontaminate",
        write_jsonl(tmp_path / "in.jsonl", rows),
        "--against",
        test,
        "--against-field",
        "question",
        "-o",
        tmp_path / "out",
    )
    [removal] = read_jsonl(tmp_path / "out/removed.jsonl")
    assert (removal["item_id"], rows[0]["text"][slice(*removal["span"])]) == ("q1", QUESTIONS[1][:-1])
    assert read_jsonl(tmp_path / "out/kept/in.jsonl") == rows[1:]
