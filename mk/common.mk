# Flags and rules that every folder's fragment shares.

OBJ := $(BUILD)/obj
GENERATED := $(BUILD)/generated
VERSION := $(shell sed -n 's/^.define TN_VERSION "\(.*\)"/\1/p' core/include/tenon/tenon.h)
SOURCE_FILES := --exclude=__pycache__ --exclude=*.egg-info --exclude=*.so --exclude=_operators.pyi --exclude=_installed \
	$(wildcard Makefile README.md CHANGELOG.md CONTRIBUTING.md LICENSE MANIFEST.in pyproject.toml setup.py ruff.toml mypy.ini .c[il]* bench conf conformance core docs examples graph mk plugins tests tools)
TENON_CFLAGS ?= -Icore/include

MAKEFLAGS += --no-builtin-rules --no-print-directory
ifeq ($(MAKELEVEL)$(filter -j%,$(MAKEFLAGS)),0)
MAKEFLAGS += -j$(shell nproc)
endif
.DELETE_ON_ERROR:
.SECONDARY:

# V=1 shows the commands, WERROR=1 makes warnings errors, and SANITIZE=address,undefined adds sanitizers.
Q := $(if $(V),,@)
say = @mkdir -p $(@D)$(if $(V),, && echo '  $(1) $@')
WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2 -Wvla \
	$(if $(findstring clang,$(CC)),-Wno-pass-failed) $(if $(WERROR),-Werror)
SANITIZER_FLAGS := $(if $(SANITIZE),-fsanitize=$(SANITIZE) -fno-sanitize-recover=all -fno-omit-frame-pointer)

# Contraction would change results from one machine to the next, so every fma is written out.
C_DIALECT = -std=c11 -D_GNU_SOURCE -ffp-contract=off -fno-math-errno $(TENON_CFLAGS) -I$(GENERATED)
# gcc 12's straight-line vectoriser drops the rounding from a pair of double-to-float-to-double conversions.
COMPILE = $(CC) $(C_DIALECT) -fno-tree-slp-vectorize -fPIC -fvisibility=hidden $(WARNINGS) $(SANITIZER_FLAGS) $(CPPFLAGS) $(CFLAGS) \
	$(PRIVATE_HEADERS) $(OWN_CFLAGS) -MMD -MP
LINK = $(CC) $(SANITIZER_FLAGS) $(CFLAGS) $(LDFLAGS)
LINK_SHARED = $(LINK) -shared -Wl,--exclude-libs,ALL -Wl,--gc-sections $(if $(SANITIZE),,-Wl,-z,defs)

LINK_PLUGIN = $(LINK_SHARED) -Wl,--version-script=mk/plugin.map

# $(call setting,NAME,VALUE) is a file that changes when the value does, so that what depends on it is rebuilt.
setting = $(shell mkdir -p $(OBJ); echo '$(2)' | cmp -s - $(OBJ)/$(1).setting || echo '$(2)' >$(OBJ)/$(1).setting)$(OBJ)/$(1).setting

# $(call collect,HEADER,PATTERN,SOURCES) is the rule for a list that nobody keeps by hand. The header gets a line
# ENTRY(name) for each name that follows PATTERN at the start of a line, in alphabetical order.
define collect
$(GENERATED)/$(1): $(3) $(call setting,$(1),$(3))
	$$(call say,GEN)
	$(Q)grep -hPzo '(?m)^$(2)\K\w+' $(3) | LC_ALL=C sort -z | xargs -0 printf 'ENTRY(%s)\n' >$$@
LISTS += $(GENERATED)/$(1)
endef
macro_call = $(1)(?:_OF_VERSION)?\x28\s*

objects = $(patsubst %,$(OBJ)/%.o,$(basename $(1)))

# $(call has_header,HEADER,FLAGS) is not empty if the compiler finds the header.
has_header = $(shell $(CC) $(CPPFLAGS) $(2) -E -include $(1) -x c /dev/null >/dev/null 2>&1 && echo yes)

# $(call leave_out,NAME,REASON) gives the line that says so, and drops what an earlier build made of it.
define leave_out
.PHONY: without-$(1)
all: without-$(1)
without-$(1):
	@echo '$(1) is left out: $(2)'
	@rm -f $(call plugin_files,$(1))
endef

# A plugin has the ini file of its name, and one for each part, such as cpu_onednn_mm.ini.
ini_files = $(patsubst conf/%,%,$(wildcard conf/tenon.d/$(1).ini conf/tenon.d/$(1)_*.ini))
plugin_files = $(BUILD)/lib/tenon/$(1).so $(addprefix $(BUILD)/etc/tenon/,$(call ini_files,$(1)))

FLAGS_SETTING := $(call setting,flags,$(CC) $(CPPFLAGS) $(CFLAGS) $(SANITIZE))

$(OBJ)/%.o: %.c $(FLAGS_SETTING)
	$(call say,CC)
	$(Q)$(COMPILE) -c $< -o $@

$(BUILD)/etc/tenon/%: conf/%
	$(call say,CP)
	$(Q)cp $< $@

.PHONY: clean
clean:
	rm -rf $(BUILD) compile_commands.json $(PYTHON_NATIVE) $(PYTHON_STUBS) tools/python/tenon/torch/_operators.pyi tools/python/tenon/_installed
