/* Host memory that kernels can reach: allocated, or registered by the program. */
#include "emulator/runtime/memory.h"
#include "emulator/runtime/operations.h"

static bool is_host(const struct allocation *allocation)
{
    return allocation &&
           (allocation->kind == MEMORY_PINNED || allocation->kind == MEMORY_REGISTERED);
}

RUNTIME_CALL(cudaHostAlloc, NEEDS_CONTEXT, (void **pointer, size_t size, unsigned flags),
             (pointer, size, flags))
{
    if (flags & ~(cudaHostAllocPortable | cudaHostAllocMapped | cudaHostAllocWriteCombined))
        return cudaErrorInvalidValue;
    cudaError_t error = memory_allocate(pointer, size, MEMORY_PINNED);
    if (!error && size)
        allocation_at(*pointer)->flags = flags;
    return error;
}

static cudaError_t cpu_cudaMallocHost(void **pointer, size_t size)
{
    return cpu_cudaHostAlloc(pointer, size, cudaHostAllocDefault);
}

RUNTIME_CALL(cudaFreeHost, NEEDS_CONTEXT, (void *pointer), (pointer))
{
    return memory_release(pointer, MEMORY_PINNED, MEMORY_PINNED);
}

RUNTIME_CALL(cudaHostRegister, NEEDS_CONTEXT, (void *pointer, size_t size, unsigned flags),
             (pointer, size, flags))
{
    const unsigned known = cudaHostRegisterPortable | cudaHostRegisterMapped |
                           cudaHostRegisterIoMemory | cudaHostRegisterReadOnly;
    if (!size || flags & ~known)
        return cudaErrorInvalidValue;
    const struct allocation *other = allocation_overlapping((uintptr_t)pointer, size);
    if (other && other->kind == MEMORY_REGISTERED)
        return cudaErrorHostMemoryAlreadyRegistered;
    struct allocation *allocation;
    if (other || !memory_locate((uintptr_t)pointer, size, &allocation))
        return cudaErrorInvalidValue;
    allocation = allocation_register(pointer, size);
    if (!allocation)
        return cudaErrorMemoryAllocation;
    allocation->flags = flags & cudaHostRegisterPortable;
    allocation->is_read_only = flags & (cudaHostRegisterReadOnly | cudaHostRegisterIoMemory);
    allocation->stack = operation_origin().stack;
    return cudaSuccess;
}

RUNTIME_CALL(cudaHostUnregister, NEEDS_CONTEXT, (void *pointer), (pointer))
{
    if (!pointer)
        return cudaErrorInvalidValue;
    if (!allocation_at(pointer))
        return cudaErrorHostMemoryNotRegistered;
    return memory_release(pointer, MEMORY_REGISTERED, MEMORY_REGISTERED);
}

RUNTIME_CALL(cudaHostGetDevicePointer, NEEDS_CONTEXT,
             (void **on_device, void *pointer, unsigned flags), (on_device, pointer, flags))
{
    if (!on_device || flags || !is_host(allocation_at(pointer)))
        return cudaErrorInvalidValue;
    *on_device = pointer;
    return cudaSuccess;
}

RUNTIME_CALL(cudaHostGetFlags, NEEDS_CONTEXT, (unsigned *flags, void *pointer), (flags, pointer))
{
    const struct allocation *allocation = allocation_at(pointer);
    if (!flags || !is_host(allocation))
        return cudaErrorInvalidValue;
    *flags = allocation->flags | cudaHostAllocMapped;
    return cudaSuccess;
}

const struct entry_point pinned_entries[] = {
    ENTRY(cudaHostAlloc),      ENTRY(cudaMallocHost),
    ENTRY(cudaFreeHost),       ENTRY(cudaHostRegister),
    ENTRY(cudaHostUnregister), ENTRY(cudaHostGetDevicePointer),
    ENTRY(cudaHostGetFlags),   {0},
};
