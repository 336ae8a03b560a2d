"""Hands out source material for one generated corpus, each piece at most once."""

import random
from collections.abc import Iterator

from data.boilerplate import without_credits
from data.pages import is_held_out
from data.prose import crop, sentences_of, size_of
from data.sources import Row, Sources

# Most templates come from sites that the scorer has not trained on, as they will when the engine is used.
HELD_OUT_SHARE = 0.5
TRIES = 30


class Exhausted(Exception):
    """There is no unused material of the kind that was asked for."""


class Supply:
    def __init__(self, sources: Sources, rng: random.Random) -> None:
        self.sources, self.rng, self._used = sources, rng, set[str]()
        self._held_out = [page for page in sources.pages if is_held_out(page)] or sources.pages
        self.outlets = [rng.getrandbits(32) for _ in range(rng.choice([4, 12, 40]))]  # Styles of credit line.
        self._sites = self._grouped(sources.pages, "site")
        self._queues: dict[str, Iterator[list[Row]]] = {
            "rewrites": self._shuffled([[row] for row in sources.rewrites]),
            "same": self._shuffled([[row] for row in sources.pairs if row["same"] and "paws" not in row["origin"]]),
            "different": self._shuffled([[row] for row in sources.pairs if not row["same"]]),
            "events": self._shuffled(list(self._grouped(sources.events, "event").values())),
            "sites": self._shuffled([pages for pages in self._sites.values() if len(pages) > 1]),
        }

    def doc(self, at_least: int = 0) -> str:
        for _ in range(TRIES):
            from_page = self.rng.random() < 0.1
            text = self.rng.choice(self.sources.pages)["content"] if from_page else self.sources.random_doc(self.rng)
            if size_of(text[: at_least + 1]) >= at_least and self.claim(text):
                return without_credits(text)
        raise Exhausted

    def passage(self, low: int, high: int) -> str:
        return crop(self.rng, self.doc(low), low, high)

    def sentence(self) -> str:
        for _ in range(TRIES):
            if fitting := [found.strip() for found in sentences_of(self.doc()[:3000]) if 35 <= size_of(found) <= 330]:
                return self.rng.choice(fitting)
        raise Exhausted

    def donor(self) -> str:
        """A text to borrow a few words from. It is not used up."""
        return self.sources.random_doc(self.rng)[:3000]

    def template(self) -> Row:
        return self.rng.choice(self._held_out if self.rng.random() < HELD_OUT_SHARE else self.sources.pages)

    def rows(self, queue: str) -> list[Row]:
        if (found := next(self._queues[queue], None)) is None:
            raise Exhausted
        return found

    def claim(self, text: str) -> bool:
        fresh = text[:100] not in self._used
        self._used.add(text[:100])
        return fresh

    def _shuffled(self, items: list[list[Row]]) -> Iterator[list[Row]]:
        """Files take turns, so that a small one is not drowned by a large one."""
        origins = self._grouped(
            [{"origin": rows[0]["origin"], "rows": rows} for rows in self.rng.sample(items, len(items))], "origin"
        )
        while origins:
            for origin in list(origins):
                yield origins[origin].pop()["rows"]
            origins = {origin: left for origin, left in origins.items() if left}

    @staticmethod
    def _grouped(rows: list[Row], key: str) -> dict[str, list[Row]]:
        groups: dict[str, list[Row]] = {}
        for row in rows:
            groups.setdefault(row[key], []).append(row)
        return groups
