# The build needs only the headers in include/. `make install` finds Tenon through pkg-config: set PKG_CONFIG_PATH if
# it is installed somewhere unusual.
NAME := @NAME@
tenon = $(or $(shell pkg-config $(1) tenon),$(error pkg-config cannot find tenon; set PKG_CONFIG_PATH))
PLUGIN_DIR = $(DESTDIR)$(call tenon,--variable=plugindir)
INI_DIR = $(DESTDIR)$(call tenon,--variable=configdir)/tenon.d
TENON ?= $(addsuffix /,$(shell pkg-config --variable=bindir tenon 2>/dev/null))tenon
CFLAGS ?= -O3 -fno-trapping-math -g -Wall -Wextra
override LDLIBS += -lm
#if WITH_DEVICE
override LDLIBS += -lOpenCL -pthread
#endif

# Only the entry point is visible, and no multiply and add are fused unless the code says so.
$(NAME).so: $(wildcard *.c *.h *.cl)
	$(CC) -std=c11 -shared -fPIC -fvisibility=hidden -ffp-contract=off -Iinclude \
	    $(CPPFLAGS) $(CFLAGS) $(filter %.c,$^) $(LDFLAGS) $(LDLIBS) -o $@

.PHONY: check install uninstall clean
# The plugin gets the options in its ini file. CONFORM="--op matmul" passes options to the command.
check: $(NAME).so
	$(TENON) conform ./$(NAME).so $(CONFORM)

# An ini file that is there already may have been edited, so it stays.
install: $(NAME).so
	install -D -m 755 $(NAME).so $(PLUGIN_DIR)/$(NAME).so
	test -e $(INI_DIR)/$(NAME).ini || install -D -m 644 $(NAME).ini $(INI_DIR)/$(NAME).ini

uninstall:
	rm -f $(PLUGIN_DIR)/$(NAME).so $(INI_DIR)/$(NAME).ini

clean:
	rm -f $(NAME).so
