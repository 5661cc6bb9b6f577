/* Tells on which side of a race the barrier is missing, which the order of the run cannot. */
#include <stdlib.h>
#include <string.h>

#include "emulator/hazards/facts.h"

struct search {
    const struct site *goal;
    bool *is_queued; /* by stretch */
    const struct stretch **queue;
    size_t queued;
};

static bool is_block_barrier(const struct ptx_statement *statement)
{
    return IS_ONE_OF(statement, "bar", "barrier") && !strstr(statement->mnemonic, ".warp") &&
           !strstr(statement->mnemonic, ".arrive");
}

static void enqueue(struct search *search, const struct stretch *stretch)
{
    if (!stretch || search->is_queued[stretch->index])
        return;
    search->is_queued[stretch->index] = true;
    search->queue[search->queued++] = stretch;
}

static bool finds_goal(struct search *search, const struct stretch *stretch,
                       const struct instruction *from)
{
    for (const struct instruction *at = from; at < stretch->end; at++) {
        if (at->statement == search->goal->statement)
            return true;
        if (is_block_barrier(at->statement))
            return false;
    }
    enqueue(search, stretch->next);
    for (size_t i = 0; i < stretch->target_count; i++)
        enqueue(search, stretch->targets[i]);
    return false;
}

static bool search_from(struct search *search, const struct engine_kernel *kernel,
                        const struct site *start)
{
    for (size_t i = 0; i < kernel->stretch_count; i++) {
        const struct stretch *stretch = kernel->stretches[i];
        for (const struct instruction *at = stretch->first; at < stretch->end; at++)
            if (at->site == start && finds_goal(search, stretch, at + 1))
                return true;
    }
    for (size_t i = 0; i < search->queued; i++)
        if (finds_goal(search, search->queue[i], search->queue[i]->first))
            return true;
    return false;
}

bool site_leads_to(const struct engine_kernel *kernel, const struct site *from,
                   const struct site *to)
{
    struct search search = {.goal = to,
                            .is_queued = calloc(kernel->stretch_count, sizeof(bool)),
                            .queue = calloc(kernel->stretch_count, sizeof(void *))};
    bool leads = search.is_queued && search.queue && search_from(&search, kernel, from);
    free(search.is_queued);
    free(search.queue);
    return leads;
}
