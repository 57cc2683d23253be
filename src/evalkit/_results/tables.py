"""Plain-text tables."""

from collections.abc import Sequence


def format_number(value: float) -> str:
    """Four decimals for ordinary values, and four significant digits for extreme ones."""
    if value and not 0.001 <= abs(value) < 1e12:
        return f"{value:.3e}"
    return f"{value:,.4f}" if abs(value) < 1000 else f"{value:,.1f}"


def format_table(lines: Sequence[Sequence[str]], alignments: str) -> str:
    """Columns two spaces apart, each aligned by its "<" or ">"."""
    widths = [max(map(len, column)) for column in zip(*lines)]
    return "\n".join(
        "  ".join(f"{cell:{a}{width}}" for cell, a, width in zip(line, alignments, widths)).rstrip()
        for line in lines
    )
