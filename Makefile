PYTHON ?= python3
BIN := .venv/bin
READY := .venv/ready

# pip, apt and mypy each use one core, so they run beside one another.
MAKEFLAGS += --jobs=2
# Only what is imported gets compiled, and the many processes of the tests share it.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run test pytest lint browser

run: $(READY)
	$(BIN)/ondemand run OnDemandFishing-v0 --set days=75 --subsolver DQN --known-reward --seed 0 --plot episode.png

test: pytest lint

pytest: $(READY) browser
	$(BIN)/pytest --numprocesses 2

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	$(BIN)/mypy

# One test opens the report in Chromium. Where that cannot be installed, it is skipped, except in CI.
browser:
	@command -v chromium || command -v chromium-browser || command -v google-chrome \
		|| { [ "$$(id -u)" = 0 ] && apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends chromium; } \
		|| echo "Install Chromium to run the test of the report."

$(READY): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --no-compile --constraint constraints.txt --editable ".[dev]"
	touch $@
