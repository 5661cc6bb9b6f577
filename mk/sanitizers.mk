# The fuzzers, and the unit tests under sanitizers. Each kind has a build folder of its own.

CLANG ?= clang
FUZZ_SECONDS ?= 600
FUZZERS ?= $(patsubst tests/fuzz/%_fuzzer,%,$(basename $(wildcard tests/fuzz/*_fuzzer.*)))
MEMORY_CHECKS := -fsanitize=address,undefined -fno-sanitize-recover=all
FUZZ_BUILD = BUILD=$(BUILD)/fuzz CUDA_HOME='$(CUDA_HOME)' CC='$(CLANG)' \
	CFLAGS='-O1 -g -fsanitize=fuzzer-no-link $(MEMORY_CHECKS)' \
	LDFLAGS='-fsanitize=fuzzer $(MEMORY_CHECKS)'

.PHONY: fuzz run-fuzzers
fuzz: setup
	@$(PACKAGES) install fuzz
	@$(MAKE) $(CONTINUE_FLAGS) --keep-going $(FUZZ_BUILD) run-fuzzers

run-fuzzers: $(addprefix run-fuzzer-,$(FUZZERS))

$(BUILD)/%_fuzzer: $(BUILD)/obj/tests/fuzz/%_fuzzer.o $(BUILD)/obj/emulator.a $(BUILD)/obj/trace.a
	$(CC) -pthread $(LDFLAGS) $^ $(EMULATOR_LIBS) -o $@

$(patsubst %,$(BUILD)/%_fuzzer,trace line_table suppressions): $(BUILD)/%_fuzzer: \
		$(BUILD)/obj/tests/fuzz/%_fuzzer.o $(BUILD)/obj/report.a $(BUILD)/obj/trace.a
	$(CC) -pthread $(LDFLAGS) $^ $(REPORT_LIBS) -o $@

$(BUILD)/matrix_market_fuzzer: tests/fuzz/matrix_market_fuzzer.cpp $(wildcard workloads/*.h*)
	$(CC) --driver-mode=g++ -std=c++17 -Wall -Wextra -Werror -I. $(CFLAGS) $(LDFLAGS) $< -o $@

$(BUILD)/%/seeded:
	@mkdir -p $(@D)/corpus
	@CUDA_HOME='$(abspath $(CUDA_HOME))' $(PYTHON) tests/fuzz/seed.py $* $(@D)/corpus
	@touch $@

# An image may unpack to 1 GiB, hence the limits.
run-fuzzer-%: $(BUILD)/%_fuzzer $(BUILD)/%/seeded
	@cd $(BUILD)/$* && if ../$*_fuzzer corpus -max_total_time=$(FUZZ_SECONDS) -timeout=60 \
		-rss_limit_mb=4096 -close_fd_mask=2 >log 2>&1; \
	then echo "$*: $$(grep ^Done log)"; \
	else tail -n 40 log; echo "$*: failed; the input is in $(BUILD)/$*"; exit 1; fi

# Threads run blocks of a kernel, host functions, and calls into the shim.
.PHONY: sanitize run-units
sanitize: setup
	@$(PACKAGES) install tests
	@$(MAKE) $(CONTINUE_FLAGS) BUILD=$(BUILD)/asan CUDA_HOME='$(CUDA_HOME)' \
		CFLAGS='-O1 -g $(MEMORY_CHECKS)' LDFLAGS='$(MEMORY_CHECKS)' run-units

run-units: $(UNIT_TESTS)
	@WARPCHECK_BUILD='$(abspath $(BUILD))' $(PYTHON) -m pytest -n auto tests/test_units.py
