#include "emulator/runtime/capture.h"

#include <stdlib.h>
#include <string.h>

#include "emulator/runtime/graphs.h"
#include "emulator/runtime/handles.h"

static struct capture *captures;
static uint64_t last_id;
static _Thread_local enum cudaStreamCaptureMode thread_mode = cudaStreamCaptureModeGlobal;

struct capture *capture_at(struct capture_point point)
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

cudaError_t capture_follow(struct capture *capture, struct stream *stream, bool keep,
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
    return capture_follow(capture, stream, false, &added, 1);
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
    return capture_follow(capture, stream, own != NULL, event.after->nodes, event.after->count);
}

void capture_close(struct capture *capture)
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
        capture_close(capture);
}

void captures_reset(int device)
{
    for (struct capture *capture = captures, *next; capture; capture = next) {
        next = capture->next;
        if (capture->origin.device == device)
            capture_close(capture);
    }
}

cudaError_t capture_begin(cudaStream_t handle, struct graph *graph, const cudaGraphNode_t *after,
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
    error = capture_follow(capture, stream, false, after, count);
    if (error)
        capture_close(capture);
    return error;
}

bool capture_is_joined(const struct capture *capture, const struct stream *origin)
{
    for (size_t i = 0; i < capture->graph->nodes.count; i++) {
        const struct node *node = capture->graph->nodes.items[i];
        if (node->captured_on && node->captured_on != origin->order.id && !node->dependents.count &&
            !has_node(origin->captured.after, node->handle))
            return false;
    }
    return true;
}

bool captures_hold_up(const struct stream *stream)
{
    for (const struct capture *capture = captures; capture; capture = capture->next)
        if (holds_up_legacy(capture, stream))
            return true;
    return false;
}

enum cudaStreamCaptureMode capture_exchange_mode(enum cudaStreamCaptureMode mode)
{
    enum cudaStreamCaptureMode before = thread_mode;
    thread_mode = mode;
    return before;
}
