"""Summaries as a table, and as a chart."""

from collections.abc import Iterator, Mapping, Sequence
from html import escape

from bench.goals import Goal, Summary

_ROW = "{:<14}{:<20}{:>5}{:>11}{:>26}{:>8}{:>9}"
HEADING = _ROW.format("case", "", "runs", "rows/s", "slowest to fastest", "CPU s", "peak MB")

_LEFT, _GOAL_WIDTH, _LONGEST, _LINE = 330, 150, 2.0, 24


def _number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def table_lines(name: str, summary: Summary, goals: Sequence[Goal]) -> Iterator[str]:
    for contender, median in summary.medians.items():
        rates = sorted(map(summary.rate, summary.runs[contender]))
        yield _ROW.format(
            name if contender == "relog" else "",
            contender,
            len(rates),
            _number(summary.rate(median)),
            f"{_number(rates[0])} to {_number(rates[-1])}",
            f"{median.cpu_seconds:.1f}",
            f"{median.peak_bytes / 1e6:.0f}" if median.peak_bytes else "",
        )
    yield f"{'':14}ratio {summary.ratio:.2f}, on {summary.rows:,} rows"
    for goal in goals:
        bound = f"{'at most' if goal.is_most else 'at least'} {_number(goal.limit)}"
        verdict = "met" if goal.is_met(summary) else "MISSED"
        yield f"{'':14}{_number(goal.figure(summary))} {goal.label} ({bound}): {verdict}"


def chart(cases: Mapping[str, tuple[Summary, Sequence[Goal]]]) -> str:
    """An SVG with a bar for each goal, which reaches the line if the goal is met."""
    bars = [(name, summary, goal) for name, (summary, goals) in cases.items() for goal in goals]
    width, height = _LEFT + _LONGEST * _GOAL_WIDTH + 170, (len(bars) + 2) * _LINE
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width:.0f}" height="{height}"'
        ' font-family="sans-serif" font-size="13">',
        '<rect width="100%" height="100%" fill="#fff"/>',
        f'<text x="{_LEFT + _GOAL_WIDTH}" y="16" text-anchor="middle">goal</text>',
    ]
    for line, (name, summary, goal) in enumerate(bars, 1):
        figure, top = goal.figure(summary), line * _LINE
        reach = goal.limit / max(figure, goal.limit / _LONGEST) if goal.is_most else figure / goal.limit
        colour = "#2b7a78" if goal.is_met(summary) else "#d9822b"
        verdict = f"{_number(figure)} ({'≤' if goal.is_most else '≥'} {_number(goal.limit)})"
        parts += [
            f'<text x="8" y="{top + 15}">{escape(name)}: {escape(goal.label)}</text>',
            f'<rect x="{_LEFT}" y="{top + 3}" width="{min(reach, _LONGEST) * _GOAL_WIDTH:.0f}" height="16"'
            f' fill="{colour}"/>',
            f'<text x="{_LEFT + _LONGEST * _GOAL_WIDTH + 8:.0f}" y="{top + 15}">{verdict}'
            f"{'' if goal.is_met(summary) else ' missed'}</text>",
        ]
    parts.append(f'<path d="M{_LEFT + _GOAL_WIDTH} {_LINE - 3}V{height - _LINE + 3}" stroke="#000"/></svg>')
    return "\n".join(parts) + "\n"
