"""Builds the pages that ship with kbshell into a site, with the scripts that make its examples run."""

import base64
import hashlib
import re
import shutil
import subprocess
import sys
from importlib.resources import files
from pathlib import Path

import zensical

from kbshell.diagnostics import KBError
from kbshell.ui.web.page import page_files

_SCRIPTS = "\nextra_javascript:\n  - path: course/main.js\n    type: module\n"
_INLINE_SCRIPT = re.compile(rb"<script>(.*?)</script>", re.DOTALL)


def build_site(folder: Path) -> Path:
    """The folder that holds the site, within this one. An installed package may be read-only, so a copy is built."""
    source, left_out = folder / "docs", shutil.ignore_patterns("site", ".*", "__*")
    shutil.copytree(str(files("kbshell.docs")), source, ignore=left_out, copy_function=shutil.copyfile)
    with (source / "mkdocs.yml").open("a", encoding="utf-8") as settings:
        settings.write(_SCRIPTS)
    command = [sys.executable, "-P", "-X", "utf8", "-m", zensical.__name__, "build"]
    built = subprocess.run(command, cwd=source, capture_output=True, encoding="utf-8", errors="replace")
    if built.returncode:
        raise KBError(f"The pages could not be built:\n{built.stderr}")
    site = source / "site"
    shutil.copytree(Path(__file__).with_name("page"), site / "course", copy_function=shutil.copyfile)
    for address, (content, _) in page_files().items():
        if address.endswith(".js"):
            (site / "course" / "shared").mkdir(exist_ok=True)
            (site / "course" / "shared" / address.lstrip("/")).write_bytes(content)
    return site


def content_policy(site: Path) -> str:
    """Nothing comes from another host, and no inline script runs but those that the theme wrote."""
    scripts = {script for page in site.rglob("*.html") for script in _INLINE_SCRIPT.findall(page.read_bytes())}
    # A browser hashes a script after it has made every line end a line feed.
    digests = (hashlib.sha256(script.replace(b"\r\n", b"\n")).digest() for script in sorted(scripts))
    hashes = " ".join(f"'sha256-{base64.b64encode(digest).decode()}'" for digest in digests)
    return (
        f"default-src 'self'; script-src 'self' {hashes}; style-src 'self' 'unsafe-inline'; img-src 'self' data:; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    )
