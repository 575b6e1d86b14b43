# make install, uninstall, dist and deb. Each part of an install has its own target, and is its own Debian package.

PREFIX ?= /usr/local
LIBDIR ?= $(PREFIX)/lib
SYSCONFDIR ?= $(if $(filter /usr,$(PREFIX)),,$(PREFIX))/etc
PLUGIN_DIR ?= $(LIBDIR)/tenon
CONFIG_DIR ?= $(SYSCONFDIR)/tenon
STAGE ?= $(BUILD)/stage
PLACES := $(call setting,places,$(PREFIX) $(LIBDIR) $(SYSCONFDIR))
relative = $(shell realpath -m -s --relative-to='$(1)' '$(2)')

ifneq ($(filter install% uninstall%,$(MAKECMDGOALS)),)
ifneq ($(words $(PREFIX) $(LIBDIR) $(SYSCONFDIR))$(filter-out /%,$(PREFIX) $(LIBDIR) $(SYSCONFDIR)),3)
$(error PREFIX, LIBDIR and SYSCONFDIR must be absolute paths without spaces; PREFIX is '$(PREFIX)')
endif
endif

# The library and the command find the rest by relative paths, which depend on the install's layout.
$(STAGE)/libtenon.so.$(VERSION): core/config/paths.c $(filter-out %/paths.o,$(CORE_OBJECTS)) $(PLACES)
	$(call say,LD)
	$(Q)$(COMPILE) -Icore -DTN_PLUGIN_DIR='"tenon"' -DTN_CONFIG_DIR='"$(call relative,$(LIBDIR),$(CONFIG_DIR))"' -c $< -o $(@D)/paths.o
	$(Q)$(LINK_SHARED) $(@D)/paths.o $(filter %.o,$^) $(CORE_LIBS) -o $@

$(STAGE)/tenon: $(TOOL_OBJECTS) $(LIBTENON) $(PLACES)
	$(call say,LD)
	$(Q)$(LINK) $(TOOL_OBJECTS) -L$(BUILD)/lib -ltenon -Wl,-rpath,'$$ORIGIN/$(call relative,$(PREFIX)/bin,$(LIBDIR))' $(TOOL_LIBS) -o $@

# tenon.pc finds the install from its own place. In /usr it names the system's folders outright, which pkg-config then
# knows to leave out of the flags.
ifeq ($(PREFIX),/usr)
PC_PREFIX = /usr
under_pc_prefix = $(patsubst /usr/%,$${prefix}/%,$(1))
else
PC_PREFIX = $${pcfiledir}/$(call relative,$(LIBDIR)/pkgconfig,$(PREFIX))
under_pc_prefix = $${prefix}/$(call relative,$(PREFIX),$(1))
endif

$(STAGE)/%: mk/package/%.in mk/install.mk $(PLACES)
	$(call say,GEN)
	$(Q)sed -e 's|@SYSCONFDIR@|$(SYSCONFDIR)|g; s|@VERSION@|$(VERSION)|g' \
	    -e 's|@LIB_TO_PREFIX@|$(call relative,$(LIBDIR),$(PREFIX))|g; s|@LIB_TO_SYSCONF@|$(call relative,$(LIBDIR),$(SYSCONFDIR))|g' \
	    -e 's|@PC_PREFIX@|$(PC_PREFIX)|; s|@PC_LIBDIR@|$(call under_pc_prefix,$(LIBDIR))|; s|@PC_SYSCONFDIR@|$(call under_pc_prefix,$(SYSCONFDIR))|' \
	    -e 's|@RPATH@|$(if $(filter /usr,$(PREFIX)),,-Wl$(comma)-rpath$(comma)$${libdir})|' $< >$@

comma := ,
put = install -D -m $(1) -t '$(DESTDIR)$(2)' $(3)

# A config file that differs from ours is someone's edit. It stays, at an upgrade and at an uninstall.
put_config = if [ -e '$(DESTDIR)$(CONFIG_DIR)/$(1)' ]; then cmp -s conf/$(1) '$(DESTDIR)$(CONFIG_DIR)/$(1)' || echo 'Keeping your $(CONFIG_DIR)/$(1)'; \
	else install -D -m 644 conf/$(1) '$(DESTDIR)$(CONFIG_DIR)/$(1)'; fi
drop_config = if cmp -s conf/$(1) '$(DESTDIR)$(CONFIG_DIR)/$(1)'; then rm '$(DESTDIR)$(CONFIG_DIR)/$(1)'; fi
refresh_loader = $(if $(DESTDIR)$(filter-out 0,$(shell id -u)),:,ldconfig)

# What is linked statically brings its licence notice, from the package that it came in.
NOTICE_DIR ?= $(PREFIX)/share/doc/tenon/notices
NOTICE_inih ?= /usr/share/doc/libinih-dev/copyright
NOTICE_Jansson ?= /usr/share/doc/libjansson-dev/copyright
NOTICE_libmd ?= /usr/share/doc/libmd-dev/copyright
NOTICE_OpenBLAS ?= /usr/share/doc/libopenblas-dev/copyright
NOTICE_LAPACKE ?= /usr/share/doc/liblapacke-dev/copyright

install-notice-%:
	@test -f '$(NOTICE_$*)' || { echo 'The licence notice of $* is not at $(NOTICE_$*); name its file with NOTICE_$*=FILE' >&2; exit 1; }
	install -D -m 644 '$(NOTICE_$*)' '$(DESTDIR)$(NOTICE_DIR)/$*.txt'

install-core: install-notice-inih install-notice-Jansson install-notice-libmd
NOTICES_OF_cpu_ref := OpenBLAS LAPACKE
NOTICES_OF_cuda := $(if $(NOTICE_cudart),cudart)
$(foreach backend,cpu_ref cuda,$(eval install-backend-$(backend): $(NOTICES_OF_$(backend):%=install-notice-%)))

.PHONY: install install-core install-dev uninstall uninstall-core dist deb
install: $(if $(ALONE),,install-core install-dev) $(BACKENDS:%=install-backend-%)

install-core: $(addprefix $(STAGE)/,libtenon.so.$(VERSION) tenon tenon.1) $(LIBCHECK) $(PROVIDER) $(TORCH_LIBRARY)
	$(call put,755,$(LIBDIR),$(STAGE)/libtenon.so.$(VERSION) $(LIBCHECK) $(PROVIDER) $(TORCH_LIBRARY))
	ln -sf libtenon.so.$(VERSION) '$(DESTDIR)$(LIBDIR)/$(SONAME)'
	$(call put,755,$(PREFIX)/bin,$(STAGE)/tenon)
	$(call put,644,$(PREFIX)/share/man/man1,$(STAGE)/tenon.1)
	$(call put,644,$(PREFIX)/share/doc/tenon,CHANGELOG.md LICENSE README.md)
	$(call put,644,$(PREFIX)/share/doc/tenon/docs,docs/*)
	@$(call put_config,tenon.ini)
	$(refresh_loader)

install-dev: $(addprefix $(STAGE)/,tenon.pc tenon-config.cmake tenon-config-version.cmake)
	$(call put,644,$(PREFIX)/include/tenon,core/include/tenon/*.h)
	$(call put,644,$(PREFIX)/include/tenon/kernel,core/include/tenon/kernel/*.h)
	$(call put,644,$(LIBDIR)/pkgconfig,$(STAGE)/tenon.pc)
	$(call put,644,$(LIBDIR)/cmake/tenon,$(STAGE)/*.cmake)
	ln -sf $(SONAME) '$(DESTDIR)$(LIBDIR)/libtenon.so'

# setup.py packs this.
.PHONY: install-for-wheel
install-for-wheel: install-core install-dev install-backend-cpu_ref install-backend-cpu_simd $(PYTHON_NATIVE) $(PYTHON_STUBS)

install-backend-%: $(BUILD)/lib/tenon/%.so
	$(call put,755,$(PLUGIN_DIR),$<)
	@$(foreach file,$(call ini_files,$*),$(call put_config,$(file));)

uninstall-backend-%:
	rm -f '$(DESTDIR)$(PLUGIN_DIR)/$*.so' $(foreach name,$(NOTICES_OF_$*),'$(DESTDIR)$(NOTICE_DIR)/$(name).txt')
	@$(foreach file,$(call ini_files,$*),$(call drop_config,$(file));)

uninstall: $(if $(ALONE),uninstall-backend-$(ALONE),uninstall-core)

uninstall-core: $(patsubst plugins/%,uninstall-backend-%,$(wildcard plugins/*))
	rm -f '$(DESTDIR)$(LIBDIR)'/libtenon.so* '$(DESTDIR)$(LIBDIR)'/libtenon-check.so.* '$(DESTDIR)$(LIBDIR)/libtenon_onnxruntime.so' '$(DESTDIR)$(LIBDIR)/libtenon_torch.so' '$(DESTDIR)$(LIBDIR)/pkgconfig/tenon.pc' '$(DESTDIR)$(PREFIX)/bin/tenon' '$(DESTDIR)$(PREFIX)/share/man/man1/tenon.1'
	rm -rf '$(DESTDIR)$(PREFIX)/include/tenon' '$(DESTDIR)$(PREFIX)/share/doc/tenon' '$(DESTDIR)$(LIBDIR)/cmake/tenon'
	@$(call drop_config,tenon.ini)
	@for folder in '$(DESTDIR)$(PLUGIN_DIR)' '$(DESTDIR)$(CONFIG_DIR)/tenon.d' '$(DESTDIR)$(CONFIG_DIR)'; do \
	    [ ! -d "$$folder" ] || rmdir --ignore-fail-on-non-empty "$$folder"; done
	$(refresh_loader)

dist:
	tar -czf $(BUILD)/tenon-$(VERSION).tar.gz --owner=0 --group=0 --sort=name --transform 's|^|tenon-$(VERSION)/|' $(SOURCE_FILES)

deb: all
	MAKE='$(MAKE)' mk/package/deb.sh $(abspath $(BUILD))/deb $(VERSION) $(filter-out cpu_ref cpu_simd,$(BACKENDS))
