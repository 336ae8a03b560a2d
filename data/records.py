"""A generated record, and the truth about it."""

from dataclasses import dataclass, field


@dataclass
class Record:
    text: str
    own: list[str] = field(default_factory=list)
    """The parts of the text that are its content, if that is not all of it."""
    holds: frozenset[int] | None = None
    """Which sentences of its group's content it has, if not all."""
    fullness: float = 1.0
    """For a rewrite: its length, relative to the fullest version."""
    fragment: str | None = None
    # The generator fills in the rest.
    kind: str = ""
    group: int = 0
    """Records of a group share their content. Those of two groups are never duplicates, unless their sources happen to be."""
    family: int = 0
    """Groups of a family were made from the same sources, to look alike."""

    @property
    def child(self) -> bool:
        return self.holds is not None or self.fullness < 0.9


def redundant(record: Record, given: Record) -> bool | None:
    """Whether `given` holds all of the record's content. None where people would disagree."""
    if record.group != given.group:
        return False
    if given.holds is not None and (record.holds is None or not record.holds <= given.holds):
        return False
    excess = record.fullness / given.fullness
    return True if excess < 1.12 else False if excess > 1.25 else None
