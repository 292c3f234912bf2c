"""The README and the docs, and the code that they show. A page is named by its path from the root."""

import re
import textwrap
from pathlib import Path

ROOT = Path(__file__).parents[1]
PAGES = [
    str(page.relative_to(ROOT))
    for pattern in ("README.md", "CHANGELOG.md", "docs/*.md", "examples/*/README.md")
    for page in sorted(ROOT.glob(pattern))
]
_BLOCK = re.compile(r"^ *```(\w*)\n(.*?)^ *```", re.MULTILINE | re.DOTALL)


def text(page):
    return (ROOT / page).read_text(encoding="utf-8")


def blocks(page, language):
    return [textwrap.dedent(code) for own, code in _BLOCK.findall(text(page)) if own == language]


def spans(page):
    """The code within sentences and tables."""
    return [" ".join(span.split()) for span in re.findall("`([^`]+)`", _BLOCK.sub("", text(page)))]


def shell_lines(page):
    lines = (line for block in blocks(page, "sh") for line in block.replace("\\\n", "").splitlines())
    return [line.partition("  #")[0].strip() for line in lines if line]
