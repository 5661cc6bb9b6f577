/* A pool keeps nothing in reserve: it only counts, and says which devices may use its memory. */
#ifndef EMULATOR_RUNTIME_POOLS_H
#define EMULATOR_RUNTIME_POOLS_H

#include "emulator/runtime/allocations.h"
#include "emulator/runtime/calls.h"

/* Never freed, because its memory may outlive it. */
struct pool {
    struct memory_account account;
    int device;
    bool is_destroyed;
    uint64_t most_bytes; /* 0: no limit */
    uint64_t release_threshold;
    int reuse[cudaMemPoolReuseAllowInternalDependencies + 1];
};

struct pool *pool_find(cudaMemPool_t handle);
/* The device's default pool, or with `as_chosen` the one that the program has set in its place. */
cudaError_t pool_of_device(cudaMemPool_t *handle, int device, bool as_chosen);

cudaError_t pool_check_properties(const struct cudaMemPoolProps *wanted);
/* Applies grants of access to a set of devices, a bit for each. */
cudaError_t pool_grant(const struct cudaMemAccessDesc *grants, size_t count, int owner,
                       unsigned *peers);

/* A high-water mark can only be set to 0, which resets it. */
cudaError_t account_reset_most(struct memory_account *account, const uint64_t *value);

#endif
