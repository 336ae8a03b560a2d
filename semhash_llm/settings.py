"""Settings. This module imports nothing heavy, so that `--help` is quick."""

from dataclasses import dataclass, field

from semhash_llm.errors import UsageError

TYPES = ("template", "repost", "noise", "excerpt")
BLOCKERS = ("sph", "minhash", "anchors")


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
    triage: bool = True
    """Without triage, MGFN gets every aligned pair."""
    mgfn: bool = True
    """Without MGFN, triage's best guess stands."""
    guards: bool = True
    rounds: int = 8
    """The most times that records are paired with the keepers of their matches."""

    def __post_init__(self) -> None:
        if unknown := {*self.blockers, *self.screens} - set(BLOCKERS):
            raise UsageError(f"Unknown sketch {sorted(unknown)[0]!r}. Choose from {', '.join(BLOCKERS)}.")


@dataclass(frozen=True)
class Settings:
    threshold: float = 0.7
    """A record is removed if it is redundant with at least this probability."""
    cut_fragments: bool = False
    fragment_length: int = 200
    """In characters of English; an ideograph counts three."""
    fragment_count: int = 5
    """The fewest unrelated kept records that must share a passage."""
    cascade: Cascade = field(default_factory=Cascade)

    def __post_init__(self) -> None:
        if not 0 < self.threshold <= 1:
            raise UsageError(f"The threshold is a probability, not {self.threshold}. Give a number above 0 and at most 1.")
        if self.fragment_length < 120 or self.fragment_count < 2:
            raise UsageError("A fragment's length must be at least 120, and its count at least 2.")
