/* Vector clocks over all the threads of a grid: for each thread, the time before which its accesses
 * are known to have happened. They are immutable tries that share what they have in common, so a
 * lock or a counter that a million threads pass on costs each only a logarithm. NULL is empty. */
#ifndef EMULATOR_HAZARDS_KNOWLEDGE_H
#define EMULATOR_HAZARDS_KNOWLEDGE_H

#include "emulator/arena.h"

struct knowledge;

/* A worker's. A node may go back to another pool than the one that it came from. */
struct knowledge_pool {
    struct arena *arena;
    struct knowledge *unused[2]; /* branches and leaves */
    struct known_join *joins;    /* NULL until two large tries meet */
};

/* An access, as far as order is concerned. Each block has its own time. */
struct event {
    uint32_t block;
    uint32_t thread;
    uint32_t time;
};

/* Of every thread of the block. */
bool knowledge_covers_block(const struct knowledge *knowledge, uint32_t block, uint32_t time);
bool knowledge_covers(const struct knowledge *knowledge, struct event event);

/* These replace *knowledge, which holds one reference before and after. */
void knowledge_add(struct knowledge_pool *pool, struct knowledge **knowledge,
                   struct knowledge *more);
void knowledge_add_lanes(struct knowledge_pool *pool, struct knowledge **knowledge, uint32_t block,
                         uint32_t warp, uint32_t lanes, uint32_t until);
void knowledge_add_block(struct knowledge_pool *pool, struct knowledge **knowledge, uint32_t block,
                         uint32_t until);
void knowledge_clear(struct knowledge_pool *pool, struct knowledge **knowledge);

#endif
