# Builds this backend alone, against an installed Tenon.
.PHONY: all check install uninstall clean
all check install uninstall clean:
	$(MAKE) -C ../.. ALONE=cpu_onednn BUILD=build-cpu_onednn $@
