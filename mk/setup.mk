# `make setup` installs the missing Debian or Ubuntu packages. What can be built depends on them, so any other
# goals on the command line go to a second make, which starts afterwards.

PACKAGES := gcc g++ libc6-dev pkg-config libinih-dev libopenblas-dev liblapacke-dev libcmocka-dev libdnnl-dev libsndfile1-dev libpng-dev python3-venv $(MORE_PACKAGES)
LATER_GOALS := $(filter-out setup,$(MAKECMDGOALS))
SUDO := $(if $(filter 0,$(shell id -u)),,sudo)

.PHONY: setup $(LATER_GOALS)
setup:
	@missing=$$(for package in $(PACKAGES); do \
	    dpkg-query -W -f '$${Status}\n' $$package 2>/dev/null | grep -q 'ok installed' || echo $$package; done); \
	if [ -n "$$missing" ]; then \
	    echo Installing $$missing; \
	    $(SUDO) apt-get update -qq && \
	    $(SUDO) env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $$missing; \
	fi
	$(if $(LATER_GOALS),@MAKELEVEL=0 $(MAKE) $(LATER_GOALS))

$(LATER_GOALS): setup
	@:
