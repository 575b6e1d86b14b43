# The Python package. What is built for it goes into its own folder, so that PYTHONPATH=tools/python is enough.
PYTHON ?= python3
PYTHON_HEADERS := $(shell '$(PYTHON)' -c 'import sysconfig; print(sysconfig.get_path("include"))' 2>/dev/null)
PYTHON_NATIVE := tools/python/tenon/_native.abi3.so
PYTHON_STUBS := tools/python/tenon/_operators.pyi

# The vectoriser would load neighbouring fields together just after they were stored apart, which stalls.
$(PYTHON_NATIVE): $(wildcard tools/python/native/*) $(PUBLIC_HEADERS)
	$(call say,CC)
	$(Q)$(CC) $(C_DIALECT) -isystem '$(PYTHON_HEADERS)' -O3 -fno-tree-vectorize -flto -fPIC -fno-plt -fvisibility=hidden -shared $(WARNINGS) $(filter %.c,$^) -lm -o $@

# The schemas need no backend, and none may be built yet.
$(PYTHON_STUBS): tools/python/write_stubs.py $(filter core/ops/%,$(CORE_SOURCES)) | $(TENON)
	$(call say,GEN)
	$(Q)TENON_LOG=off $(TENON) ops --json | '$(PYTHON)' $< $(@D)

ifeq ($(shell '$(PYTHON)' -c 'import sysconfig; print(sysconfig.get_config_var("Py_GIL_DISABLED"))' 2>/dev/null),1)
$(eval $(call leave_out,python,its C extension needs a Python that is not free-threaded))
else ifneq ($(call has_header,Python.h,-isystem '$(PYTHON_HEADERS)'),)
all: $(PYTHON_NATIVE) $(PYTHON_STUBS)
else
$(eval $(call leave_out,python,its C extension needs python3-dev))
endif

# Its tests and checks, and the benchmarks, share one virtual environment.
VENV ?= $(BUILD)/venv
PYTHON_PATHS = TENON_LIBRARY=$(abspath $(LIBTENON)) PYTHONPATH=$(CURDIR)/tools/python:$(CURDIR)/tools

# Some tests import PyTorch in a child, which is slow unless its bytecode is kept.
VENV_PYTHON = $(PYTHON_PATHS) PEERS_LIBRARIES=$(abspath $(BUILD)/peers) TENON_EXPORTS=$(abspath $(BUILD)/models) \
	PYTHONDONTWRITEBYTECODE= PYTHONPYCACHEPREFIX=$(abspath $(VENV))/bytecode $(VENV)/bin/python

# uv unpacks PyTorch in half the time that pip takes.
INSTALL_REQUIREMENTS = $(VENV)/bin/uv pip install --quiet --system-certs --python $(VENV) -r $<

$(VENV)/test.installed: tools/python/requirements-test.txt
	python3 -m venv $(VENV)
	$(VENV)/bin/pip install --quiet uv
	$(INSTALL_REQUIREMENTS)
	@touch $@

$(VENV)/peers.installed $(VENV)/models.installed: $(VENV)/%.installed: tools/%/requirements.txt $(VENV)/test.installed
	$(INSTALL_REQUIREMENTS)
	@touch $@

.PHONY: test-python test-provider-sanitized test-models lint-python bench-peers bench-models bench-python transcribe
test-python: all fixtures $(VENV)/test.installed
	$(VENV_PYTHON) -m pytest -q -rs tools/python/tests

# For a build with SANITIZE=address. The sanitizer needs the C++ library loaded before it can see an exception.
SANITIZED_PROVIDER_TESTS ?= not grow_memory
test-provider-sanitized: all fixtures $(VENV)/test.installed
	LD_PRELOAD="$$($(CC) -print-file-name=libasan.so) libstdc++.so.6" LSAN_OPTIONS=detect_leaks=0 \
	    $(VENV_PYTHON) -m pytest -q -rs tools/python/tests/provider -k '$(SANITIZED_PROVIDER_TESTS)'

test-models: all fixtures $(VENV)/models.installed
	$(VENV_PYTHON) -m pytest -q -rs tools/models/tests

lint-python: $(PYTHON_STUBS) $(VENV)/test.installed
	$(VENV)/bin/ruff check tools examples tests setup.py
	$(VENV)/bin/ruff format --check tools examples tests setup.py
	$(VENV)/bin/mypy

BARE_OBJECTS := $(call objects,$(wildcard tools/peers/onednn*.c))
$(BARE_OBJECTS): OWN_CFLAGS = $(ONEDNN_CFLAGS)
$(BARE_OBJECTS): $(call setting,onednn,$(ONEDNN))
$(BUILD)/peers/onednn.so: $(BARE_OBJECTS) $(addprefix $(OBJ)/plugins/cpu_onednn/engine/,compat.o compat_layers.o descriptors.o primitive.o weights.o)
	$(call say,LD)
	$(Q)$(LINK_SHARED) $^ $(ONEDNN_LIBS) -o $@

$(BUILD)/peers/peak.so: tools/peers/peak.c
	$(call say,CC)
	$(Q)$(CC) $(TENON_CFLAGS) -O2 -march=native -ffp-contract=fast -fopenmp -fPIC -shared $< -o $@

# PEERS="--only eigvals --threads 1" passes options.
bench-peers: all $(VENV)/peers.installed $(BUILD)/peers/peak.so $(if $(filter cpu_onednn,$(BACKENDS)),$(BUILD)/peers/onednn.so)
	$(VENV_PYTHON) -m peers --page docs/performance.md $(PEERS)

# MODELS="--only minilm --threads 1" passes options.
bench-models: all $(VENV)/models.installed $(BUILD)/peers/peak.so
	$(VENV_PYTHON) -m models --page README.md --chart docs/models.svg $(MODELS)

bench-python: all $(VENV)/test.installed
	$(VENV_PYTHON) -m peers.python_calls

# make transcribe WAV=speech.wav. The name stays out of the command line, so that it may hold any character.
transcribe: export TRANSCRIBED := $(value WAV)
transcribe: all $(VENV)/models.installed
	@$(VENV_PYTHON) examples/transcribe.py -- "$$TRANSCRIBED"
