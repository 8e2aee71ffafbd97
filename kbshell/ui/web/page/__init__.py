"""The page's own files. They are read once, so no request ever names a path on the disk."""

from importlib.resources import files
from pathlib import PurePath

_MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}


def page_files() -> dict[str, tuple[bytes, str]]:
    """Each file's content and media type, by its address."""
    return {
        "/" + file.name.removesuffix("index.html"): (file.read_bytes(), media_type)
        for file in files(__name__).iterdir()
        if (media_type := _MEDIA_TYPES.get(PurePath(file.name).suffix))
    }
