# The files that report/base/assets.S embeds in the command.

ERROR_NAMES := $(BUILD)/generated/error_names.txt
EMBEDDED := report/cli/help.txt report/rules/preface.md $(wildcard report/formats/page/*) \
	$(wildcard report/llm/*.txt) $(ERROR_NAMES)

$(BUILD)/obj/report/base/assets.o: $(EMBEDDED)

# The last place where `warpcheck run kernel.cu` looks for nvcc.
$(BUILD)/obj/report/cli/compile.o: PROJECT_CPPFLAGS += -DBUILD_TOOLKIT='"$(abspath $(CUDA_HOME))"'

# Lines of "CODE NAME", for the runtime's errors and the driver's.
$(ERROR_NAMES): $(CUDA_HOME)/include/driver_types.h $(CUDA_HOME)/include/cuda.h
	@mkdir -p $(@D)
	sed -nE 's/^ *((cudaError|CUDA_ERROR_)[A-Za-z0-9_]+) *= *([0-9]+).*/\3 \1/p' $^ > $@

.PHONY: rule-docs
rule-docs: $(BUILD)/bin/warpcheck
	$< rules --markdown > docs/rules.md
