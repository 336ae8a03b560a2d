"""`report.html`: one offline page for checking a result by eye. It has no script, and Jinja escapes all that goes into it."""

from collections import Counter
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from semhash_llm.arrays import decoded
from semhash_llm.cascade import Outcome
from semhash_llm.findings import Findings, Row
from semhash_llm.marking import Piece, marked
from semhash_llm.weights import Weights

LISTED, PAIRS = 10, 15
THRESHOLDS = (0.3, 0.5, 0.7, 0.9, 0.95, 0.99)
# A long piece shows this many characters at each end, and a text this many pieces around its first difference.
PIECE_ENDS, PIECES, ALIGNED_BYTES = 160, 120, 500_000


def render_report(outcome: Outcome, findings: Findings, summary: Row, weights: Weights) -> str:
    def text_of(record: int) -> bytes:
        return bytes(outcome.corpus.take(np.array([record]), "text")[0].as_py())

    def side_by_side(row: Row, a: int, b: int) -> Row:
        texts = [text_of(record) for record in (a, b)]
        if max(map(len, texts)) > ALIGNED_BYTES:
            return {**row, "sides": [[Piece(decoded(text)[:PIECE_ENDS] + " … (too long to show)")] for text in texts]}
        return {**row, "sides": [_abridged(pieces) for pieces in marked(decoded(texts[0]), decoded(texts[1]), weights)]}

    removed = findings.removed
    similar = findings.similar
    gone = np.flatnonzero(~outcome.kept)
    doubtful = sorted((at for at, row in enumerate(removed) if row["type"] != "exact"), key=lambda at: removed[at]["probability"])
    closeness = outcome.verdicts.probability[outcome.similar].max(1) + outcome.verdicts.coverage[outcome.similar].min(1)
    keepers, first, sizes = np.unique(outcome.keeper[gone], return_index=True, return_counts=True)
    view: dict[str, Any] = {
        "summary": summary,
        "sources": Counter(row["location"].get("file", "memory") for row in removed).most_common(LISTED),
        "clusters": [
            {"id": removed[first[at]]["kept_id"], "size": sizes[at] + 1, "text": decoded(text_of(keepers[at]))}
            for at in np.argsort(-sizes, kind="stable")[:LISTED]
        ],
        "removals": [side_by_side(removed[at], gone[at], outcome.keeper[gone[at]]) for at in doubtful[:PAIRS]],
        "keeps": [
            side_by_side(similar[at], *outcome.verdicts.pairs[outcome.similar[at]])
            for at in np.argsort(-closeness, kind="stable")[:PAIRS]
        ],
        "fragments": sorted(findings.fragments, key=lambda row: -len(row["occurrences"]))[:LISTED],
        "thresholds": _removals_by_threshold(outcome, removed, summary["settings"]["threshold"]),
    }
    template = jinja2.Environment(autoescape=True).from_string(Path(__file__).with_suffix(".html").read_text("utf-8"))
    return template.render(view)


def _abridged(pieces: list[Piece]) -> list[Piece]:
    start = max(next((at for at, piece in enumerate(pieces) if piece.differs), 0) - PIECES // 4, 0)
    shown = [Piece("… ")] * bool(start) + pieces[start : start + PIECES] + [Piece(" …")] * (start + PIECES < len(pieces))
    return [
        piece._replace(text=f"{piece.text[:PIECE_ENDS]} […] {piece.text[-PIECE_ENDS:]}")
        if len(piece.text) > 3 * PIECE_ENDS
        else piece
        for piece in shown
    ]


def _removals_by_threshold(outcome: Outcome, removed: list[Row], used: float) -> list[tuple[float, int]]:
    """An estimate from the pairs of this run: another threshold would also change which pairs are tried."""
    verdicts = outcome.verdicts
    open_pairs = np.flatnonzero(outcome.kept[verdicts.pairs].all(1) & (verdicts.probability.max(1) < used))
    direction = verdicts.probability[open_pairs].argmax(1)
    nearest = np.zeros(len(outcome.keeper))
    np.maximum.at(nearest, verdicts.pairs[open_pairs, direction], verdicts.probability[open_pairs, direction])
    certainty = np.array([1 if row["stage"] == "preset" else max(row["probability"], used) for row in removed])
    return [(value, int((certainty >= value).sum() + (nearest >= value).sum())) for value in sorted({*THRESHOLDS, used})]
