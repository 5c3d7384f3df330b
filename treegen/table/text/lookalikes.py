"""Text that would split at its commas, but is no table."""

import re

_LINES_TO_JUDGE_BY = 50
# A time and a level share what would be the first cell. Python's logs have a comma in the time.
_LOG_LINE = re.compile(
    r"[^,;|\t]{0,40}\d\d:\d\d:\d\d(?:,\d{3})?[^,;|\t]{0,80}[ \[]"
    r"(?:TRACE|DEBUG|INFO|WARN|WARNING|ERROR|CRITICAL|FATAL)[ \]:]"
)
_MARK = re.compile(r'"[^"]*+"|[][(){},;|\t]')
_BY_FIRST_MARK = {"-": "a YAML list", "[": "a series of JSON arrays", "{": "a series of dicts"}


def lookalike(start: str) -> str | None:
    """What a file is, if its first lines show that it is not a table."""
    lines = [line.strip(" ") for line in start.splitlines()[:_LINES_TO_JUDGE_BY]]
    lines = [line for line in lines if re.search(r"\w", line) and not line.startswith("#")]
    # Tracebacks may come between the entries of a log, but a header never looks like an entry.
    is_entry = [_LOG_LINE.match(line) is not None for line in lines]
    if sum(is_entry) > 1 and is_entry[0]:
        return "a log"
    n_bracketed = 0
    for line in lines:
        if (n_inside := _delimiters_in_brackets(line)) is None:
            return None
        n_bracketed += n_inside > 0
    if 2 * n_bracketed <= len(lines):
        return None
    return _BY_FIRST_MARK.get(lines[-1].lstrip()[0], "a series of values in brackets")


def _delimiters_in_brackets(line: str) -> int | None:
    """None if any is outside them, as a table's are, or if the last is in none that closes."""
    depth, n_inside, is_closed = 0, 0, True
    for match in _MARK.finditer(line.rstrip(",;")):
        if match[0] in "[({":
            depth += 1
        elif match[0] in "])}":
            depth, is_closed = depth - 1, True
        elif match[0] in ",;|\t":
            if depth <= 0:
                return None
            n_inside, is_closed = n_inside + 1, False
    return n_inside if is_closed else None
