"""Markdown tables of results, for the terminal and for docs/benchmarks.md."""

from statistics import geometric_mean

from folder import COLUMNS
from results import Record, Results, Row, speedup

BASELINES = ("stock", "nvcc", "no-banks")


def markdown(lines: list[list[str]]) -> str:
    """The first line is the heading. Every column but the first is aligned right."""
    widths = [max(3, *map(len, cells)) for cells in zip(*lines, strict=True)]
    rule = ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])]
    text = ""
    for name, *cells in [lines[0], rule, *lines[1:]]:
        padded = [name.ljust(widths[0]), *map(str.rjust, cells, widths[1:])]
        text += f"| {' | '.join(padded)} |\n"
    return text


def ratio(value: float | None) -> str:
    return f"{value:.2f}" if value else ""


def mean_speedup(rows: list[Row], baseline: str) -> float | None:
    values = [value for row in rows if (value := speedup(row, "plugin", baseline))]
    return geometric_mean(values) if values else None


def time_cell(record: Record | None) -> str:
    if record is None:
        return ""
    if record.microseconds is None:
        return "faults" if record.fault else "ok" if not record.failure() else "wrong"
    digits = 2 if record.microseconds < 10 else 1 if record.microseconds < 1000 else 0
    return f"{record.microseconds:.{digits}f}" + (" wrong" if record.failure() else "")


def rate_cell(record: Record | None) -> str:
    if record is None or not record.operations or not record.microseconds:
        return ""
    return f"{record.operations / record.microseconds / 1e6:.0f}"


def timing_table(results: Results, setting: str, prefix: str | tuple[str, ...] = "") -> str:
    rows = {key[0]: row for key, row in results.rows(prefix).items() if key[1] == setting}
    columns = [column for column in COLUMNS if any(column in row for row in rows.values())]
    baselines = [name for name in BASELINES if name in columns and "plugin" in columns]
    has_rate = any(rate_cell(row.get("plugin")) for row in rows.values())
    lines = [[f"{setting} (µs)", *columns, "spread", *["TOP/s"] * has_rate]]
    lines[0] += [f"vs {baseline}" for baseline in baselines]
    for kernel, row in rows.items():
        spread = max(record.spread or 0 for record in row.values())
        line = [kernel, *(time_cell(row.get(column)) for column in columns), f"{spread:.1%}"]
        line += [rate_cell(row.get("plugin"))] * has_rate
        lines.append(line + [ratio(speedup(row, "plugin", name)) for name in baselines])
    return markdown(lines)


def means_table(results: Results) -> str:
    """The plugin's speed-up over each family, the kernels whose names share a first word."""
    families: dict[str, list[Row]] = {}
    for (kernel, setting), row in results.rows().items():
        families.setdefault(f"{kernel.split('_')[0]}, {setting}", []).append(row)
    lines = [["geometric mean", "kernels", *(f"vs {baseline}" for baseline in BASELINES)]]
    for name, rows in families.items():
        lines.append([name, str(len(rows)), *(ratio(mean_speedup(rows, b)) for b in BASELINES)])
    return markdown(lines)


def conflict_cell(record: Record | None) -> str:
    if record is None or record.bank_conflicts is None or not record.wavefronts:
        return ""
    return f"{record.bank_conflicts / 1e6:.1f} of {record.wavefronts / 1e6:.1f}"


def counter_table(results: Results) -> str:
    rows = {key[0]: row for key, row in results.rows().items() if key[1] == "large"}
    columns = [column for column in COLUMNS if any(column in row for row in rows.values())]
    lines = [["conflicts of wavefronts (millions)", *columns]]
    for kernel, row in rows.items():
        lines.append([kernel, *(conflict_cell(row.get(column)) for column in columns)])
    return markdown(lines)
