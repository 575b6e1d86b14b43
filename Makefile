# `make` builds into build/, which is laid out like an install. docs/building.md lists the targets and variables.

BUILD ?= build
CFLAGS ?= -O2 -g
-include local.mk

ifneq ($(filter setup,$(MAKECMDGOALS)),)
include mk/setup.mk
else
.PHONY: all
all:

ifdef ALONE
include mk/alone.mk
else
include mk/common.mk
include core/core.mk conformance/conformance.mk graph/graph.mk
include $(sort $(wildcard plugins/*/plugin.mk))
include tools/tools.mk tools/onnxruntime/provider.mk tools/python/python.mk tools/torch/torch.mk bench/bench.mk examples/examples.mk
include tests/tests.mk tests/extra.mk plugins/cuda/gpu.mk
include mk/install.mk mk/lint.mk
endif

-include $(shell find $(OBJ) -name '*.d' 2>/dev/null)
endif
