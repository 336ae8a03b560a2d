"""Settings. This module imports nothing heavy, so that `--help` is quick."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from semhash_llm.errors import UsageError

TYPES = ("template", "repost", "noise", "excerpt")
ALL_TYPES = (*TYPES, "version", "same-event")  # The last two are removed only by the aggressive preset.
PRESETS = ("strict", "default", "aggressive")
BLOCKERS = ("sph", "minhash", "anchors")


def _check(what: str, given: Sequence[str], known: Sequence[str]) -> None:
    for name in given:
        if name not in known:
            raise UsageError(f"There is no {what} {name!r}. Choose from: {', '.join(known)}.")


@dataclass(frozen=True)
class Cascade:
    """Which stages run, and how widely. For research: the defaults are the product."""

    blockers: tuple[str, ...] = BLOCKERS
    """Candidates are the union of what these propose."""
    adaptive_bands: bool = True
    candidates: int = 8
    """The most higher-ranked records that one record is paired with."""
    screens: tuple[str, ...] = BLOCKERS
    """A candidate is aligned if one of these sketches finds it close. With none, every candidate is."""
    learned_screen: bool = True
    """With all three screens, a small network then drops the pairs that their sketches show to be hopeless."""
    triage: bool = True
    """Without triage, MGFN gets every aligned pair that no guard keeps."""
    mgfn: bool = True
    """Without MGFN, triage's best guess stands."""
    guards: bool = True
    rounds: int = 12
    """The most times that records are paired with the keepers of their matches."""

    def __post_init__(self) -> None:
        _check("sketch", [*self.blockers, *self.screens], BLOCKERS)


@dataclass(frozen=True)
class JudgeSettings:
    model: str
    """A transformers model, or with `url` the name that the endpoint knows it by."""
    url: str | None = None
    """The base URL of an OpenAI-compatible API. Its key is read from OPENAI_API_KEY."""
    share: float = 0.03
    """The most of MGFN's pairs that the judge is asked about."""
    budget: int = 10_000
    """The most pairs that it is asked about, in all."""
    context: int = 2048
    """The most tokens in a prompt. A local model's own limit applies too."""
    timeout: float = 30.0
    cache: str = "~/.cache/semhash-llm/judge.sqlite"


@dataclass(frozen=True)
class Settings:
    threshold: float = 0.7
    """A record is removed if it is redundant with at least this probability."""
    preset: str = "default"
    skip: Sequence[str] = ()
    """Types of duplicate that stay."""
    keep: str = "fullest"
    """Which of equal records stays: `fullest`, `first`, `longest`, `max:FIELD` or `min:FIELD`."""
    group_by: str | None = None
    """Records match only if they have the same value in this field."""
    annotate: bool = False
    """Keep every record, and add its cluster, the cluster's size and its verdict."""
    cut_fragments: bool = False
    fragment_length: int = 200
    """In characters of English; an ideograph counts three."""
    fragment_count: int = 5
    """The fewest unrelated kept records that must share a passage."""
    judge: JudgeSettings | None = None
    cascade: Cascade = field(default_factory=Cascade)

    def __post_init__(self) -> None:
        object.__setattr__(self, "skip", (self.skip,) if isinstance(self.skip, str) else tuple(self.skip))
        _check("preset", [self.preset], PRESETS)
        _check("type", self.skip, ALL_TYPES)
        if not self.keep_field:
            _check("--keep rule", [self.keep], ("fullest", "first", "longest", "max:FIELD", "min:FIELD"))
        if not 0 < self.threshold <= 1:
            raise UsageError(f"The threshold is a probability, not {self.threshold}. Give a number above 0 and at most 1.")
        if self.fragment_length < 120 or self.fragment_count < 2:
            raise UsageError("A fragment's length must be at least 120, and its count at least 2.")

    @property
    def keep_field(self) -> str | None:
        return self.keep[4:] if self.keep.startswith(("max:", "min:")) else None
