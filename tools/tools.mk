TENON := $(BUILD)/bin/tenon
TOOL_OBJECTS := $(call objects,$(wildcard tools/cli/*.c tools/conform/*.c tools/conform/*/*.c))
TOOL_OBJECTS += $(OBJ)/core/base/pool.o $(CHECK_ARCHIVE)
TOOL_LIBS := -pthread -ldl -lm

$(OBJ)/tools/cli/new_plugin.o: $(wildcard tools/template/*)

$(TENON): $(TOOL_OBJECTS) $(LIBTENON)
	$(call say,LD)
	$(Q)$(LINK) $(TOOL_OBJECTS) $(USE_LIBTENON) $(TOOL_LIBS) -o $@

all: $(TENON)
