"""The released weights on the sample corpus."""

from collections import Counter

import pytest

import semhash_llm


@pytest.fixture(scope="module")
def result(sample):
    return semhash_llm.dedup(sample, cut_fragments=True)


@pytest.mark.parametrize("kind", ["exact", "A-template", "B-repost", "B-rewrite", "C-noise", "D-excerpt"])
def test_one_record_of_each_group_stays(kind, sample, result):
    groups = {row["group"] for row in sample if row["kind"] == kind}
    assert len(groups) >= 2
    assert Counter(row["group"] for row in result.kept if row["kind"] == kind) == dict.fromkeys(groups, 1)


def test_no_group_is_lost_and_each_removal_names_its_own_group(sample, result):
    group = {row["id"]: row["group"] for row in sample}
    assert {row["group"] for row in result.kept} == set(group.values())
    assert all(group[row["id"]] == group[row["kept_id"]] for row in result.removed)


def test_an_excerpt_goes_and_its_span_is_found(sample, result):
    rows = {row["id"]: row for row in sample}
    for removal in (row for row in result.removed if rows[row["id"]]["kind"] == "D-excerpt"):
        excerpt, whole = rows[removal["id"]]["text"], rows[removal["kept_id"]]["text"]
        assert removal["type"] == "excerpt"
        assert excerpt[slice(*removal["span"])] == whole[slice(*removal["kept_span"])]
        assert removal["span"][1] - removal["span"][0] >= len(excerpt) - 2


def test_each_fragment_is_cut_exactly_and_one_copy_stays(sample, result):
    def squeezed(text):
        return "".join(text.split())

    before = {row["id"]: squeezed(row["text"]) for row in sample}
    whole = Counter()
    for host in (row for row in result.kept if row["kind"] == "keep-host"):
        fragment, after = squeezed(host["fragment"]), squeezed(host["text"])
        whole[fragment] += after == before[host["id"]]
        assert after in (before[host["id"]], before[host["id"]].replace(fragment, ""))
    assert list(whole.values()) == [1, 1]


def test_fragments_are_reported_but_not_cut_unless_asked(sample):
    result = semhash_llm.dedup(sample)
    assert [len(row["occurrences"]) for row in result.fragments] == [5, 5]
    assert result.kept == [sample[at] for at in result.kept_indices]


def test_versions_that_both_stay_are_listed_with_what_differs(sample, result):
    kind = {row["id"]: row["kind"] for row in sample}
    found = {(kind[row["id"]], row["differences"][0]["kind"]) for row in result.similar}
    assert {("keep-number", "figure_changed"), ("keep-negation", "negated")} <= found
