"""An SVG of one study: time, speed-up and efficiency against ranks, a line for each size."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from html import escape

from driver.plot import INK, text
from driver.report import Json

COLOURS = ("#1f6fb2", "#d9730d", "#23a08c", "#9470c9", "#cf2e2e", "#7c8799")
PANEL, SPAN, LEFT, TOP, HEIGHT = 340, 250, 64, 84, 220
MIDDLE, END, DASHED = 'text-anchor="middle"', 'text-anchor="end"', 'stroke-dasharray="5 4"'


def show_size(size: float) -> str:
    for unit in ("B", "KiB", "MiB", "GiB"):
        if size < 1000:
            return f"{size:.3g} {unit}"
        size /= 1024
    return f"{size:.3g} TiB"


def log_ticks(values: Sequence[float]) -> list[float]:
    """Round numbers, from just below the values to just above."""
    low, high = min(values), max(values)
    decades = range(math.floor(math.log10(low)) - 1, math.ceil(math.log10(high)) + 2)
    ticks = [step * 10.0 ** decade for decade in decades
             for step in ((1, 2, 5) if high < 200 * low else (1,))]
    first = max(i for i, tick in enumerate(ticks) if tick <= low)
    last = min(i for i, tick in enumerate(ticks) if tick >= high)
    return ticks[first:max(last, first + 1) + 1]


@dataclass
class Panel:
    left: int
    ranks: Sequence[int]
    ticks: Sequence[float]
    scale: Callable[[float], float]

    def x(self, ranks: float) -> float:
        reach = math.log(self.ranks[-1] / self.ranks[0])
        share = math.log(ranks / self.ranks[0]) / reach if reach else 0.5
        return self.left + 10 + share * (SPAN - 20)

    def y(self, value: float) -> float:
        low, high = self.scale(self.ticks[0]), self.scale(self.ticks[-1])
        return TOP + HEIGHT * (high - self.scale(value)) / (high - low)

    def frame(self, title: str, tick_format: str) -> list[str]:
        shapes = [text(self.left, TOP - 16, title, 'font-weight="bold"'),
                  text(self.left + SPAN / 2, TOP + HEIGHT + 38, "ranks", MIDDLE)]
        for tick in self.ticks:
            shapes += [f'<path d="M{self.left} {self.y(tick):.1f}h{SPAN}" stroke="#dfe3e9"/>',
                       text(self.left - 6, self.y(tick) + 4, format(tick, tick_format), END)]
        taken = -math.inf
        for ranks in self.ranks:
            if self.x(ranks) - taken > 9 * len(str(ranks)):
                taken = self.x(ranks)
                shapes.append(text(taken, TOP + HEIGHT + 20, str(ranks), MIDDLE))
        return shapes

    def line(self, pairs: Sequence[tuple[float, float]], colour: str, style: str = "") -> str:
        places = " ".join(f"{self.x(ranks):.1f},{self.y(value):.1f}" for ranks, value in pairs)
        return (f'<polyline points="{places}" fill="none" stroke="{colour}" stroke-width="1.6"'
                f" {style}/>")

    def curve(self, points: Sequence[Json], name: str, colour: str) -> list[str]:
        return [self.line([(point["ranks"], point[name]) for point in points], colour),
                *(marker(self.x(point["ranks"]), self.y(point[name]), colour,
                         point["oversubscribed"]) for point in points)]


def marker(x: float, y: float, colour: str, hollow: bool) -> str:
    return (f'<circle cx="{x:.1f}" cy="{y:.1f}" r="4" stroke="{colour}" stroke-width="1.6"'
            f' fill="{"white" if hollow else colour}"/>')


def draw_series(panels: Sequence[Panel], points: Sequence[Json], colour: str) -> list[str]:
    time, speedup, efficiency = panels
    spreads = [time.line([(point["ranks"], point[f"job_seconds_{end}"])
                          for end in ("least", "most")], colour) for point in points]
    return [time.line([(point["ranks"], point["wall_seconds"]) for point in points], colour,
                      DASHED),
            *spreads, *time.curve(points, "job_seconds", colour),
            *speedup.curve(points, "speedup", colour),
            *efficiency.curve(points, "efficiency", colour)]


def draw_panels(points: Sequence[Json]) -> tuple[list[Panel], list[str]]:
    ranks = sorted({point["ranks"] for point in points})
    ideal = ranks[-1] / ranks[0]
    times = [point[name] for point in points
             for name in ("job_seconds_least", "job_seconds_most", "wall_seconds")]
    most = max(1, *(point["efficiency"] for point in points))
    step = math.ceil(most / 2) / 4
    time, speedup, efficiency = panels = [
        Panel(LEFT, ranks, log_ticks(times), math.log),
        Panel(LEFT + PANEL, ranks, log_ticks([1, ideal, *(each["speedup"] for each in points)]),
              math.log),
        Panel(LEFT + 2 * PANEL, ranks, [i * step for i in range(math.ceil(most / step) + 1)],
              float)]
    return panels, [*time.frame("Seconds (dashed: with launch)", "g"),
                    *speedup.frame("Speed-up (dashed: ideal)", "g"),
                    *efficiency.frame("Efficiency", ".0%"),
                    speedup.line([(ranks[0], 1), (ranks[-1], ideal)], "#aab2ba", DASHED)]


def svg(study: str, points: Sequence[Json], job: str, machine: Json) -> str:
    title = f"{study.capitalize()} scaling of {job}"
    panels, shapes = draw_panels(points)
    shapes += [text(16, 24, title, 'font-weight="bold" font-size="16"'),
               text(16, 43, f"{machine['processor']}, {machine['cores_a_node']} cores a node."
                    " Medians; a vertical line spans the repeats.")]
    keys = []
    for index, size in enumerate(sorted({point["series_bytes"] for point in points})):
        colour = COLOURS[index % len(COLOURS)]
        shapes += draw_series(panels, [each for each in points if each["series_bytes"] == size],
                              colour)
        keys.append((colour, False, show_size(size) + (" a rank" if study == "weak" else "")))
    if any(point["oversubscribed"] for point in points):
        keys.append((INK, True, "oversubscribed"))
    for index, (colour, hollow, meaning) in enumerate(keys):
        x, y = LEFT + index % 6 * 160, TOP + HEIGHT + 62 + index // 6 * 20
        shapes += [marker(x, y - 4, colour, hollow), text(x + 10, y, meaning)]
    width, height = 3 * PANEL, y + 16
    return "\n".join([
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}"'
        f' viewBox="0 0 {width} {height}" font-family="sans-serif" font-size="13" fill="{INK}">',
        f'<title>{escape(title)}</title><rect width="100%" height="100%" fill="white"/>',
        *shapes, "</svg>\n"])
