"""Hooks for MkDocs."""

import re


def on_page_content(html: str, **_: object) -> str:
    """GitHub needs a bar in a table's cell escaped, even in code, where Python-Markdown would show the backslash."""
    return re.sub(r"<td\b.*?</td>", lambda cell: cell[0].replace("\\|", "|"), html)
