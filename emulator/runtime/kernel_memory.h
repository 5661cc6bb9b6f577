/* Memory as the running kernel sees it. One kernel runs at a time. */
#ifndef EMULATOR_RUNTIME_KERNEL_MEMORY_H
#define EMULATOR_RUNTIME_KERNEL_MEMORY_H

#include "emulator/engine.h"
#include "emulator/footprint.h"

/* Around a launch, or the loading of a module. The end completes the footprint, which may be NULL:
 * it adds the allocations that the kernel reached in ways that no probe hears of. */
void kernel_memory_begin(int device);
void kernel_memory_end(struct footprint *footprint);

/* For struct device_memory. They may be called by a kernel's threads. */
bool kernel_memory_find(void *context, uint64_t address, struct memory_span *span);
enum memory_owner kernel_memory_identify(void *context, uint64_t address, struct memory_span *span);

#endif
