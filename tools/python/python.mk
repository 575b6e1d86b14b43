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
HAS_PYTHON := yes
all: $(PYTHON_NATIVE) $(PYTHON_STUBS)
else
$(eval $(call leave_out,python,its C extension needs python3-dev))
endif

# Its tests and checks, and the benchmarks, share one virtual environment.
VENV ?= $(BUILD)/venv
PYTHON_PATHS = TENON_LIBRARY=$(abspath $(LIBTENON)) PYTHONPATH=$(CURDIR)/tools/python:$(CURDIR) BENCH_BUILD=$(abspath $(BENCH_BUILD))

# Some tests import PyTorch in a child, which is slow unless its bytecode is kept.
VENV_PYTHON = $(PYTHON_PATHS) TENON_EXPORTS=$(abspath $(BUILD)/models) \
	PYTHONDONTWRITEBYTECODE= PYTHONPYCACHEPREFIX=$(abspath $(VENV))/bytecode $(VENV)/bin/python

# uv unpacks PyTorch in half the time that pip takes.
INSTALL_REQUIREMENTS = $(VENV)/bin/uv pip install --quiet --system-certs --python $(VENV) -r $<

$(VENV)/test.installed: tools/python/requirements-test.txt
	python3 -m venv $(VENV)
	$(VENV)/bin/pip install --quiet uv
	$(INSTALL_REQUIREMENTS)
	@touch $@

.PHONY: test-python test-provider-sanitized lint-python
test-python: all fixtures $(VENV)/test.installed
	$(VENV_PYTHON) -m pytest -q -rs tools/python/tests

SLOW_WHEN_SANITIZED := grow_memory or every_spelling or node_tests or a_near_miss_stays or one_long_input or refuses_one_length or random_shapes \
    or same_bits_everywhere or compiled_once_for_all_lengths

# For a build with SANITIZE=address. The sanitizer needs the C++ library loaded before it can see an exception.
test-provider-sanitized: all fixtures $(VENV)/test.installed
	LD_PRELOAD="$$($(CC) -print-file-name=libasan.so) libstdc++.so.6" LSAN_OPTIONS=detect_leaks=0 \
	    $(VENV_PYTHON) -m pytest -q -rs tools/python/tests/provider -k 'not ($(SLOW_WHEN_SANITIZED))'

lint-python: $(PYTHON_STUBS) $(VENV)/test.installed
	$(VENV)/bin/ruff check bench tools examples tests setup.py
	$(VENV)/bin/ruff format --check bench tools examples tests setup.py
	$(VENV)/bin/mypy
