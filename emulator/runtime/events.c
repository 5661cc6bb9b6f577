/* Events. Their times are the host's, and say nothing of a GPU's speed. */
#include "emulator/runtime/events.h"

#include "emulator/runtime/capture.h"
#include "emulator/runtime/devices.h"
#include "emulator/runtime/handles.h"
#include "trace/clock.h"

struct event {
    unsigned flags;
    int device;
    uint64_t ticket; /* of its latest record; 0 if it has none */
    uint64_t time_ns;
    struct work_clock clock;
    struct capture_point captured;
};

RUNTIME_CALL(cudaEventCreateWithFlags, NEEDS_CONTEXT, (cudaEvent_t * handle, unsigned flags),
             (handle, flags))
{
    const unsigned known = cudaEventBlockingSync | cudaEventDisableTiming | cudaEventInterprocess;
    bool timed_across_processes =
        flags & cudaEventInterprocess && !(flags & cudaEventDisableTiming);
    if (!handle || flags & ~known || timed_across_processes)
        return cudaErrorInvalidValue;
    struct event *event = handle_create(HANDLE_EVENT, sizeof *event, (void **)handle);
    if (!event)
        return cudaErrorMemoryAllocation;
    event->flags = flags;
    event->device = device_current();
    return cudaSuccess;
}

static cudaError_t cpu_cudaEventCreate(cudaEvent_t *handle)
{
    return cpu_cudaEventCreateWithFlags(handle, cudaEventDefault);
}

RUNTIME_CALL(cudaEventDestroy, NEEDS_CONTEXT, (cudaEvent_t handle), (handle))
{
    if (!handle_find(HANDLE_EVENT, handle))
        return cudaErrorInvalidResourceHandle;
    handle_destroy(HANDLE_EVENT, handle);
    return cudaSuccess;
}

void event_stamp(cudaEvent_t handle, uint64_t ticket)
{
    struct event *event = handle_find(HANDLE_EVENT, handle);
    if (event && event->ticket <= ticket)
        event->time_ns = trace_now_ns();
}

static struct operation operation_on(enum cudaGraphNodeType type, cudaEvent_t handle)
{
    struct operation operation = operation_new(type);
    operation.event = handle;
    return operation;
}

cudaError_t event_record(cudaEvent_t handle, struct stream *stream, uint64_t stamp_ticket)
{
    struct event *event = handle_find(HANDLE_EVENT, handle);
    if (!event)
        return cudaErrorInvalidResourceHandle;
    pending_follow(stream->order, &stream->clock, NULL);
    event->clock = stream->clock;
    event->captured = (struct capture_point){0};
    event->ticket = stamp_ticket;
    if (stamp_ticket)
        return cudaSuccess;
    return operation_queue(stream, operation_on(cudaGraphNodeTypeEventRecord, handle), 0,
                           &event->ticket);
}

RUNTIME_CALL(cudaEventRecordWithFlags, NEEDS_CONTEXT,
             (cudaEvent_t handle, cudaStream_t on, unsigned flags), (handle, on, flags))
{
    struct event *event = handle_find(HANDLE_EVENT, handle);
    if (!event)
        return cudaErrorInvalidResourceHandle;
    if (flags > cudaEventRecordExternal)
        return cudaErrorInvalidValue;
    struct stream *stream;
    cudaError_t error = stream_use(on, &stream);
    if (error)
        return error;
    if (stream->order.device != event->device)
        return cudaErrorInvalidResourceHandle;
    if (!capture_is_open(stream->captured))
        return event_record(handle, stream, 0);
    if (flags == cudaEventRecordExternal)
        return capture_add(stream, operation_on(cudaGraphNodeTypeEventRecord, handle));
    event->captured = stream->captured;
    return cudaSuccess;
}

static cudaError_t cpu_cudaEventRecord(cudaEvent_t handle, cudaStream_t stream)
{
    return cpu_cudaEventRecordWithFlags(handle, stream, cudaEventRecordDefault);
}

/* A captured record stands for nodes of a graph, and for no work that the host could wait for. */
static cudaError_t find_for_host(cudaEvent_t handle, const struct event **event)
{
    *event = handle_find(HANDLE_EVENT, handle);
    if (!*event)
        return cudaErrorInvalidResourceHandle;
    cudaError_t error = capture_forbid((*event)->captured, cudaErrorCapturedEvent);
    return error || !(*event)->captured.capture ? error : cudaErrorInvalidValue;
}

RUNTIME_CALL(cudaEventQuery, NEEDS_CONTEXT, (cudaEvent_t handle), (handle))
{
    const struct event *event;
    cudaError_t error = find_for_host(handle, &event);
    if (error)
        return error;
    if (queue_holds_ticket(event->ticket))
        return cudaErrorNotReady;
    pending_end(&event->clock);
    return fault_reveal();
}

RUNTIME_CALL(cudaEventSynchronize, NEEDS_CONTEXT, (cudaEvent_t handle), (handle))
{
    const struct event *event;
    cudaError_t error = find_for_host(handle, &event);
    if (error)
        return error;
    pending_end(&event->clock);
    return queue_wait_for_ticket(event->ticket);
}

cudaError_t event_await(cudaEvent_t handle, struct stream *stream)
{
    const struct event *event = handle_find(HANDLE_EVENT, handle);
    if (!event)
        return cudaErrorInvalidResourceHandle;
    pending_follow(stream->order, &stream->clock, &event->clock);
    return operation_queue(stream, operation_new(cudaGraphNodeTypeEmpty), event->ticket, NULL);
}

RUNTIME_CALL(cudaStreamWaitEvent, NEEDS_CONTEXT,
             (cudaStream_t on, cudaEvent_t handle, unsigned flags), (on, handle, flags))
{
    const struct event *event = handle_find(HANDLE_EVENT, handle);
    if (!event)
        return cudaErrorInvalidResourceHandle;
    if (flags > cudaEventWaitExternal)
        return cudaErrorInvalidValue;
    struct stream *stream;
    cudaError_t error = stream_use(on, &stream);
    if (error)
        return error;
    bool capturing = capture_is_open(stream->captured);
    if (capturing && flags == cudaEventWaitExternal)
        return capture_add(stream, operation_on(cudaGraphNodeTypeWaitEvent, handle));
    if (event->captured.capture)
        return capture_join(stream, event->captured);
    if (!capturing)
        return event_await(handle, stream);
    return event->ticket ? capture_forbid(stream->captured, cudaErrorStreamCaptureIsolation)
                         : cudaSuccess;
}

static bool has_time(const struct event *event)
{
    return event->ticket && !(event->flags & cudaEventDisableTiming);
}

RUNTIME_CALL(cudaEventElapsedTime, NEEDS_CONTEXT,
             (float *milliseconds, cudaEvent_t from, cudaEvent_t to), (milliseconds, from, to))
{
    const struct event *start, *end;
    cudaError_t error = milliseconds ? find_for_host(from, &start) : cudaErrorInvalidValue;
    if (!error)
        error = find_for_host(to, &end);
    if (error)
        return error;
    if (!has_time(start) || !has_time(end) || start->device != end->device)
        return cudaErrorInvalidResourceHandle;
    if (queue_holds_ticket(start->ticket) || queue_holds_ticket(end->ticket))
        return cudaErrorNotReady;
    pending_end(&start->clock);
    pending_end(&end->clock);
    error = fault_reveal();
    if (!error)
        *milliseconds = (float)((double)(int64_t)(end->time_ns - start->time_ns) / 1e6);
    return error;
}

const struct entry_point event_entries[] = {
    ENTRY(cudaEventCreateWithFlags),
    ENTRY(cudaEventCreate),
    ENTRY(cudaEventDestroy),
    ENTRY(cudaEventRecordWithFlags),
    ENTRY(cudaEventRecord),
    ENTRY(cudaEventQuery),
    ENTRY(cudaEventSynchronize),
    ENTRY(cudaStreamWaitEvent),
    ENTRY(cudaEventElapsedTime),
    ENTRY_AS("cudaEventElapsedTime_v2", cpu_cudaEventElapsedTime, 12),
    {0},
};
