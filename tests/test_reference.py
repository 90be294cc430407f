"""The reference pages list every public name and every finding code, and describe what exists."""

import ast
import inspect
import json
import re
from dataclasses import fields
from pathlib import Path

import pytest

import mlkit
from mlkit.evaluation.plots import PLOTS

ROOT = Path(__file__).parents[1]


def prose(page):
    """The text of a reference page, without its code."""
    (path,) = ROOT.glob(f"nbs/reference/*_{page}.ipynb")
    cells = json.loads(path.read_text(encoding="utf-8"))["cells"]
    return "\n\n".join("".join(cell["source"]) for cell in cells if cell["cell_type"] == "markdown")


def first_column(text):
    """What is set as code in the first column of any table."""
    return re.findall(r"`([^`]+)`", " ".join(re.findall(r"^\|([^|]*)\|", text, flags=re.M)))


def section(title):
    return prose("reference").split(f"## {title}\n")[1].split("\n## ")[0]


def test_every_public_name_loads_and_is_listed():
    listed = set(re.findall(r"`(\w+)`", section("What to call")))
    assert {getattr(mlkit, name).__name__ for name in mlkit.__all__} - listed == set()


def test_every_finding_code_is_listed():
    source = "".join(path.read_text(encoding="utf-8") for path in ROOT.glob("mlkit/**/*.py"))
    codes = set(re.findall(r'(?:Finding(?:\.counting)?\(|Fault\(\s*\w+,)\s*"(\w+)"', source))
    assert len(codes) > 30 and codes - set(first_column(prose("finding_codes"))) == set()


@pytest.mark.parametrize(
    "title, kind",
    [("A model", mlkit.Model), ("An evaluation", mlkit.Evaluation), ("A comparison", mlkit.Comparison)],
)
def test_listed_members_exist_with_those_defaults(title, kind):
    members = [ast.parse(text, mode="eval").body for text in first_column(section(title))]
    assert members
    for member in members:
        if isinstance(member, ast.Name):
            assert member.id in {*dir(kind), *(field.name for field in fields(kind))}
            continue
        parameters = inspect.signature(getattr(kind, member.func.id)).parameters
        assert all(argument.id in parameters for argument in member.args), ast.unparse(member)
        for option in member.keywords:
            assert parameters[option.arg].default == ast.literal_eval(option.value), ast.unparse(member)


@pytest.mark.parametrize("task", PLOTS)
def test_every_kind_of_plot_is_listed(task):
    assert f"| {task.capitalize()} | {', '.join(f'`{kind}`' for kind in PLOTS[task])} |" in prose("reference")
