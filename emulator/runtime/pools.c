#include "emulator/runtime/pools.h"

#include "emulator/runtime/devices.h"
#include "emulator/runtime/handles.h"

static cudaMemPool_t default_pools[MOST_DEVICES], chosen_pools[MOST_DEVICES];

struct pool *pool_find(cudaMemPool_t handle)
{
    struct pool *pool = handle_find(HANDLE_POOL, handle);
    return pool && !pool->is_destroyed ? pool : NULL;
}

static cudaError_t create_pool(cudaMemPool_t *handle, int device, uint64_t most_bytes)
{
    struct pool *pool = handle_create(HANDLE_POOL, sizeof *pool, (void **)handle);
    if (pool)
        *pool = (struct pool){.device = device, .most_bytes = most_bytes, .reuse = {0, 1, 1, 1}};
    return pool ? cudaSuccess : cudaErrorMemoryAllocation;
}

cudaError_t pool_of_device(cudaMemPool_t *handle, int device, bool as_chosen)
{
    if (!handle || !device_exists(device))
        return handle ? cudaErrorInvalidDevice : cudaErrorInvalidValue;
    cudaError_t error =
        default_pools[device] ? cudaSuccess : create_pool(&default_pools[device], device, 0);
    *handle =
        as_chosen && pool_find(chosen_pools[device]) ? chosen_pools[device] : default_pools[device];
    return error;
}

RUNTIME_CALL(cudaDeviceGetDefaultMemPool, NEEDS_CONTEXT, (cudaMemPool_t * handle, int device),
             (handle, device))
{
    return pool_of_device(handle, device, false);
}

RUNTIME_CALL(cudaDeviceGetMemPool, NEEDS_CONTEXT, (cudaMemPool_t * handle, int device),
             (handle, device))
{
    return pool_of_device(handle, device, true);
}

RUNTIME_CALL(cudaDeviceSetMemPool, NEEDS_CONTEXT, (int device, cudaMemPool_t handle),
             (device, handle))
{
    const struct pool *pool = pool_find(handle);
    if (!device_exists(device))
        return cudaErrorInvalidDevice;
    if (!pool || pool->device != device)
        return cudaErrorInvalidValue;
    chosen_pools[device] = handle;
    return cudaSuccess;
}

static bool is_a_device(struct cudaMemLocation location)
{
    return location.type == cudaMemLocationTypeDevice && device_exists(location.id);
}

cudaError_t pool_check_properties(const struct cudaMemPoolProps *wanted)
{
    if (!wanted || wanted->allocType == cudaMemAllocationTypeInvalid)
        return cudaErrorInvalidValue;
    if (wanted->allocType != cudaMemAllocationTypePinned ||
        wanted->location.type > cudaMemLocationTypeDevice)
        return report_unsupported("a pool of host or managed memory");
    return is_a_device(wanted->location) ? cudaSuccess : cudaErrorInvalidValue;
}

RUNTIME_CALL(cudaMemPoolCreate, NEEDS_CONTEXT,
             (cudaMemPool_t * handle, const struct cudaMemPoolProps *wanted), (handle, wanted))
{
    cudaError_t error = handle ? pool_check_properties(wanted) : cudaErrorInvalidValue;
    return error ? error : create_pool(handle, wanted->location.id, wanted->maxSize);
}

RUNTIME_CALL(cudaMemPoolDestroy, NEEDS_CONTEXT, (cudaMemPool_t handle), (handle))
{
    struct pool *pool = pool_find(handle);
    if (!pool || handle == default_pools[pool->device])
        return cudaErrorInvalidValue;
    pool->is_destroyed = true;
    return cudaSuccess;
}

RUNTIME_CALL(cudaMemPoolTrimTo, NEEDS_CONTEXT, (cudaMemPool_t handle, size_t kept), (handle, kept))
{
    (void)kept;
    return pool_find(handle) ? cudaSuccess : cudaErrorInvalidValue;
}

cudaError_t account_reset_most(struct memory_account *account, const uint64_t *value)
{
    if (*value)
        return cudaErrorInvalidValue;
    account->most_used = account->used;
    return cudaSuccess;
}

static bool is_reuse(enum cudaMemPoolAttr attribute)
{
    return attribute >= cudaMemPoolReuseFollowEventDependencies &&
           attribute <= cudaMemPoolReuseAllowInternalDependencies;
}

static bool is_high_water(enum cudaMemPoolAttr attribute)
{
    return attribute == cudaMemPoolAttrReservedMemHigh || attribute == cudaMemPoolAttrUsedMemHigh;
}

RUNTIME_CALL(cudaMemPoolSetAttribute, NEEDS_CONTEXT,
             (cudaMemPool_t handle, enum cudaMemPoolAttr attribute, void *value),
             (handle, attribute, value))
{
    struct pool *pool = pool_find(handle);
    if (!pool || !value)
        return cudaErrorInvalidValue;
    if (is_reuse(attribute))
        pool->reuse[attribute] = *(int *)value != 0;
    else if (attribute == cudaMemPoolAttrReleaseThreshold)
        pool->release_threshold = *(uint64_t *)value;
    else
        return is_high_water(attribute) ? account_reset_most(&pool->account, value)
                                        : cudaErrorInvalidValue;
    return cudaSuccess;
}

RUNTIME_CALL(cudaMemPoolGetAttribute, NEEDS_CONTEXT,
             (cudaMemPool_t handle, enum cudaMemPoolAttr attribute, void *value),
             (handle, attribute, value))
{
    const struct pool *pool = pool_find(handle);
    if (!pool || !value || attribute < 1 || attribute > cudaMemPoolAttrUsedMemHigh)
        return cudaErrorInvalidValue;
    if (is_reuse(attribute))
        *(int *)value = pool->reuse[attribute];
    else if (attribute == cudaMemPoolAttrReleaseThreshold)
        *(uint64_t *)value = pool->release_threshold;
    else
        *(uint64_t *)value =
            is_high_water(attribute) ? pool->account.most_used : pool->account.used;
    return cudaSuccess;
}

cudaError_t pool_grant(const struct cudaMemAccessDesc *grants, size_t count, int owner,
                       unsigned *peers)
{
    for (size_t i = 0; i < count; i++) {
        if (!grants || !is_a_device(grants[i].location))
            return cudaErrorInvalidValue;
        unsigned peer = 1U << grants[i].location.id;
        if (grants[i].flags == cudaMemAccessFlagsProtReadWrite)
            *peers |= peer;
        else if (grants[i].flags == cudaMemAccessFlagsProtNone && grants[i].location.id != owner)
            *peers &= ~peer;
        else
            return cudaErrorInvalidValue;
    }
    return cudaSuccess;
}

RUNTIME_CALL(cudaMemPoolSetAccess, NEEDS_CONTEXT,
             (cudaMemPool_t handle, const struct cudaMemAccessDesc *grants, size_t count),
             (handle, grants, count))
{
    struct pool *pool = pool_find(handle);
    return pool ? pool_grant(grants, count, pool->device, &pool->account.peers)
                : cudaErrorInvalidValue;
}

RUNTIME_CALL(cudaMemPoolGetAccess, NEEDS_CONTEXT,
             (enum cudaMemAccessFlags * flags, cudaMemPool_t handle, struct cudaMemLocation *from),
             (flags, handle, from))
{
    const struct pool *pool = pool_find(handle);
    if (!pool || !from || !is_a_device(*from))
        return cudaErrorInvalidValue;
    bool reaches = from->id == pool->device || pool->account.peers >> from->id & 1;
    return call_answer((int *)flags,
                       reaches ? cudaMemAccessFlagsProtReadWrite : cudaMemAccessFlagsProtNone);
}

const struct entry_point pool_entries[] = {
    ENTRY(cudaDeviceGetDefaultMemPool),
    ENTRY(cudaDeviceGetMemPool),
    ENTRY(cudaDeviceSetMemPool),
    ENTRY(cudaMemPoolCreate),
    ENTRY(cudaMemPoolDestroy),
    ENTRY(cudaMemPoolTrimTo),
    ENTRY(cudaMemPoolSetAttribute),
    ENTRY(cudaMemPoolGetAttribute),
    ENTRY(cudaMemPoolSetAccess),
    ENTRY(cudaMemPoolGetAccess),
    {0},
};
