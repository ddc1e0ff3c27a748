PYTHON ?= python3
# Your own build of torch, which is installed first: make demo TORCH="torch --index-url ..."
TORCH ?=
BIN := .venv/bin
# uv downloads torch while it compiles the rest. pip would do one after the other.
INSTALL := $(BIN)/uv pip install --quiet --python $(BIN)/python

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
	$(BIN)/python benchmarks/speed/footage.py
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
	$(BIN)/python scripts/train_lips.py

$(BIN)/uv:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 15) and "This needs Python 3.15. Name it with PYTHON=python3.15.")'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet uv

.venv/installed: pyproject.toml | $(BIN)/uv
	$(if $(TORCH),$(INSTALL) $(TORCH))
	$(INSTALL) --editable .
	touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/uv
	$(if $(TORCH),$(INSTALL) $(TORCH))
	$(INSTALL) --editable ".[dev]"
	touch .venv/installed $@
