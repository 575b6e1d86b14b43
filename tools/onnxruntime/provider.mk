# The ONNX Runtime provider. It needs only ONNX Runtime's headers, which `make setup` puts in build/onnxruntime.
ONNXRUNTIME ?= build/onnxruntime
ORT_HEADER := $(firstword $(wildcard $(addprefix $(ONNXRUNTIME)/include/,$(addsuffix onnxruntime_ep_c_api.h,./ onnxruntime/ onnxruntime/core/session/))))
ORT_CFLAGS := $(if $(ORT_HEADER),-isystem $(dir $(ORT_HEADER)))
PROVIDER_SOURCES := $(wildcard tools/onnxruntime/*/*.c)
PROVIDER_OBJECTS := $(call objects,$(PROVIDER_SOURCES))

ifneq ($(ORT_HEADER),)
PROVIDER := $(BUILD)/lib/libtenon_onnxruntime.so

$(PROVIDER_OBJECTS): OWN_CFLAGS = $(ORT_CFLAGS)
$(PROVIDER_OBJECTS): $(call setting,onnxruntime,$(ORT_HEADER))

$(PROVIDER): $(PROVIDER_OBJECTS) $(GRAPH_ARCHIVE) $(LIBTENON)
	$(call say,LD)
	$(Q)$(LINK_SHARED) $(PROVIDER_OBJECTS) $(GRAPH_ARCHIVE) -L$(BUILD)/lib -ltenon -Wl,-rpath,'$$ORIGIN' -pthread -lm -o $@

all: $(PROVIDER)
else
.PHONY: without-provider
all: without-provider
without-provider:
	@echo 'The ONNX Runtime provider is left out: ONNX Runtime has no headers in $(ONNXRUNTIME)/include. Run make setup, or give ONNXRUNTIME=PREFIX'
	@rm -f $(BUILD)/lib/libtenon_onnxruntime.so
endif
