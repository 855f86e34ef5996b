PYTHON ?= python3
BIN := .venv/bin
UV := .tools/uv/bin/uv
READY := .venv/.ready
WHYLOGS := .tools/whylogs/.ready
KEDRO := .tools/kedro/.ready
PEERS := .tools/peers/.ready
COMPILE := $(UV) pip compile -q --universal --python-version 3.11 --no-header --no-annotate

.PHONY: demo test release-check lint kafka bench chaos lock docs

demo: $(READY)  ## The whole system on generated orders
	$(BIN)/streamprofile demo $(ARGS)

test: $(READY) $(WHYLOGS) $(KEDRO)  ## Every test; ARGS go to pytest
	$(BIN)/pytest -n 3 --dist loadfile --no-loadscope-reorder $(ARGS)

release-check: $(READY)  ## Install the last commit cleanly; run the demo and each extra
	$(BIN)/pytest -n 2 --dist loadgroup tests/release

lint: $(READY)  ## Style, types and import direction
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

kafka: $(READY)  ## Apache Kafka on 127.0.0.1:9092, until Ctrl-C
	$(BIN)/python -m tests.support.kafka

bench: $(READY) $(PEERS)  ## Speed beside whylogs
	$(BIN)/python -m bench $(ARGS)

chaos: $(READY)  ## Seeded faults against real processes
	$(BIN)/python -m tests.chaos $(ARGS)

docs: $(READY)  ## Rewrite the config reference from the code
	$(BIN)/python -m tests.docs.reference

lock: $(UV)  ## Pin the versions that the targets above install
	$(COMPILE) --all-extras --group dev pyproject.toml -o requirements.lock
	$(COMPILE) tests/whylogs.in -o tests/whylogs.lock
	$(COMPILE) bench/peers.in -o bench/peers.lock
	$(COMPILE) --no-emit-package kedro-telemetry examples/kedro/requirements.in \
		-o examples/kedro/requirements.lock

$(UV):
	$(PYTHON) -m venv .tools/uv
	.tools/uv/bin/pip install -q uv

$(READY): requirements.lock pyproject.toml | $(UV)
	$(UV) venv -q --allow-existing --python $(PYTHON) .venv
	$(UV) pip install -q --python .venv --compile-bytecode -r requirements.lock -e .
	$(BIN)/python -m compileall -q stream sinks
	touch $@

# Stock whylogs, the outside judge and benchmark peer, needs an older numpy than we do.
# Kedro would bring its telemetry with it.
$(KEDRO): examples/kedro/requirements.lock
$(WHYLOGS): tests/whylogs.lock
$(PEERS): bench/peers.lock
$(WHYLOGS) $(PEERS) $(KEDRO): | $(UV)
	$(UV) venv -q --allow-existing --python $(PYTHON) $(@D)
	$(UV) pip install -q --python $(@D) --no-deps -r $^
	touch $@
