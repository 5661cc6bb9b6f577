# Benchmarks. Nothing here is a test: the figures depend on the machine.

$(BUILD)/tests/bench/%: tests/bench/%.cu
	@mkdir -p $(@D)
	$(NVCC) -O3 -lineinfo -L$(CUDA_HOME)/lib $< -o $@

.PHONY: bench-shim
bench-shim: all $(BUILD)/tests/bench/call_loop
	@$(PYTHON) tests/bench/shim.py $(abspath $(BUILD)/lib/libwarpcheck.so) $(BUILD)/tests/bench/call_loop
