"""An SVG of a run's times beside the peers': a group of bars a workload."""

from __future__ import annotations

from html import escape

from .contestants import MILLRACE
from .report import Json

WIDTH = 760
MARGIN = 16
BAR_LEFT = 150
BAR_SPAN = 530
ROW = 20
OURS, PEERS, INK = "#1f6fb2", "#aab2ba", "#24292f"


def text(x: float, y: float, words: str, attributes: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {attributes}>{escape(words)}</text>'


def bars(workload: Json, top: int) -> list[str]:
    slowest = max(each["median_seconds"] for each in workload["contestants"])
    shapes = [text(MARGIN, top, f"{workload['name']}: {workload['description']}",
                   'font-weight="bold"')]
    for row, each in enumerate(workload["contestants"], start=1):
        y, length = top + row * ROW, BAR_SPAN * each["median_seconds"] / slowest
        shapes += [
            text(BAR_LEFT - 8, y, each["name"], 'text-anchor="end"'),
            f'<rect x="{BAR_LEFT}" y="{y - 12}" width="{length:.1f}" height="15"'
            f' fill="{OURS if each["name"] == MILLRACE else PEERS}"/>',
            text(BAR_LEFT + length + 6, y, f"{each['median_seconds']:.2f} s"),
        ]
    return shapes


def svg(run: Json) -> str:
    title = "Wall time of the whole process; shorter is better. Each group has its own scale."
    y = MARGIN + 12
    shapes = [text(MARGIN, y, title)]
    for workload in run["workloads"]:
        names = [each["name"] for each in workload.get("contestants", [])]
        if MILLRACE in names and len(names) > 1:
            shapes += bars(workload, y + ROW + 10)
            y += (len(names) + 1) * ROW + 10
    return "\n".join([
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{y + MARGIN}"'
        f' viewBox="0 0 {WIDTH} {y + MARGIN}" font-family="sans-serif" font-size="13"'
        f' fill="{INK}" role="img">',
        f"<title>{escape(title)}</title>",
        '<rect width="100%" height="100%" fill="white"/>',
        *shapes,
        "</svg>\n"])
