TESTS := $(patsubst tests/%.c,%,$(wildcard tests/test_*.c))
FIXTURES := $(BUILD)/tests/mock.so

$(OBJ)/tests/test_%.o: OWN_CFLAGS = -Wno-missing-field-initializers
$(BUILD)/tests/test_eigvals: TEST_LIBS = -llapacke

$(BUILD)/tests/test_%: $(OBJ)/tests/test_%.o $(OBJ)/tests/support.o $(LIBTENON)
	$(call say,LD)
	$(Q)$(LINK) $(filter %.o,$^) $(USE_LIBTENON) -lcmocka $(TEST_LIBS) -o $@

$(BUILD)/tests/%.so: $(OBJ)/tests/fixtures/%.o
	$(call say,LD)
	$(Q)$(LINK_SHARED) $^ -lm -o $@

# `make test_clip` runs one program. Its output is held until it ends, so that two at once do not mix.
.PHONY: test fixtures $(TESTS)
fixtures: $(FIXTURES)
$(TESTS): %: $(BUILD)/tests/% all fixtures
	@$< >$<.log 2>&1; status=$$?; grep -v '^\[ RUN ' $<.log; exit $$status

test: $(TESTS)
	@echo 'All tests passed.'
