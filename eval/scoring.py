"""Scores a result on the five types, from the records that were kept. docs/research.md defines each figure."""

from collections import Counter, defaultdict
from statistics import fmean

from data.sources import Row

TYPE_WEIGHTS = {"A": 0.25, "B": 0.15, "C": 0.20, "D": 0.20, "E": 0.20}
MAX_FALSE_DELETION = 0.10
PROBE = 24


def share_left(part: str, text: str) -> float:
    """How much of `part` still stands in `text`, white space aside."""
    part, text = "".join(part.split()), "".join(text.split())
    return fmean(part[at : at + PROBE] in text for at in range(0, max(len(part) - PROBE, 0) + 1, PROBE))


class Scorer:
    def __init__(self, rows: list[Row]) -> None:
        self.rows, self.groups = rows, defaultdict(list)
        for number, row in enumerate(rows):
            self.groups[row["group"]].append(number)

    def score(self, keeper: list[int], cut: dict[int, str]) -> Row:
        """`keeper` gives the record that stands for each, and `cut` the new text of those that were shortened."""
        rows = self.rows
        recall = defaultdict(list)
        lost = defaultdict(list)
        fragments = defaultdict(list)
        intact = {at: 1.0 for at in range(len(rows)) if keeper[at] == at}
        intact |= {
            at: fmean(share_left(part, text) for part in rows[at].get("own", [rows[at]["text"]])) for at, text in cut.items()
        }
        for members in self.groups.values():
            kind, left = rows[members[0]]["kind"], [at for at in members if at in intact]
            survives = any(not rows[at].get("child") and intact[at] >= 0.5 for at in left)
            lost[kind].append(not survives)
            if len(members) > 1:
                recall[kind].append(survives * (len(members) - len(left)) / (len(members) - 1))
            for at in (at for at in members if "fragment" in rows[at]):
                # A host that was deleted earns nothing for the fragment that went with it.
                share = share_left(rows[at]["fragment"], cut[at]) if survives and at in cut else 1.0
                fragments[rows[at]["fragment_id"]].append(share)

        kinds = {kind: fmean(values) for kind, values in sorted(recall.items())}
        types = {letter: _mean([value for kind, value in kinds.items() if kind[0] == letter]) for letter in "ABCD"}
        removed = [
            min(1, (len(left) - sum(left)) / (len(left) - 1)) * (max(left) >= 0.9) for left in fragments.values() if len(left) > 1
        ]
        types["E"] = _mean(removed)
        false_deletion = _mean([gone for values in lost.values() for gone in values])
        points = {
            letter: 100 * weight * types[letter] * (false_deletion <= MAX_FALSE_DELETION)
            for letter, weight in TYPE_WEIGHTS.items()
        }
        look_alikes = {kind: values for kind, values in sorted(lost.items()) if kind.startswith("keep-")}
        return {
            "score": sum(points.values()),
            "points_a_to_d": sum(points.values()) - points["E"],
            **types,
            "false_deletion": false_deletion,
            "look_alikes_deleted": _mean([gone for values in look_alikes.values() for gone in values]),
            "own_text_cut": 1 - _mean(list(intact.values())),
            "purity": self.purity(keeper),
            "kinds": kinds,
            "look_alikes": {kind: fmean(values) for kind, values in look_alikes.items()},
        }

    def purity(self, keeper: list[int]) -> float:
        """Of the records in clusters of two or more, the share that belong to their cluster's main group."""
        clusters = defaultdict(list)
        for row, kept in zip(self.rows, keeper, strict=True):
            clusters[kept].append(row["group"])
        merged = [groups for groups in clusters.values() if len(groups) > 1]
        return sum(Counter(groups).most_common(1)[0][1] for groups in merged) / sum(map(len, merged)) if merged else 1.0

    def changes(self, before: list[int], after: list[int]) -> Row:
        """Of the records that one result removes and the other keeps: how many the second has right, and how many wrong."""
        right = []
        for at, (old, new) in enumerate(zip(before, after, strict=True)):
            if (old == at) != (new == at):
                record, keeper = self.rows[at], self.rows[new if old == at else old]
                rightly_removed = record["group"] == keeper["group"] and bool(record.get("child") or not keeper.get("child"))
                right.append(rightly_removed == (old == at))
        return {"errors_fixed": sum(right), "errors_made": len(right) - sum(right)}

    def mistakes(self, keeper: list[int], limit: int) -> list[Row]:
        """Records removed for one of another group, longest first; then duplicates that were missed, largest group first."""
        rows = self.rows
        wrong = sorted(
            (at for at, kept in enumerate(keeper) if rows[kept]["group"] != rows[at]["group"]),
            key=lambda at: -len(rows[at]["text"]),
        )
        left = sorted(([at for at in members if keeper[at] == at] for members in self.groups.values()), key=len, reverse=True)
        pairs = [("wrongly removed", at, keeper[at]) for at in wrong[:limit]]
        pairs += [("missed", members[1], members[0]) for members in left[:limit] if len(members) > 1]
        return [
            {"mistake": mistake, "kind": rows[a]["kind"], "id": rows[a]["id"], "other_id": rows[b]["id"]}
            | {"text": rows[a]["text"][:1000], "other_text": rows[b]["text"][:1000]}
            for mistake, a, b in pairs
        ]


def _mean(values: list[float] | list[bool]) -> float:
    return fmean(values) if values else 0.0
