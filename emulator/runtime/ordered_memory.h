/* Memory that is allocated and freed in the order of a stream or a graph. */
#ifndef EMULATOR_RUNTIME_ORDERED_MEMORY_H
#define EMULATOR_RUNTIME_ORDERED_MEMORY_H

#include "emulator/runtime/operations.h"

/* Each completes the operation of a graph's node. An allocation gets its address now, and its bytes
 * each time that the node runs. */
cudaError_t ordered_prepare_allocation(struct cudaMemAllocNodeParamsV2 *wanted,
                                       struct operation *operation);
cudaError_t ordered_prepare_free(void *pointer, struct operation *operation);

/* Such a node is being launched: checks that its memory will be free, or allocated, by then. */
cudaError_t ordered_claim(const struct operation *operation, bool frees_itself);

void ordered_run(const struct operation *operation, struct footprint *footprint);

#endif
