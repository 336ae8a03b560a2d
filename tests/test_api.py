import datasets
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import semhash_llm
from semhash_llm.cutting import cut
from semhash_llm.io.fields import SEPARATOR, Fields

TABLES = {
    "arrow": (pa.Table.from_pylist, pa.Table.to_pylist),
    "pandas": (pd.DataFrame, lambda frame: frame.to_dict("records")),
    "polars": (pl.DataFrame, pl.DataFrame.to_dicts),
    "datasets": (datasets.Dataset.from_list, list),
}


@pytest.mark.parametrize("name", TABLES)
def test_a_table_gives_what_dicts_give_in_its_own_type(name, sample):
    rows = [{"id": row["id"], "text": row["text"], "n": number} for number, row in enumerate(sample)]
    make, as_dicts = TABLES[name]
    table = make(rows)
    expected, result = (semhash_llm.dedup(records, cut_fragments=True) for records in (rows, table))
    assert type(result.kept) is type(table)
    assert as_dicts(result.kept) == expected.kept
    assert result.removed == expected.removed
    assert as_dicts(table) == rows


def test_a_selection_of_a_data_set_is_read_in_its_own_order():
    table = datasets.Dataset.from_dict({"text": ["fir", "yew", "fir", "ash"]}).select([3, 2, 0])
    assert list(semhash_llm.dedup(table).kept["text"]) == ["ash", "fir"]


def test_strings_are_known_by_their_position():
    result = semhash_llm.dedup(text for text in ["fir", None, "yew", "fir"])
    assert result.kept == ["fir", None, "yew"]
    assert [(row["id"], row["kept_id"]) for row in result.removed] == [(3, 0)]


def test_no_records_and_no_pairs():
    assert semhash_llm.dedup([]).kept == semhash_llm.compare_pairs([]) == []


@pytest.mark.parametrize(
    "records", ["corpus.jsonl", [1, 2], [{"body": "x"}], pa.table({"body": ["x"]}), pd.DataFrame({"text": [1, "a"]})]
)
def test_wrong_input_is_a_usage_error(records):
    with pytest.raises(semhash_llm.UsageError):
        semhash_llm.dedup(records)


def test_a_cut_never_empties_a_field():
    assert cut("All there is.", [(0, 13)], Fields()) == ({}, set())
    text = f"Shared prompt.{SEPARATOR}Shared end. Own."
    spans = [(0, 14), (text.index("Shared end"), text.index(" Own"))]
    assert cut(text, spans, Fields(("q", "a"))) == ({"a": "Own."}, {spans[1]})


def test_versions_of_one_form_do_not_make_a_fragment(articles):
    result = semhash_llm.dedup(
        [f"{articles[0]} The fee is {fee} crowns. {articles[1]}" for fee in range(20, 27)], cut_fragments=True
    )
    assert (len(result.kept), result.fragments) == (7, [])
