"""The rows that have a rival as a bar chart in SVG, on a logarithmic axis."""
import math
from xml.sax.saxutils import escape

from results import Row, number

WIDTH, LABELS, TOP, PITCH = 860, 330, 56, 30
DECADES = (-1, 0, 1, 2)
PER_DECADE = 140
STYLE = ("text{font:13px sans-serif;fill:#1f2933}.grid{stroke:#cbd2d9}.goal{stroke:#1f2933}"
         ".wins{fill:#2f7d5b}.loses{fill:#c2571a}")


def place(advantage: float) -> float:
    decade = min(max(math.log10(advantage), DECADES[0]), DECADES[-1] + 0.3)
    return round(LABELS + (decade - DECADES[0]) * PER_DECADE, 1)


def bar(row: Row, advantage: float, y: int) -> str:
    left, right = sorted((place(1), place(advantage)))
    goal = place(row.goal.at_least) if row.goal else place(1)
    return (f'<text x="{LABELS - 12}" y="{y + 14}" text-anchor="end">{escape(row.title)}</text>'
            f'<rect class="{"wins" if advantage >= 1 else "loses"}" x="{left}" y="{y}"'
            f' width="{right - left:.1f}" height="18"/>'
            f'<path class="goal" stroke-width="2" d="M{goal} {y - 3}v24"/>'
            f'<text x="{max(right, goal) + 8:.1f}" y="{y + 14}">{number(advantage)}×</text>')


def draw(rows: list[Row]) -> str:
    compared = [(row, row.advantage) for row in rows if row.advantage]
    bottom = TOP + PITCH * len(compared)
    parts = [f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {bottom + 28}">',
             f'<style>{STYLE}</style><rect width="100%" height="100%" fill="#fff"/>',
             f'<text x="{WIDTH // 2}" y="26" text-anchor="middle" font-weight="bold">'
             'How many times better than Slurm, in the same run. A tick marks the goal.</text>']
    for decade in DECADES:
        x = place(10 ** decade)
        parts.append(f'<path class="grid" d="M{x} {TOP - 10}V{bottom}"/><text x="{x}"'
                     f' y="{bottom + 16}" text-anchor="middle">{10 ** decade:g}×</text>')
    parts += [bar(row, advantage, TOP + PITCH * i) for i, (row, advantage) in enumerate(compared)]
    return "\n".join([*parts, "</svg>\n"])
