# `make setup` installs the missing Debian or Ubuntu packages, and gets ONNX Runtime's headers. What can be built
# depends on them, so any other goals on the command line go to a second make, which starts afterwards.

LATER_GOALS := $(filter-out setup,$(MAKECMDGOALS))
PACKAGES := gcc libc6-dev libinih-dev libjansson-dev libmd-dev libopenblas-dev liblapacke-dev $(MORE_PACKAGES)

# `make setup demo` gets only what the demo needs.
ifneq ($(LATER_GOALS),demo)
PACKAGES += g++ pkg-config libcmocka-dev libdnnl-dev libsndfile1-dev libpng-dev python3-dev python3-venv
PROVIDER_HEADERS := $(if $(ONNXRUNTIME),,build/onnxruntime/include)
endif

SUDO := $(if $(filter 0,$(shell id -u)),,sudo)

.PHONY: setup packages $(LATER_GOALS)
setup: packages $(PROVIDER_HEADERS)
	$(if $(LATER_GOALS),@MAKELEVEL=0 $(MAKE) $(LATER_GOALS))

packages:
	@missing=$$(for package in $(PACKAGES); do \
	    dpkg-query -W -f '$${Status}\n' $$package 2>/dev/null | grep -q 'ok installed' || echo $$package; done); \
	if [ -n "$$missing" ]; then \
	    echo Installing $$missing; \
	    $(SUDO) apt-get update -qq && \
	    $(SUDO) env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $$missing; \
	fi

# If this fails, all but the provider can still be built.
build/onnxruntime/include: | packages
	@echo "Getting ONNX Runtime's headers"
	-@python3 -m venv $(@D)/venv && $(@D)/venv/bin/pip install --quiet --disable-pip-version-check py-rattler && \
	    $(@D)/venv/bin/python tools/onnxruntime/get_headers.py $(@D)
	@rm -rf $(@D)/venv

$(LATER_GOALS): setup
	@:
