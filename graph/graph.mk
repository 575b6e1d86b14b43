# libtenon-graph: the compiler and runtime of graphs. It is private to its release, and its front ends link it in.
GRAPH_OBJECTS := $(call objects,$(wildcard graph/*/*.c) core/base/arena.c)
GRAPH_ARCHIVE := $(OBJ)/libtenon-graph.a

# The backend for what is not a model's own work, such as arithmetic on shapes.
HOUSEKEEPING_INI := conf/tenon.d/cpu_simd.ini
GRAPH_DEFINES := -DHOUSEKEEPING_INI='"$(HOUSEKEEPING_INI)"'
$(OBJ)/graph/base/engine.o: OWN_CFLAGS = $(GRAPH_DEFINES)
$(OBJ)/graph/base/engine.o: $(HOUSEKEEPING_INI)

$(GRAPH_ARCHIVE): $(GRAPH_OBJECTS)
	$(call say,AR)
	$(Q)rm -f $@ && $(AR) rcs $@ $^
