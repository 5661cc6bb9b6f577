#include "report/model/objects.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "report/model/cuda_errors.h"
#include "report/model/streams.h"
#include "report/symbols/names.h"

#define LOOKUPS 64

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

/* Ranges that overlap compare equal. */
static int by_range(const void *left, const void *right)
{
    const struct object *a = left;
    const struct object *b = right;
    if (a->handle < b->handle)
        return b->handle - a->handle < a->bytes ? 0 : -1;
    return a->handle - b->handle < b->bytes ? 0 : 1;
}

/* Many rules and models ask about the same call's two addresses, and a loop repeats them. */
struct lookups {
    struct lookup {
        uint64_t address;
        uint64_t as_of;
        struct object *found;
    } items[LOOKUPS];
    uint64_t changes; /* of the tree */
};

struct object *objects_memory_at(const struct objects *objects, uint64_t address)
{
    struct lookups *lookups = objects->lookups;
    if (!lookups)
        return NULL;
    struct lookup *lookup = &lookups->items[recent_slot(address, LOOKUPS)];
    if (lookup->address != address || lookup->as_of != lookups->changes) {
        const struct object key = {.handle = address, .bytes = 1};
        struct object **node = tfind(&key, &objects->ranges, by_range);
        *lookup = (struct lookup){address, lookups->changes, node ? *node : NULL};
    }
    return lookup->found;
}

struct object *objects_find(const struct objects *objects, enum object_class class, uint64_t handle)
{
    const uint64_t key[] = {class, handle};
    const struct map_entry *entry = map_find(&objects->by_handle, key, sizeof key);
    return entry ? entry->pointer : NULL;
}

struct object *objects_live_memory_at(const struct objects *objects, uint64_t address)
{
    struct object *object = objects_memory_at(objects, address);
    return object && !object->released_by ? object : NULL;
}

static void leave_ranges(struct objects *objects, struct object *object)
{
    if (!object->in_ranges)
        return;
    tdelete(object, &objects->ranges, by_range);
    objects->lookups->changes++;
    object->in_ranges = false;
}

static uint64_t bytes_on_device(const struct object *object)
{
    return object->memory == TRACE_MEMORY_PINNED ? 0 : object->bytes;
}

static void stop_counting(struct objects *objects, const struct object *object)
{
    objects->device_bytes -= bytes_on_device(object);
    objects->live_managed -= object->memory == TRACE_MEMORY_MANAGED;
    objects->live_uncopied_pinned -= object->uncopied_pinned;
}

static void forget(struct objects *objects, struct object *object)
{
    const uint64_t key[] = {object->class, object->handle};
    map_remove(&objects->by_handle, key, sizeof key);
    leave_ranges(objects, object);
    if (object->released_by) {
        TAILQ_REMOVE(&objects->released, object, among_released);
        objects->released_count--;
    } else {
        stop_counting(objects, object);
    }
    free(object);
}

/* A live one was freed by another thread, whose call is yet to be recorded. */
static void displace(struct objects *objects, struct object *object)
{
    if (object->released_by)
        forget(objects, object);
    else
        leave_ranges(objects, object);
}

static void clear_range(struct objects *objects, uint64_t start, uint64_t bytes)
{
    const struct object key = {.handle = start, .bytes = bytes};
    for (struct object **node; bytes && (node = tfind(&key, &objects->ranges, by_range));)
        displace(objects, *node);
}

static void enter_ranges(struct objects *objects, struct object *object)
{
    if (!objects->lookups)
        objects->lookups = must(calloc(1, sizeof *objects->lookups));
    for (struct object **node;
         *(node = must(tsearch(object, &objects->ranges, by_range))) != object;)
        displace(objects, *node);
    objects->lookups->changes++;
    object->in_ranges = true;
}

static void create(struct objects *objects, enum object_class class, const struct call *call,
                   uint64_t launches)
{
    const struct trace_call *record = call->record;
    if (!call->succeeded || !record->object)
        return;
    struct object *earlier = objects_find(objects, class, record->object);
    struct object *object = must(malloc(sizeof *object));
    *object = (struct object){
        .class = class,
        .memory =
            class == OBJECT_REGISTRATION ? TRACE_MEMORY_PINNED : (enum trace_memory)record->memory,
        .handle = record->object,
        .bytes = record->bytes,
        .device = record->device,
        .flags = record->value,
        .site = call->site,
        .made = call->number,
        .made_ns = record->start_ns + record->duration_ns,
        .made_in_stream = record->flags & TRACE_CALL_ASYNC,
        .launches = launches,
        .was_reused = earlier && !earlier->released_by,
        .uncopied_pinned = record->memory == TRACE_MEMORY_PINNED,
    };
    if (earlier)
        forget(objects, earlier);
    const uint64_t key[] = {class, object->handle};
    ((struct map_entry *)must(map_add(&objects->by_handle, key, sizeof key)))->pointer = object;
    if (object->memory && object->bytes && object->memory != TRACE_MEMORY_ARRAY)
        enter_ranges(objects, object);
    objects->device_bytes += bytes_on_device(object);
    objects->live_managed += object->memory == TRACE_MEMORY_MANAGED;
    objects->live_uncopied_pinned += object->uncopied_pinned;
}

static void retire(struct objects *objects, struct object *object, const struct call *call)
{
    stop_counting(objects, object);
    object->released_by = call->site;
    object->released_ns = call->record->start_ns + call->record->duration_ns;
    object->released_in_stream = call->record->flags & TRACE_CALL_ASYNC;
    if (objects->released_count++ == 0)
        TAILQ_INIT(&objects->released);
    TAILQ_INSERT_TAIL(&objects->released, object, among_released);
}

static void note_zero_copy(struct objects *objects, uint64_t from, uint64_t until)
{
    if (!objects->zero_copy_from || from < objects->zero_copy_from)
        objects->zero_copy_from = from;
    if (until > objects->zero_copy_until)
        objects->zero_copy_until = until;
}

static void release(struct objects *objects, enum object_class class, const struct call *call)
{
    const struct trace_call *record = call->record;
    /* The program did its part if only a dead context or an unloading runtime refused. */
    if (!call->succeeded && !call->was_refused && record->result != ERROR_UNLOADING &&
        !error_is_sticky(record->result))
        return;
    struct object *object = objects_find(objects, class, record->object);
    if (!object || object->released_by ||
        (object->was_reused && record->start_ns < object->made_ns))
        return;
    if (object->uncopied_pinned)
        note_zero_copy(objects, object->made, call->number);
    retire(objects, object, call);
}

static void note_copied(struct objects *objects, uint64_t address)
{
    struct object *object =
        objects->live_uncopied_pinned ? objects_live_memory_at(objects, address) : NULL;
    if (object && object->uncopied_pinned) {
        object->uncopied_pinned = false;
        objects->live_uncopied_pinned--;
    }
}

static struct leftovers *group_of(struct objects *objects, const struct object *object,
                                  bool by_reset)
{
    const uint64_t key[] = {(uintptr_t)object->site->loop, object->class, object->memory, by_reset};
    return table_at(&objects->leftovers, key, sizeof key, sizeof(struct leftovers));
}

void objects_excuse(struct objects *objects, struct object *object)
{
    if (!object->is_excused && object->released_by &&
        object->released_by->operation == TRACE_OP_DEVICE_RESET) {
        struct leftovers *group = group_of(objects, object, true);
        group->count--;
        group->bytes -= object->bytes;
    }
    object->is_excused = true;
}

static void leave_behind(struct objects *objects, const struct object *object, bool by_reset)
{
    if (object->is_excused)
        return;
    struct leftovers *group = group_of(objects, object, by_reset);
    if (!group->count || object->made < group->first_made) {
        group->site = object->site;
        group->first_made = object->made;
        group->least_launches = object->launches;
    }
    if (object->launches > group->most_launches)
        group->most_launches = object->launches;
    group->class = object->class;
    group->memory = object->memory;
    group->by_reset = by_reset;
    group->count++;
    group->bytes += object->bytes;
}

static void reset_device(struct objects *objects, const struct call *call)
{
    for (struct map_entry *entry = NULL; (entry = map_next(&objects->by_handle, entry));) {
        struct object *object = entry->pointer;
        if (!object->released_by && object->device == call->record->device) {
            leave_behind(objects, object, true);
            retire(objects, object, call);
        }
    }
}

static bool gives_unseen_memory(const struct call *call)
{
    static const char *const others[] = {"cuMemMap",
                                         "cu*GetGlobal*",
                                         "cu*GetMapped*",
                                         "cu*ImportPointer",
                                         "cu*GraphAddMemAllocNode",
                                         "cu*GraphAddNode",
                                         "cuLibraryGetManaged",
                                         "cudaLibraryGetManaged",
                                         NULL};
    enum trace_operation operation = call->site->operation;
    return operation == TRACE_OP_SHARE_MEMORY || operation == TRACE_OP_SYMBOL_ADDRESS ||
           (operation == TRACE_OP_ALLOCATE && stream_is_capturing(call->stream)) ||
           (call->site->calls == 1 && name_matches(call->site->name, others));
}

static bool records_unseen(const struct call *call)
{
    static const char *const names[] = {"cu*EventRecordNode*", "cu*GraphAddNode",
                                        "cu*CtxRecordEvent", NULL};
    return call->site->calls == 1 && name_matches(call->site->name, names);
}

void objects_follow(struct objects *objects, const struct call *call, uint64_t launches)
{
    while (objects->released_count > MOST_RELEASED_KEPT)
        forget(objects, TAILQ_FIRST(&objects->released));
    objects->has_unseen_memory |= gives_unseen_memory(call);
    objects->has_unseen_records |= records_unseen(call);
    switch (call->site->operation) {
    case TRACE_OP_ALLOCATE:
        /* A captured allocation belongs to its graph. */
        if (!stream_is_capturing(call->stream))
            create(objects, OBJECT_MEMORY, call, launches);
        else
            clear_range(objects, call->record->object, call->record->bytes);
        break;
    case TRACE_OP_HOST_REGISTER:
        create(objects, OBJECT_REGISTRATION, call, launches);
        break;
    case TRACE_OP_HOST_UNREGISTER:
        release(objects, OBJECT_REGISTRATION, call);
        break;
    case TRACE_OP_STREAM_CREATE:
        create(objects, OBJECT_STREAM, call, launches);
        break;
    case TRACE_OP_EVENT_CREATE:
        create(objects, OBJECT_EVENT, call, launches);
        break;
    case TRACE_OP_FREE:
        release(objects, OBJECT_MEMORY, call);
        break;
    case TRACE_OP_STREAM_DESTROY:
        release(objects, OBJECT_STREAM, call);
        break;
    case TRACE_OP_EVENT_DESTROY:
        release(objects, OBJECT_EVENT, call);
        break;
    case TRACE_OP_COPY:
        note_copied(objects, call->record->object);
        note_copied(objects, call->record->source);
        break;
    case TRACE_OP_DEVICE_RESET:
        if (call->succeeded)
            reset_device(objects, call);
        break;
    case TRACE_OP_OTHER:
        if (call->site->calls == 1 && strstr(call->site->name, "HostGetDevicePointer"))
            note_zero_copy(objects, call->number, UINT64_MAX);
        break;
    default:
        break;
    }
}

static bool is_on_device(const struct objects *objects, uint64_t address)
{
    const struct object *object = objects_live_memory_at(objects, address);
    return object && object->memory != TRACE_MEMORY_PINNED;
}

enum trace_direction objects_direction(const struct objects *objects, const struct trace_call *copy)
{
    if (copy->direction < TRACE_DIRECTION_BY_ADDRESS)
        return (enum trace_direction)copy->direction;
    bool to_device = copy->flags & (TRACE_CALL_TO_ARRAY | TRACE_CALL_TO_VARIABLE) ||
                     is_on_device(objects, copy->object);
    bool from_device = copy->flags & (TRACE_CALL_FROM_ARRAY | TRACE_CALL_FROM_VARIABLE) ||
                       is_on_device(objects, copy->source);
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
    uint64_t host = transfer->direction == TRACE_HOST_TO_DEVICE ? copy->source : copy->object;
    return host && !objects_live_memory_at(objects, host);
}

static int by_creation(const void *a, const void *b)
{
    return COMPARE((*(struct leftovers *const *)a)->first_made,
                   (*(struct leftovers *const *)b)->first_made);
}

void objects_finish(struct objects *objects)
{
    for (struct map_entry *entry = NULL; (entry = map_next(&objects->by_handle, entry));)
        if (!((struct object *)entry->pointer)->released_by)
            leave_behind(objects, entry->pointer, false);
    size_t kept = 0;
    for (size_t i = 0; i < objects->leftovers.values.count; i++) {
        struct leftovers *group = objects->leftovers.values.items[i];
        if (group->count)
            objects->leftovers.values.items[kept++] = group;
    }
    objects->leftovers.values.count = kept;
    LIST_SORT(objects->leftovers.values, by_creation);
}

static void keep_object(void *object)
{
    (void)object; /* the map owns it */
}

void objects_free(struct objects *objects)
{
    free(objects->lookups);
    tdestroy(objects->ranges, keep_object);
    map_clear(&objects->by_handle, free);
    table_free(&objects->leftovers);
}
