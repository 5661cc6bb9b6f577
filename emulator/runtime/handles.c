#include "emulator/runtime/handles.h"

#include <stdlib.h>

#include "emulator/runtime/devices.h"
#include "trace/map.h"

#define HANDLE_UNIT 16

static struct map objects[HANDLE_KIND_COUNT];
/* Clear of the small numbers that name the default streams. */
static uintptr_t handle_count = 0x1000;

static int device_of(uintptr_t handle)
{
    return (int)(handle / HANDLE_UNIT % MOST_DEVICES);
}

void *handle_create(enum handle_kind kind, size_t size, void **handle)
{
    void *fresh = (void *)((++handle_count * MOST_DEVICES + device_current()) * HANDLE_UNIT);
    void *object = calloc(1, size);
    struct map_entry *entry = object ? map_add(&objects[kind], &fresh, sizeof fresh) : NULL;
    if (!entry) {
        free(object);
        return NULL;
    }
    *handle = fresh;
    entry->pointer = object;
    return object;
}

void *handle_find(enum handle_kind kind, const void *handle)
{
    const struct map_entry *entry = map_find(&objects[kind], &handle, sizeof handle);
    return entry ? entry->pointer : NULL;
}

void handle_destroy(enum handle_kind kind, const void *handle)
{
    free(handle_find(kind, handle));
    map_remove(&objects[kind], &handle, sizeof handle);
}

void handles_reset(int device)
{
    for (enum handle_kind kind = 0; kind < HANDLE_POOL; kind++) {
        for (struct map_entry *entry = map_next(&objects[kind], NULL), *next; entry; entry = next) {
            next = map_next(&objects[kind], entry);
            uintptr_t handle = *(const uintptr_t *)entry->key;
            if (device_of(handle) == device)
                handle_destroy(kind, (void *)handle);
        }
    }
}
