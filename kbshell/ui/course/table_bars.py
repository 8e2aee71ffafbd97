"""A Markdown extension. GitHub needs a bar in a table's cell escaped even in code, where the backslash would show."""

import re

from markdown import Extension, Markdown
from markdown.postprocessors import Postprocessor


class _Unescape(Postprocessor):
    def run(self, text: str) -> str:
        return re.sub(r"<td\b.*?</td>", lambda cell: cell[0].replace("\\|", "|"), text)


class TableBars(Extension):
    def extendMarkdown(self, md: Markdown) -> None:
        md.postprocessors.register(_Unescape(md), "table_bars", 0)
