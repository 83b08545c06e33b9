PYTHON ?= python3
DATA ?= ../shared/data
BIN := .venv/bin

# pip compiles nothing here, so without this every process would compile every library that it imports.
unexport PYTHONDONTWRITEBYTECODE

SCAN := $(DATA)/dicom/covid-consolidation
# What `make quick` runs: the clinical rules, access, and the way from triage to home.
QUICK := rules $(patsubst %,test_%.py,scores severity oxygen worsening results properties access patients stays \
	sheet portal home hl7_reading typed_values outbox repeats)
STUDIES := active-contour superpixels alexnet shape-prior cohort lobe-severity adaptive-threshold \
	lesion-classification

.PHONY: demo quick test test-all test-region lint evaluate studies bench fuzz load drill messages screenshots lock

demo: .venv/.app
	$(BIN)/lungline demo $(if $(PORT),--port $(PORT)) $(if $(SCANS),--scans "$(SCANS)")

# The test processes fill the cores, so threads within them would only spin.
quick test test-all test-region: export OMP_NUM_THREADS = 1
PYTEST := $(BIN)/pytest --dist loadfile --no-loadscope-reorder
# One for each core. A third on two cores is slower, since each has its own servers and browser.
PROCESSES ?= 2

quick: lint
	$(PYTEST) --numprocesses $(PROCESSES) -q $(addprefix tests/backend/,$(QUICK))

test: lint
	$(PYTEST) --numprocesses $(PROCESSES) -m "not lengthy"

test-all: lint
	$(PYTEST) --numprocesses $(PROCESSES)
	$(MAKE) test-region

# The backend's tests again, on PostgreSQL, Redis and S3.
test-region: .venv/.dev
	$(BIN)/python -m tests.region $(PYTEST) --numprocesses $(PROCESSES) tests/backend -m "not any_database"

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/djlint --quiet --lint --check frontend/templates
	$(BIN)/mypy
	$(BIN)/lint-imports

evaluate: .venv/.app
	@$(BIN)/python -m export_models evaluate --data $(DATA)

studies: .venv/.dev
	for name in $(STUDIES); do $(BIN)/python -m export_models study $$name --data $(DATA) || exit; done

# Only lungmask's network is timed, so the libraries around it are left out.
bench: .venv/.dev
	$(BIN)/pip install --quiet --no-deps lungmask==0.2.22
	$(BIN)/python -m tests.benchmarks.analyse_speed $(SCAN)
	$(BIN)/python -m tests.benchmarks.arithmetic
	$(BIN)/python -m tests.benchmarks.scaling $(SCAN)
	$(BIN)/python -m tests.benchmarks.compare_speed $(SCAN)
	$(BIN)/python -m tests.benchmarks.viewer_speed $(SCAN)

fuzz: .venv/.dev
	$(BIN)/pip install --quiet atheris
	mkdir -p runs/fuzz
	for reader in dicom archives nifti pictures; do $(BIN)/python -m tests.fuzzing.readers $$reader \
		-max_total_time=600 -timeout=20 -rss_limit_mb=4096 -artifact_prefix=runs/fuzz/ || exit; done
	$(BIN)/python -m tests.fuzzing.hl7_reader -max_total_time=600 -timeout=20 -artifact_prefix=runs/fuzz/
	$(BIN)/python -m tests.fuzzing.spreadsheets -max_total_time=600 -timeout=20 -artifact_prefix=runs/fuzz/

load: .venv/.dev
	$(BIN)/python -m tests.benchmarks.load $(SCAN)
	$(BIN)/python -m tests.benchmarks.load.crowd
	$(BIN)/python -m tests.benchmarks.load.messages

# As root: the disk that it fills is a small one, mounted where only the drill sees it.
drill: .venv/.dev
	unshare --mount $(BIN)/python -m tests.drills.faults
	$(BIN)/python -m tests.drills.upgrade
	$(BIN)/python -m tests.drills.compose
	$(BIN)/python -m tests.drills.web_viewer

messages: .venv/.app
	LUNGLINE_DATA_DIR=build/messages $(BIN)/lungline makemessages --locale es --no-location --no-obsolete \
		--no-wrap --ignore tests --ignore build --ignore runs
	msgfmt --check -o frontend/locale/es/LC_MESSAGES/django.mo frontend/locale/es/LC_MESSAGES/django.po

screenshots: .venv/.dev
	$(BIN)/python -m tests.browser.screenshots docs/images

# It keeps each version that still fits pyproject.toml. To raise them all: make lock OPTIONS=--upgrade
lock: | $(BIN)/python
	$(BIN)/pip install --quiet uv
	$(BIN)/uv pip compile --quiet pyproject.toml --all-extras --universal --python-version 3.11 --no-annotate \
		--custom-compile-command "make lock" --output-file constraints.txt $(OPTIONS)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.app: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/pip install --quiet --use-pep517 --constraint constraints.txt --editable .
	@touch $@

.venv/.dev: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/pip install --quiet --use-pep517 --no-compile --constraint constraints.txt \
		--editable ".[dev,region,studies,train]"
	@touch $@ .venv/.app
