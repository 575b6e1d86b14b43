# Builds this backend alone, against an installed Tenon.
.PHONY: all check install uninstall clean
all check install uninstall clean:
	$(MAKE) -C ../.. ALONE=cuda BUILD=build-cuda $@
