"""SQL for a cell's text. Only column numbers and our own patterns ever go into it."""


def trimmed(cell: str) -> str:
    """The text without the spaces or NULs that pad it, or NULL if nothing is left."""
    padding = "' ' || chr(0) || chr(9) || chr(13) || chr(160)"
    text = f"CAST({cell} AS VARCHAR)"
    # Trimming takes ten times as long as seeing that there is no need.
    is_bare = f"{text} >= '!' AND {text}[-1] >= '!' AND NOT contains({text}, chr(160))"
    return f"(CASE WHEN {is_bare} THEN {text} ELSE nullif(trim({text}, {padding}), '') END)"


def quoted(pattern: str) -> str:
    """A string literal."""
    return "'" + pattern.replace("'", "''") + "'"


def matches(text: str, pattern: str) -> str:
    """Whether all of the text matches a regular expression."""
    return f"regexp_full_match({text}, {quoted(pattern)})"
