#include "emulator/runtime/ordered_memory.h"

#include <stdlib.h>

#include "emulator/runtime/capture.h"
#include "emulator/runtime/devices.h"
#include "emulator/runtime/memory.h"
#include "emulator/runtime/pools.h"

/* What the copies of an allocation node share. */
struct graph_memory {
    struct shared shared;
    uint64_t address;
};

static struct memory_account graph_accounts[MOST_DEVICES];

static struct allocation *allocation_from(uint64_t address)
{
    struct allocation *allocation = allocation_at((void *)address);
    return allocation && allocation->span.start == address ? allocation : NULL;
}

/* Memory that a launch left allocated stays until the program frees it. */
static void give_up_address(struct shared *shared)
{
    struct allocation *allocation = allocation_from(((struct graph_memory *)shared)->address);
    if (allocation)
        allocation->keeps_address = false;
    if (allocation && !allocation->span.bytes)
        allocation_destroy(allocation);
    free(shared);
}

static cudaError_t reserve(struct operation *operation, size_t size, unsigned peers, void **pointer)
{
    struct graph_memory *memory = malloc(sizeof *memory);
    struct allocation *allocation = memory ? allocation_reserve(size, operation->device) : NULL;
    if (!allocation) {
        free(memory);
        return cudaErrorMemoryAllocation;
    }
    allocation->account = &graph_accounts[operation->device];
    allocation->peers = peers;
    allocation->stack = operation->origin.stack;
    *memory = (struct graph_memory){{1, give_up_address}, allocation->span.start};
    operation->shared = &memory->shared;
    operation->memory.address = memory->address;
    operation->memory.size = size;
    *pointer = (void *)memory->address;
    return cudaSuccess;
}

cudaError_t ordered_prepare_allocation(struct cudaMemAllocNodeParamsV2 *wanted,
                                       struct operation *operation)
{
    unsigned peers = 0;
    operation->device = wanted->poolProps.location.id;
    cudaError_t error =
        wanted->bytesize ? pool_check_properties(&wanted->poolProps) : cudaErrorInvalidValue;
    if (!error)
        error = pool_grant(wanted->accessDescs, wanted->accessDescCount, operation->device, &peers);
    return error ? error : reserve(operation, wanted->bytesize, peers, &wanted->dptr);
}

cudaError_t ordered_prepare_free(void *pointer, struct operation *operation)
{
    const struct allocation *allocation = allocation_from((uintptr_t)pointer);
    if (!allocation || allocation->account != &graph_accounts[allocation->device])
        return cudaErrorInvalidValue;
    operation->memory.address = allocation->span.start;
    return cudaSuccess;
}

cudaError_t ordered_claim(const struct operation *operation, bool frees_itself)
{
    struct allocation *allocation = allocation_from(operation->memory.address);
    bool allocates = operation->type == cudaGraphNodeTypeMemAlloc;
    if (!allocation || (allocation->freeable == allocates && !(allocates && frees_itself)))
        return cudaErrorInvalidValue;
    allocation->freeable = allocates;
    return cudaSuccess;
}

void ordered_run(const struct operation *operation, struct footprint *footprint)
{
    struct allocation *allocation = allocation_from(operation->memory.address);
    if (!allocation)
        return;
    footprint_add(footprint,
                  range_of_bytes(allocation->span.start, allocation->span.size, TRACE_USE_WRITE));
    if (operation->type == cudaGraphNodeTypeMemFree)
        allocation_free(allocation);
    else if (!allocation_renew(allocation))
        fault_raise(cudaErrorMemoryAllocation);
}

static cudaError_t allocate(void **pointer, size_t size, cudaMemPool_t from, struct stream *stream)
{
    struct pool *pool = pool_find(from);
    if (!pool || !pointer)
        return cudaErrorInvalidValue;
    *pointer = NULL;
    if (!size)
        return cudaSuccess;
    if (capture_is_open(stream->captured)) {
        struct operation operation = operation_new(cudaGraphNodeTypeMemAlloc);
        operation.device = pool->device;
        cudaError_t error = reserve(&operation, size, pool->account.peers, pointer);
        return error ? error : capture_add(stream, operation);
    }
    if (pool->most_bytes && size > pool->most_bytes - pool->account.used)
        return cudaErrorMemoryAllocation;
    return memory_allocate_on(pool->device, &pool->account, pointer, size, MEMORY_DEVICE);
}

RUNTIME_CALL(cudaMallocFromPoolAsync, NEEDS_CONTEXT,
             (void **pointer, size_t size, cudaMemPool_t pool, cudaStream_t on),
             (pointer, size, pool, on))
{
    struct stream *stream;
    cudaError_t error = stream_use(on, &stream);
    return error ? error : allocate(pointer, size, pool, stream);
}

RUNTIME_CALL(cudaMallocAsync, NEEDS_CONTEXT, (void **pointer, size_t size, cudaStream_t on),
             (pointer, size, on))
{
    struct stream *stream;
    cudaMemPool_t pool;
    cudaError_t error = stream_use(on, &stream);
    if (!error)
        error = pool_of_device(&pool, stream->order.device, true);
    return error ? error : allocate(pointer, size, pool, stream);
}

RUNTIME_CALL(cudaFreeAsync, NEEDS_CONTEXT, (void *pointer, cudaStream_t on), (pointer, on))
{
    if (!pointer)
        return cudaSuccess;
    struct stream *stream;
    cudaError_t error = stream_use(on, &stream);
    if (error)
        return error;
    struct operation operation = operation_new(cudaGraphNodeTypeMemFree);
    if (capture_is_open(stream->captured)) {
        error = ordered_prepare_free(pointer, &operation);
        return error ? error : capture_add(stream, operation);
    }
    struct allocation *allocation = memory_freeable(pointer, MEMORY_DEVICE, MEMORY_DEVICE);
    if (!allocation)
        return cudaErrorInvalidValue;
    allocation->freeable = false;
    operation.memory.address = allocation->span.start;
    return operation_submit(stream, operation);
}

RUNTIME_CALL(cudaDeviceGetGraphMemAttribute, NEEDS_CONTEXT,
             (int device, enum cudaGraphMemAttributeType attribute, void *value),
             (device, attribute, value))
{
    if (!device_exists(device))
        return cudaErrorInvalidDevice;
    if (!value || (unsigned)attribute > cudaGraphMemAttrReservedMemHigh)
        return cudaErrorInvalidValue;
    bool is_current = attribute == cudaGraphMemAttrUsedMemCurrent ||
                      attribute == cudaGraphMemAttrReservedMemCurrent;
    *(uint64_t *)value =
        is_current ? graph_accounts[device].used : graph_accounts[device].most_used;
    return cudaSuccess;
}

RUNTIME_CALL(cudaDeviceSetGraphMemAttribute, NEEDS_CONTEXT,
             (int device, enum cudaGraphMemAttributeType attribute, void *value),
             (device, attribute, value))
{
    if (!device_exists(device))
        return cudaErrorInvalidDevice;
    bool is_high_water =
        attribute == cudaGraphMemAttrUsedMemHigh || attribute == cudaGraphMemAttrReservedMemHigh;
    return value && is_high_water ? account_reset_most(&graph_accounts[device], value)
                                  : cudaErrorInvalidValue;
}

RUNTIME_CALL(cudaDeviceGraphMemTrim, NEEDS_CONTEXT, (int device), (device))
{
    return device_exists(device) ? cudaSuccess : cudaErrorInvalidDevice;
}

const struct entry_point ordered_memory_entries[] = {
    ENTRY(cudaMallocFromPoolAsync),
    ENTRY(cudaMallocAsync),
    ENTRY(cudaFreeAsync),
    ENTRY(cudaDeviceGetGraphMemAttribute),
    ENTRY(cudaDeviceSetGraphMemAttribute),
    ENTRY(cudaDeviceGraphMemTrim),
    {0},
};
