/* One piece of work, as a value: it is queued on a stream, or kept in a graph and run
 * many times. */
#ifndef EMULATOR_RUNTIME_OPERATIONS_H
#define EMULATOR_RUNTIME_OPERATIONS_H

#include "emulator/footprint.h"
#include "emulator/runtime/streams.h"
#include "emulator/runtime/transfers.h"

/* The first member of whatever the copies of an operation share. */
struct shared {
    size_t references;
    void (*dispose)(struct shared *shared); /* NULL: free() it */
};

struct shared *shared_hold(struct shared *shared);
void shared_drop(struct shared *shared);

/* The call that an operation came from, as ids of the trace. */
struct origin {
    uint64_t stack, name, kernel;
};

struct kernel_launch {
    const void *stub;
    dim3 grid, block;
    size_t shared_bytes;
    bool cooperative;
};

struct host_function {
    cudaHostFn_t function;
    cudaStreamCallback_t callback;
    cudaStream_t stream;
    void *data;
};

struct operation {
    /* A graph's type stands for its launch on a stream, and for a child in another graph. */
    enum cudaGraphNodeType type;
    int device;
    struct origin origin;
    struct shared *shared; /* arguments, staged bytes, a graph, a plan or memory; may be NULL */
    union {
        struct kernel_launch kernel;
        struct transfer transfer;
        struct host_function host;
        cudaEvent_t event;
        struct {
            uint64_t address, size;
        } memory;
    };
};

/* What running an operation needs to know of its place on a stream. */
struct turn {
    uint64_t ticket;
    struct work_mark mark;
};

/* Of the call in progress; the operation is on the current device. */
struct origin operation_origin(void);
struct operation operation_new(enum cudaGraphNodeType type);
struct operation operation_copy(const struct operation *operation);

/* Takes over the replacement, even if it fails because that is of another type. */
cudaError_t operation_replace(struct operation *operation, struct operation replacement);

/* Takes over the operation, even if it fails: queues it, or adds it to the stream's capture. */
cudaError_t operation_submit(struct stream *stream, struct operation operation);
/* Queues it whatever the stream's capture. It also follows the work with the ticket `awaited`, if
 * that is not 0. `ticket` may be NULL. */
cudaError_t operation_queue(struct stream *stream, struct operation operation, uint64_t awaited,
                            uint64_t *ticket);

/* For a copy or fill whose call has waited for its turn. */
cudaError_t operation_run_in_call(const struct operation *operation);

/* Runs anything but a graph. Returns the id of its footprint if that is wanted, else 0. A host
 * function drops the lock meanwhile. */
uint64_t operation_run(const struct operation *operation, struct turn turn, bool wants_footprint);

#endif
