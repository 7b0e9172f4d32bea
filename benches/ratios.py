"""Reads the measurements of peers/run, and prints hermes beside the best peer of each workload."""

import json
import sys
from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Figure:
    workload: str
    mode: str
    peer: str
    value: float
    unit: str

    def advantage_over(self, other: "Figure") -> float:
        """How many times better this is. A rate is better high, and a time or a size low."""
        return self.value / other.value if self.unit.endswith("/s") else other.value / self.value

    def is_rival_of(self, ours: "Figure") -> bool:
        """Whether this is another framework doing the same work, at the same durability."""
        is_framework = not self.peer.startswith(("hermes", "floor", "tokio"))
        same_mode = self.mode == ours.mode or ours.workload == "parked"
        return is_framework and self.workload == ours.workload and same_mode


def read(lines: Iterable[str]) -> list[Figure]:
    rows = [json.loads(line) for line in lines]
    return [Figure(row["workload"], row["mode"], row["peer"], row["value"], row["unit"]) for row in rows]


def show(figure: Figure) -> str:
    return f"{figure.value:,.0f}" if figure.value >= 100 else f"{figure.value:.3g}"


def main() -> None:
    figures = read(sys.stdin)
    print("| Workload | Mode | Unit | Ours | Best peer | Ratio |\n|---|---|---|---|---|---|")
    for ours in (figure for figure in figures if figure.peer.startswith("hermes")):
        rivals = [figure for figure in figures if figure.is_rival_of(ours)]
        if rivals:
            best = min(rivals, key=ours.advantage_over)
            cells = [ours.workload, ours.mode, ours.unit, f"{ours.peer} {show(ours)}", f"{best.peer} {show(best)}"]
            print(f"| {' | '.join(cells)} | {ours.advantage_over(best):.2f}× |")
    print()
    for floor in (figure for figure in figures if figure.peer.startswith("floor")):
        print(f"{floor.peer}, {floor.workload}, {floor.mode}: {show(floor)} {floor.unit}")


if __name__ == "__main__":
    main()
