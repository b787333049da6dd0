# uv finds or downloads the Python of .python-version. If uv is not on the PATH, $(PYTHON) installs it into .uv.
PYTHON ?= python3
UV ?= $(or $(shell command -v uv),.uv/bin/uv)

.PHONY: install demo test test-fast lint docs benchmark

install: .venv/.installed

.uv/bin/uv:
	$(PYTHON) -m venv .uv
	.uv/bin/python -m pip install --quiet uv

# --inexact keeps the packages that the user has added to .venv.
.venv/.installed: pyproject.toml .python-version | $(filter .uv/bin/uv,$(UV))
	UV_PROJECT_ENVIRONMENT=.venv "$(UV)" sync --quiet --inexact --upgrade
	touch $@

demo: install
	.venv/bin/ilsa demo

# The tests also read warehouses with the older DuckDB release that BI drivers bundle.
.venv/old-client/.installed: | .venv/.installed
	"$(UV)" pip install --quiet --python .venv --target .venv/old-client duckdb==1.4.5 duckdb-engine==0.17.0 sqlalchemy==2.0.44
	touch $@

test: install .venv/old-client/.installed
	OPENBLAS_NUM_THREADS=1 .venv/bin/pytest --numprocesses auto --dist loadfile --no-loadscope-reorder

# Runs the tests that build no warehouse, except for the two slowest files.
test-fast: install
	OPENBLAS_NUM_THREADS=1 .venv/bin/pytest --numprocesses auto tests/udfs tests/loaders tests/test_architecture.py \
		--ignore tests/loaders/test_limits.py --ignore tests/loaders/test_files_as_saved.py

# Only `make lint` needs Node.js. As for Python, no lock file is written, so each installation gets the latest releases.
node_modules/.installed: package.json
	npm install --no-package-lock --engine-strict --ignore-scripts --no-audit --no-fund --loglevel error
	touch $@

lint: install node_modules/.installed
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	npm run --silent lint

docs: install
	.venv/bin/python docs/write_views.py

benchmark: install
	"$(UV)" pip install --quiet --python .venv --group benchmark
	.venv/bin/python -m benchmarks
