/* Function attributes and occupancy. */
#include "emulator/runtime/functions.h"

#include <sys/param.h>

#include "emulator/runtime/devices.h"
#include "emulator/runtime/h100.h"

/* Registers go to a warp in units, from the file of one of a multiprocessor's partitions. */
#define REGISTER_UNIT 256
#define PARTITIONS 4
#define SHARED_UNIT 128

static unsigned warps_by_registers(const struct function *function)
{
    unsigned of_a_warp = roundup(function->resources.registers * H100_WARP_SIZE, REGISTER_UNIT);
    return H100_REGISTERS / PARTITIONS / of_a_warp * PARTITIONS;
}

unsigned function_threads_by_registers(const struct function *function)
{
    return MIN(warps_by_registers(function) * H100_WARP_SIZE, H100_THREADS_PER_BLOCK);
}

/* The smallest share of the L1 cache that meets the preference and holds one block. */
static size_t shared_bytes_configured(const struct function *function, size_t of_a_block)
{
    static const size_t kibibytes[] = {8, 16, 32, 64, 100, 132, 164, 196};
    if (function->shared_carve_out < 0)
        return H100_SHARED_BYTES;
    size_t preferred = (size_t)function->shared_carve_out * H100_SHARED_BYTES / 100;
    for (size_t i = 0; i < sizeof kibibytes / sizeof kibibytes[0]; i++)
        if (kibibytes[i] << 10 >= MAX(preferred, of_a_block))
            return kibibytes[i] << 10;
    return H100_SHARED_BYTES;
}

unsigned function_occupancy(const struct function *function, unsigned threads,
                            size_t dynamic_shared_bytes)
{
    if (threads > H100_THREADS_PER_BLOCK ||
        dynamic_shared_bytes > (size_t)function->most_dynamic_shared_bytes)
        return 0;
    unsigned warps = MIN(warps_by_registers(function), H100_THREADS / H100_WARP_SIZE);
    unsigned by_warps = warps / howmany(threads, H100_WARP_SIZE);
    size_t shared = function->info.static_shared_bytes + dynamic_shared_bytes;
    shared = roundup(shared + H100_RESERVED_SHARED_BYTES, SHARED_UNIT);
    unsigned by_shared = shared_bytes_configured(function, shared) / shared;
    return MIN(MIN(by_warps, by_shared), H100_BLOCKS);
}

RUNTIME_CALL(cudaFuncGetAttributes, NEEDS_CONTEXT,
             (struct cudaFuncAttributes * attributes, const void *stub), (attributes, stub))
{
    if (!attributes)
        return cudaErrorInvalidValue;
    struct function *function;
    cudaError_t error = function_load(stub, &function);
    if (error)
        return error;
    unsigned threads = function_threads_by_registers(function);
    unsigned bound = function->info.max_threads;
    *attributes = (struct cudaFuncAttributes){
        .sharedSizeBytes = function->info.static_shared_bytes,
        .constSizeBytes = function->resources.constant_bytes,
        .localSizeBytes = function->resources.stack_bytes,
        .maxThreadsPerBlock = bound ? MIN(bound, threads) : threads,
        .numRegs = function->resources.registers,
        .ptxVersion = function->info.ptx_target,
        .binaryVersion = H100_ARCHITECTURE,
        .maxDynamicSharedSizeBytes = function->most_dynamic_shared_bytes,
        .preferredShmemCarveout = function->shared_carve_out,
    };
    return cudaSuccess;
}

RUNTIME_CALL(cudaFuncSetAttribute, NEEDS_CONTEXT,
             (const void *stub, enum cudaFuncAttribute attribute, int value),
             (stub, attribute, value))
{
    struct function *function;
    cudaError_t error = function_load(stub, &function);
    if (error)
        return error;
    int room = H100_OPT_IN_SHARED_BYTES - (int)function->info.static_shared_bytes;
    if (attribute == cudaFuncAttributeMaxDynamicSharedMemorySize && value >= 0 && value <= room)
        function->most_dynamic_shared_bytes = value;
    else if (attribute == cudaFuncAttributePreferredSharedMemoryCarveout && value >= -1 &&
             value <= 100)
        function->shared_carve_out = value;
    else if (attribute >= cudaFuncAttributeClusterDimMustBeSet && attribute < cudaFuncAttributeMax)
        return report_unsupported("cudaFuncSetAttribute for thread block clusters");
    else
        return cudaErrorInvalidValue;
    return cudaSuccess;
}

/* A preference that changes no result, so it is only checked. */
static cudaError_t prefer(const void *stub, unsigned choice, unsigned last_choice)
{
    struct function *function;
    return choice > last_choice ? cudaErrorInvalidValue : function_load(stub, &function);
}

RUNTIME_CALL(cudaFuncSetCacheConfig, NEEDS_CONTEXT, (const void *stub, enum cudaFuncCache choice),
             (stub, choice))
{
    return prefer(stub, choice, cudaFuncCachePreferEqual);
}

RUNTIME_CALL(cudaFuncSetSharedMemConfig, NEEDS_CONTEXT, (const void *stub, unsigned choice),
             (stub, choice))
{
    return prefer(stub, choice, cudaSharedMemBankSizeEightByte);
}

RUNTIME_CALL(cudaFuncGetName, NEEDS_CONTEXT, (const char **name, const void *stub), (name, stub))
{
    struct function *function;
    cudaError_t error = name ? function_load(stub, &function) : cudaErrorInvalidValue;
    if (!error)
        *name = function->name;
    return error;
}

/* A kernel's handle is its stub's address, which every call that takes either accepts. */
RUNTIME_CALL(cudaGetKernel, NEEDS_CONTEXT, (cudaKernel_t * kernel, const void *stub),
             (kernel, stub))
{
    if (!kernel)
        return cudaErrorInvalidValue;
    if (!function_registered(stub, device_current()))
        return cudaErrorInvalidDeviceFunction;
    *kernel = (cudaKernel_t)stub;
    return cudaSuccess;
}

RUNTIME_CALL(cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags, NEEDS_CONTEXT,
             (int *blocks, const void *stub, int threads, size_t shared_bytes, unsigned flags),
             (blocks, stub, threads, shared_bytes, flags))
{
    if (!blocks || threads <= 0 || flags > cudaOccupancyDisableCachingOverride)
        return cudaErrorInvalidValue;
    struct function *function;
    cudaError_t error = function_load(stub, &function);
    if (!error)
        *blocks = function_occupancy(function, threads, shared_bytes);
    return error;
}

static cudaError_t cpu_cudaOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, const void *stub,
                                                                     int threads,
                                                                     size_t shared_bytes)
{
    return cpu_cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(blocks, stub, threads,
                                                                      shared_bytes, 0);
}

RUNTIME_CALL(cudaOccupancyAvailableDynamicSMemPerBlock, NEEDS_CONTEXT,
             (size_t * shared_bytes, const void *stub, int blocks, int threads),
             (shared_bytes, stub, blocks, threads))
{
    struct function *function;
    cudaError_t error = function_load(stub, &function);
    if (error)
        return error;
    if (!shared_bytes || blocks <= 0 || threads <= 0 ||
        function_occupancy(function, threads, 0) < (unsigned)blocks)
        return cudaErrorInvalidValue;
    size_t fits = 0, too_much = (size_t)function->most_dynamic_shared_bytes + 1;
    while (too_much - fits > 1) {
        size_t middle = (fits + too_much) / 2;
        if (function_occupancy(function, threads, middle) >= (unsigned)blocks)
            fits = middle;
        else
            too_much = middle;
    }
    *shared_bytes = fits;
    return cudaSuccess;
}

const struct entry_point function_entries[] = {
    ENTRY(cudaFuncGetAttributes),
    ENTRY(cudaFuncSetAttribute),
    ENTRY(cudaFuncSetCacheConfig),
    ENTRY_AS("cudaFuncSetSharedMemConfig", cpu_cudaFuncSetSharedMemConfig, 0),
    ENTRY(cudaFuncGetName),
    ENTRY(cudaGetKernel),
    ENTRY(cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags),
    ENTRY(cudaOccupancyMaxActiveBlocksPerMultiprocessor),
    ENTRY(cudaOccupancyAvailableDynamicSMemPerBlock),
    {0},
};
