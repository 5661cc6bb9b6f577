# The bundled CUDA programs, and the demonstration that runs a few of them under the shim.

WORKLOAD_NAMES := $(sort $(basename $(notdir $(wildcard workloads/*.cu))))
WORKLOADS := $(WORKLOAD_NAMES:%=$(BUILD)/workloads/%)
DEMO_WORKLOADS := $(addprefix $(BUILD)/workloads/,jacobi transpose reduction)
WORKLOAD_FLAGS := -std=c++17 -O2 -g -lineinfo -Werror all-warnings \
	-Xcompiler -Wall,-Wextra,-Werror -L$(CUDA_HOME)/lib

# $(1): further flags
define build_workload
@mkdir -p $(@D) $(dir $(BUILD)/obj/$(@:$(BUILD)/%=%))
$(NVCC) $(WORKLOAD_FLAGS) -MMD -MP -MF $(BUILD)/obj/$(@:$(BUILD)/%=%).d $< $(1) -o $@
endef

.PHONY: workloads run-demo
workloads: $(WORKLOADS)
test-programs: workloads

$(BUILD)/workloads/%: workloads/%.cu
	$(call build_workload,-arch=sm_75)

run-demo: all $(DEMO_WORKLOADS)
	@workloads/demo.sh $(BUILD)/bin/warpcheck $(BUILD)/demo $(DEMO_WORKLOADS)
