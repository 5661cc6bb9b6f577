/* Executable graphs: making, updating and launching them. */
#include <string.h>

#include "emulator/runtime/capture.h"
#include "emulator/runtime/events.h"
#include "emulator/runtime/handles.h"
#include "emulator/runtime/ordered_memory.h"
#include "emulator/runtime/plans.h"

struct executable {
    struct plan *plan;
    unsigned long long flags;
    /* Its launches run one after another, whatever their streams. */
    uint64_t latest_ticket;
    struct work_clock latest;
};

static cudaError_t instantiate(cudaGraphExec_t *handle, cudaGraph_t of, unsigned long long flags)
{
    const unsigned long long known = cudaGraphInstantiateFlagAutoFreeOnLaunch |
                                     cudaGraphInstantiateFlagDeviceLaunch |
                                     cudaGraphInstantiateFlagUseNodePriority;
    struct graph *graph = handle_find(HANDLE_GRAPH, of);
    if (!handle || !graph || flags & ~known)
        return cudaErrorInvalidValue;
    if (graph->has_memory_nodes && handle_find(HANDLE_EXECUTABLE, graph->executable))
        return cudaErrorNotSupported;
    struct plan *plan;
    cudaError_t error = plan_make(graph, &plan);
    if (error)
        return error;
    struct executable *made = handle_create(HANDLE_EXECUTABLE, sizeof *made, (void **)handle);
    if (!made) {
        shared_drop(&plan->shared);
        return cudaErrorMemoryAllocation;
    }
    made->plan = plan;
    made->flags = flags;
    graph->executable = *handle;
    return cudaSuccess;
}

RUNTIME_CALL(cudaGraphInstantiate, NEEDS_CONTEXT,
             (cudaGraphExec_t * handle, cudaGraph_t graph, unsigned long long flags),
             (handle, graph, flags))
{
    return instantiate(handle, graph, flags);
}

RUNTIME_CALL(cudaGraphInstantiateWithParams, NEEDS_CONTEXT,
             (cudaGraphExec_t * handle, cudaGraph_t graph, cudaGraphInstantiateParams *wanted),
             (handle, graph, wanted))
{
    if (!wanted)
        return cudaErrorInvalidValue;
    cudaError_t error = instantiate(handle, graph, wanted->flags & ~cudaGraphInstantiateFlagUpload);
    wanted->errNode_out = NULL;
    wanted->result_out = error ? cudaGraphInstantiateError : cudaGraphInstantiateSuccess;
    return error;
}

RUNTIME_CALL(cudaGraphExecDestroy, NEEDS_CONTEXT, (cudaGraphExec_t handle), (handle))
{
    const struct executable *executable = handle_find(HANDLE_EXECUTABLE, handle);
    if (!executable)
        return cudaErrorInvalidValue;
    shared_drop(&executable->plan->shared);
    handle_destroy(HANDLE_EXECUTABLE, handle);
    return cudaSuccess;
}

RUNTIME_CALL(cudaGraphExecGetFlags, NEEDS_CONTEXT,
             (cudaGraphExec_t handle, unsigned long long *flags), (handle, flags))
{
    const struct executable *executable = handle_find(HANDLE_EXECUTABLE, handle);
    if (!executable || !flags)
        return cudaErrorInvalidValue;
    *flags = executable->flags;
    return cudaSuccess;
}

cudaError_t executable_step(cudaGraphExec_t handle, cudaGraphNode_t node, struct step **step)
{
    struct executable *executable = handle_find(HANDLE_EXECUTABLE, handle);
    if (!executable)
        return cudaErrorInvalidValue;
    struct plan *plan = executable->plan;
    if (plan->shared.references > 1) {
        if (!(plan = plan_copy(plan)))
            return cudaErrorMemoryAllocation;
        shared_drop(&executable->plan->shared);
        executable->plan = plan;
    }
    for (*step = plan->steps; *step < plan->steps + plan->step_count; ++*step)
        if ((*step)->node == node)
            return cudaSuccess;
    return cudaErrorInvalidValue;
}

static cudaError_t find_switch(cudaGraphExec_t handle, cudaGraphNode_t node, struct step **step)
{
    cudaError_t error = executable_step(handle, node, step);
    return error || (*step)->operation.type <= cudaGraphNodeTypeMemset ? error
                                                                       : cudaErrorInvalidValue;
}

RUNTIME_CALL(cudaGraphNodeSetEnabled, NEEDS_CONTEXT,
             (cudaGraphExec_t handle, cudaGraphNode_t node, unsigned enabled),
             (handle, node, enabled))
{
    struct step *step;
    cudaError_t error = find_switch(handle, node, &step);
    if (!error)
        step->is_disabled = !enabled;
    return error;
}

RUNTIME_CALL(cudaGraphNodeGetEnabled, NEEDS_CONTEXT,
             (cudaGraphExec_t handle, cudaGraphNode_t node, unsigned *enabled),
             (handle, node, enabled))
{
    struct step *step;
    cudaError_t error = find_switch(handle, node, &step);
    return error ? error : call_answer((int *)enabled, !step->is_disabled);
}

static cudaGraphExecUpdateResultInfo compare(const struct plan *old, const struct plan *new)
{
    if (old->step_count != new->step_count)
        return (cudaGraphExecUpdateResultInfo){.result = cudaGraphExecUpdateErrorTopologyChanged};
    for (size_t i = 0; i < new->step_count; i++) {
        const struct step *was = &old->steps[i], *is = &new->steps[i];
        cudaGraphExecUpdateResultInfo difference = {.errorNode = is->node};
        if (was->edge_count != is->edge_count ||
            memcmp(old->edges + was->first_edge, new->edges + is->first_edge,
                   is->edge_count * sizeof *new->edges) != 0)
            difference.result = cudaGraphExecUpdateErrorTopologyChanged;
        else if (was->operation.type != is->operation.type)
            difference.result = cudaGraphExecUpdateErrorNodeTypeChanged;
        if (difference.result)
            return difference;
    }
    return (cudaGraphExecUpdateResultInfo){.result = cudaGraphExecUpdateSuccess};
}

RUNTIME_CALL(cudaGraphExecUpdate, NEEDS_CONTEXT,
             (cudaGraphExec_t handle, cudaGraph_t to, cudaGraphExecUpdateResultInfo *outcome),
             (handle, to, outcome))
{
    struct executable *executable = handle_find(HANDLE_EXECUTABLE, handle);
    const struct graph *graph = handle_find(HANDLE_GRAPH, to);
    if (!outcome)
        return cudaErrorInvalidValue;
    *outcome = (cudaGraphExecUpdateResultInfo){.result = cudaGraphExecUpdateError};
    struct plan *plan;
    cudaError_t error = executable && graph ? plan_make(graph, &plan) : cudaErrorInvalidValue;
    if (error)
        return error;
    *outcome = compare(executable->plan, plan);
    if (outcome->result) {
        shared_drop(&plan->shared);
        return cudaErrorGraphExecUpdateFailure;
    }
    /* Its steps are still named by the nodes that it was made from. */
    for (size_t i = 0; i < plan->step_count; i++) {
        plan->steps[i].node = executable->plan->steps[i].node;
        plan->steps[i].is_disabled = executable->plan->steps[i].is_disabled;
    }
    shared_drop(&executable->plan->shared);
    executable->plan = plan;
    return cudaSuccess;
}

static cudaError_t find_to_launch(cudaGraphExec_t handle, cudaStream_t on, struct stream **stream)
{
    cudaError_t error =
        handle_find(HANDLE_EXECUTABLE, handle) ? stream_use(on, stream) : cudaErrorInvalidValue;
    return error ? error : capture_forbid((*stream)->captured, cudaErrorStreamCaptureUnsupported);
}

RUNTIME_CALL(cudaGraphUpload, NEEDS_CONTEXT, (cudaGraphExec_t handle, cudaStream_t on),
             (handle, on))
{
    struct stream *stream;
    return find_to_launch(handle, on, &stream);
}

/* The whole graph follows the events that its nodes wait for, and precedes those they record. */
static cudaError_t prepare_steps(const struct executable *executable, struct stream *stream)
{
    const struct plan *plan = executable->plan;
    bool frees_itself = executable->flags & cudaGraphInstantiateFlagAutoFreeOnLaunch;
    cudaError_t error = cudaSuccess;
    for (size_t i = 0; !error && i < plan->step_count; i++) {
        const struct operation *operation = &plan->steps[i].operation;
        if (operation->type == cudaGraphNodeTypeWaitEvent)
            error = event_await(operation->event, stream);
        else if (operation->type == cudaGraphNodeTypeMemAlloc ||
                 operation->type == cudaGraphNodeTypeMemFree)
            error = ordered_claim(operation, frees_itself);
    }
    return error;
}

RUNTIME_CALL(cudaGraphLaunch, NEEDS_CONTEXT, (cudaGraphExec_t handle, cudaStream_t on),
             (handle, on))
{
    struct stream *stream;
    struct executable *executable = handle_find(HANDLE_EXECUTABLE, handle);
    cudaError_t error = find_to_launch(handle, on, &stream);
    if (!error)
        error = prepare_steps(executable, stream);
    if (error)
        return error;
    const struct plan *plan = executable->plan;
    struct operation launch = operation_new(cudaGraphNodeTypeGraph);
    launch.shared = shared_hold(&executable->plan->shared);
    pending_follow(stream->order, &stream->clock, &executable->latest);
    error = operation_queue(stream, launch, executable->latest_ticket, &executable->latest_ticket);
    executable->latest = stream->clock;
    for (size_t i = 0; !error && i < plan->step_count; i++)
        if (plan->steps[i].operation.type == cudaGraphNodeTypeEventRecord)
            error = event_record(plan->steps[i].operation.event, stream, executable->latest_ticket);
    return error;
}

const struct entry_point executable_entries[] = {
    ENTRY(cudaGraphInstantiate),
    ENTRY_AS("cudaGraphInstantiateWithFlags", cpu_cudaGraphInstantiate, 0),
    ENTRY(cudaGraphInstantiateWithParams),
    ENTRY(cudaGraphExecDestroy),
    ENTRY(cudaGraphExecGetFlags),
    ENTRY(cudaGraphNodeSetEnabled),
    ENTRY(cudaGraphNodeGetEnabled),
    ENTRY(cudaGraphExecUpdate),
    ENTRY(cudaGraphUpload),
    ENTRY(cudaGraphLaunch),
    {0},
};
