PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
PIP := $(BIN)/python -m pip --quiet --disable-pip-version-check
# Three workers keep two cores busy, as tests also wait.
PYTEST := $(BIN)/pytest -n 3 --dist loadgroup
# The tests read the project's own files, which Windows would take to be in its code page.
export PYTHONUTF8 = 1

.PHONY: demo practice test test-agents test-model lint fixtures benchmark noise

demo: $(VENV)/demo.ready
	@$(BIN)/python -m fixtures.demo

practice: $(VENV)/demo.ready
	@$(BIN)/python -m fixtures.practice

test: $(VENV)/test.ready
	$(PYTEST) $(ARGS)

test-agents: $(VENV)/test.ready $(VENV)/agents.ready
	$(PYTEST) -m programs $(ARGS)

# Spends real runs on the model that ARGS names, so CI leaves it out.
test-model: $(VENV)/test.ready
	@$(BIN)/python -m fixtures.real_model $(ARGS)

lint: $(VENV)/lint.ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

fixtures: $(VENV)/test.ready
	$(BIN)/python -m fixtures.record

benchmark: $(VENV)/test.ready
	$(PIP) install agnix
	$(BIN)/python -m tests.benchmarks.verdicts
	$(BIN)/python -m tests.benchmarks.commands
	$(BIN)/python -m tests.benchmarks.speed
	$(BIN)/python -m tests.benchmarks.detection
	$(BIN)/python -m tests.benchmarks.inputs

noise: $(VENV)/core.ready
	$(BIN)/python -m tests.benchmarks.mending
	$(BIN)/python -m tests.benchmarks.noise

$(VENV)/core.ready: pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv $(VENV)
	$(PIP) install --editable .
	@touch $@

$(VENV)/demo.ready: $(VENV)/core.ready
	$(PIP) install --editable '.[demo]'
	@touch $@

# The tests install skillgate, as pre-commit and the Action do, from these wheels and with no network.
$(VENV)/test.ready: $(VENV)/core.ready
	$(PIP) install --editable '.[test]'
	$(PIP) download --dest $(VENV)/wheels '.[openai,github]' hatchling pip
	$(PIP) download --dest $(VENV)/wheels --no-deps claude-agent-sdk==0.2.205
	@touch $@

# Needs Node.js 20 or newer. The Action's test installs from this cache, with no network.
# That Claude Code is one that skillgate has to refuse. From npm 12, install scripts need leave to run.
$(VENV)/agents.ready: skillgate/runners.py Makefile | $(VENV)/core.ready
	mkdir -p $(VENV)/agents $(VENV)/others
	echo '{"allowScripts": {"opencode-ai": true}}' > $(VENV)/agents/package.json
	echo '{"allowScripts": {"@anthropic-ai/claude-code": true}}' > $(VENV)/others/package.json
	npm install --silent --no-save --no-audit --no-fund --prefix $(VENV)/agents --cache $(VENV)/npm-cache \
		$$($(BIN)/python -c 'from skillgate.runners import RUNNERS; print(*(r.package for r in RUNNERS.values()))')
	npm install --silent --no-save --no-audit --no-fund --prefix $(VENV)/others \
		husky@9.1.7 @anthropic-ai/claude-code@2.1.252 npm@12.2.3
	npm config get registry > $(VENV)/npm-cache/registry
	@touch $@

$(VENV)/lint.ready: $(VENV)/test.ready
	$(PIP) install --editable '.[lint]'
	@touch $@
