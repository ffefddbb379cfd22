PYTHON ?= python$(shell cat .python-version)
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test lint weights

demo: $(VENV)/.ready
	$(BIN)/dmssn demo -o demo

test: $(VENV)/.ready-dev
	OMP_WAIT_POLICY=PASSIVE $(BIN)/python -m pytest -n 2 --dist loadfile

lint: $(VENV)/.ready-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Remakes the bundled models and the pointer from seeds; run it again to continue after an interruption. It starts from the weights of
# release 0.1.0, which that release's own `make weights` remakes.
TRAIN := OMP_NUM_THREADS=1 $(BIN)/dmssn train simulated --devices 2 --resume
weights: $(VENV)/.ready-dev
	mkdir -p runs
	git show 7d3cb78:src/dmssn/models/universal.safetensors > runs/0.1.0.safetensors
	$(TRAIN) -o runs/1 --config configs/universal-1.toml --from runs/0.1.0.safetensors
	$(TRAIN) -o runs/2 --config configs/universal-2.toml --from runs/1
	$(TRAIN) -o runs/3 --config configs/universal-3.toml --from runs/2
	$(BIN)/python scripts/average_weights.py runs/1 runs/3 runs/averaged.safetensors
	$(BIN)/python scripts/mend_weights.py runs/mend runs/averaged.safetensors runs/0.1.0.safetensors runs/mend/cache
	$(BIN)/python scripts/train_pointer.py runs/pointer runs/2/cache
	$(TRAIN) -o runs/large-1 --config configs/universal-large-1.toml --from universal --devices 1
	$(TRAIN) -o runs/large-2 --config configs/universal-large-2.toml --from runs/large-1 --devices 1 --cache runs/large-1/cache
	$(TRAIN) -o runs/large-3 --config configs/universal-large-3.toml --from runs/large-2 --devices 1 --cache runs/large-1/cache
	$(BIN)/python scripts/finish_large.py runs/large-3

$(VENV)/.ready: pyproject.toml .python-version
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install -q -e .
	touch $@

# The scores are checked against pysodmetrics. It works with today's numpy, scikit-image and OpenCV, but its own
# requirements would hold them back.
$(VENV)/.ready-dev: pyproject.toml .python-version
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install -q -e ".[dev,large,onnx]"
	$(BIN)/python -m pip install -q --no-deps "pysodmetrics>=1.6"
	touch $@ $(VENV)/.ready
