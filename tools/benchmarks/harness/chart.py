"""Draws CPU per record as an SVG bar chart, with one panel and one scale for each workload."""

from pathlib import Path

from benchmarks.harness.report import Row, by_workload

COLUMNS = 3
PANEL_WIDTH = 310
LABEL_WIDTH = 70
LONGEST_BAR = 120
LINE = 19
COLOURS = {"weir": "#1769aa", "floor": "#d0d4d9"}
PEER_COLOUR = "#8a929c"


def panel(rows: list[Row], x: int, y: int) -> list[str]:
    highest = max(row.cpu_ns_per_record for row in rows)
    weir = next((row.cpu_ns_per_record for row in rows if row.client == "weir"), None)
    parts = [f'<text x="{x}" y="{y}" font-weight="bold">{rows[0].workload.name}</text>']
    for line, row in enumerate(rows, 1):
        cost, baseline = row.cpu_ns_per_record, y + line * LINE
        width = LONGEST_BAR * cost / highest
        ratio = f" ({cost / weir:.1f}×)" if weir and row.client != "weir" else ""
        parts += [f'<text x="{x}" y="{baseline}">{row.client}</text>',
                  f'<rect x="{x + LABEL_WIDTH}" y="{baseline - 12}" width="{width:.1f}" height="15" '
                  f'fill="{COLOURS.get(row.client, PEER_COLOUR)}"/>',
                  f'<text x="{x + LABEL_WIDTH + width + 6:.1f}" y="{baseline}">{cost:,.0f}{ratio}</text>']
    return parts


def write_chart(rows: list[Row], path: Path) -> None:
    panels = [list(clients.values()) for clients in by_workload(rows).values()]
    parts = [f'<text x="{LINE}" y="{LINE + 6}" font-size="15">CPU nanoseconds per record (shorter is better)</text>']
    y = 3 * LINE
    for first in range(0, len(panels), COLUMNS):
        beside = panels[first:first + COLUMNS]
        for column, bars in enumerate(beside):
            parts += panel(bars, LINE + column * PANEL_WIDTH, y)
        y += (max(map(len, beside)) + 2) * LINE
    path.write_text("\n".join([
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{LINE + COLUMNS * PANEL_WIDTH}" height="{y - LINE}" '
        'font-family="sans-serif" font-size="13" fill="#1c2128">',
        '<rect width="100%" height="100%" fill="white"/>', *parts, "</svg>\n"]), encoding="utf-8")
