"""What the user allows to be removed, given the networks' probabilities: the threshold, the preset and the types."""

import numpy as np

from semhash_llm.arrays import Array
from semhash_llm.pairs.evidence import Evidence
from semhash_llm.pairs.fates import COMMON
from semhash_llm.pairs.guards import GUARDS, PHRASE_SIZE
from semhash_llm.pairs.measures import MASSES
from semhash_llm.pairs.signs import TINY_SIZE
from semhash_llm.settings import ALL_TYPES, Settings
from semhash_llm.stages.verdicts import PRESET, Verdicts

EXCERPT, VERSION, SAME_EVENT = map(ALL_TYPES.index, ("excerpt", "version", "same-event"))
# The other text has a passage of its own from this size of sure content on.
OWN_PASSAGE = 60
VERSION_COVERAGE, VERSION_GAP = 0.7, 40
# The guards that keep versions apart, which the aggressive preset overrules.
OVERRULED = (
    "",
    "isolated change",
    "another name",
    "a word of its own",
    "words inserted",
    "notation differs",
    "a short text differs",
    "hardly a typo",
)
EVENT_COSINE, EVENT_JACCARD, EVENT_LENGTHS = 0.8, 0.3, 1.5


def types_of(evidence: Evidence, logits: Array, type_logits: Array) -> Array:
    """A record is an excerpt whenever the other holds more, so that switching that type off spares every child chunk."""
    has_more = (logits < 0) & (evidence.total("gap_sure") >= OWN_PASSAGE)
    others = np.delete(type_logits, EXCERPT, 2).argmax(2)
    return np.where(has_more[:, ::-1] & (evidence.coverage >= VERSION_COVERAGE), EXCERPT, others)


def apply_policy(verdicts: Verdicts, evidence: Evidence, similarity: Array, settings: Settings) -> None:
    """Fill in `removable`. `similarity` has each pair's cosine and weighted Jaccard."""
    removable = verdicts.probability >= settings.threshold
    if settings.preset == "strict":
        removable &= evidence.differ_only_by("respaced")
    if settings.preset == "aggressive":
        # Where one record plainly holds the other, the fuller one stays.
        free = ~removable.any(1, keepdims=True) & np.isin(verdicts.guard, [GUARDS.index(name) for name in OVERRULED])
        for kind, found in ((SAME_EVENT, _same_event(evidence, similarity)), (VERSION, _version(evidence))):
            chosen = found & free
            removable[chosen], verdicts.type[chosen], verdicts.stage[chosen] = True, kind, PRESET
    verdicts.removable[:] = removable & is_allowed(verdicts.type, settings)


def is_allowed(types: Array, settings: Settings) -> Array:
    return ~np.isin(types, [ALL_TYPES.index(name) for name in settings.skip])


def _version(evidence: Evidence) -> Array:
    """Most of the text is there, and what is not is scattered in small pieces."""
    return (
        (evidence.coverage >= VERSION_COVERAGE)
        & (evidence.total("gap_content") <= VERSION_GAP)
        & (evidence.mass("size") >= 2 * TINY_SIZE)
    )


def _same_event(evidence: Evidence, similarity: Array) -> Array:
    """Texts of like length that are close in meaning and in their informative words, but were worded independently."""
    size, by_fate = evidence.mass("sure"), evidence.by_fate[..., MASSES.index("sure")]
    close = (similarity[:, :1] >= EVENT_COSINE) & (similarity[:, 1:] >= EVENT_JACCARD)
    reworded = by_fate[..., 0] < by_fate[..., 1:COMMON].sum(2) + by_fate[..., COMMON:].sum(2) * 0.5
    return close & reworded & (size >= PHRASE_SIZE) & (size <= EVENT_LENGTHS * size[:, ::-1])
