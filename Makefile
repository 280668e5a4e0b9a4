PYTHON ?= python3
ENV ?= .venv
BIN := $(ENV)/bin
INSTALL ?= $(BIN)/pip install
READY := $(ENV)/.installed

# Tests and benchmarks on real data read these, and skip without them.
REAL := $(if $(wildcard ../shared/data),ISICBENCH_MIRROR="$${ISICBENCH_MIRROR:-$(abspath ../shared/data)}") \
        $(if $(wildcard ../shared/gold),ISICBENCH_GOLD="$${ISICBENCH_GOLD:-$(abspath ../shared/gold)}") \
        $(if $(wildcard ../shared/validity),ISICBENCH_VALIDITY="$${ISICBENCH_VALIDITY:-$(abspath ../shared/validity)}")

# Python would otherwise compile our code, and the tests, again in every process.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run quick test lint workflows bench validity meaning install resources check site lock

run: $(READY)
	$(BIN)/isicbench run --system reference_systems/s1_c_h --task isic-shapes

# A process per core is faster than torch's threads on these small inputs.
PYTEST := OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal

quick: lint resources
	$(PYTEST) -m "not slow and not full" --quiet $(ARGS)

test: resources $(ENV)/axe.min.js
	$(REAL) $(PYTEST) $(ARGS)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache
	$(BIN)/mypy

workflows: $(BIN)/actionlint
	$(BIN)/actionlint

$(BIN)/actionlint: | $(READY)
	scripts/install_actionlint.sh $@

$(ENV)/axe.min.js: scripts/install_axe.sh | $(READY)
	scripts/install_axe.sh $@

bench: resources
	$(REAL) PYTHONPATH=tests $(BIN)/python -m perf $(ARGS)

validity: resources
	$(REAL) PYTHONPATH=tests:scripts $(BIN)/python -m validity $(ARGS)

# Trains the judge of `meaning`; see scripts/meaning/README.md.
meaning: $(READY)
	$(REAL) PYTHONPATH=scripts $(BIN)/python -m meaning.train runs/meaning $(ARGS)

install: $(READY)

resources: $(READY)
	scripts/fetch_resources.sh $(ENV)

# The regression gate. Where the real data is at hand, nothing may go unchecked.
check: resources
	$(REAL) $(BIN)/isicbench check $(if $(wildcard ../shared/data)$(ISICBENCH_MIRROR),--strict) $(ARGS)

site: resources
	$(REAL) $(BIN)/isicbench leaderboard build $(ARGS)

# Pins what is installed now. Upgrade with pip first, and run the tests afterwards.
lock:
	$(BIN)/pip freeze --exclude-editable | sed 's/+cpu$$//' > requirements.lock

$(READY): pyproject.toml requirements.lock
	test -e $(BIN)/pip || $(PYTHON) -m venv $(ENV)
	$(INSTALL) --quiet --constraint requirements.lock --editable ".[dev,hf,inspect,train]"
	touch $@
