"""The manual's links lead somewhere, and its commands are ones that the program takes."""

import re
import shlex
from pathlib import Path

import pytest
from typer.main import get_command

from faceproof.cli import build_app

ROOT = Path(__file__).parents[1]
MANUAL = sorted((ROOT / "docs").glob("*.md"))
PAGES = [*sorted(ROOT.glob("*.md")), *MANUAL]
CODE_BLOCK = re.compile(r"^```.*?^```", re.DOTALL | re.MULTILINE)


def prose(page):
    return CODE_BLOCK.sub("", page.read_text("utf-8"))


def links(page):
    targets = re.findall(r"\]\(([^)\s]+)\)", prose(page))
    parts = (target.partition("#") for target in targets if "://" not in target)
    return [(page.parent / file if file else page, anchor) for file, _, anchor in parts]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def commands(text):
    lines = re.findall(r"^(?:\w+=\S+ )*faceproof (.*)", text.replace("\\\n", ""), re.MULTILINE)
    return [shlex.split(line, comments=True) for line in lines]


def parse(command, words):
    while hasattr(command, "commands") and not words[0].startswith("-"):
        command, words = command.commands[words[0]], words[1:]
    command.make_context("faceproof", words)


def test_no_link_is_dead():
    dead = [
        f"{page.name}: {file.name}#{anchor}"
        for page in PAGES
        for file, anchor in links(page)
        if not file.exists() or (anchor and anchor not in anchors(file))
    ]
    assert dead == []


def test_the_index_lists_every_page():
    index = ROOT / "docs" / "README.md"
    assert set(MANUAL) - {file for file, _ in links(index)} == {index}


@pytest.mark.parametrize("source", ["the manual", "the manual of 339fd55"])
def test_each_command_parses(source):
    if source == "the manual":
        text = "\n".join(block for p in PAGES for block in CODE_BLOCK.findall(p.read_text("utf-8")))
    else:
        text = (ROOT / "tests/released/339fd55/commands.txt").read_text("utf-8")
    program = get_command(build_app())
    assert len(commands(text)) > 50
    for words in commands(text):
        parse(program, words)
