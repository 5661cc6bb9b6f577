#include "emulator/runtime/operations.h"

#include <stdlib.h>

#include "emulator/host/watches.h"
#include "emulator/runtime/capture.h"
#include "emulator/runtime/devices.h"
#include "emulator/runtime/events.h"
#include "emulator/runtime/launches.h"
#include "emulator/runtime/ordered_memory.h"
#include "emulator/runtime/plans.h"
#include "emulator/runtime/work_records.h"

struct operation_work {
    struct work work;
    struct operation operation;
    struct work_mark mark;
    bool wants_footprint;
    uint64_t promised; /* the id that its call was given, if it did not run within that call */
};

struct shared *shared_hold(struct shared *shared)
{
    if (shared)
        shared->references++;
    return shared;
}

void shared_drop(struct shared *shared)
{
    if (!shared || --shared->references > 0)
        return;
    if (shared->dispose)
        shared->dispose(shared);
    else
        free(shared);
}

struct origin operation_origin(void)
{
    const struct trace_call *call = runtime_recorder->current_call();
    return call ? (struct origin){call->stack, call->name, call->kernel} : (struct origin){0};
}

struct operation operation_new(enum cudaGraphNodeType type)
{
    return (struct operation){
        .type = type, .device = device_current(), .origin = operation_origin()};
}

struct operation operation_copy(const struct operation *operation)
{
    shared_hold(operation->shared);
    return *operation;
}

cudaError_t operation_replace(struct operation *operation, struct operation replacement)
{
    bool fits = operation->type == replacement.type;
    /* That is an attribute of the node, and none of its parameters. */
    if (fits && operation->type == cudaGraphNodeTypeKernel)
        replacement.kernel.cooperative = operation->kernel.cooperative;
    shared_drop(fits ? operation->shared : replacement.shared);
    if (fits)
        *operation = replacement;
    return fits ? cudaSuccess : cudaErrorInvalidValue;
}

/* Only a callback hears of a fault. */
static void run_host_function(const struct host_function *host)
{
    cudaError_t status = fault_raised();
    runtime_unlock();
    if (host->callback)
        host->callback(host->stream, status, host->data);
    else if (!status)
        host->function(host->data);
    runtime_lock();
}

static void run_on_device(const struct operation *operation, struct turn turn,
                          struct footprint *footprint)
{
    switch (operation->type) {
    case cudaGraphNodeTypeKernel:
        launch_run(operation, footprint);
        break;
    case cudaGraphNodeTypeMemcpy:
    case cudaGraphNodeTypeMemset:
        fault_raise(transfer_run(&operation->transfer, footprint));
        break;
    case cudaGraphNodeTypeEventRecord:
        event_stamp(operation->event, turn.ticket);
        break;
    case cudaGraphNodeTypeMemAlloc:
    case cudaGraphNodeTypeMemFree:
        ordered_run(operation, footprint);
        break;
    default:
        break;
    }
}

uint64_t operation_run(const struct operation *operation, struct turn turn, bool wants_footprint)
{
    static struct footprint footprint;
    if (operation->type == cudaGraphNodeTypeHost) {
        run_host_function(&operation->host);
        return 0;
    }
    if (fault_raised())
        return 0;
    footprint.count = footprint.flags = 0;
    run_on_device(operation, turn, &footprint);
    watches_add(&footprint, operation->origin, turn.mark);
    bool says_something = footprint.count || operation->type == cudaGraphNodeTypeKernel;
    return wants_footprint && says_something ? work_record_footprint(&footprint) : 0;
}

static void run_work(struct work *queued)
{
    const struct operation_work *work = (const struct operation_work *)queued;
    const struct operation *operation = &work->operation;
    struct turn turn = {queued->ticket, work->mark};
    uint64_t id = operation->type == cudaGraphNodeTypeGraph
                      ? plan_run((const struct plan *)operation->shared, turn)
                      : operation_run(operation, turn, work->wants_footprint);
    if (id && work->promised)
        work_record_alias(work->promised, id);
    else if (id)
        runtime_recorder->current_call()->work = id;
    shared_drop(operation->shared);
}

/* The record of a plain copy, fill or free already says which bytes it touches. */
static bool wants_footprint(const struct operation *operation, const struct trace_call *call)
{
    const uint64_t indirect = TRACE_CALL_SYMBOL | TRACE_CALL_TO_ARRAY | TRACE_CALL_FROM_ARRAY;
    return call && (operation->type == cudaGraphNodeTypeKernel ||
                    operation->type == cudaGraphNodeTypeGraph || call->flags & indirect);
}

cudaError_t operation_run_in_call(const struct operation *operation)
{
    struct trace_call *call = runtime_recorder->current_call();
    uint64_t id = operation_run(operation, (struct turn){0}, wants_footprint(operation, call));
    if (id)
        call->work = id;
    return fault_reveal();
}

static bool calls_the_host(const struct operation *operation)
{
    return operation->type == cudaGraphNodeTypeHost ||
           (operation->type == cudaGraphNodeTypeGraph &&
            ((const struct plan *)operation->shared)->calls_the_host);
}

cudaError_t operation_queue(struct stream *stream, struct operation operation, uint64_t awaited,
                            uint64_t *ticket)
{
    struct operation_work *work = malloc(sizeof *work);
    if (!work) {
        shared_drop(operation.shared);
        return cudaErrorMemoryAllocation;
    }
    struct trace_call *call = runtime_recorder->current_call();
    *work = (struct operation_work){
        .work = {.run = run_work,
                 .stream = stream->order,
                 .awaited = awaited,
                 .host_function = calls_the_host(&operation)},
        .operation = operation,
        .mark = pending_add(stream->order, &stream->clock),
        .wants_footprint = wants_footprint(&operation, call),
    };
    /* It may wake a thread of the program, by means that we cannot see. */
    if (work->work.host_function)
        pending_end(&stream->clock);
    if (work->wants_footprint && !queue_runs_at_once(&work->work))
        call->work = work->promised = work_promise_id();
    cudaError_t error = queue_submit(&work->work, ticket);
    if (error) {
        shared_drop(operation.shared);
        free(work);
    }
    return error;
}

cudaError_t operation_submit(struct stream *stream, struct operation operation)
{
    return capture_is_open(stream->captured) ? capture_add(stream, operation)
                                             : operation_queue(stream, operation, 0, NULL);
}
