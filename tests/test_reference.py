"""The reference pages list every public name and every finding code."""

import re
from pathlib import Path

import mlkit

ROOT = Path(__file__).parents[1]
PAGES = "".join(path.read_text(encoding="utf-8") for path in ROOT.glob("nbs/reference/*.ipynb"))
LISTED = set(re.findall(r"`(\w+)`", PAGES))


def test_every_public_name_loads_and_is_listed():
    assert {getattr(mlkit, name).__name__ for name in mlkit.__all__} - LISTED == set()


def test_every_finding_code_is_listed():
    source = "".join(path.read_text(encoding="utf-8") for path in ROOT.glob("mlkit/**/*.py"))
    codes = set(re.findall(r'(?:Finding\(|Fault\(\s*\w+,)\s*"(\w+)"', source))
    assert len(codes) > 30 and codes - LISTED == set()
