"""The address of each page. Links are relative, so that a site works wherever it is put."""

from collections import Counter
from collections.abc import Iterable
from urllib.parse import quote

from tiltyard.core.schedule import safe_name
from tiltyard.pages.viewer.folders import PAGES, Folder

Address = tuple[str, ...]
"""The parts of a path from the root. The last is a file's name."""

INDEX = "index.html"


def home_of(folder: Folder) -> Address:
    """Return the address of a folder's own page."""
    return *folder.parts, INDEX


def within(folder: Folder, *parts: str) -> Address:
    """Return the address of one of a folder's other pages."""
    return *folder.parts, PAGES, *parts


def link(here: Address, there: Address) -> str:
    """Return the way from one page to another. A `{}` stays as it is."""
    shared = 0
    while shared < min(len(here), len(there)) - 1 and here[shared] == there[shared]:
        shared += 1
    down = [quote(part, safe="", errors="surrogateescape") for part in there[shared:-1]]
    last = quote(there[-1], safe="{}/")
    return "/".join([".."] * (len(here) - 1 - shared) + down + [last])


def slugs(names: Iterable[str]) -> dict[str, str]:
    """Return a part of an address for each entrant, as near to its name as any system allows."""
    found, seen = {}, Counter[str]()
    for name in sorted(names):
        seen[(slug := safe_name(name).strip("_") or "entrant").lower()] += 1
        found[name] = slug + f"~{seen[slug.lower()]}" * (seen[slug.lower()] > 1)
    return found
