TENON := $(BUILD)/bin/tenon
TOOL_OBJECTS := $(call objects,$(wildcard tools/cli/*.c) core/base/pool.c core/base/affinity.c) $(RUNNER_OBJECTS) $(CHECK_ARCHIVE)
# Private copies, since a plugin that the command loads may bring its own.
TOOL_LIBS := -l:libjansson.a -l:libmd.a -pthread -ldl -lm

PUBLIC_HEADERS := $(wildcard core/include/tenon/*.h core/include/tenon/*/*.h)
$(GENERATED)/public_headers.h: $(call setting,headers,$(PUBLIC_HEADERS))
	$(call say,GEN)
	$(Q)printf 'HEADER(%s, "%s")\n' $(foreach path,$(PUBLIC_HEADERS:core/include/%=%),$(subst /,_,$(basename $(path))) $(path)) >$@
LISTS += $(GENERATED)/public_headers.h

$(OBJ)/tools/cli/new_plugin.o: $(wildcard tools/template/*.* tools/template/Makefile examples/opencl_backend/*.*) $(PUBLIC_HEADERS) $(GENERATED)/public_headers.h

$(TENON): $(TOOL_OBJECTS) $(LIBTENON)
	$(call say,LD)
	$(Q)$(LINK) $(TOOL_OBJECTS) $(USE_LIBTENON) $(TOOL_LIBS) -o $@

all: $(TENON)
