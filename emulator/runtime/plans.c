#include "emulator/runtime/plans.h"

#include <stdlib.h>
#include <string.h>

#include "emulator/runtime/work_records.h"

#define NO_STEP SIZE_MAX

static void free_plan(struct shared *shared)
{
    struct plan *plan = (struct plan *)shared;
    for (size_t i = 0; i < plan->step_count; i++)
        shared_drop(plan->steps[i].operation.shared);
    free(plan->steps);
    free(plan->edges);
    free(plan);
}

/* With room for that many, and none yet. */
static struct plan *new_plan(size_t steps, size_t edges)
{
    struct plan *plan = malloc(sizeof *plan);
    if (!plan)
        return NULL;
    *plan = (struct plan){.shared = {1, free_plan},
                          .steps = calloc(steps + 1, sizeof *plan->steps),
                          .edges = calloc(edges + 1, sizeof *plan->edges)};
    if (plan->steps && plan->edges)
        return plan;
    free_plan(&plan->shared);
    return NULL;
}

/* Adds no less than the graph needs. */
static void measure(const struct graph *graph, size_t *steps, size_t *edges)
{
    for (size_t i = 0; i < graph->nodes.count; i++) {
        const struct node *node = graph->nodes.items[i];
        *steps += 2;
        *edges += node->dependencies.count + 3;
        if (node->operation.type == cudaGraphNodeTypeGraph)
            measure((const struct graph *)node->operation.shared, steps, edges);
    }
}

/* The step depends on the edges from `first_edge` on. */
static size_t add_step(struct plan *plan, const struct node *node, size_t first_edge)
{
    struct operation operation = {.type = cudaGraphNodeTypeEmpty, .origin = node->operation.origin};
    if (node->operation.type != cudaGraphNodeTypeGraph)
        operation = operation_copy(&node->operation);
    plan->calls_the_host |= operation.type == cudaGraphNodeTypeHost;
    plan->steps[plan->step_count] =
        (struct step){operation, node->handle, false, first_edge, plan->edge_count - first_edge};
    return plan->step_count++;
}

static cudaError_t add_graph(struct plan *plan, const struct graph *graph, size_t opening);

/* Leaves in the node's scratch the step that ends it. */
static cudaError_t add_node(struct plan *plan, struct node *node, size_t opening)
{
    size_t first_edge = plan->edge_count;
    for (size_t i = 0; i < node->dependencies.count; i++)
        plan->edges[plan->edge_count++] = node->dependencies.items[i]->scratch;
    if (opening != NO_STEP)
        plan->edges[plan->edge_count++] = opening;
    node->scratch = add_step(plan, node, first_edge);
    if (node->operation.type != cudaGraphNodeTypeGraph)
        return cudaSuccess;

    const struct graph *child = (const struct graph *)node->operation.shared;
    cudaError_t error = add_graph(plan, child, node->scratch);
    if (error)
        return error;
    first_edge = plan->edge_count;
    plan->edges[plan->edge_count++] = node->scratch;
    for (size_t i = 0; i < child->nodes.count; i++)
        plan->edges[plan->edge_count++] = child->nodes.items[i]->scratch;
    node->scratch = add_step(plan, node, first_edge);
    return cudaSuccess;
}

struct visit {
    struct node *node;
    size_t next_dependency;
};

/* Depth first, from the oldest node on, so that captured work runs in the order of its calls. */
static cudaError_t add_graph(struct plan *plan, const struct graph *graph, size_t opening)
{
    const size_t unseen = NO_STEP, on_path = NO_STEP - 1;
    struct visit *path = calloc(graph->nodes.count + 1, sizeof *path);
    if (!path)
        return cudaErrorMemoryAllocation;
    for (size_t i = 0; i < graph->nodes.count; i++)
        graph->nodes.items[i]->scratch = unseen;
    cudaError_t error = cudaSuccess;
    for (size_t depth = 0, next = 0; !error && (depth || next < graph->nodes.count);) {
        struct visit *top = depth ? &path[depth - 1] : NULL;
        if (top && top->next_dependency == top->node->dependencies.count) {
            error = add_node(plan, path[--depth].node, opening);
            continue;
        }
        struct node *node = top ? top->node->dependencies.items[top->next_dependency++]
                                : graph->nodes.items[next++];
        if (node->scratch == on_path) {
            error = cudaErrorInvalidValue;
        } else if (node->scratch == unseen) {
            node->scratch = on_path;
            path[depth++] = (struct visit){node, 0};
        }
    }
    free(path);
    return error;
}

cudaError_t plan_make(const struct graph *graph, struct plan **plan)
{
    size_t steps = 0, edges = 0;
    measure(graph, &steps, &edges);
    *plan = new_plan(steps, edges);
    if (!*plan)
        return cudaErrorMemoryAllocation;
    cudaError_t error = add_graph(*plan, graph, NO_STEP);
    if (error)
        free_plan(&(*plan)->shared);
    return error;
}

struct plan *plan_copy(const struct plan *original)
{
    struct plan *plan = new_plan(original->step_count, original->edge_count);
    if (!plan)
        return NULL;
    plan->step_count = original->step_count;
    plan->edge_count = original->edge_count;
    plan->calls_the_host = original->calls_the_host;
    memcpy(plan->steps, original->steps, plan->step_count * sizeof *plan->steps);
    memcpy(plan->edges, original->edges, plan->edge_count * sizeof *plan->edges);
    for (size_t i = 0; i < plan->step_count; i++)
        shared_hold(plan->steps[i].operation.shared);
    return plan;
}

static struct trace_graph_node run_step(const struct step *step, struct turn turn)
{
    static const enum trace_operation operations[cudaGraphNodeTypeCount] = {
        [cudaGraphNodeTypeKernel] = TRACE_OP_LAUNCH,
        [cudaGraphNodeTypeMemcpy] = TRACE_OP_COPY,
        [cudaGraphNodeTypeMemset] = TRACE_OP_FILL,
        [cudaGraphNodeTypeHost] = TRACE_OP_STREAM_WORK,
        [cudaGraphNodeTypeWaitEvent] = TRACE_OP_STREAM_AWAIT,
        [cudaGraphNodeTypeEventRecord] = TRACE_OP_EVENT_RECORD,
        [cudaGraphNodeTypeMemAlloc] = TRACE_OP_ALLOCATE,
        [cudaGraphNodeTypeMemFree] = TRACE_OP_FREE,
    };
    const struct operation *operation = &step->operation;
    bool has_event = operation->type == cudaGraphNodeTypeWaitEvent ||
                     operation->type == cudaGraphNodeTypeEventRecord;
    return (struct trace_graph_node){
        .stack = operation->origin.stack,
        .name = operation->origin.name,
        .kernel = operation->origin.kernel,
        .operation = operations[operation->type],
        .event = has_event ? (uintptr_t)operation->event : 0,
        .footprint = step->is_disabled ? 0 : operation_run(operation, turn, true),
        .dependencies = step->edge_count,
    };
}

uint64_t plan_run(const struct plan *plan, struct turn turn)
{
    size_t size =
        plan->step_count * sizeof(struct trace_graph_node) + plan->edge_count * sizeof *plan->edges;
    unsigned char *nodes = malloc(size + 1), *end = nodes;
    if (!nodes) {
        fault_raise(cudaErrorMemoryAllocation);
        return 0;
    }
    for (const struct step *step = plan->steps; step < plan->steps + plan->step_count; step++) {
        struct trace_graph_node node = run_step(step, turn);
        end = mempcpy(end, &node, sizeof node);
        end = mempcpy(end, plan->edges + step->first_edge, step->edge_count * sizeof *plan->edges);
    }
    uint64_t id = work_record_graph(nodes, size);
    free(nodes);
    return id;
}
