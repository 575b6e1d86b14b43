TENON := $(BUILD)/bin/tenon
TOOL_OBJECTS := $(call objects,$(wildcard tools/tenon/*.c tools/tenon/*/*.c tools/tenon/*/*/*.c))
TOOL_LIBS := -fopenmp -ldl -lm

$(OBJ)/tools/tenon/new_plugin.o: $(wildcard tools/template/*)
$(OBJ)/tools/tenon/workload.o: OWN_CFLAGS = -fopenmp

$(TENON): $(TOOL_OBJECTS) $(LIBTENON)
	$(call say,LD)
	$(Q)$(LINK) $(TOOL_OBJECTS) $(USE_LIBTENON) $(TOOL_LIBS) -o $@

all: $(TENON)
