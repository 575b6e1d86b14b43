TENON := $(BUILD)/bin/tenon
TOOL_OBJECTS := $(call objects,$(wildcard tools/tenon/*.c tools/tenon/*/*.c tools/tenon/*/*/*.c))

$(OBJ)/tools/tenon/workload.o: OWN_CFLAGS = -fopenmp

$(TENON): $(TOOL_OBJECTS) $(LIBTENON)
	$(call say,LD)
	$(Q)$(LINK) $(TOOL_OBJECTS) $(USE_LIBTENON) -fopenmp -ldl -o $@

all: $(TENON)
