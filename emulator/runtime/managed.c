/* Managed memory. It never migrates, so prefetches and advice are only checked. */
#include "emulator/runtime/devices.h"
#include "emulator/runtime/memory.h"
#include "emulator/runtime/streams.h"

RUNTIME_CALL(cudaMallocManaged, NEEDS_CONTEXT, (void **pointer, size_t size, unsigned flags),
             (pointer, size, flags))
{
    if (flags != cudaMemAttachGlobal && flags != cudaMemAttachHost)
        return cudaErrorInvalidValue;
    return memory_allocate(pointer, size, MEMORY_MANAGED);
}

static bool is_managed(const void *pointer, size_t size)
{
    const struct allocation *allocation = allocation_at(pointer);
    return allocation && allocation->kind == MEMORY_MANAGED && size &&
           allocation_covers(allocation, (uintptr_t)pointer, size);
}

static cudaError_t check_location(struct cudaMemLocation location)
{
    if (location.type == cudaMemLocationTypeDevice)
        return device_exists(location.id) ? cudaSuccess : cudaErrorInvalidDevice;
    bool on_host = location.type >= cudaMemLocationTypeHost &&
                   location.type <= cudaMemLocationTypeHostNumaCurrent;
    return on_host ? cudaSuccess : cudaErrorInvalidValue;
}

RUNTIME_CALL(prefetch, NEEDS_CONTEXT,
             (const void *pointer, size_t size, struct cudaMemLocation location, unsigned flags,
              cudaStream_t stream),
             (pointer, size, location, flags, stream))
{
    struct stream *on;
    cudaError_t error = stream_use(stream, &on);
    if (error)
        return error;
    return flags || !is_managed(pointer, size) ? cudaErrorInvalidValue : check_location(location);
}

RUNTIME_CALL(advise, NEEDS_CONTEXT,
             (const void *pointer, size_t size, enum cudaMemoryAdvise advice,
              struct cudaMemLocation location),
             (pointer, size, advice, location))
{
    if (!is_managed(pointer, size))
        return cudaErrorInvalidValue;
    switch (advice) {
    case cudaMemAdviseSetReadMostly:
    case cudaMemAdviseUnsetReadMostly:
    case cudaMemAdviseUnsetPreferredLocation:
        return cudaSuccess;
    case cudaMemAdviseSetPreferredLocation:
    case cudaMemAdviseSetAccessedBy:
    case cudaMemAdviseUnsetAccessedBy:
        return check_location(location);
    }
    return cudaErrorInvalidValue;
}

/* CUDA 12 names a place by a device's number. */
static struct cudaMemLocation location_of(int device)
{
    bool on_host = device == cudaCpuDeviceId;
    return (struct cudaMemLocation){on_host ? cudaMemLocationTypeHost : cudaMemLocationTypeDevice,
                                    device};
}

static cudaError_t prefetch_12(const void *pointer, size_t size, int device, cudaStream_t stream)
{
    return cpu_prefetch(pointer, size, location_of(device), 0, stream);
}

static cudaError_t advise_12(const void *pointer, size_t size, enum cudaMemoryAdvise advice,
                             int device)
{
    return cpu_advise(pointer, size, advice, location_of(device));
}

RUNTIME_CALL(cudaStreamAttachMemAsync, NEEDS_CONTEXT,
             (cudaStream_t stream, void *pointer, size_t size, unsigned flags),
             (stream, pointer, size, flags))
{
    struct stream *on;
    cudaError_t error = stream_use(stream, &on);
    if (error)
        return error;
    const struct allocation *allocation = is_managed(pointer, 1) ? allocation_at(pointer) : NULL;
    bool whole = allocation && allocation->span.start == (uintptr_t)pointer &&
                 (size == 0 || size == allocation->span.size);
    bool known = flags == cudaMemAttachGlobal || flags == cudaMemAttachHost ||
                 (flags == cudaMemAttachSingle && !on->order.is_legacy);
    return whole && known ? cudaSuccess : cudaErrorInvalidValue;
}

const struct entry_point managed_entries[] = {
    ENTRY(cudaMallocManaged),
    ENTRY(cudaStreamAttachMemAsync),
    ENTRY_AS("cudaMemPrefetchAsync", cpu_prefetch, 13),
    ENTRY_AS("cudaMemPrefetchAsync", prefetch_12, 12),
    ENTRY_AS("cudaMemPrefetchAsync_v2", cpu_prefetch, 12),
    ENTRY_AS("cudaMemAdvise", cpu_advise, 13),
    ENTRY_AS("cudaMemAdvise", advise_12, 12),
    ENTRY_AS("cudaMemAdvise_v2", cpu_advise, 12),
    {0},
};
