/* A graph made ready to run: its operations in one list, each after all that it depends on. */
#ifndef EMULATOR_RUNTIME_PLANS_H
#define EMULATOR_RUNTIME_PLANS_H

#include "emulator/runtime/graphs.h"

/* A child graph becomes its own steps between two empty ones. */
struct step {
    struct operation operation;
    cudaGraphNode_t node;
    bool is_disabled;
    size_t first_edge, edge_count; /* its dependencies, among the plan's edges */
};

/* A launch that is still queued holds it too, and so it is copied before a change. */
struct plan {
    struct shared shared;
    struct step *steps;
    size_t step_count;
    uint64_t *edges; /* indices of steps */
    size_t edge_count;
    bool calls_the_host;
};

/* Fails with cudaErrorInvalidValue if the graph has a cycle. */
cudaError_t plan_make(const struct graph *graph, struct plan **plan);
/* NULL when out of memory. */
struct plan *plan_copy(const struct plan *original);

/* Runs one step at a time, and returns the id of the graph work that says what they did. */
uint64_t plan_run(const struct plan *plan, struct turn turn);

/* The step of an executable graph that stands for a node, to be changed. In executables.c. */
cudaError_t executable_step(cudaGraphExec_t handle, cudaGraphNode_t node, struct step **step);

#endif
