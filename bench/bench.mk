# The benchmarks, and the tests of the models that they time. docs/performance.md describes them.
BENCH_BUILD := $(BUILD)/bench

# It is part of `all`, since the GPU rows run wherever the build does.
$(BENCH_BUILD)/read_calls: $(call objects,bench/read_calls.c $(addprefix conformance/io/,call_file.c escape.c program.c text_file.c)) \
		$(CHECK_ARCHIVE) $(LIBTENON)
	$(call say,LD)
	$(Q)$(LINK) $(filter %.o %.a,$^) $(USE_LIBTENON) -o $@
all: $(BENCH_BUILD)/read_calls

BARE_OBJECT := $(call objects,bench/peers/onednn.c)
$(BARE_OBJECT): OWN_CFLAGS = $(ONEDNN_CFLAGS)
$(BARE_OBJECT): $(call setting,onednn,$(ONEDNN))
$(BENCH_BUILD)/onednn.so: $(BARE_OBJECT) $(addprefix $(OBJ)/plugins/cpu_onednn/engine/,compat.o compat_layers.o descriptors.o primitive.o weights.o)
	$(call say,LD)
	$(Q)$(LINK_SHARED) $^ $(ONEDNN_LIBS) -o $@

$(BENCH_BUILD)/peak.so: bench/peers/peak.c
	$(call say,CC)
	$(Q)$(CC) $(TENON_CFLAGS) -O2 -march=native -ffp-contract=fast -fopenmp -fPIC -shared $< -o $@

$(VENV)/operators.installed $(VENV)/models.installed: $(VENV)/%.installed: bench/%/requirements.txt $(VENV)/test.installed
	$(INSTALL_REQUIREMENTS)
	@touch $@

$(VENV)/optimum.installed: bench/models/optimum.txt $(VENV)/models.installed
	$(INSTALL_REQUIREMENTS) --no-deps --target $(VENV)/optimum
	@touch $@

# llama.cpp is compiled here, so that it uses all of this processor's instructions.
$(VENV)/llama.installed: bench/models/llama.txt $(VENV)/models.installed
	$(INSTALL_REQUIREMENTS) --no-binary llama-cpp-python
	@touch $@

.PHONY: bench-peers bench-models bench-torch bench-language bench-breadth bench-openvino bench-python test-models transcribe chat

# PEERS="--only eigvals --threads 1" passes options.
bench-peers: all $(VENV)/operators.installed $(BENCH_BUILD)/peak.so $(if $(filter cpu_onednn,$(BACKENDS)),$(BENCH_BUILD)/onednn.so)
	$(VENV_PYTHON) -m bench.operators --page docs/performance.md $(PEERS)

# MODELS="--only minilm --threads 1" passes options.
bench-models: all $(VENV)/optimum.installed $(BENCH_BUILD)/peak.so
	$(VENV_PYTHON) -m bench.models --page README.md --chart docs/models.svg $(MODELS)
	$(MAKE) -j1 bench-openvino bench-breadth bench-torch bench-language

bench-openvino: all $(VENV)/optimum.installed
	$(VENV_PYTHON) -m bench.models.beside_openvino --page README.md $(MODELS)

bench-breadth: all $(VENV)/optimum.installed
	$(VENV_PYTHON) -m bench.models.breadth --page README.md $(MODELS)

bench-torch: all $(VENV)/optimum.installed
	$(VENV_PYTHON) -m bench.models.beside_inductor --page README.md $(MODELS)

bench-language: all $(VENV)/optimum.installed $(VENV)/llama.installed $(BENCH_BUILD)/peak.so
	$(VENV_PYTHON) -m bench.models.language --page README.md $(MODELS)

bench-python: all $(VENV)/test.installed
	$(VENV_PYTHON) -m bench.python_calls

test-models: all fixtures $(VENV)/optimum.installed
	$(VENV_PYTHON) -m pytest -q -rs bench/models/tests

# make transcribe WAV=speech.wav. The name stays out of the command line, so that it may hold any character.
transcribe: export TRANSCRIBED := $(value WAV)
transcribe: all $(VENV)/models.installed
	@$(VENV_PYTHON) examples/transcribe.py -- "$$TRANSCRIBED"

# make chat QUESTION='What is a tenon?'. The question stays out of the command line, as WAV does.
chat: export ASKED := $(or $(value QUESTION),Why is the sky blue?)
chat: all $(VENV)/models.installed
	@$(VENV_PYTHON) examples/chat.py -- "$$ASKED"
