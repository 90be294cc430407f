"""Run a notebook's lesson against the exported package: python run_notebook.py NOTEBOOK.

The exported cells are left out and the module takes their place, so a notebook cannot pass while its
module is broken. Any warning is a failure, since it would show on the site.
"""

import importlib
import json
import re
import sys
import warnings
from pathlib import Path

import matplotlib

matplotlib.use("agg")
warnings.simplefilter("error")
warnings.simplefilter("ignore", ResourceWarning)  # lessons leave their scratch folders to be collected

names = {"__name__": "__main__"}
for cell in json.loads(Path(sys.argv[1]).read_text(encoding="utf-8"))["cells"]:
    source = "".join(cell["source"])
    if cell["cell_type"] != "code" or re.match(r"#\| export", source):
        continue
    if module := re.match(r"#\| default_exp (\S+)", source):
        exported = vars(importlib.import_module(f"mlkit.{module[1]}"))
        names |= {name: value for name, value in exported.items() if not name.startswith("__")}
    try:
        exec(compile(source, f"cell {cell['id']}", "exec"), names)
    except BaseException:
        print(source, file=sys.stderr)
        raise
