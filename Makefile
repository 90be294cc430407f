PYTHON ?= python3
export PATH := $(CURDIR)/.venv/bin:$(PATH)
NB ?= $(shell git ls-files --modified --others --exclude-standard 'nbs/*.ipynb')
NEED_QUARTO = @command -v quarto >/dev/null || { echo "This needs Quarto on PATH: see quarto.org."; exit 2; }

.PHONY: demo test lab sync lint docs readme bench

demo: .venv/.runtime  # the main job, on simulated data
	.venv/bin/mlkit demo

test: .venv/.dev  # every notebook, and tests/
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 .venv/bin/pytest -q -n auto

lab: .venv/.dev
	.venv/bin/jupyter lab nbs

sync: .venv/.dev  # after an edit: format, export, and re-run the changed notebooks (or NB=...)
	.venv/bin/ruff format -q nbs
	.venv/bin/nbdev-export
	for notebook in $(NB); do .venv/bin/nbdev-test $$notebook --save || exit 1; done
	.venv/bin/nbdev-clean

lint: .venv/.dev
	.venv/bin/ruff check
	.venv/bin/ruff format --check
	.venv/bin/mypy
	.venv/bin/lint-imports

docs: .venv/.dev  # the site, in _docs/
	$(NEED_QUARTO)
	.venv/bin/nbdev-docs
	.venv/bin/python .ci/offline.py _docs

readme: .venv/.dev  # README.md, from nbs/index.ipynb
	$(NEED_QUARTO)
	.venv/bin/nbdev-readme

bench: .venv/.dev  # time everything; DATA=FOLDER for real tables, PEERS="flaml=PYTHON ..." for peers
	.venv/bin/python benchmarks/sweep.py $(if $(DATA),--data $(DATA))
	.venv/bin/python benchmarks/targets.py --peer $(PEERS)

.venv/.runtime: settings.ini pyproject.toml
	test -x .venv/bin/pip || $(PYTHON) -m venv .venv
	.venv/bin/pip install -q -e .
	touch $@

.venv/.dev: .venv/.runtime
	.venv/bin/pip install -q -e ".[dev]"
	touch $@
