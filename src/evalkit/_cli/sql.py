"""SQL for a cell's text. Only column numbers and our own patterns ever go into it."""


def trimmed(cell: str) -> str:
    """The text without the spaces around it, or NULL if nothing is left."""
    return f"nullif(trim(CAST({cell} AS VARCHAR), ' ' || chr(9) || chr(13) || chr(160)), '')"


def quoted(pattern: str) -> str:
    """A string literal."""
    return "'" + pattern.replace("'", "''") + "'"


def matches(text: str, pattern: str) -> str:
    """Whether all of the text matches a regular expression."""
    return f"regexp_full_match({text}, {quoted(pattern)})"
