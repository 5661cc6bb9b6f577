#ifndef EMULATOR_RUNTIME_LAUNCHES_H
#define EMULATOR_RUNTIME_LAUNCHES_H

#include "emulator/runtime/operations.h"

/* Checks the operation's `kernel` on its device, and gives it a copy of the arguments. */
cudaError_t launch_prepare(struct operation *operation, void **arguments);
cudaError_t launch_apply_attribute(struct kernel_launch *kernel, cudaLaunchAttributeID id,
                                   const cudaLaunchAttributeValue *value);
void **launch_arguments(const struct operation *operation);

void launch_run(const struct operation *operation, struct footprint *footprint);

#endif
