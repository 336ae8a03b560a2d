"""The texts of a run, numbered from 0."""

from collections.abc import Sequence

import pyarrow as pa

from semhash_llm.arrays import Array, bytes_of, strings_to_arrow
from semhash_llm.runtime.columns import Column, Ragged, ragged
from semhash_llm.runtime.shelf import Segment
from semhash_llm.text.fingerprints import fingerprints


class Corpus(Ragged):
    """Made of the segments that `text_segment` describes."""

    def __init__(self, segments: Sequence[Segment]) -> None:
        super().__init__([segment["text"] for segment in segments], Column.of(segments, "text_length").whole())
        self.prints = Column.of(segments, "print")


def text_segment(texts: pa.Array) -> dict[str, Array]:
    """The fingerprints are taken while the texts are at hand, which saves reading them all back."""
    return ragged("text", *bytes_of(texts)) | {"print": fingerprints(texts)}


def corpus_of(texts: Sequence[str | bytes]) -> Corpus:
    return Corpus([dict(text_segment(strings_to_arrow(texts)))])
