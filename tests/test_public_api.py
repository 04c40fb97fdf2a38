"""Every public function explains itself, and every class has a name of its own."""

import ast
import doctest
import inspect
import re
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import pytest

import faceproof

PACKAGES = ("audit", "metrics", "models", "studies", "synth")
PUBLIC = {
    f"{module.__name__}.{name}": getattr(module, name)
    for module in (faceproof, *(getattr(faceproof, package) for package in PACKAGES))
    for name in module.__all__
} | {"faceproof.jobs.cluster": faceproof.jobs.cluster}
FUNCTIONS = [name for name, value in PUBLIC.items() if inspect.isfunction(value)]


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_function_explains_each_argument_and_has_an_example(name):
    function = PUBLIC[name]
    text = inspect.getdoc(function) or ""
    section = re.search(r"^Args:\n((?: .*\n)+)", text, re.MULTILINE)
    entries = re.findall(r"^    \**(\w[\w, ]*):", section[1], re.MULTILINE) if section else []
    explained = {argument for entry in entries for argument in entry.split(", ")}
    assert explained == set(inspect.signature(function).parameters)
    examples = doctest.DocTestParser().get_examples(text)
    assert examples
    for example in examples:
        ast.parse(example.source)


def test_a_bare_import_reaches_the_packages_and_loads_none_of_them():
    code = (
        "import sys, faceproof; assert 'numpy' not in sys.modules;"
        "print(faceproof.metrics.eer([0.1, 0.2], [0.8, 0.9]), faceproof.check.__name__)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "0.0 check\n"


def test_no_class_name_is_used_twice():
    files = defaultdict(list)
    for path in Path(faceproof.__file__).parent.rglob("*.py"):
        for name in re.findall(r"^\s*class _?(\w+)[(:]", path.read_text("utf-8"), re.MULTILINE):
            files[name].append(path.name)
    assert "Assessment" in files
    assert {name: paths for name, paths in files.items() if len(paths) > 1} == {}


def test_the_metrics_examples_give_what_they_show():
    failed, attempted = doctest.testmod(faceproof.metrics.rates)
    assert attempted and not failed
