/* The shape of a graph: its nodes and edges. Edge data is accepted, and makes a full dependency. */
#include "emulator/runtime/graphs.h"

#include <stdlib.h>
#include <string.h>

#include "emulator/runtime/handles.h"

static bool make_room(struct node_list *list)
{
    if (list->count < list->capacity)
        return true;
    size_t capacity = list->capacity ? 2 * list->capacity : 2;
    struct node **items = reallocarray(list->items, capacity, sizeof(void *));
    if (items)
        *list = (struct node_list){items, list->count, capacity};
    return items != NULL;
}

/* The list's count if it is not there. */
static size_t position_in(const struct node_list *list, const struct node *node)
{
    size_t position = 0;
    while (position < list->count && list->items[position] != node)
        position++;
    return position;
}

static void take_out(struct node_list *list, const struct node *node)
{
    size_t position = position_in(list, node);
    list->count--;
    memmove(&list->items[position], &list->items[position + 1],
            (list->count - position) * sizeof(void *));
}

static bool link_nodes(struct node *from, struct node *to)
{
    if (!make_room(&from->dependents) || !make_room(&to->dependencies))
        return false;
    from->dependents.items[from->dependents.count++] = to;
    to->dependencies.items[to->dependencies.count++] = from;
    return true;
}

static void unlink_nodes(struct node *from, struct node *to)
{
    take_out(&from->dependents, to);
    take_out(&to->dependencies, from);
}

static void free_node(struct node *node)
{
    shared_drop(node->operation.shared);
    free(node->dependencies.items);
    free(node->dependents.items);
    handle_destroy(HANDLE_NODE, node->handle);
}

static void remove_node(struct node *node)
{
    while (node->dependencies.count)
        unlink_nodes(node->dependencies.items[0], node);
    while (node->dependents.count)
        unlink_nodes(node, node->dependents.items[0]);
    take_out(&node->graph->nodes, node);
    free_node(node);
}

static void free_graph(struct shared *shared)
{
    struct graph *graph = (struct graph *)shared;
    for (size_t i = 0; i < graph->nodes.count; i++)
        free_node(graph->nodes.items[i]);
    free(graph->nodes.items);
    handle_destroy(HANDLE_GRAPH, graph->handle);
}

struct graph *graph_create(void)
{
    cudaGraph_t handle;
    struct graph *graph = handle_create(HANDLE_GRAPH, sizeof *graph, (void **)&handle);
    if (graph)
        *graph = (struct graph){.shared = {1, free_graph}, .handle = handle};
    return graph;
}

/* Takes over the operation, even if it fails. */
static struct node *new_node(struct graph *graph, struct operation operation)
{
    cudaGraphNode_t handle;
    struct node *node = make_room(&graph->nodes)
                            ? handle_create(HANDLE_NODE, sizeof *node, (void **)&handle)
                            : NULL;
    if (!node) {
        shared_drop(operation.shared);
        return NULL;
    }
    *node = (struct node){.handle = handle, .graph = graph, .operation = operation};
    graph->has_memory_nodes |=
        operation.type == cudaGraphNodeTypeMemAlloc || operation.type == cudaGraphNodeTypeMemFree;
    return graph->nodes.items[graph->nodes.count++] = node;
}

static struct node *node_of(const struct graph *graph, cudaGraphNode_t handle)
{
    struct node *node = handle_find(HANDLE_NODE, handle);
    return node && node->graph == graph ? node : NULL;
}

bool graph_has_nodes(const struct graph *graph, const cudaGraphNode_t *nodes, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        struct node *node = nodes ? node_of(graph, nodes[i]) : NULL;
        if (!node)
            return false;
        node->scratch = i;
    }
    for (size_t i = 0; i < count; i++)
        if (node_of(graph, nodes[i])->scratch != i)
            return false;
    return true;
}

cudaError_t graph_add(struct graph *graph, const cudaGraphNode_t *dependencies, size_t count,
                      struct operation operation, cudaGraphNode_t *added)
{
    struct node *node = new_node(graph, operation);
    if (!node)
        return cudaErrorMemoryAllocation;
    for (size_t i = 0; i < count; i++) {
        if (!link_nodes(node_of(graph, dependencies[i]), node)) {
            remove_node(node);
            return cudaErrorMemoryAllocation;
        }
    }
    *added = node->handle;
    return cudaSuccess;
}

static bool clone_node(struct graph *clone, const struct node *original)
{
    struct operation operation = original->operation;
    struct graph *child = NULL;
    if (operation.type == cudaGraphNodeTypeGraph) {
        if (graph_clone((const struct graph *)operation.shared, &child))
            return false;
        child->is_child = true;
    }
    operation.shared = child ? &child->shared : shared_hold(operation.shared);
    struct node *node = new_node(clone, operation);
    if (node)
        node->cloned_from = original->handle;
    return node != NULL;
}

cudaError_t graph_clone(const struct graph *original, struct graph **clone)
{
    if (original->has_memory_nodes)
        return cudaErrorNotSupported;
    struct graph *graph = graph_create();
    if (!graph)
        return cudaErrorMemoryAllocation;
    const struct node_list *nodes = &original->nodes;
    bool is_whole = true;
    for (size_t i = 0; is_whole && i < nodes->count; i++) {
        nodes->items[i]->scratch = i;
        is_whole = clone_node(graph, nodes->items[i]);
    }
    for (size_t i = 0; is_whole && i < nodes->count; i++) {
        const struct node_list *before = &nodes->items[i]->dependencies;
        for (size_t j = 0; is_whole && j < before->count; j++)
            is_whole =
                link_nodes(graph->nodes.items[before->items[j]->scratch], graph->nodes.items[i]);
    }
    if (!is_whole) {
        free_graph(&graph->shared);
        return cudaErrorMemoryAllocation;
    }
    *clone = graph;
    return cudaSuccess;
}

RUNTIME_CALL(cudaGraphCreate, NEEDS_CONTEXT, (cudaGraph_t * handle, unsigned flags),
             (handle, flags))
{
    if (!handle || flags)
        return cudaErrorInvalidValue;
    const struct graph *graph = graph_create();
    if (graph)
        *handle = graph->handle;
    return graph ? cudaSuccess : cudaErrorMemoryAllocation;
}

RUNTIME_CALL(cudaGraphDestroy, NEEDS_CONTEXT, (cudaGraph_t handle), (handle))
{
    struct graph *graph = handle_find(HANDLE_GRAPH, handle);
    if (!graph || graph->is_child)
        return cudaErrorInvalidValue;
    if (graph->is_captured)
        return cudaErrorIllegalState;
    shared_drop(&graph->shared);
    return cudaSuccess;
}

RUNTIME_CALL(cudaGraphClone, NEEDS_CONTEXT, (cudaGraph_t * handle, cudaGraph_t of), (handle, of))
{
    struct graph *clone;
    const struct graph *original = handle_find(HANDLE_GRAPH, of);
    cudaError_t error = handle && original ? graph_clone(original, &clone) : cudaErrorInvalidValue;
    if (!error)
        *handle = clone->handle;
    return error;
}

RUNTIME_CALL(cudaGraphDestroyNode, NEEDS_CONTEXT, (cudaGraphNode_t handle), (handle))
{
    struct node *node = handle_find(HANDLE_NODE, handle);
    if (!node)
        return cudaErrorInvalidValue;
    if (node->graph->has_memory_nodes || node->graph->is_captured)
        return cudaErrorNotSupported;
    remove_node(node);
    return cudaSuccess;
}

static bool has_edge(const struct node *from, const struct node *to)
{
    return position_in(&to->dependencies, from) < to->dependencies.count;
}

RUNTIME_CALL(change_edges, NEEDS_CONTEXT,
             (cudaGraph_t handle, const cudaGraphNode_t *from, const cudaGraphNode_t *to,
              size_t count, bool add),
             (handle, from, to, count, add))
{
    const struct graph *graph = handle_find(HANDLE_GRAPH, handle);
    if (!graph || (count && (!from || !to)))
        return cudaErrorInvalidValue;
    if (!add && graph->has_memory_nodes)
        return cudaErrorNotSupported;
    for (size_t i = 0; i < count; i++) {
        struct node *first = node_of(graph, from[i]), *second = node_of(graph, to[i]);
        if (!first || !second || first == second || has_edge(first, second) == add)
            return cudaErrorInvalidValue;
        if (!add)
            unlink_nodes(first, second);
        else if (!link_nodes(first, second))
            return cudaErrorMemoryAllocation;
    }
    return cudaSuccess;
}

static cudaError_t add_edges_12(cudaGraph_t graph, const cudaGraphNode_t *from,
                                const cudaGraphNode_t *to, size_t count)
{
    return cpu_change_edges(graph, from, to, count, true);
}

static cudaError_t remove_edges_12(cudaGraph_t graph, const cudaGraphNode_t *from,
                                   const cudaGraphNode_t *to, size_t count)
{
    return cpu_change_edges(graph, from, to, count, false);
}

static cudaError_t add_edges(cudaGraph_t graph, const cudaGraphNode_t *from,
                             const cudaGraphNode_t *to, const void *edge_data, size_t count)
{
    (void)edge_data;
    return add_edges_12(graph, from, to, count);
}

static cudaError_t remove_edges(cudaGraph_t graph, const cudaGraphNode_t *from,
                                const cudaGraphNode_t *to, const void *edge_data, size_t count)
{
    (void)edge_data;
    return remove_edges_12(graph, from, to, count);
}

const struct entry_point graph_entries[] = {
    ENTRY(cudaGraphCreate),
    ENTRY(cudaGraphDestroy),
    ENTRY(cudaGraphClone),
    ENTRY(cudaGraphDestroyNode),
    ENTRY_WITH_EDGE_DATA("cudaGraphAddDependencies", add_edges_12, add_edges),
    ENTRY_WITH_EDGE_DATA("cudaGraphRemoveDependencies", remove_edges_12, remove_edges),
    {0},
};
