"""Markdown tables and the chart."""

import dataclasses
import html
import math

# The clients that the chart shows, with their captions and colours.
CHARTED = {"sink": ("Spillway, every cell visited", "#0b5cad"), "tail": ("spillway-tail, JSON to a file", "#6aaee8"),
           "npm": ("npm pg-logical-replication", "#e0953b"), "pg_recvlogical": ("pg_recvlogical", "#8b949e")}


@dataclasses.dataclass
class Case:
    label: str
    rows: int
    medians: dict  # Of each client, its wall seconds and, if they are known, its CPU seconds.


def ratio(numerator, denominator):
    return f"{numerator / denominator:.2f}" if numerator and denominator else ""


def table(title, headings, rows):
    if rows:
        lines = ["| " + " | ".join(cells) + " |" for cells in (headings, ["---"] * len(headings), *rows)]
        print(f"\n### {title}\n", *lines, sep="\n", flush=True)


def rates(title, cases, baselines):
    """Each client's rate and CPU, alone and as a multiple of each baseline's."""
    baselines = [name for name in baselines if any(name in case.medians for case in cases)]
    headings = ["Workload", "Client", "Wall s", "Rows/s", "CPU µs/row",
                *(f"{figure} ÷ {name}" for name in baselines for figure in ("Rate", "CPU"))]
    rows = []
    for case in cases:
        for client, figures in case.medians.items():
            wall, cpu = figures["wall"], figures.get("cpu")
            rows.append([case.label, client, f"{wall:.2f}", f"{case.rows / wall:,.0f}", ratio(cpu, case.rows / 1e6)])
            for name in baselines:
                rows[-1] += [ratio(case.medians[name]["wall"], wall), ratio(cpu, case.medians[name].get("cpu"))]
    table(title, headings, rows)


def chart(cases, link):
    """An SVG with a group of bars for each workload: rates as multiples of pg_recvlogical's."""
    width, left, top, bar = 760, 110, 76, 12
    clients = [name for name in CHARTED if name in cases[0].medians]
    speeds = [[case.medians["pg_recvlogical"]["wall"] / case.medians[name]["wall"] for name in clients]
              for case in cases]
    ticks = math.ceil(max(map(max, speeds)))
    unit, group = (width - left - 50) / ticks, bar * len(clients) + 14
    bottom = top + group * len(cases)

    def text(x, y, words, style=""):
        return f'<text x="{x:.1f}" y="{y:.1f}" {style}>{html.escape(words)}</text>'

    def box(x, y, length, colour):
        return f'<rect x="{x:.1f}" y="{y:.1f}" width="{length:.1f}" height="{bar - 1}" fill="{colour}"/>'

    parts = ['<rect width="100%" height="100%" fill="white"/>',
             text(12, 24, f"Rows a second over {link}, as a multiple of pg_recvlogical's", 'font-size="15"')]
    for index, name in enumerate(clients):
        parts += [box(12 + 205 * index, 40, bar, CHARTED[name][1]), text(28 + 205 * index, 50, CHARTED[name][0])]
    for tick in range(ticks + 1):
        x = left + tick * unit
        parts += [f'<path d="M{x:.1f} {top - 6}V{bottom - 6}" stroke="#d8dee4"/>',
                  text(x, bottom + 10, f"{tick}×", 'text-anchor="middle"')]
    for row, (case, group_speeds) in enumerate(zip(cases, speeds)):
        y = top + row * group
        parts.append(text(left - 8, y + bar * len(clients) / 2 + 4, case.label, 'text-anchor="end"'))
        for index, (name, speed) in enumerate(zip(clients, group_speeds)):
            parts += [box(left, y + index * bar, speed * unit, CHARTED[name][1]),
                      text(left + speed * unit + 4, y + index * bar + 9, f"{speed:.1f}", 'font-size="10"')]
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{bottom + 22}" '
                      'font-family="sans-serif" font-size="12" fill="#1f2328">', *parts, "</svg>\n"])
