"""Removes the records that contain an item of a test set. Unlike deduplication, this loses content, on purpose."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from semhash_llm.arrays import Array
from semhash_llm.errors import UsageError
from semhash_llm.io.fields import Fields
from semhash_llm.io.formats.base import Reading
from semhash_llm.io.locations import Paths, locate
from semhash_llm.io.output import staged, write_results, write_subset
from semhash_llm.io.records import Output, Row
from semhash_llm.io.sources import Files, InMemory, Source
from semhash_llm.job import Result
from semhash_llm.runtime.columns import numbers
from semhash_llm.runtime.workers import Workers
from semhash_llm.stages.contamination import Hits, TestSet, find_items
from semhash_llm.stages.encode import MAX_TEXT_BYTES
from semhash_llm.text.fingerprints import BLANK, fingerprints
from semhash_llm.text.positions import in_chars
from semhash_llm.weights import Weights, WeightsSource, load_weights

FieldNames = str | Sequence[str]


def decontaminate(
    records: Any,
    against: Any,
    *,
    text_field: FieldNames = "text",
    against_field: FieldNames | None = None,
    id_field: str = "id",
    weights: WeightsSource = None,
    device: str | None = None,
    workers: int | None = None,
) -> Result:
    """Both the records and the test set may be anything that `dedup` takes."""
    source = InMemory(records, Fields.of(text_field, id_field))
    items = InMemory(against, Fields.of(against_field or text_field, id_field))
    with Workers(workers) as pool:
        kept, removed, counts = _contaminated(source, items, load_weights(weights, device), pool)
    summary = {"read": len(source), "kept": len(kept), "removed": len(removed), "rejected": 0, **counts}
    return Result(source.select(Output(kept)), kept.tolist(), removed, [], [], summary)


def decontaminate_files(
    inputs: Paths,
    output: str | Path,
    *,
    against: Paths,
    against_field: FieldNames | None = None,
    dry_run: bool = False,
    overwrite: bool = False,
    weights: WeightsSource = None,
    device: str | None = None,
    workers: int | None = None,
    progress: bool = False,
    **reading: Any,
) -> Row:
    """Do what `semhash-llm decontaminate` does, and return the summary."""
    locations, tests = locate(inputs), locate(against)
    with staged(Path(output), [*locations, *tests], overwrite) as (folder, work), Workers(workers, progress, work) as pool:
        of_items: dict[str, Any] = {**reading, "text_field": against_field} if against_field else reading
        items = Files(tests, Reading.of(**of_items).strictly(), pool)
        files = Files(locations, Reading.of(**reading), pool)
        kept, removed, counts = _contaminated(files, items, load_weights(weights, device), pool)
        write_results(folder, removed=removed)
        return write_subset(folder, files, kept, pool, counts, dry_run)


def _contaminated(source: Source, items: Source, weights: Weights, workers: Workers) -> tuple[Array, list[Row], Row]:
    corpus, all_items = source.corpus(), items.corpus()
    item_prints, rows = np.unique(fingerprints(all_items.texts(np.arange(len(all_items)))), return_index=True)
    if not (item_prints != BLANK).any():
        raise UsageError("The test set has no text. Check the file, and --against-field.")
    rows = np.sort(rows[item_prints != BLANK])
    test_set = TestSet.of(all_items.texts(rows), weights)
    too_long = corpus.lengths() > MAX_TEXT_BYTES
    copies = {text: item for item, text in enumerate(test_set.texts.to_pylist())}

    def search(records: range) -> dict[int, tuple[int, float, list[int]]]:
        texts, first = corpus.texts(numbers(records), ~too_long[numbers(records)]), records.start
        hits: Hits = find_items(texts, test_set, weights)
        found = {row: (item, share, span) for row, item, share, span in zip(*(column.tolist() for column in hits), strict=True)}
        for row in np.flatnonzero(np.isin(fingerprints(texts), item_prints)).tolist():
            if (text := texts[row].as_py()) in copies:
                found[row] = copies[text], 1.0, [0, len(text)]
        rows = sorted(found)
        spans = in_chars(texts, np.array(rows, np.int64), np.array([found[row][2] for row in rows]).reshape(-1, 2))
        return {first + row: (*found[row][:2], span) for row, span in zip(rows, spans.tolist(), strict=True)}

    with workers.stage("decontaminate", "records"):
        found = {record: hit for part in workers.map(search, corpus.batches()) for record, hit in part.items()}
    gone = np.array(list(found), np.int64)
    hit_items = np.unique(np.array([item for item, _, _ in found.values()], np.int64))
    named = dict(zip(hit_items.tolist(), items.identify(rows[hit_items]), strict=True))
    removed = [
        {
            "id": name,
            "item_id": named[item][0],
            "location": place,
            "item_location": named[item][1],
            "coverage": round(share, 4),
            "span": span,
        }
        for (name, place), (item, share, span) in zip(source.identify(gone), found.values(), strict=True)
    ]
    counts = {"items": len(rows), "items_found": len(named), "items_too_short": int((test_set.needed == 0).sum())}
    return np.setdiff1d(np.arange(len(corpus)), gone, assume_unique=True), removed, counts | {"too_long": int(too_long.sum())}
