"""Summarises a results file of run.py, and plots its main table.

python bench/report.py results.csv [plot.png]
"""

import csv
import statistics
import sys
from pathlib import Path

RIVALS = ("eager", "inductor", "tuned", "cublas", "liger", "flashinfer", "quack")

# Ends the name of a case whose figures are no times.
MEMORY = ", peak in MB"

# For each case, the best time of each contender.
Table = dict[str, dict[str, float]]


def read(path: Path) -> dict[str, Table]:
    suites: dict[str, Table] = {}
    with path.open(newline="") as file:
        for row in csv.DictReader(file):
            if row["microseconds"]:
                times = suites.setdefault(row["suite"], {}).setdefault(row["case"], {})
                time = float(row["microseconds"])
                times[row["contender"]] = min(time, times.get(row["contender"], time))
    return suites


def _compare(table: Table, ours: str, others: tuple[str, ...]) -> str:
    """A case is behind at under 0.95 of the best other's speed and 0.1 microseconds more."""
    pairs = {
        case: (times[ours], min(times[name] for name in others if name in times))
        for case, times in table.items()
        if ours in times and not times.keys().isdisjoint(others) and not case.endswith(MEMORY)
    }
    if not pairs:
        return ""
    mean = statistics.geometric_mean(best / time for time, best in pairs.values())
    behind = [
        f"{case} ({best / time:.2f})"
        for case, (time, best) in pairs.items()
        if best / time < 0.95 and time > best + 0.1
    ]
    present = ", ".join(name for name in others if any(name in t for t in table.values()))
    return (
        f"\n`{ours}` has {mean:.3f} times the speed of the best of {present} (geometric mean of "
        f"{len(pairs)}). Behind: {', '.join(behind) or 'none'}.\n"
    )


def summarize(suites: dict[str, Table]) -> str:
    """A Markdown table for each suite, in microseconds."""
    text = ""
    for suite, table in suites.items():
        names = list(dict.fromkeys(name for times in table.values() for name in times))
        text += f"\n## {suite}\n\n| case | {' | '.join(names)} |\n|---|{'--:|' * len(names)}\n"
        for case, times in table.items():
            cells = (f"{times[name]:.2f}" if name in times else "-" for name in names)
            text += f"| {case} | {' | '.join(cells)} |\n"
        text += _compare(table, "fuse", (*RIVALS, "pinned")) + _compare(table, "fuse_nopdl", RIVALS)
    return text


def plot(table: Table, path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8, 1.2 + 0.24 * len(table)), layout="constrained")
    axes = figure.subplots()
    for name, marker in zip((*RIVALS, "fuse"), "xs+*^Dvo", strict=True):
        points = [
            (times["copy"] / times[name], index)
            for index, times in enumerate(table.values())
            if name in times and "copy" in times
        ]
        if points:
            color, size = ("black", 32) if name == "fuse" else (None, 18)
            speeds, lines = zip(*points, strict=True)
            axes.scatter(speeds, lines, size, color, marker=marker, label=name, zorder=2)
    axes.axvline(1, color="gray", linewidth=1)
    axes.set_yticks(range(len(table)), list(table), fontsize=8)
    axes.set(xlim=(0, None), ylim=(len(table) - 0.5, -0.5))
    axes.set_xlabel("speed relative to a plain kernel that moves the same bytes")
    axes.grid(axis="y", color="0.92")
    figure.legend(loc="outside upper center", ncols=6, frameon=False)
    figure.savefig(path, dpi=110)


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    results = read(Path(sys.argv[1]))
    print(summarize(results))
    if len(sys.argv) == 3:
        plot(results["main"], Path(sys.argv[2]))
