# libtenon-check has the cases and their tolerances. The runner, with its workers and reports, goes into the command.
CHECK_SOURCES := $(wildcard $(addprefix conformance/,base/*.c data/*.c compare/*.c suite/*.c derive/*.c ops/*/*.c library/*.c))
CHECK_OBJECTS := $(call objects,$(CHECK_SOURCES))
RUNNER_OBJECTS := $(call objects,$(wildcard $(addprefix conformance/,io/*.c workers/*.c workers/*/*.c runner/*.c reports/*.c)))
$(CHECK_OBJECTS): | $(GENERATED)/operators.h

# The labels that `tenon conform` takes: each LABEL("name") in the generators, once, as the items of a C array.
$(GENERATED)/labels.h: $(CHECK_SOURCES) $(call setting,labels.h,$(CHECK_SOURCES))
	$(call say,GEN)
	$(Q)grep -hPzo '\bLABEL\(\s*\K"[^"]+"' $(CHECK_SOURCES) | LC_ALL=C sort -zu | xargs -0 printf '%s,\n' >$@
LISTS += $(GENERATED)/labels.h
$(call objects,conformance/runner/label_filter.c): | $(GENERATED)/labels.h

# The core loads this by its full version, since the two are private to each other.
LIBCHECK := $(BUILD)/lib/libtenon-check.so.$(VERSION)
$(LIBCHECK): $(CHECK_OBJECTS) $(LIBTENON)
	$(call say,LD)
	$(Q)$(LINK_SHARED) $(CHECK_OBJECTS) -L$(BUILD)/lib -ltenon -Wl,-rpath,'$$ORIGIN' -lm -o $@

# The command takes the check library as an archive. Exported, its plain names could replace a plugin's own.
CHECK_ARCHIVE := $(OBJ)/libtenon-check.a
$(CHECK_ARCHIVE): $(filter-out %/entry.o,$(CHECK_OBJECTS))
	$(call say,AR)
	$(Q)rm -f $@ && $(AR) rcs $@ $^

all: $(LIBCHECK)
