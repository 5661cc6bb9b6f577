/* Device memory, and what the runtime knows of a pointer. */
#include "emulator/runtime/memory.h"

#include <sys/param.h>

#include "emulator/runtime/capture.h"
#include "emulator/runtime/devices.h"
#include "emulator/runtime/h100.h"

cudaError_t memory_allocate_on(int device, struct memory_account *account, void **pointer,
                               size_t size, enum memory_kind kind)
{
    struct allocation *allocation = size ? allocation_create_on(device, account, kind, size) : NULL;
    *pointer = allocation ? (void *)allocation->span.start : NULL;
    if (!allocation)
        return size ? cudaErrorMemoryAllocation : cudaSuccess;
    allocation->stack = operation_origin().stack;
    allocation_mark_unwritten(allocation);
    return cudaSuccess;
}

cudaError_t memory_allocate(void **pointer, size_t size, enum memory_kind kind)
{
    cudaError_t error = pointer ? capture_check_unsafe_call() : cudaErrorInvalidValue;
    return error ? error : memory_allocate_on(device_current(), NULL, pointer, size, kind);
}

struct allocation *memory_freeable(const void *pointer, enum memory_kind kind,
                                   enum memory_kind other_kind)
{
    struct allocation *found = allocation_at(pointer);
    bool fits = found && found->freeable && (found->kind == kind || found->kind == other_kind);
    return fits && found->span.start == (uintptr_t)pointer ? found : NULL;
}

cudaError_t memory_wait_before_free(void)
{
    cudaError_t error = capture_check_unsafe_call();
    return error ? error : streams_wait_for_all();
}

cudaError_t memory_release(void *pointer, enum memory_kind kind, enum memory_kind other_kind)
{
    if (!pointer)
        return cudaSuccess;
    cudaError_t error = memory_wait_before_free();
    if (error)
        return error;
    struct allocation *allocation = memory_freeable(pointer, kind, other_kind);
    if (!allocation)
        return cudaErrorInvalidValue;
    allocation->freeable = false;
    allocation_free(allocation);
    return cudaSuccess;
}

RUNTIME_CALL(cudaMalloc, NEEDS_CONTEXT, (void **pointer, size_t size), (pointer, size))
{
    return memory_allocate(pointer, size, MEMORY_DEVICE);
}

RUNTIME_CALL(cudaFree, NEEDS_CONTEXT, (void *pointer), (pointer))
{
    return memory_release(pointer, MEMORY_DEVICE, MEMORY_MANAGED);
}

static cudaError_t allocate_rows(void **pointer, size_t *pitch, size_t width, size_t height,
                                 size_t depth)
{
    if (!pitch)
        return cudaErrorInvalidValue;
    size_t size, rounded = roundup(width, H100_PITCH_UNIT);
    if (rounded < width || __builtin_mul_overflow(rounded, height, &size) ||
        __builtin_mul_overflow(size, depth, &size))
        size = SIZE_MAX;
    cudaError_t error = memory_allocate(pointer, size, MEMORY_DEVICE);
    if (!error)
        *pitch = size ? rounded : 0;
    return error;
}

RUNTIME_CALL(cudaMallocPitch, NEEDS_CONTEXT,
             (void **pointer, size_t *pitch, size_t width, size_t height),
             (pointer, pitch, width, height))
{
    return allocate_rows(pointer, pitch, width, height, 1);
}

RUNTIME_CALL(cudaMalloc3D, NEEDS_CONTEXT, (struct cudaPitchedPtr * box, struct cudaExtent extent),
             (box, extent))
{
    if (!box)
        return cudaErrorInvalidValue;
    box->xsize = extent.width;
    box->ysize = extent.height;
    return allocate_rows(&box->ptr, &box->pitch, extent.width, extent.height, extent.depth);
}

RUNTIME_CALL(cudaMemGetInfo, NEEDS_CONTEXT, (size_t * free_bytes, size_t *total_bytes),
             (free_bytes, total_bytes))
{
    if (free_bytes)
        *free_bytes = memory_free_bytes(device_current());
    if (total_bytes)
        *total_bytes = H100_MEMORY_BYTES;
    return cudaSuccess;
}

RUNTIME_CALL(cudaPointerGetAttributes, NEEDS_DRIVER,
             (struct cudaPointerAttributes * attributes, const void *pointer),
             (attributes, pointer))
{
    static const enum cudaMemoryType types[] = {
        [MEMORY_PAGEABLE] = cudaMemoryTypeUnregistered, [MEMORY_DEVICE] = cudaMemoryTypeDevice,
        [MEMORY_MANAGED] = cudaMemoryTypeManaged,       [MEMORY_PINNED] = cudaMemoryTypeHost,
        [MEMORY_REGISTERED] = cudaMemoryTypeHost,
    };
    if (!attributes)
        return cudaErrorInvalidValue;
    const struct allocation *allocation = allocation_at(pointer);
    enum memory_kind kind = allocation ? allocation->kind : MEMORY_PAGEABLE;
    /* Field by field: the struct is shorter in CUDA 12. */
    attributes->type = types[kind];
    attributes->device = allocation ? allocation->device : cudaInvalidDeviceId;
    attributes->devicePointer = allocation ? (void *)pointer : NULL;
    attributes->hostPointer = kind != MEMORY_DEVICE ? (void *)pointer : NULL;
    return cudaSuccess;
}

const struct entry_point memory_entries[] = {
    ENTRY(cudaMalloc),
    ENTRY(cudaFree),
    ENTRY(cudaMallocPitch),
    ENTRY(cudaMalloc3D),
    ENTRY(cudaMemGetInfo),
    ENTRY(cudaPointerGetAttributes),
    {0},
};
