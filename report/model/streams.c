#include "report/model/streams.h"

#include <stdlib.h>

#define NON_BLOCKING_FLAG 1

/* What an event stands for since it was last recorded. */
struct event {
    work_clock after;
    const struct stream *captured_by; /* the origin of the capture in which it was recorded */
};

struct stream_key {
    uint64_t handle;
    uint64_t device; /* each device has its own default streams */
    uint64_t thread;
};

static struct stream_key key_of(uint64_t handle, const struct trace_call *call)
{
    return (struct stream_key){handle, handle <= TRACE_STREAM_PER_THREAD ? call->device : 0,
                               handle == TRACE_STREAM_PER_THREAD ? call->thread : 0};
}

/* One whose creation was not seen is taken to be non-blocking, which raises no alarm. */
static struct stream *stream_at(struct streams *streams, uint64_t handle,
                                const struct trace_call *call)
{
    struct stream_key key = key_of(handle, call);
    struct map_entry *entry = must(map_add(&streams->by_handle, &key, sizeof key));
    if (entry->pointer)
        return entry->pointer;
    struct stream *stream = streams->spare.count
                                ? streams->spare.items[--streams->spare.count]
                                : LIST_ADD(streams->all, must(calloc(1, sizeof *stream)));
    entry->pointer = stream;
    stream->device = call->device;
    stream->is_legacy = handle == TRACE_STREAM_LEGACY;
    stream->is_blocking = handle == TRACE_STREAM_PER_THREAD;
    streams->uses_others |= !stream->is_legacy;
    streams->has_several_devices |= stream->device != streams->all.items[0]->device;
    stream->legacy = stream->is_legacy ? stream : stream_at(streams, TRACE_STREAM_LEGACY, call);
    return stream;
}

struct stream *streams_find(struct streams *streams, const struct trace_call *call)
{
    return call->stream && !call->result ? stream_at(streams, call->stream, call) : NULL;
}

/* Merges marks that are sorted by stream into a clock, and drops what is done. */
static void merge(struct streams *streams, work_clock *clock, const struct mark *marks,
                  size_t count)
{
    work_clock merged = streams->scratch;
    merged.count = 0;
    for (size_t own = 0, other = 0; own < clock->count || other < count;) {
        bool take_own = other == count ||
                        (own < clock->count &&
                         (uintptr_t)clock->items[own].stream < (uintptr_t)marks[other].stream);
        struct mark mark = take_own ? clock->items[own++] : marks[other++];
        struct mark *last = merged.count ? &merged.items[merged.count - 1] : NULL;
        if (last && last->stream == mark.stream)
            last->call = mark.call > last->call ? mark.call : last->call;
        else if (mark.call > mark.stream->done)
            LIST_ADD(merged, mark);
    }
    streams->scratch = *clock;
    *clock = merged;
}

static bool meets_legacy(const struct stream *stream, const struct stream *legacy)
{
    return stream->is_blocking && stream->device == legacy->device;
}

/* The legacy stream's own mark covers the blocking streams, but not the others that those follow.
 */
static void add_order(struct streams *streams, struct stream *stream, const struct mark *marks,
                      size_t count)
{
    merge(streams, &stream->after, marks, count);
    if (stream->is_blocking)
        merge(streams, &stream->legacy->of_blocking, marks, count);
}

void streams_add_order(struct streams *streams, struct stream *stream, struct mark earlier)
{
    add_order(streams, stream, &earlier, 1);
}

/* The order that the legacy stream imposes on a stream that is about to be used. */
static void order_implicitly(struct streams *streams, const struct call *call)
{
    struct stream *stream = call->stream;
    const struct stream *legacy = stream->legacy;
    if (stream->changed == call->number)
        return;
    if (stream->is_legacy) {
        if (stream->of_blocking.count)
            merge(streams, &stream->after, stream->of_blocking.items, stream->of_blocking.count);
        stream->of_blocking.count = 0;
        merge(streams, &stream->after, &(struct mark){stream, call->number}, 1);
    } else if (stream->is_blocking && legacy->changed > stream->changed) {
        merge(streams, &stream->after, legacy->after.items, legacy->after.count);
    }
    stream->changed = call->number;
}

void streams_place(struct streams *streams, const struct call *call)
{
    struct stream *stream = call->stream;
    if (stream->placed == call->number)
        return;
    stream->placed = call->number;
    order_implicitly(streams, call);
    if (!stream->is_legacy)
        merge(streams, &stream->after, &(struct mark){stream, call->number}, 1);
    if (call->site->operation != TRACE_OP_GRAPH_LAUNCH)
        return;
    /* Launches of one executable graph run one after another. */
    work_clock *latest = &streams->graph_launches[call->record->object % GRAPH_CLOCKS];
    add_order(streams, stream, latest->items, latest->count);
    merge(streams, latest, stream->after.items, stream->after.count);
}

static void queue(struct streams *streams, const struct call *call)
{
    struct stream *stream = call->stream;
    streams_place(streams, call);
    stream->queued = call->number;
    stream->latest = call->site;
    if (!stream->listed)
        LIST_ADD(streams->pending, stream);
    stream->listed = true;
}

static void unlist_idle(struct streams *streams)
{
    size_t kept = 0;
    for (size_t i = 0; i < streams->pending.count; i++) {
        struct stream *stream = streams->pending.items[i];
        stream->listed = stream->queued > stream->done;
        if (stream->listed)
            streams->pending.items[kept++] = stream;
    }
    streams->pending.count = kept;
}

static void finish_until(struct stream *stream, uint64_t call)
{
    if (call > stream->done)
        stream->done = call;
}

static void wait_for(struct streams *streams, const work_clock *clock)
{
    for (size_t i = 0; i < clock->count; i++) {
        const struct mark *mark = &clock->items[i];
        finish_until(mark->stream, mark->call);
        for (size_t j = 0; mark->stream->is_legacy && j < streams->pending.count; j++)
            if (meets_legacy(streams->pending.items[j], mark->stream))
                finish_until(streams->pending.items[j], mark->call);
    }
    unlist_idle(streams);
}

static void wait_for_device(struct streams *streams, const struct call *call)
{
    uint64_t device = call->record->device;
    stream_at(streams, TRACE_STREAM_LEGACY, call->record)->device_done = call->number;
    if (!streams->has_several_devices)
        streams->all_assumed_done = call->number;
    for (size_t i = 0; i < streams->pending.count; i++) {
        struct stream *stream = streams->pending.items[i];
        if (stream->device == device)
            finish_until(stream, stream->queued);
    }
    unlist_idle(streams);
}

static void destroy_stream(struct streams *streams, const struct trace_call *call)
{
    struct stream_key key = key_of(call->object, call);
    const struct map_entry *entry = map_find(&streams->by_handle, &key, sizeof key);
    if (!entry || call->object == TRACE_STREAM_LEGACY)
        return;
    struct stream *stream = entry->pointer;
    map_remove(&streams->by_handle, &key, sizeof key);
    stream->after.count = stream->queued = stream->changed = 0;
    stream->capture = NULL;
    unlist_idle(streams);
    struct stream **slot = &streams->retired[streams->retired_count++ % RETIRED_STREAMS];
    if (*slot) {
        (*slot)->done = streams->latest_call;
        LIST_ADD(streams->spare, *slot);
    }
    *slot = stream;
}

static struct event *find_event(const struct streams *streams, uint64_t handle)
{
    const struct map_entry *entry = map_find(&streams->events, &handle, sizeof handle);
    return entry ? entry->pointer : NULL;
}

static void record_event(struct streams *streams, const struct call *call, uint64_t handle)
{
    struct map_entry *entry = must(map_add(&streams->events, &handle, sizeof handle));
    if (!entry->pointer)
        entry->pointer = must(calloc(1, sizeof(struct event)));
    struct event *event = entry->pointer;
    event->captured_by = call->stream->capture;
    event->after.count = 0;
    if (call->stream->capture)
        return;
    order_implicitly(streams, call);
    merge(streams, &event->after, call->stream->after.items, call->stream->after.count);
}

static void free_event(void *event)
{
    if (event)
        free(((struct event *)event)->after.items);
    free(event);
}

static void await_event(struct streams *streams, const struct call *call, uint64_t handle)
{
    const struct event *event = find_event(streams, handle);
    if (call->stream->capture)
        return;
    if (event && event->captured_by) {
        call->stream->capture = event->captured_by->capture;
        return;
    }
    order_implicitly(streams, call);
    if (event)
        add_order(streams, call->stream, event->after.items, event->after.count);
}

void streams_follow_event(struct streams *streams, const struct call *call,
                          enum trace_operation operation, uint64_t event)
{
    if (operation == TRACE_OP_EVENT_RECORD)
        record_event(streams, call, event);
    else
        await_event(streams, call, event);
}

static void wait_for_event(struct streams *streams, uint64_t handle)
{
    const struct event *event = find_event(streams, handle);
    if (event)
        wait_for(streams, &event->after);
}

static void end_capture(struct streams *streams, const struct stream *origin)
{
    for (size_t i = 0; i < streams->all.count; i++)
        if (streams->all.items[i]->capture == origin)
            streams->all.items[i]->capture = NULL;
}

static void follow_stream_call(struct streams *streams, const struct call *call)
{
    enum trace_operation operation = call->site->operation;
    if (call->queues_work)
        queue(streams, call);
    if (operation == TRACE_OP_STREAM_WAIT || operation == TRACE_OP_STREAM_QUERY ||
        (call->queues_work && call_is_blocking_copy(call))) {
        order_implicitly(streams, call);
        wait_for(streams, &call->stream->after);
    } else if (operation == TRACE_OP_EVENT_RECORD || operation == TRACE_OP_STREAM_AWAIT) {
        streams_follow_event(streams, call, operation, call->record->object);
    } else if (operation == TRACE_OP_CAPTURE_BEGIN) {
        call->stream->capture = call->stream;
    }
}

void streams_follow(struct streams *streams, const struct call *call)
{
    const struct trace_call *record = call->record;
    enum trace_operation operation = call->site->operation;
    streams->latest_call = call->number;
    /* Even a capture that has failed is over. */
    if (operation == TRACE_OP_CAPTURE_END && record->stream)
        end_capture(streams, stream_at(streams, record->stream, record));
    if (!call->succeeded)
        return;

    /* Freeing memory waits for the device, unless it is ordered in a stream. */
    bool frees =
        operation == TRACE_OP_FREE && record->object && !(record->flags & TRACE_CALL_ASYNC);
    if (operation == TRACE_OP_DEVICE_WAIT || operation == TRACE_OP_DEVICE_RESET || frees) {
        wait_for_device(streams, call);
    } else if (operation == TRACE_OP_STREAM_CREATE) {
        destroy_stream(streams, record);
        struct stream *stream = stream_at(streams, record->object, record);
        stream->is_blocking = !(record->value & NON_BLOCKING_FLAG);
    } else if (operation == TRACE_OP_STREAM_DESTROY) {
        destroy_stream(streams, record);
    } else if (operation == TRACE_OP_EVENT_WAIT || operation == TRACE_OP_EVENT_QUERY) {
        wait_for_event(streams, record->object);
    } else if (operation == TRACE_OP_EVENT_ELAPSED) {
        /* It succeeds only once both have happened. */
        wait_for_event(streams, record->object);
        wait_for_event(streams, record->source);
    } else if (operation == TRACE_OP_EVENT_DESTROY) {
        free_event(find_event(streams, record->object));
        map_remove(&streams->events, &record->object, sizeof record->object);
    } else if (call->stream) {
        follow_stream_call(streams, call);
    }
}

size_t streams_holding_up(const struct streams *streams, const struct stream *legacy,
                          const struct stream **latest)
{
    size_t count = 0;
    for (size_t i = 0; i < streams->pending.count; i++) {
        const struct stream *other = streams->pending.items[i];
        if (!meets_legacy(other, legacy) || other->queued < legacy->changed)
            continue;
        if (count++ == 0 || other->queued > (*latest)->queued)
            *latest = other;
    }
    return count;
}

void streams_free(struct streams *streams)
{
    for (size_t i = 0; i < streams->all.count; i++) {
        free(streams->all.items[i]->after.items);
        free(streams->all.items[i]->of_blocking.items);
        free(streams->all.items[i]);
    }
    for (size_t i = 0; i < GRAPH_CLOCKS; i++)
        free(streams->graph_launches[i].items);
    free(streams->all.items);
    free(streams->pending.items);
    free(streams->spare.items);
    free(streams->scratch.items);
    map_clear(&streams->by_handle, NULL);
    map_clear(&streams->events, free_event);
}
