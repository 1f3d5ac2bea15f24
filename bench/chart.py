"""An SVG bar chart of each kernel's speed under clang, nvcc and the plugin, relative to nvcc."""

import math

from results import Results, Row, speedup

SERIES = [
    ("stock", "clang", "#9aa4b1"),
    ("nvcc", "nvcc", "#e0a030"),
    ("plugin", "clang + ptx-native", "#1f6fd0"),
]
PANEL_WIDTH, LABEL_WIDTH, BARS_WIDTH, TOP, ROW_HEIGHT, BAR_HEIGHT = 490, 230, 225, 78, 29, 7


def text(x: float, y: float, content: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {style}>{content}</text>'


def box(x: float, y: float, width: float, height: float, colour: str) -> str:
    return f'<rect x="{x:.0f}" y="{y:.0f}" width="{width:.1f}" height="{height}" fill="{colour}"/>'


def panel(rows: dict[str, Row], left: int, limit: int) -> list[str]:
    origin, unit = left + LABEL_WIDTH, BARS_WIDTH / limit
    parts = []
    for tick in range(limit + 1):
        parts.append(box(origin + tick * unit, TOP, 1, len(rows) * ROW_HEIGHT, "#dde1e6"))
        parts.append(text(origin + tick * unit, TOP - 6, f"{tick}×", 'text-anchor="middle"'))
    for index, (kernel, row) in enumerate(rows.items()):
        top = TOP + 3 + index * ROW_HEIGHT
        parts.append(text(origin - 8, top + 15, kernel, 'text-anchor="end"'))
        for position, (column, _, colour) in enumerate(SERIES):
            speed, y = speedup(row, column, "nvcc") or 0, top + position * (BAR_HEIGHT + 1)
            parts.append(box(origin, y, speed * unit, BAR_HEIGHT, colour))
            if column == "plugin":
                parts.append(text(origin + speed * unit + 4, y + 8, f"{speed:.2f}"))
    return parts


def draw(results: Results) -> str:
    rows = {key[0]: row for key, row in results.rows().items() if key[1] == "large"}
    rows = {kernel: row for kernel, row in rows.items() if "nvcc" in row}
    unpadded = {kernel: row for kernel, row in rows.items() if kernel.startswith("unpadded")}
    others = {kernel: row for kernel, row in rows.items() if kernel not in unpadded}
    speeds = [speedup(row, column, "nvcc") or 0 for row in rows.values() for column, *_ in SERIES]
    limit = math.ceil(max(speeds))

    width, height = 2 * PANEL_WIDTH, TOP + max(len(unpadded), len(others)) * ROW_HEIGHT + 12
    title = f"Speed relative to nvcc, {results.device.partition(',')[0]} (longer is faster)"
    parts = [box(0, 0, width, height, "white"), text(16, 24, title, 'font-size="16"')]
    for position, (_, label, colour) in enumerate(SERIES):
        parts += [box(16 + position * 80, 36, 12, 12, colour), text(33 + position * 80, 46, label)]
    parts += panel(unpadded, 0, limit) + panel(others, PANEL_WIDTH, limit)
    header = (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" '
        'font-family="sans-serif" font-size="12" fill="#1c2128">'
    )
    return "\n".join([header, *parts, "</svg>\n"])
