"""`report.html`: one offline page for checking a result by eye. It has no script, and Jinja escapes all that goes into it."""

from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from semhash_llm.arrays import decoded
from semhash_llm.cascade import Outcome
from semhash_llm.findings import Findings
from semhash_llm.io.records import Row
from semhash_llm.marking import Piece, marked
from semhash_llm.stages.resolve import KEPT
from semhash_llm.stages.verdicts import PRESET
from semhash_llm.weights import Weights

LISTED, PAIRS = 10, 15
THRESHOLDS = (0.3, 0.5, 0.7, 0.9, 0.95, 0.99)
# A long piece shows this many characters at each end, and a text this many pieces around its first difference.
PIECE_ENDS, PIECES, ALIGNED_BYTES = 160, 120, 500_000


def render_report(findings: Findings, summary: Row, weights: Weights) -> str:
    outcome, verdicts = findings.outcome, findings.outcome.verdicts

    def side_by_side(rows: Iterable[Row], pairs: Iterable[Iterable[int]]) -> Iterator[Row]:
        for row, pair in zip(rows, pairs, strict=True):
            texts = [outcome.corpus.text(record) for record in pair]
            if max(map(len, texts)) > ALIGNED_BYTES:
                yield {**row, "sides": [[Piece(decoded(text)[:PIECE_ENDS] + " … (too long to show)")] for text in texts]}
            else:
                yield {**row, "sides": [_abridged(pieces) for pieces in marked(decoded(texts[0]), decoded(texts[1]), weights)]}

    gone = np.flatnonzero(~outcome.kept)
    judged = gone[outcome.reason[gone] != KEPT]
    doubtful = judged[np.argsort(verdicts.probability.ravel()[outcome.reason[judged]], kind="stable")[:PAIRS]]
    closeness = verdicts.probability[outcome.similar].max(1) + verdicts.coverage[outcome.similar].min(1)
    closest = outcome.similar[np.argsort(-closeness, kind="stable")[:PAIRS]]
    keepers, sizes = np.unique(outcome.keeper[gone], return_counts=True)
    hosts = np.bincount(outcome.fragments.fragment)
    places = (place for part in np.array_split(gone, len(gone) // 50_000 + 1) for _, place in findings.identify(part))
    view: dict[str, Any] = {
        "summary": summary,
        "sources": Counter(place.get("file", "memory") for place in places).most_common(LISTED),
        "clusters": [
            {
                "id": findings.identify(keepers[[at]])[0][0],
                "size": sizes[at] + 1,
                "text": decoded(outcome.corpus.text(keepers[at])),
            }
            for at in np.argsort(-sizes, kind="stable")[:LISTED]
        ],
        "removals": side_by_side(findings.removed(doubtful), zip(doubtful, outcome.keeper[doubtful], strict=True)),
        "keeps": side_by_side(findings.similar(closest), verdicts.pairs[closest]),
        "fragments": [
            {"count": hosts[at], "text": findings.fragment_text(at)} for at in np.argsort(-hosts, kind="stable")[:LISTED]
        ],
        "thresholds": _removals_by_threshold(outcome, summary["settings"]["threshold"]),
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


def _removals_by_threshold(outcome: Outcome, used: float) -> list[tuple[float, int]]:
    """An estimate from the pairs of this run: another threshold would also change which pairs are tried."""
    verdicts = outcome.verdicts
    open_pairs = np.flatnonzero(outcome.kept[verdicts.pairs].all(1) & (verdicts.probability.max(1) < used))
    direction = verdicts.probability[open_pairs].argmax(1)
    nearest = np.zeros(len(outcome.keeper))
    np.maximum.at(nearest, verdicts.pairs[open_pairs, direction], verdicts.probability[open_pairs, direction])
    certainty = np.append(np.where(verdicts.stage == PRESET, 1, verdicts.probability.clip(used).round(4)), 1)[
        outcome.reason[~outcome.kept]
    ]
    return [
        (value, int((certainty >= np.float32(value)).sum() + (nearest >= value).sum())) for value in sorted({*THRESHOLDS, used})
    ]
