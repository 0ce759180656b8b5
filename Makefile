# Each target creates the environment it needs. Choose a Python with PYTHON=python3.13.
PYTHON ?= python3
BIN := .venv/bin

# The development tools are installed uncompiled, so each module must be cached at its first import.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: help demo run test check bench
.DELETE_ON_ERROR:

help:
	@echo "make demo            try wildsift with a simulated camera"
	@echo "make run FOLDER=...  run it on a folder of your own"
	@echo "make test            run the tests; WILDSIFT_DATA names the real frames"
	@echo "make check           lint, and check types, the direction of imports and where SQL stands"
	@echo "make bench           run every benchmark; BENCH=export runs one"

demo: .venv/installed
	@$(BIN)/wildsift demo

# FOLDER reaches the shell as typed, so that spaces, quotes and $ in it are safe. Only bash expands
# the ~ of FOLDER=~/camera by itself.
override export FOLDER := $(value FOLDER)
run: $(if $(value FOLDER),.venv/installed)
	@test -n "$$FOLDER" || { echo "Name the camera's folder: make run FOLDER=..." >&2; exit 2; }
	@case "$$FOLDER" in "~/"*) FOLDER="$$HOME/$${FOLDER#??}";; esac; $(BIN)/wildsift run -- "$$FOLDER"

# In their own order the long end-to-end files start early, and no core waits for one at the end.
TEST_FLAGS ?= --numprocesses 2 --dist loadfile --no-loadscope-reorder
test: .venv/installed-dev
	$(BIN)/python -m pytest $(TEST_FLAGS)

# SQL stands only with the two databases, their outbox, and the modules with a scratch file or cache.
SQL := \b(SELECT|INSERT|UPDATE|DELETE|CREATE|PRAGMA|WHERE|JOIN|ORDER BY) |\.execute(many|script)?\(
SQL_HOMES := (station|hub)/db/|(mqtt/(outbox|schema)|system/(database|scratch)|offline/runner|formats/(read/((coco_|camtrap_)?labels|finder|annotations)|write/dataset))\.py
check: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	@! grep -rnE --include='*.py' '$(SQL)' agent/wildsift | grep -vE '^agent/wildsift/($(SQL_HOMES))' \
	  || { echo "This SQL belongs in station/db or hub/db." >&2; exit 1; }

# A benchmark that needs the peers says so in its text. One that fails does not stop the rest.
# calibrate is no benchmark: it rewrites a recipe.
BENCH ?= $(filter-out calibrate,$(basename $(notdir $(shell grep -l __main__ benchmarks/*.py))))
PEERED = $(basename $(notdir $(shell grep -l .venv-peers $(BENCH:%=benchmarks/%.py) </dev/null)))
bench: .venv/installed-dev $(if $(filter bench,$(MAKECMDGOALS)),$(if $(PEERED),.venv-peers/installed))
	@status=0; $(foreach name,$(BENCH), \
	  printf '\n== %s\n' $(name); \
	  .venv$(if $(filter $(name),$(PEERED)),-peers)/bin/python -m benchmarks.$(name) || status=1;) \
	exit $$status

.venv/installed: pyproject.toml | .venv/bin/pip
	@echo "Installing wildsift into .venv"
	@$(BIN)/python -m pip install --quiet --editable .
	@touch $@

.venv/installed-dev: pyproject.toml | .venv/bin/pip
	@echo "Installing wildsift and its development tools into .venv"
	@$(BIN)/python -m pip install --quiet --no-compile --editable '.[dev]'
	@touch $@ .venv/installed

.venv-peers/installed: pyproject.toml benchmarks/peers.txt | .venv-peers/bin/pip
	@echo "Installing the benchmarks' peers into .venv-peers"
	@.venv-peers/bin/python -m pip install --quiet --requirement benchmarks/peers.txt --editable .
	@touch $@

.venv/bin/pip .venv-peers/bin/pip: %/bin/pip:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("wildsift needs Python 3.11 or newer, and this is %d.%d. Name another, as in: make demo PYTHON=python3.11" % sys.version_info[:2])'
	@$(PYTHON) -c 'import ensurepip' 2>/dev/null || { echo "This Python cannot create environments. On Debian or Ubuntu: sudo apt install python3-venv" >&2; exit 2; }
	@$(PYTHON) -m venv $*
