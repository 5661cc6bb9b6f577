/* Stream capture: work that is queued becomes the nodes of a graph. A call that a capture forbids
 * also spoils it: it then refuses further work, and yields no graph. */
#ifndef EMULATOR_RUNTIME_CAPTURE_H
#define EMULATOR_RUNTIME_CAPTURE_H

#include "emulator/runtime/operations.h"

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

/* NULL unless it is open. */
struct capture *capture_at(struct capture_point point);
bool capture_is_open(struct capture_point point);

/* Takes over the operation, even if it fails. The stream's capture must be open. */
cudaError_t capture_add(struct stream *stream, struct operation operation);
/* The stream waits for an event that was recorded in a capture, and so becomes part of that. */
cudaError_t capture_join(struct stream *stream, struct capture_point event);
/* The stream is being destroyed. */
void capture_abandon(const struct stream *stream);

/* Each returns success if no capture stands in the way. */
cudaError_t capture_forbid(struct capture_point point, cudaError_t error);
cudaError_t capture_check_use(const struct stream *stream);
cudaError_t capture_check_device_wait(int device);
/* For calls such as cudaMalloc, which a graph would not repeat. */
cudaError_t capture_check_unsafe_call(void);

/* Whether the stream is a legacy one that would have to wait for a capturing stream. */
bool captures_hold_up(const struct stream *stream);

/* With no graph, it makes one. */
cudaError_t capture_begin(cudaStream_t handle, struct graph *graph, const cudaGraphNode_t *after,
                          size_t count, enum cudaStreamCaptureMode mode);
/* The stream's next work follows these nodes, and if `keep`, those that it followed so far. */
cudaError_t capture_follow(struct capture *capture, struct stream *stream, bool keep,
                           const cudaGraphNode_t *nodes, size_t count);
/* Whether the work of every stream that it forked leads back to its origin. */
bool capture_is_joined(const struct capture *capture, const struct stream *origin);
void capture_close(struct capture *capture);
/* This thread's. */
enum cudaStreamCaptureMode capture_exchange_mode(enum cudaStreamCaptureMode mode);

void captures_reset(int device);

#endif
