PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
TORCH := torch==2.13.0
SB3 := stable-baselines3==2.9.2
TORCH_CPU_INDEX ?= https://download.pytorch.org/whl/cpu

.PHONY: demo test lint lock

demo: $(VENV)/.runtime
	$(BIN)/cran-sim demo $(ARGS)

test: $(VENV)/.dev
	$(BIN)/pytest -n 2 --dist loadfile $(ARGS)

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(VENV)/.runtime: requirements/runtime.txt pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet -r requirements/runtime.txt
	$(BIN)/pip install --quiet --no-deps --editable .
	touch $@

# torch is outside the lock so that its CPU build is taken: a wheel that pip has locally, or PyTorch's own.
# So is Stable-Baselines3, which would bring torch into it.
$(VENV)/.dev: $(VENV)/.runtime requirements/dev.txt
	$(BIN)/pip install --quiet -r requirements/dev.txt
	$(BIN)/pip install --quiet --no-index $(TORCH) 2>/dev/null \
		|| $(BIN)/pip install --quiet --extra-index-url $(TORCH_CPU_INDEX) $(TORCH)
	$(BIN)/pip install --quiet $(SB3)
	touch $@

# Needs uv. The second lock holds torch's own dependencies, but not torch or its CUDA packages.
LOCK := uv pip compile --quiet --universal --python-version 3.11 --no-annotate --custom-compile-command "make lock"
lock:
	$(LOCK) pyproject.toml -o requirements/runtime.txt
	$(LOCK) pyproject.toml requirements/train.in --group dev -c requirements/runtime.txt -o requirements/dev.txt
