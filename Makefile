PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test lint weights

demo: $(VENV)/.ready
	$(BIN)/dmssn demo -o demo

test: $(VENV)/.ready-dev
	$(BIN)/python -m pytest

lint: $(VENV)/.ready-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Remakes the bundled model from seeds; run it again to continue after an interruption.
weights: $(VENV)/.ready
	$(BIN)/dmssn train simulated -o runs/universal --config configs/universal.toml --resume
	$(BIN)/dmssn train simulated -o runs/finish --config configs/universal-finish.toml --from runs/universal --resume
	cp runs/finish/model.safetensors src/dmssn/models/universal.safetensors

$(VENV)/.ready: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install -q -c constraints.txt -e .
	touch $@

$(VENV)/.ready-dev: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install -q -c constraints.txt -e ".[dev,onnx,oracle]"
	touch $@ $(VENV)/.ready
