#include "report/model/objects.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "report/model/cuda_errors.h"
#include "report/model/streams.h"
#include "report/symbols/names.h"

/* Ranges that overlap compare equal. */
static int by_range(const void *left, const void *right)
{
    const struct object *a = left;
    const struct object *b = right;
    if (a->handle < b->handle)
        return b->handle - a->handle < a->bytes ? 0 : -1;
    return a->handle - b->handle < b->bytes ? 0 : 1;
}

/* Most programs never ask about freed memory, so it enters a tree only when one does. */
struct freed_memory {
    void *ranges;
    struct object *first_not_entered; /* of objects->released */
};

static struct object *find_range(void *const *tree, uint64_t address)
{
    const struct object key = {.handle = address, .bytes = 1};
    struct object **node = tfind(&key, tree, by_range);
    return node ? *node : NULL;
}

static void leave_ranges(void **tree, struct object *object)
{
    if (object->in_ranges)
        tdelete(object, tree, by_range);
    object->in_ranges = false;
}

/* What it overlaps is older. If that is live, the call of the thread that freed it is yet to be
 * recorded. */
static void enter_ranges(void **tree, struct object *object)
{
    if (!object->memory || !object->bytes || object->memory == TRACE_MEMORY_ARRAY)
        return;
    for (struct object **node; *(node = must(tsearch(object, tree, by_range))) != object;)
        leave_ranges(tree, *node);
    object->in_ranges = true;
}

struct object *objects_live_memory_at(const struct objects *objects, uint64_t address)
{
    return find_range(&objects->ranges, address);
}

struct object *objects_memory_at(const struct objects *objects, uint64_t address)
{
    struct object *live = objects_live_memory_at(objects, address);
    struct freed_memory *freed = objects->freed;
    if (live || !freed)
        return live;
    for (struct object *next = freed->first_not_entered; next;
         next = TAILQ_NEXT(next, among_released))
        enter_ranges(&freed->ranges, next);
    freed->first_not_entered = NULL;
    return find_range(&freed->ranges, address);
}

struct object *objects_find(const struct objects *objects, enum object_class class, uint64_t handle)
{
    const uint64_t key[] = {class, handle};
    const struct map_entry *entry = map_find(&objects->by_handle, key, sizeof key);
    return entry ? entry->pointer : NULL;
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
    if (object->released_by) {
        leave_ranges(&objects->freed->ranges, object);
        if (objects->freed->first_not_entered == object)
            objects->freed->first_not_entered = TAILQ_NEXT(object, among_released);
        TAILQ_REMOVE(&objects->released, object, among_released);
        objects->released_count--;
    } else {
        leave_ranges(&objects->ranges, object);
        stop_counting(objects, object);
    }
    free(object);
}

static void forget_freed_at(struct objects *objects, uint64_t address)
{
    struct object *object = objects_memory_at(objects, address);
    if (object && object->released_by)
        forget(objects, object);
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
    enter_ranges(&objects->ranges, object);
    objects->device_bytes += bytes_on_device(object);
    objects->live_managed += object->memory == TRACE_MEMORY_MANAGED;
    objects->live_uncopied_pinned += object->uncopied_pinned;
}

static void retire(struct objects *objects, struct object *object, const struct call *call)
{
    leave_ranges(&objects->ranges, object);
    stop_counting(objects, object);
    object->released_by = call->site;
    object->released_ns = call->record->start_ns + call->record->duration_ns;
    object->released_in_stream = call->record->flags & TRACE_CALL_ASYNC;
    if (!objects->freed) {
        objects->freed = must(calloc(1, sizeof *objects->freed));
        TAILQ_INIT(&objects->released);
    }
    if (!objects->freed->first_not_entered)
        objects->freed->first_not_entered = object;
    objects->released_count++;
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

static void reset_device(struct objects *objects, const struct call *call)
{
    for (struct map_entry *entry = NULL; (entry = map_next(&objects->by_handle, entry));) {
        struct object *object = entry->pointer;
        if (!object->released_by && object->device == call->record->device) {
            objects_leave_behind(objects, object, true);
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
            forget_freed_at(objects, call->record->object);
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

static void keep_object(void *object)
{
    (void)object; /* the map owns it */
}

void objects_free(struct objects *objects)
{
    tdestroy(objects->ranges, keep_object);
    if (objects->freed)
        tdestroy(objects->freed->ranges, keep_object);
    free(objects->freed);
    map_clear(&objects->by_handle, free);
    table_free(&objects->leftovers);
}
