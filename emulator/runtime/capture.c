#include "emulator/runtime/capture.h"

#include <stdlib.h>
#include <string.h>

#include "emulator/runtime/graphs.h"
#include "emulator/runtime/handles.h"

/* Never changed, so streams and events can share one. It lives as long as its capture. */
struct node_set {
    struct node_set *older;
    size_t count;
    cudaGraphNode_t nodes[];
};

struct capture {
    struct capture *next;
    uint64_t id;
    struct graph *graph;
    bool owns_graph;
    struct stream_order origin;
    enum cudaStreamCaptureMode mode;
    pthread_t thread;
    bool has_blocking_stream;
    bool is_spoilt;
    struct node_set *sets;
};

static struct capture *captures;
static uint64_t last_id;
static _Thread_local enum cudaStreamCaptureMode thread_mode = cudaStreamCaptureModeGlobal;

static struct capture *capture_at(struct capture_point point)
{
    struct capture *capture = captures;
    while (capture && capture->id != point.capture)
        capture = capture->next;
    return capture;
}

bool capture_is_open(struct capture_point point)
{
    return capture_at(point) != NULL;
}

static cudaError_t spoil(struct capture *capture, cudaError_t error)
{
    capture->is_spoilt = true;
    return error;
}

cudaError_t capture_forbid(struct capture_point point, cudaError_t error)
{
    struct capture *capture = capture_at(point);
    return capture ? spoil(capture, error) : cudaSuccess;
}

static bool holds_up_legacy(const struct capture *capture, const struct stream *stream)
{
    return stream->order.is_legacy && capture->has_blocking_stream &&
           capture->origin.device == stream->order.device;
}

cudaError_t capture_check_use(const struct stream *stream)
{
    cudaError_t error = cudaSuccess;
    for (struct capture *capture = captures; capture; capture = capture->next) {
        if (holds_up_legacy(capture, stream))
            error = spoil(capture, cudaErrorStreamCaptureImplicit);
        else if (capture->id == stream->captured.capture && capture->is_spoilt)
            error = cudaErrorStreamCaptureInvalidated;
    }
    return error;
}

cudaError_t capture_check_device_wait(int device)
{
    cudaError_t error = cudaSuccess;
    for (struct capture *capture = captures; capture; capture = capture->next)
        if (capture->origin.device == device)
            error = spoil(capture, cudaErrorStreamCaptureUnsupported);
    return error;
}

cudaError_t capture_check_unsafe_call(void)
{
    cudaError_t error = cudaSuccess;
    for (struct capture *capture = captures; capture; capture = capture->next) {
        bool is_strict = pthread_equal(capture->thread, pthread_self())
                             ? capture->mode != cudaStreamCaptureModeRelaxed &&
                                   thread_mode != cudaStreamCaptureModeRelaxed
                             : capture->mode == cudaStreamCaptureModeGlobal &&
                                   thread_mode == cudaStreamCaptureModeGlobal;
        if (is_strict)
            error = spoil(capture, cudaErrorStreamCaptureUnsupported);
    }
    return error;
}

static bool has_node(const struct node_set *set, cudaGraphNode_t node)
{
    for (size_t i = 0; i < set->count; i++)
        if (set->nodes[i] == node)
            return true;
    return false;
}

/* The stream's next work follows these nodes, and if `keep`, those that it followed so far. */
static cudaError_t follow(struct capture *capture, struct stream *stream, bool keep,
                          const cudaGraphNode_t *nodes, size_t count)
{
    const struct node_set *kept = keep ? stream->captured.after : &(struct node_set){0};
    struct node_set *set = malloc(sizeof *set + (kept->count + count) * sizeof(void *));
    if (!set)
        return spoil(capture, cudaErrorMemoryAllocation);
    *set = (struct node_set){capture->sets, kept->count};
    memcpy(set->nodes, kept->nodes, kept->count * sizeof(void *));
    for (size_t i = 0; i < count; i++)
        if (!has_node(kept, nodes[i]))
            set->nodes[set->count++] = nodes[i];
    capture->sets = set;
    capture->has_blocking_stream |= stream->order.blocking;
    stream->captured = (struct capture_point){capture->id, set};
    return cudaSuccess;
}

cudaError_t capture_add(struct stream *stream, struct operation operation)
{
    struct capture *capture = capture_at(stream->captured);
    const struct node_set *after = stream->captured.after;
    cudaGraphNode_t added;
    cudaError_t error = graph_add(capture->graph, after->nodes, after->count, operation, &added);
    if (error)
        return spoil(capture, error);
    ((struct node *)handle_find(HANDLE_NODE, added))->captured_on = stream->order.id;
    return follow(capture, stream, false, &added, 1);
}

cudaError_t capture_join(struct stream *stream, struct capture_point event)
{
    struct capture *capture = capture_at(event), *own = capture_at(stream->captured);
    if (!capture)
        return cudaErrorInvalidValue;
    if (stream->order.is_legacy)
        return spoil(capture, cudaErrorStreamCaptureImplicit);
    if (own && own != capture)
        return spoil(own, spoil(capture, cudaErrorStreamCaptureMerge));
    return follow(capture, stream, own != NULL, event.after->nodes, event.after->count);
}

static void close_capture(struct capture *capture)
{
    struct capture **link = &captures;
    while (*link != capture)
        link = &(*link)->next;
    *link = capture->next;
    while (capture->sets) {
        struct node_set *set = capture->sets;
        capture->sets = set->older;
        free(set);
    }
    capture->graph->is_captured = false;
    for (size_t i = 0; i < capture->graph->nodes.count; i++)
        capture->graph->nodes.items[i]->captured_on = 0;
    if (capture->owns_graph)
        shared_drop(&capture->graph->shared);
    free(capture);
}

void capture_abandon(const struct stream *stream)
{
    struct capture *capture = capture_at(stream->captured);
    if (capture && capture->origin.id == stream->order.id)
        close_capture(capture);
}

void captures_reset(int device)
{
    for (struct capture *capture = captures, *next; capture; capture = next) {
        next = capture->next;
        if (capture->origin.device == device)
            close_capture(capture);
    }
}

/* With no graph, it makes one. */
static cudaError_t begin(cudaStream_t handle, struct graph *graph, const cudaGraphNode_t *after,
                         size_t count, enum cudaStreamCaptureMode mode)
{
    struct stream *stream;
    cudaError_t error = stream_find(handle, &stream);
    if (error || (unsigned)mode > cudaStreamCaptureModeRelaxed)
        return error ? error : cudaErrorInvalidValue;
    if (stream->order.is_legacy)
        return cudaErrorStreamCaptureUnsupported;
    if (capture_is_open(stream->captured) || (graph && graph->is_captured))
        return cudaErrorIllegalState;
    struct capture *capture = malloc(sizeof *capture);
    if (capture)
        *capture = (struct capture){.next = captures,
                                    .id = ++last_id,
                                    .graph = graph ? graph : graph_create(),
                                    .owns_graph = !graph,
                                    .origin = stream->order,
                                    .mode = mode,
                                    .thread = pthread_self()};
    if (!capture || !capture->graph) {
        free(capture);
        return cudaErrorMemoryAllocation;
    }
    captures = capture;
    capture->graph->is_captured = true;
    error = follow(capture, stream, false, after, count);
    if (error)
        close_capture(capture);
    return error;
}

RUNTIME_CALL(cudaStreamBeginCapture, NEEDS_CONTEXT,
             (cudaStream_t stream, enum cudaStreamCaptureMode mode), (stream, mode))
{
    return begin(stream, NULL, NULL, 0, mode);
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
    return begin(stream, graph, after, count, mode);
}

static bool is_joined(const struct capture *capture, const struct stream *origin)
{
    for (size_t i = 0; i < capture->graph->nodes.count; i++) {
        const struct node *node = capture->graph->nodes.items[i];
        if (node->captured_on && node->captured_on != origin->order.id && !node->dependents.count &&
            !has_node(origin->captured.after, node->handle))
            return false;
    }
    return true;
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
        return spoil(capture, cudaErrorStreamCaptureUnmatched);
    if (capture->mode != cudaStreamCaptureModeRelaxed &&
        !pthread_equal(capture->thread, pthread_self()))
        error = cudaErrorStreamCaptureWrongThread;
    else if (capture->is_spoilt)
        error = cudaErrorStreamCaptureInvalidated;
    else if (!is_joined(capture, stream))
        error = cudaErrorStreamCaptureUnjoined;
    if (graph) {
        *graph = error ? NULL : capture->graph->handle;
        capture->owns_graph &= error != cudaSuccess;
    }
    close_capture(capture);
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
    for (const struct capture *other = captures; other; other = other->next)
        if (holds_up_legacy(other, stream))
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
    return follow(capture, stream, flags == cudaStreamAddCaptureDependencies, after, count);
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
    enum cudaStreamCaptureMode before = thread_mode;
    thread_mode = *mode;
    *mode = before;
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
