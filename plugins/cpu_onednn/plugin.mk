# ONEDNN=PREFIX builds against the oneDNN under that prefix, such as a conda environment, instead of the system's.
ONEDNN_CFLAGS := $(if $(ONEDNN),-isystem $(ONEDNN)/include)
ONEDNN_LIBS := $(if $(ONEDNN),$(ONEDNN)/lib/libdnnl.so -Xlinker -rpath=$(abspath $(ONEDNN))/lib,-ldnnl) -fopenmp
ONEDNN_SOURCES := $(wildcard plugins/cpu_onednn/*/*.c)
ONEDNN_OBJECTS := $(call objects,plugins/cpu_onednn/plugin.c $(ONEDNN_SOURCES))

$(eval $(call collect,cpu_onednn_kernels.h,$(call macro_call,ONEDNN_KERNEL),$(ONEDNN_SOURCES)))
$(OBJ)/plugins/cpu_onednn/plugin.o: $(GENERATED)/cpu_onednn_kernels.h
$(ONEDNN_OBJECTS): OWN_CFLAGS = $(ONEDNN_CFLAGS) -fopenmp -DPLUGIN_VERSION='"$(VERSION)"'
$(ONEDNN_OBJECTS): $(call setting,onednn,$(ONEDNN))

$(BUILD)/lib/tenon/cpu_onednn.so: $(ONEDNN_OBJECTS)
	$(call say,LD)
	$(Q)$(LINK_PLUGIN) $^ $(ONEDNN_LIBS) -lm -o $@

ifneq ($(call has_header,dnnl.h,$(ONEDNN_CFLAGS)),)
BACKENDS += cpu_onednn
all: $(call plugin_files,cpu_onednn)
else
$(eval $(call leave_out,cpu_onednn,it needs libdnnl-dev or ONEDNN=PREFIX))
endif
