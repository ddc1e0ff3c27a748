PYTHON ?= python3
# Installed first, so that you can name your own build: make demo TORCH="torch --index-url ..."
TORCH ?= torch==2.13.0
BIN := .venv/bin
# Most installed modules are never imported, so compiling them all wastes a minute.
INSTALL := $(BIN)/pip install --quiet --no-compile

.PHONY: demo test speed demo-data demo-weights

demo: .venv/installed
	$(BIN)/bench run --system vsg-large --task vibration-cer

test: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest
	$(BIN)/bench verify
	$(BIN)/bench leaderboard --check

# Needs GNU time.
speed: .venv/installed-dev
	$(INSTALL) --editable ".[speed]"
	$(BIN)/python benchmarks/speed/commands.py
	$(BIN)/python benchmarks/speed/pas.py
	$(BIN)/python benchmarks/speed/sound.py
	$(BIN)/python benchmarks/speed/leaderboard.py

# Needs espeak-ng. Other versions of it speak differently, which changes the demo's scores.
demo-data: .venv/installed-dev
	$(BIN)/python scripts/make_demo_speech.py

demo-weights: .venv/installed
	for system in vsg-base vsg-large; do \
		rm -rf systems/weights/$$system && \
		$(BIN)/bench train --system $$system --task vibration-cer --out systems/weights/$$system || exit; \
	done
	rm -rf systems/weights/lip-mel
	$(BIN)/python scripts/make_lips_demo.py

.venv/installed: pyproject.toml
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(INSTALL) $(TORCH)
	$(INSTALL) --editable .
	touch $@

.venv/installed-dev: .venv/installed
	$(INSTALL) --editable ".[dev]"
	touch $@
