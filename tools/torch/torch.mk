# The native part of the backend for torch.compile: a Python extension that needs none of PyTorch's headers.
TORCH_OBJECTS := $(call objects,$(wildcard tools/torch/*.c))

ifdef HAS_PYTHON
TORCH_LIBRARY := $(BUILD)/lib/libtenon_torch.so
$(TORCH_OBJECTS): OWN_CFLAGS = -isystem '$(PYTHON_HEADERS)'

# Python's own functions come from the interpreter that loads it.
$(TORCH_LIBRARY): $(TORCH_OBJECTS) $(GRAPH_ARCHIVE) $(LIBTENON)
	$(call say,LD)
	$(Q)$(LINK_SHARED) -Wl,-z,undefs $(TORCH_OBJECTS) $(GRAPH_ARCHIVE) -L$(BUILD)/lib -ltenon -Wl,-rpath,'$$ORIGIN' -pthread -lm -o $@

all: $(TORCH_LIBRARY)
endif
