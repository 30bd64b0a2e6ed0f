"""Follows each page of the manual in an empty folder. Doctest runs the `>>>` examples.

A block whose first line is a comment with a file's name is saved as that file. Other `sh` and
`python` blocks are run, unless a comment `<!-- not run: REASON -->` stands before them.
"""

import os
import re
import sys
from pathlib import Path

import pytest

from extras import require
from loopback import run_on_loopback

ROOT = Path(__file__).parents[1]
PAGES = sorted(ROOT.glob("docs/**/*.md"))
BLOCK = re.compile(r"(?<!-->\n)^```(sh|python|toml)\n(?!>>>)(.*?)^```", re.MULTILINE | re.DOTALL)
EXTRAS = {
    "atari": ["atari"],
    "contest": ["server"],
    "from-ecole": ["milp"],
    "from-pettingzoo": ["atari"],
    "from-robot-challenge": ["trifinger"],
    "milp": ["milp"],
    "results": ["atari", "minari"],
    "train": ["sb3", "trifinger"],
    "training": ["atari", "rllib", "sb3"],
}
# What a tutorial says that its last command prints.
ENDINGS = {"train": "A is better", "submit": "It repeats"}
WORLD_HEADINGS = "Tasks Options Actions Observations Rewards Batches Rules Tracks Scores Baselines"


def named(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.stem)


def headings(page):
    prose = re.sub(r"(?ms)^```.*?^```", "", page.read_text())
    return re.findall(r"(?m)^(#+) (.*)", prose)


@named([page for page in PAGES if BLOCK.search(page.read_text())])
def test_the_examples_run(page, tmp_path, monkeypatch):
    require(*EXTRAS.get(page.stem, ()))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "minari"))
    for language, code in BLOCK.findall(page.read_text()):
        if name := re.match(r"# ([\w/]+\.\w+)\n", code):
            Path(name[1]).parent.mkdir(exist_ok=True)
            Path(name[1]).write_text(code)
        elif language == "sh":
            done = run_on_loopback("bash", "-euo", "pipefail", "-c", code)
        else:
            assert language == "python", "name the file, and use it"
            run_on_loopback(sys.executable, "-c", code)
    if page.stem in ENDINGS:
        assert ENDINGS[page.stem] in done.stdout
    for table in tmp_path.glob("**/output/result.json"):
        assert set(re.findall(r'"status": "(\w+)"', table.read_text())) == {"ok"}, table


@named([ROOT / "README.md", ROOT / "CONTRIBUTING.md", *PAGES])
def test_the_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            titles = [re.sub(r"[^\w -]", "", title.lower()) for _, title in headings(target)]
            assert anchor in [title.replace(" ", "-") for title in titles]


@named([ROOT / f"docs/{world}.md" for world in ("atari", "builder", "milp", "trifinger")])
def test_the_worlds_pages_begin_with_the_same_headings(page):
    titles = [title for level, title in headings(page) if level == "##"]
    assert titles[:10] == WORLD_HEADINGS.split()
    assert f"](pictures/{page.stem}.webp)" in page.read_text()


def test_the_readme_lists_every_page():
    listed = re.findall(r"\]\((docs/[\w/-]+\.md)\)", (ROOT / "README.md").read_text())
    # The reference is generated, so only the site has it.
    assert {ROOT / path for path in listed} == set(PAGES) - set(ROOT.glob("docs/reference/*"))
