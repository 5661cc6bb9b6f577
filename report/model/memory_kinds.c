/* What kind of memory an address is, and so which way a copy goes. */
#include "report/model/objects.h"

enum {
    TO_DEVICE_FLAGS = TRACE_CALL_TO_ARRAY | TRACE_CALL_TO_VARIABLE | TRACE_CALL_TO_MANAGED_VARIABLE,
    FROM_DEVICE_FLAGS =
        TRACE_CALL_FROM_ARRAY | TRACE_CALL_FROM_VARIABLE | TRACE_CALL_FROM_MANAGED_VARIABLE,
};

static const struct memory_kind {
    const char *name;
    const char *runtime_free, *driver_free;
} kinds[] = {
    [TRACE_MEMORY_DEVICE] = {"device", "cudaFree", "cuMemFree"},
    [TRACE_MEMORY_PINNED] = {"pinned", "cudaFreeHost", "cuMemFreeHost"},
    [TRACE_MEMORY_MANAGED] = {"managed", "cudaFree", "cuMemFree"},
    [TRACE_MEMORY_ARRAY] = {"array", "cudaFreeArray", "cuArrayDestroy"},
};

static const struct memory_kind *kind_of(enum trace_memory memory)
{
    return &kinds[memory && memory < COUNT_OF(kinds) ? memory : TRACE_MEMORY_DEVICE];
}

const char *memory_name(enum trace_memory memory)
{
    return kind_of(memory)->name;
}

const char *memory_free_call(enum trace_memory memory, bool of_driver)
{
    return of_driver ? kind_of(memory)->driver_free : kind_of(memory)->runtime_free;
}

static bool is_on_device(const struct objects *objects, uint64_t address)
{
    const struct object *object = objects_live_memory_at(objects, address);
    return object ? object->memory != TRACE_MEMORY_PINNED
                  : map_find(&objects->unseen_starts, &address, sizeof address) != NULL;
}

enum trace_direction objects_direction(const struct objects *objects, const struct trace_call *copy)
{
    if (copy->direction < TRACE_DIRECTION_BY_ADDRESS)
        return (enum trace_direction)copy->direction;
    bool to_device = copy->flags & TO_DEVICE_FLAGS || is_on_device(objects, copy->object);
    bool from_device = copy->flags & FROM_DEVICE_FLAGS || is_on_device(objects, copy->source);
    if (to_device)
        return from_device ? TRACE_DEVICE_TO_DEVICE : TRACE_HOST_TO_DEVICE;
    /* The source may be a variable or a pool that no call allocated. */
    return from_device || objects->has_unseen_memory ? TRACE_DEVICE_TO_HOST : TRACE_HOST_TO_HOST;
}

bool objects_is_pageable(const struct objects *objects, const struct call *transfer)
{
    const struct trace_call *copy = transfer->record;
    if (copy->direction == TRACE_DIRECTION_BY_ADDRESS && objects->has_unseen_memory)
        return false;
    bool uploads = transfer->direction == TRACE_HOST_TO_DEVICE;
    uint64_t host = uploads ? copy->source : copy->object;
    bool is_managed =
        copy->flags & (uploads ? TRACE_CALL_FROM_MANAGED_VARIABLE : TRACE_CALL_TO_MANAGED_VARIABLE);
    return host && !is_managed && !objects_live_memory_at(objects, host);
}
