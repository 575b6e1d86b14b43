# It finds an installed Tenon through pkg-config: set PKG_CONFIG_PATH if that is somewhere unusual.
tenon = $(or $(shell pkg-config --variable=$(1) tenon),$(error pkg-config cannot find tenon; set PKG_CONFIG_PATH))
PLUGIN_DIR = $(DESTDIR)$(call tenon,plugindir)
INI_DIR = $(DESTDIR)$(call tenon,configdir)/tenon.d
CFLAGS ?= -O2 -g -Wall -Wextra

opencl.so: device.c ops.c opencl.h kernels.cl
	$(CC) -std=c11 -shared -fPIC -fvisibility=hidden -I$(call tenon,includedir) $(CPPFLAGS) $(CFLAGS) \
	    $(filter %.c,$^) $(LDFLAGS) -lOpenCL -pthread -o $@

# CONFORM="--op matmul" passes options.
.PHONY: check install uninstall clean
check: opencl.so
	$(call tenon,bindir)/tenon conform ./opencl.so $(CONFORM)

# An ini file that is there already may have been edited, so it stays.
install: opencl.so
	install -D -m 755 opencl.so $(PLUGIN_DIR)/opencl.so
	test -e $(INI_DIR)/opencl.ini || install -D -m 644 opencl.ini $(INI_DIR)/opencl.ini

uninstall:
	rm -f $(PLUGIN_DIR)/opencl.so $(INI_DIR)/opencl.ini

clean:
	rm -f opencl.so
