# The bundled CUDA programs, and the demonstration that runs a few of them under the shim.

WORKLOAD_NAMES := $(sort $(basename $(notdir $(wildcard workloads/*.cu))))
WORKLOADS := $(WORKLOAD_NAMES:%=$(BUILD)/workloads/%)
DEMO_WORKLOADS := $(addprefix $(BUILD)/workloads/,jacobi transpose reduction)
WORKLOAD_HEADERS := $(wildcard workloads/*.cuh workloads/*/*.cuh workloads/*/*.h)
WORKLOAD_FLAGS := -std=c++17 -O2 -g -lineinfo -Werror all-warnings \
	-Xcompiler -Wall,-Wextra,-Werror -L$(CUDA_HOME)/lib

.PHONY: workloads run-demo
workloads: $(WORKLOADS)
test-programs: workloads

$(BUILD)/workloads/%: workloads/%.cu $(WORKLOAD_HEADERS)
	@mkdir -p $(@D)
	$(NVCC) $(WORKLOAD_FLAGS) -arch=sm_75 $< -o $@

run-demo: all $(DEMO_WORKLOADS)
	@workloads/demo.sh $(BUILD)/bin/warpcheck $(BUILD)/demo $(DEMO_WORKLOADS)
