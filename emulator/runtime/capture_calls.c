/* The calls that begin, end and ask about a capture. */
#include "emulator/runtime/capture.h"
#include "emulator/runtime/graphs.h"
#include "emulator/runtime/handles.h"

RUNTIME_CALL(cudaStreamBeginCapture, NEEDS_CONTEXT,
             (cudaStream_t stream, enum cudaStreamCaptureMode mode), (stream, mode))
{
    return capture_begin(stream, NULL, NULL, 0, mode);
}

RUNTIME_CALL(cudaStreamBeginCaptureToGraph, NEEDS_CONTEXT,
             (cudaStream_t stream, cudaGraph_t handle, const cudaGraphNode_t *after,
              const cudaGraphEdgeData *edge_data, size_t count, enum cudaStreamCaptureMode mode),
             (stream, handle, after, edge_data, count, mode))
{
    (void)edge_data;
    struct graph *graph = handle_find(HANDLE_GRAPH, handle);
    if (!graph || graph->is_child || !graph_has_nodes(graph, after, count))
        return cudaErrorInvalidValue;
    return capture_begin(stream, graph, after, count, mode);
}

RUNTIME_CALL(cudaStreamEndCapture, NEEDS_CONTEXT, (cudaStream_t handle, cudaGraph_t *graph),
             (handle, graph))
{
    struct stream *stream;
    cudaError_t error = stream_find(handle, &stream);
    if (error)
        return error;
    struct capture *capture = capture_at(stream->captured);
    if (!capture)
        return cudaErrorIllegalState;
    if (capture->origin.id != stream->order.id)
        return capture_forbid(stream->captured, cudaErrorStreamCaptureUnmatched);
    if (capture->mode != cudaStreamCaptureModeRelaxed &&
        !pthread_equal(capture->thread, pthread_self()))
        error = cudaErrorStreamCaptureWrongThread;
    else if (capture->is_spoilt)
        error = cudaErrorStreamCaptureInvalidated;
    else if (!capture_is_joined(capture, stream))
        error = cudaErrorStreamCaptureUnjoined;
    if (graph) {
        *graph = error ? NULL : capture->graph->handle;
        capture->owns_graph &= error != cudaSuccess;
    }
    capture_close(capture);
    return error;
}

RUNTIME_CALL(get_info, NEEDS_CONTEXT,
             (cudaStream_t handle, enum cudaStreamCaptureStatus *status, unsigned long long *id,
              cudaGraph_t *graph, const cudaGraphNode_t **after, const void **edge_data,
              size_t *count),
             (handle, status, id, graph, after, edge_data, count))
{
    struct stream *stream;
    cudaError_t error = stream_find(handle, &stream);
    if (error || !status)
        return error ? error : cudaErrorInvalidValue;
    if (captures_hold_up(stream))
        return cudaErrorStreamCaptureImplicit;
    const struct capture *capture = capture_at(stream->captured);
    *status = !capture             ? cudaStreamCaptureStatusNone
              : capture->is_spoilt ? cudaStreamCaptureStatusInvalidated
                                   : cudaStreamCaptureStatusActive;
    if (id)
        *id = capture ? capture->id : 0;
    if (graph)
        *graph = capture ? capture->graph->handle : NULL;
    if (after)
        *after = capture ? stream->captured.after->nodes : NULL;
    if (edge_data)
        *edge_data = NULL;
    if (count)
        *count = capture ? stream->captured.after->count : 0;
    return cudaSuccess;
}

static cudaError_t get_info_12(cudaStream_t stream, enum cudaStreamCaptureStatus *status,
                               unsigned long long *id, cudaGraph_t *graph,
                               const cudaGraphNode_t **after, size_t *count)
{
    return cpu_get_info(stream, status, id, graph, after, NULL, count);
}

static cudaError_t cpu_cudaStreamIsCapturing(cudaStream_t stream,
                                             enum cudaStreamCaptureStatus *status)
{
    return cpu_get_info(stream, status, NULL, NULL, NULL, NULL, NULL);
}

RUNTIME_CALL(update_dependencies_12, NEEDS_CONTEXT,
             (cudaStream_t handle, cudaGraphNode_t *after, size_t count, unsigned flags),
             (handle, after, count, flags))
{
    struct stream *stream;
    cudaError_t error = stream_use(handle, &stream);
    if (error)
        return error;
    struct capture *capture = capture_at(stream->captured);
    if (!capture)
        return cudaErrorIllegalState;
    if (flags > cudaStreamSetCaptureDependencies || !graph_has_nodes(capture->graph, after, count))
        return cudaErrorInvalidValue;
    return capture_follow(capture, stream, flags == cudaStreamAddCaptureDependencies, after, count);
}

static cudaError_t update_dependencies(cudaStream_t stream, cudaGraphNode_t *after,
                                       const void *edge_data, size_t count, unsigned flags)
{
    (void)edge_data;
    return cpu_update_dependencies_12(stream, after, count, flags);
}

RUNTIME_CALL(cudaThreadExchangeStreamCaptureMode, NEEDS_DRIVER, (enum cudaStreamCaptureMode * mode),
             (mode))
{
    if (!mode || (unsigned)*mode > cudaStreamCaptureModeRelaxed)
        return cudaErrorInvalidValue;
    *mode = capture_exchange_mode(*mode);
    return cudaSuccess;
}

const struct entry_point capture_entries[] = {
    ENTRY(cudaStreamBeginCapture),
    ENTRY(cudaStreamBeginCaptureToGraph),
    ENTRY(cudaStreamEndCapture),
    ENTRY(cudaStreamIsCapturing),
    ENTRY_AS("cudaStreamGetCaptureInfo", cpu_get_info, 13),
    ENTRY_AS("cudaStreamGetCaptureInfo_v2", get_info_12, 12),
    ENTRY_AS("cudaStreamGetCaptureInfo_v3", cpu_get_info, 12),
    ENTRY_WITH_EDGE_DATA("cudaStreamUpdateCaptureDependencies", cpu_update_dependencies_12,
                         update_dependencies),
    ENTRY(cudaThreadExchangeStreamCaptureMode),
    {0},
};
