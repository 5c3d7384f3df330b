"""Run the commands and code in the manual, page by page, in a copy of data/."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page):
    return re.findall(r"^```(\w*)\n(.*?)^```$", page.read_text(encoding="utf-8"), re.M | re.S)


def is_runnable(language, body):
    return language == "python" or (language == "sh" and body.startswith("treegen"))


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if any(is_runnable(*block) for block in blocks(page))],
    ids=lambda page: page.name,
)
def test_examples_run(page, tmp_path):
    shutil.copytree(ROOT / "data", tmp_path, dirs_exist_ok=True)
    shutil.copytree(ROOT / "data", tmp_path / "data")
    # One interpreter runs the whole page, so that its Python blocks can build on each other.
    steps = ["import subprocess"]
    for language, body in blocks(page):
        if is_runnable(language, body):
            shell = f"subprocess.run(['bash', '-ec', {body!r}], check=True)"
            steps.append(body if language == "python" else shell)
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    result = subprocess.run(
        [sys.executable, "-c", "\n".join(steps)],
        cwd=tmp_path,
        env={**os.environ, "PATH": path},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stderr


def test_the_readme_shows_real_output(run_treegen, tmp_path):
    shutil.copytree(ROOT / "data", tmp_path / "data")
    shown = blocks(ROOT / "README.md")
    at = next(index for index, block in enumerate(shown) if is_runnable(*block))
    assert run_treegen(*shown[at][1].split()[1:]).stdout == shown[at + 1][1]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
