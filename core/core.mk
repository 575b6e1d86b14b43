CHECK_SOURCES := $(wildcard core/check/*.c core/check/*/*.c core/ops/*/*_check.c core/ops/*/cases/*.c)
CHECK_OBJECTS := $(call objects,$(CHECK_SOURCES))
CORE_SOURCES := $(filter-out $(CHECK_SOURCES),$(wildcard core/*/*.c core/*/*/*.c))
CORE_OBJECTS := $(call objects,$(CORE_SOURCES))
SONAME := libtenon.so.1
LIBTENON := $(BUILD)/lib/libtenon.so

# Relative to the folder of libtenon.so, or absolute.
CORE_PATHS = -DTN_PLUGIN_DIR='"tenon"' -DTN_CONFIG_DIR='"../etc/tenon"'

# A private copy of inih, because a host program can change the shared one's settings. The library is never
# unloaded, since plugins and worker threads may outlive it.
CORE_LIBS = -Wl,-soname,$(SONAME) -Wl,-z,nodelete -Wl,-Bsymbolic-functions -l:libinih.a -pthread -ldl -lm

# The core's private headers are for itself, the tools and the tests. A plugin cannot reach them.
$(OBJ)/core/%.o $(OBJ)/tools/%.o $(OBJ)/tests/%.o: PRIVATE_HEADERS = -Icore
$(OBJ)/core/config/paths.o: OWN_CFLAGS = $(CORE_PATHS)

$(eval $(call collect,operators.h,const op_type op_,$(filter core/ops/%,$(CORE_SOURCES))))
$(CORE_OBJECTS) $(CHECK_OBJECTS): | $(GENERATED)/operators.h

$(LIBTENON).$(VERSION): $(CORE_OBJECTS)
	$(call say,LD)
	$(Q)$(LINK_SHARED) $^ $(CORE_LIBS) -o $@

$(LIBTENON): $(LIBTENON).$(VERSION)
	$(Q)ln -sf $(<F) $(@D)/$(SONAME)
	$(Q)ln -sf $(SONAME) $@

# How a program one folder below the build finds the library.
USE_LIBTENON = -L$(BUILD)/lib -ltenon -Wl,-rpath,'$$ORIGIN/../lib' -lm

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

all: $(LIBTENON) $(LIBCHECK) $(BUILD)/etc/tenon/tenon.ini
