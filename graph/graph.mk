# libtenon-graph: the compiler and runtime of graphs. It is private to its release, and its front ends link it in.
GRAPH_OBJECTS := $(call objects,$(wildcard graph/*/*.c) core/base/arena.c)
GRAPH_ARCHIVE := $(OBJ)/libtenon-graph.a

# The configuration of the internal context, which folds constants: see base/engine.h.
INTERNAL_INI := conf/tenon.d/cpu_simd.ini
GRAPH_DEFINES := -DINTERNAL_INI='"$(INTERNAL_INI)"'
$(OBJ)/graph/base/engine.o: OWN_CFLAGS = $(GRAPH_DEFINES)
$(OBJ)/graph/base/engine.o: $(INTERNAL_INI)

$(GRAPH_ARCHIVE): $(GRAPH_OBJECTS)
	$(call say,AR)
	$(Q)rm -f $@ && $(AR) rcs $@ $^
