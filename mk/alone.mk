# One backend, built against an installed Tenon that pkg-config finds. `make -C plugins/NAME` comes here.
installed = $(or $(shell pkg-config --variable=$(1) tenon),$(error pkg-config cannot find tenon; set PKG_CONFIG_PATH))
TENON_CFLAGS := -I$(call installed,includedir)
PLUGIN_DIR := $(call installed,plugindir)
CONFIG_DIR := $(call installed,configdir)
NOTICE_DIR := $(call installed,prefix)/share/doc/tenon/notices

include mk/common.mk
include plugins/$(ALONE)/plugin.mk
include mk/install.mk

# CONFORM="--op clip" passes options.
.PHONY: check
check: all
	$(call installed,bindir)/tenon conform $(BUILD)/lib/tenon/$(ALONE).so $(CONFORM)
