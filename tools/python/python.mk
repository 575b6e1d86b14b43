# The Python package's tests and checks, and the benchmark beside the peers. They share one virtual environment.
VENV ?= $(BUILD)/venv
PYTHON_PATHS = TENON_LIBRARY=$(abspath $(LIBTENON)) PYTHONPATH=$(CURDIR)/tools/python:$(CURDIR)/tools

$(VENV)/test.installed: tools/python/requirements-test.txt
	python3 -m venv $(VENV)
	$(VENV)/bin/pip install --quiet --no-compile -r $<
	@touch $@

$(VENV)/peers.installed: tools/peers/requirements.txt $(VENV)/test.installed
	$(VENV)/bin/pip install --quiet --no-compile -r $<
	@touch $@

.PHONY: test-python lint-python bench-peers
test-python: all fixtures $(VENV)/test.installed
	$(PYTHON_PATHS) $(VENV)/bin/pytest -q -rs tools/python/tests

lint-python: $(VENV)/test.installed
	$(VENV)/bin/ruff check tools
	$(VENV)/bin/ruff format --check tools
	$(VENV)/bin/mypy

$(OBJ)/tools/peers/onednn.o: OWN_CFLAGS = $(ONEDNN_CFLAGS)
$(OBJ)/tools/peers/onednn.o: $(call setting,onednn,$(ONEDNN))
$(BUILD)/peers/onednn.so: $(call objects,tools/peers/onednn.c $(addprefix plugins/cpu_onednn/engine/,compat.c primitive.c weights.c))
	$(call say,LD)
	$(Q)$(LINK_SHARED) $^ $(ONEDNN_LIBS) -o $@

$(BUILD)/peers/peak.so: tools/peers/peak.c
	$(call say,CC)
	$(Q)$(CC) $(TENON_CFLAGS) -O2 -march=native -ffp-contract=fast -fopenmp -fPIC -shared $< -o $@

# PEERS="--only eigvals --threads 1" passes options.
bench-peers: all $(VENV)/peers.installed $(BUILD)/peers/peak.so $(if $(filter cpu_onednn,$(BACKENDS)),$(BUILD)/peers/onednn.so)
	$(PYTHON_PATHS) PEERS_LIBRARIES=$(abspath $(BUILD)/peers) $(VENV)/bin/python -m peers --page docs/performance.md $(PEERS)
