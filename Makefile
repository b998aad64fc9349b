PYTHON ?= python3
ifeq ($(OS),Windows_NT)
BIN := .venv/Scripts
else
BIN := .venv/bin
endif
PACKAGE := .venv/.package-installed
DEV := .venv/.installed
# Python compiles the modules that are used, and keeps them. Compiling all of them would slow the installation.
INSTALL := $(BIN)/python -m pip install --no-compile --constraint constraints.txt --editable
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint pytest

demo: $(PACKAGE)
	$(BIN)/retriever normalize --format table "my hair is falling out" "ringing in my ears" "can't fall asleep" "heart is racing"

test: lint pytest

lint: $(DEV)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

pytest: $(DEV)
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal

.venv/pyvenv.cfg:
	$(PYTHON) -m venv .venv

# The demo needs no extra. The tests add the service, Spark, Playwright and the linters to the same environment.
$(PACKAGE): pyproject.toml constraints.txt | .venv/pyvenv.cfg
	$(INSTALL) .
	touch $@

$(DEV): pyproject.toml constraints.txt | .venv/pyvenv.cfg
	$(INSTALL) ".[dev]"
	touch $@ $(PACKAGE)
