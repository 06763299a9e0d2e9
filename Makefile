# Needs only Python 3.11+ and make. Where uv is missing, it is fetched into .tools.
UV := $(or $(shell command -v uv),.tools/bin/uv)
SYNC := $(UV) sync --quiet --frozen --inexact --compile-bytecode
BIN := .venv/bin

.PHONY: install install-dev install-benchmarks serve demo test test-slow check check-wheel openapi reference

install: $(UV)
	$(SYNC) --no-dev
	$(BIN)/python -m compileall -q toruscast service workers

install-dev: install
	$(SYNC)

install-benchmarks: install
	$(SYNC) --all-groups

serve: install
	exec $(BIN)/toruscast serve $(ARGS)

demo: install
	$(BIN)/python examples/demo.py

test: install-dev
	$(BIN)/pytest -m "not slow" $(ARGS)

test-slow: install-dev
	$(SYNC) --group training
	$(BIN)/pytest -m slow $(ARGS)

check: install-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

check-wheel: $(UV)
	$(UV) build --quiet --wheel --clear --out-dir dist
	.ci/check_install "$(CURDIR)"/dist/*.whl

openapi: install
	$(BIN)/toruscast openapi > openapi/openapi.json

reference: install-dev
	$(BIN)/python docs/make_reference.py

.tools/bin/uv:
	python3 -m venv .tools
	.tools/bin/pip install --quiet uv
