EXAMPLES := demo

$(BUILD)/examples/%: $(OBJ)/examples/%.o $(LIBTENON)
	$(call say,LD)
	$(Q)$(LINK) $(filter %.o,$^) $(USE_LIBTENON) $(EXAMPLE_LIBS) -o $@

all: $(EXAMPLES:%=$(BUILD)/examples/%)

.PHONY: demo
demo: all
	$(BUILD)/examples/demo
