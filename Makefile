PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test quick lint docs server-llama.cpp server-litellm server-transformers

demo: .venv/installed
	$(BIN)/factory generate demo

test: .venv/installed
	$(BIN)/pytest

quick: .venv/installed
	$(BIN)/pytest -m 'not real_model' tests/core tests/checks/rules tests/checks/text tests/checks/judges tests/models/remote \
		tests/score tests/docs tests/release tests/test_package.py

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/installed
	$(BIN)/python docs/generate.py

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -c 'import sys; sys.exit(0 if sys.version_info >= (3, 11) else "Python 3.11 or newer is needed: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

# Real model servers for `pytest tests/real_servers`, each in an environment of its own.
SERVED_MODEL := HuggingFaceTB/SmolLM2-135M-Instruct

server-llama.cpp: .servers/llama.cpp/bin/llama-server .servers/gguf/model.gguf
server-litellm: .servers/litellm/installed server-llama.cpp
server-transformers: .servers/transformers/installed

# axe-core and SARIF's schema, for the tests of the report.
.servers/checkers/installed:
	npm install --silent --no-audit --no-fund --ignore-scripts --legacy-peer-deps --prefix $(@D) axe-core@4.14.1 @microsoft/jest-sarif@1.0.0-beta.0
	touch $@

.servers/llama.cpp/bin/llama-server:
	micromamba create --yes --quiet --prefix $(CURDIR)/.servers/llama.cpp --override-channels --channel conda-forge 'llama.cpp=9222=cpu*'

.servers/gguf/model.gguf: tests/real_servers/to_gguf.py
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install --quiet --no-compile --constraint constraints.txt gguf==0.19.0 huggingface-hub safetensors
	$(@D)/bin/python $< $(SERVED_MODEL) $@.part
	mv $@.part $@

.servers/litellm/installed: tests/real_servers/litellm.txt
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install --quiet --no-compile --requirement $<
	touch $@

.servers/transformers/installed:
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install --quiet --no-compile --constraint constraints.txt 'transformers[serving]'
	$(@D)/bin/hf download --quiet $(SERVED_MODEL) --include '*.json' --include model.safetensors --local-dir $(@D)/model
	touch $@
