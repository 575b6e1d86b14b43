CORE_SOURCES := $(wildcard core/*/*.c core/*/*/*.c)
CORE_OBJECTS := $(call objects,$(CORE_SOURCES))
SONAME := libtenon.so.1
LIBTENON := $(BUILD)/lib/libtenon.so

# Relative to the folder of libtenon.so, or absolute.
CORE_PATHS = -DTN_PLUGIN_DIR='"tenon"' -DTN_CONFIG_DIR='"../etc/tenon"'

# A private copy of inih, because a host program can change the shared one's settings. The library is never
# unloaded, since plugins and worker threads may outlive it.
CORE_LIBS = -Wl,-soname,$(SONAME) -Wl,-z,nodelete -Wl,-Bsymbolic-functions -l:libinih.a -pthread -ldl -lm

# Outside the core, private headers are named from the root. A plugin cannot reach them.
$(OBJ)/core/%.o: PRIVATE_HEADERS = -Icore
$(foreach folder,conformance graph tools bench tests,$(OBJ)/$(folder)/%.o): PRIVATE_HEADERS = -iquote .
$(OBJ)/core/config/paths.o: OWN_CFLAGS = $(CORE_PATHS)

$(eval $(call collect,operators.h,const op_type op_,$(filter core/ops/%,$(CORE_SOURCES))))
$(CORE_OBJECTS): | $(GENERATED)/operators.h

$(LIBTENON).$(VERSION): $(CORE_OBJECTS)
	$(call say,LD)
	$(Q)$(LINK_SHARED) $^ $(CORE_LIBS) -o $@

$(LIBTENON): $(LIBTENON).$(VERSION)
	$(Q)ln -sf $(<F) $(@D)/$(SONAME)
	$(Q)ln -sf $(SONAME) $@

# How a program one folder below the build finds the library.
USE_LIBTENON = -L$(BUILD)/lib -ltenon -Wl,-rpath,'$$ORIGIN/../lib' -lm

all: $(LIBTENON) $(BUILD)/etc/tenon/tenon.ini
