"""The user's query as one statement: a second one could end the read-only transaction.

No `;` is ever sent. One in a string or a name goes as an escape, so a slip in finding those can start no statement.
"""

import re

from telemetry.errors import BadTelemetry

_COMMENT = r"--[^\r\n]*|/\*(?:[^*/]|\*(?!/)|/(?!\*))*+\*/"
_QUOTED = re.compile(
    rf"(?P<comment>{_COMMENT})"
    r"|(?<![\w$])[Ee]'(?P<escaped>(?:[^'\\]|\\.|'')*+)'"
    r"|'(?P<text>(?:[^']|'')*+)'"
    r'|"(?P<name>(?:[^"]|"")*+)"'
    r"|(?<![\w$])(?P<tag>\$(?:[^\W\d]\w*)?\$)(?P<dollars>.*?)(?P=tag)",
    re.DOTALL,
)


def one_statement(query: str) -> str:
    statement, _, rest = _QUOTED.sub(_without_semicolons, query).partition(";")
    if re.sub(_COMMENT, "", rest).strip("; \t\r\n"):
        raise BadTelemetry("holds a second statement after a `;`; give one SELECT", field="source.query")
    return re.sub(r"(?<!:)(:start|:end)::", r"(\1)::", statement)


def _without_semicolons(found: re.Match[str]) -> str:
    if found["comment"]:
        # SQLAlchemy would bind a `:word` there too.
        return re.sub("[;:]", " ", found[0])
    if ";" not in found[0]:
        return found[0]
    if found["name"]:
        return ' U&"' + found["name"].replace("\\", "\\\\").replace(";", r"\003B") + '"'
    if found["escaped"]:
        return re.sub(r"\\?;|(\\.)", lambda each: each[1] or r"\073", found[0])
    text = found["text"] or found["dollars"].replace("'", "''")
    return " E'" + text.replace("\\", "\\\\").replace(";", r"\073") + "'"
