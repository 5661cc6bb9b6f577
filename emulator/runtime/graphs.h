/* Graphs as the program builds them: operations, and which must follow which. */
#ifndef EMULATOR_RUNTIME_GRAPHS_H
#define EMULATOR_RUNTIME_GRAPHS_H

#include "emulator/runtime/operations.h"

struct node_list {
    struct node **items;
    size_t count, capacity;
};

struct node {
    cudaGraphNode_t handle, cloned_from;
    struct graph *graph;
    struct operation operation; /* a child's `shared` is its struct graph */
    struct node_list dependencies, dependents;
    uint64_t captured_on; /* a stream's id, or 0 */
    size_t scratch;       /* for whoever walks the graph */
};

struct graph {
    struct shared shared; /* held by the program, a capture or the node whose child it is */
    cudaGraph_t handle;
    struct node_list nodes; /* oldest first */
    bool is_child;
    bool is_captured;           /* a capture holds lists of its nodes, so none may go */
    bool has_memory_nodes;      /* such a graph cannot be cloned or lose nodes or edges */
    cudaGraphExec_t executable; /* the latest made from it */
};

/* NULL when out of memory. */
struct graph *graph_create(void);
cudaError_t graph_clone(const struct graph *original, struct graph **clone);

/* Takes over the operation, even if it fails. The dependencies must pass graph_has_nodes(). */
cudaError_t graph_add(struct graph *graph, const cudaGraphNode_t *dependencies, size_t count,
                      struct operation operation, cudaGraphNode_t *added);
/* Whether these are different nodes of the graph. */
bool graph_has_nodes(const struct graph *graph, const cudaGraphNode_t *nodes, size_t count);

#endif
