"""`summary.json`: a run's counts, funnel and settings."""

from dataclasses import asdict

import numpy as np

from semhash_llm.findings import REMOVAL_TYPES, Findings
from semhash_llm.io.records import Row
from semhash_llm.networks.mgfn import BRANCHES
from semhash_llm.runtime.workers import Workers
from semhash_llm.settings import ALL_TYPES
from semhash_llm.stages.verdicts import Verdicts


def summary_of(findings: Findings, records: int, rejected: int, workers: Workers, weights: str) -> Row:
    """The first `records` of the corpus are the input."""
    outcome, by_type = findings.outcome, np.bincount(findings.removal_types()).tolist()
    kept, sizes = outcome.kept[:records], outcome.corpus.lengths()[:records]
    return {
        "read": records + rejected,
        "kept": int(kept.sum()),
        "removed": sum(by_type),
        "rejected": rejected,
        "removed_by_type": {name: count for name, count in sorted(zip(REMOVAL_TYPES, by_type, strict=False)) if count},
        "bytes_read": int(sizes.sum()),
        "bytes_removed": int(sizes[~kept].sum()),
        "similar_pairs": len(outcome.similar),
        "fragments": int(outcome.fragments.fragment.max(initial=-1)) + 1,
        "records_cut": findings.cuts.records_cut,
        **outcome.counts,
        "stages": {name: {**asdict(flow), "seconds": round(flow.seconds, 3)} for name, flow in workers.funnel.items()},
        "resumed_tasks": workers.resumed,
        "gate": _gate_by_type(outcome.verdicts),
        "settings": asdict(findings.settings),
        "weights": weights,
    }


def _gate_by_type(verdicts: Verdicts) -> dict[str, dict[str, float]]:
    """The mean weight of MGFN's branches, over the duplicates that it found."""
    gates = {
        name: verdicts.gate[verdicts.gate.any(2) & verdicts.removable & (verdicts.type == at)]
        for at, name in enumerate(ALL_TYPES)
    }
    return {
        name: dict(zip(BRANCHES, gate.mean(0, float).round(3).tolist(), strict=True)) for name, gate in gates.items() if len(gate)
    }
