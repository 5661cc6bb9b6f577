/* Streams, and the host functions that they run. */
#include "emulator/runtime/streams.h"

#include <sys/param.h>

#include "emulator/runtime/capture.h"
#include "emulator/runtime/devices.h"
#include "emulator/runtime/h100.h"
#include "emulator/runtime/handles.h"

static struct stream legacy_streams[MOST_DEVICES];
static _Thread_local struct stream per_thread_streams[MOST_DEVICES];
static uint64_t last_id;

static struct stream new_stream(bool blocking, bool is_legacy)
{
    return (struct stream){.order = {++last_id, device_current(), blocking, is_legacy},
                           .policy = cudaSyncPolicyAuto};
}

static struct stream *default_stream(bool is_legacy)
{
    struct stream *stream = &(is_legacy ? legacy_streams : per_thread_streams)[device_current()];
    if (!stream->order.id)
        *stream = new_stream(true, is_legacy);
    return stream;
}

cudaError_t stream_find(cudaStream_t handle, struct stream **stream)
{
    const struct trace_call *call = handle ? NULL : runtime_recorder->current_call();
    if (handle == cudaStreamPerThread || (call && call->stream == TRACE_STREAM_PER_THREAD))
        *stream = default_stream(false);
    else if (!handle || handle == cudaStreamLegacy)
        *stream = default_stream(true);
    else
        *stream = handle_find(HANDLE_STREAM, handle);
    return *stream ? cudaSuccess : cudaErrorInvalidResourceHandle;
}

cudaError_t stream_use(cudaStream_t handle, struct stream **stream)
{
    cudaError_t error = stream_find(handle, stream);
    return error ? error : capture_check_use(*stream);
}

static void end_pending_work(struct stream *stream)
{
    pending_follow(stream->order, &stream->clock, NULL);
    pending_end(&stream->clock);
}

cudaError_t stream_wait_for_turn(struct stream *stream)
{
    end_pending_work(stream);
    return queue_wait_for_turn(stream->order);
}

cudaError_t streams_wait_for_all(void)
{
    pending_end_all();
    return queue_wait_for_all();
}

static int clamp_priority(int priority)
{
    return MAX(MIN(priority, 0), H100_GREATEST_PRIORITY);
}

RUNTIME_CALL(cudaStreamCreateWithPriority, NEEDS_CONTEXT,
             (cudaStream_t * handle, unsigned flags, int priority), (handle, flags, priority))
{
    if (!handle || flags > cudaStreamNonBlocking)
        return cudaErrorInvalidValue;
    struct stream *stream = handle_create(HANDLE_STREAM, sizeof *stream, (void **)handle);
    if (!stream)
        return cudaErrorMemoryAllocation;
    *stream = new_stream(flags != cudaStreamNonBlocking, false);
    stream->priority = clamp_priority(priority);
    return cudaSuccess;
}

static cudaError_t cpu_cudaStreamCreateWithFlags(cudaStream_t *handle, unsigned flags)
{
    return cpu_cudaStreamCreateWithPriority(handle, flags, 0);
}

static cudaError_t cpu_cudaStreamCreate(cudaStream_t *handle)
{
    return cpu_cudaStreamCreateWithPriority(handle, 0, 0);
}

RUNTIME_CALL(cudaStreamDestroy, NEEDS_CONTEXT, (cudaStream_t handle), (handle))
{
    const struct stream *stream = handle_find(HANDLE_STREAM, handle);
    if (!stream)
        return cudaErrorInvalidResourceHandle;
    capture_abandon(stream);
    handle_destroy(HANDLE_STREAM, handle);
    return cudaSuccess;
}

static cudaError_t find_for_host(cudaStream_t handle, struct stream **stream)
{
    cudaError_t error = stream_use(handle, stream);
    return error ? error : capture_forbid((*stream)->captured, cudaErrorStreamCaptureUnsupported);
}

RUNTIME_CALL(cudaStreamSynchronize, NEEDS_CONTEXT, (cudaStream_t handle), (handle))
{
    struct stream *stream;
    cudaError_t error = find_for_host(handle, &stream);
    if (error)
        return error;
    end_pending_work(stream);
    return queue_wait_for_stream(stream->order);
}

RUNTIME_CALL(cudaStreamQuery, NEEDS_CONTEXT, (cudaStream_t handle), (handle))
{
    struct stream *stream;
    cudaError_t error = find_for_host(handle, &stream);
    if (error)
        return error;
    if (queue_holds_stream(stream->order))
        return cudaErrorNotReady;
    end_pending_work(stream);
    return fault_reveal();
}

static cudaError_t find_to_ask(cudaStream_t handle, const void *answer, struct stream **stream)
{
    cudaError_t error = stream_find(handle, stream);
    return error || answer ? error : cudaErrorInvalidValue;
}

RUNTIME_CALL(cudaStreamGetFlags, NEEDS_CONTEXT, (cudaStream_t handle, unsigned *flags),
             (handle, flags))
{
    struct stream *stream;
    cudaError_t error = find_to_ask(handle, flags, &stream);
    if (!error)
        *flags = stream->order.blocking ? cudaStreamDefault : cudaStreamNonBlocking;
    return error;
}

RUNTIME_CALL(cudaStreamGetPriority, NEEDS_CONTEXT, (cudaStream_t handle, int *priority),
             (handle, priority))
{
    struct stream *stream;
    cudaError_t error = stream_find(handle, &stream);
    return error ? error : call_answer(priority, stream->priority);
}

RUNTIME_CALL(cudaStreamGetId, NEEDS_CONTEXT, (cudaStream_t handle, unsigned long long *id),
             (handle, id))
{
    struct stream *stream;
    cudaError_t error = find_to_ask(handle, id, &stream);
    if (!error)
        *id = stream->order.id;
    return error;
}

RUNTIME_CALL(cudaStreamGetDevice, NEEDS_CONTEXT, (cudaStream_t handle, int *device),
             (handle, device))
{
    struct stream *stream;
    cudaError_t error = stream_find(handle, &stream);
    return error ? error : call_answer(device, stream->order.device);
}

/* Attributes are hints about speed, kept only for the program to read back. */
RUNTIME_CALL(cudaStreamSetAttribute, NEEDS_CONTEXT,
             (cudaStream_t handle, cudaStreamAttrID attribute, const cudaStreamAttrValue *value),
             (handle, attribute, value))
{
    struct stream *stream;
    cudaError_t error = find_to_ask(handle, value, &stream);
    if (error)
        return error;
    const struct cudaAccessPolicyWindow *window = &value->accessPolicyWindow;
    if (attribute == cudaStreamAttributeAccessPolicyWindow && window->hitRatio >= 0 &&
        window->hitRatio <= 1 && window->num_bytes <= H100_POLICY_WINDOW_BYTES)
        stream->window = *window;
    else if (attribute == cudaStreamAttributeSynchronizationPolicy &&
             value->syncPolicy >= cudaSyncPolicyAuto &&
             value->syncPolicy <= cudaSyncPolicyBlockingSync)
        stream->policy = value->syncPolicy;
    else if (attribute == cudaStreamAttributePriority)
        stream->priority = clamp_priority(value->priority);
    else if (attribute != cudaStreamAttributeMemSyncDomain &&
             attribute != cudaStreamAttributeMemSyncDomainMap)
        return cudaErrorInvalidValue;
    return cudaSuccess;
}

RUNTIME_CALL(cudaStreamGetAttribute, NEEDS_CONTEXT,
             (cudaStream_t handle, cudaStreamAttrID attribute, cudaStreamAttrValue *value),
             (handle, attribute, value))
{
    struct stream *stream;
    cudaError_t error = find_to_ask(handle, value, &stream);
    if (error)
        return error;
    if (attribute == cudaStreamAttributeAccessPolicyWindow)
        value->accessPolicyWindow = stream->window;
    else if (attribute == cudaStreamAttributeSynchronizationPolicy)
        value->syncPolicy = stream->policy;
    else if (attribute == cudaStreamAttributePriority)
        value->priority = stream->priority;
    else if (attribute == cudaStreamAttributeMemSyncDomain ||
             attribute == cudaStreamAttributeMemSyncDomainMap)
        return report_unsupported("cudaStreamGetAttribute for memory synchronisation domains");
    else
        return cudaErrorInvalidValue;
    return cudaSuccess;
}

RUNTIME_CALL(cudaStreamCopyAttributes, NEEDS_CONTEXT, (cudaStream_t to, cudaStream_t from),
             (to, from))
{
    struct stream *copy, *original;
    if (stream_find(to, &copy) || stream_find(from, &original))
        return cudaErrorInvalidResourceHandle;
    copy->window = original->window;
    copy->policy = original->policy;
    copy->priority = original->priority;
    return cudaSuccess;
}

static cudaError_t submit_host_function(struct host_function host)
{
    if (!host.function && !host.callback)
        return cudaErrorInvalidValue;
    struct stream *stream;
    /* A callback cannot be captured. */
    cudaError_t error =
        host.callback ? find_for_host(host.stream, &stream) : stream_use(host.stream, &stream);
    if (error)
        return error;
    struct operation operation = operation_new(cudaGraphNodeTypeHost);
    operation.host = host;
    return operation_submit(stream, operation);
}

RUNTIME_CALL(cudaLaunchHostFunc, NEEDS_CONTEXT,
             (cudaStream_t handle, cudaHostFn_t function, void *data), (handle, function, data))
{
    return submit_host_function(
        (struct host_function){.function = function, .stream = handle, .data = data});
}

RUNTIME_CALL(cudaStreamAddCallback, NEEDS_CONTEXT,
             (cudaStream_t handle, cudaStreamCallback_t callback, void *data, unsigned flags),
             (handle, callback, data, flags))
{
    if (flags)
        return cudaErrorInvalidValue;
    return submit_host_function(
        (struct host_function){.callback = callback, .stream = handle, .data = data});
}

const struct entry_point stream_entries[] = {
    ENTRY(cudaStreamCreateWithPriority),
    ENTRY(cudaStreamCreateWithFlags),
    ENTRY(cudaStreamCreate),
    ENTRY(cudaStreamDestroy),
    ENTRY(cudaStreamSynchronize),
    ENTRY(cudaStreamQuery),
    ENTRY(cudaStreamGetFlags),
    ENTRY(cudaStreamGetPriority),
    ENTRY(cudaStreamGetId),
    ENTRY_AS("cudaStreamGetDevice", cpu_cudaStreamGetDevice, 0),
    ENTRY(cudaStreamSetAttribute),
    ENTRY(cudaStreamGetAttribute),
    ENTRY(cudaStreamCopyAttributes),
    ENTRY(cudaLaunchHostFunc),
    ENTRY(cudaStreamAddCallback),
    {0},
};
