/* What happens before what within a launch: barriers, __syncwarp, fences, and the clocks that flags
 * and locks carry. Whole-block and whole-warp barriers only move a number. */
#ifndef EMULATOR_CHECKS_RACES_CLOCKS_H
#define EMULATOR_CHECKS_RACES_CLOCKS_H

#include "emulator/checks/races/groups.h"
#include "emulator/checks/races/vector_clocks.h"
#include "emulator/engine/execute/machine.h"

/* Scopes, as far as they differ here. */
enum reach {
    REACH_BLOCK,
    REACH_CLUSTER, /* used only if a cluster has several blocks */
    REACH_GRID,
    REACHES,
};

enum {
    KNOWN,                         /* happens before the thread */
    RELEASED,                      /* + reach: before its fences, so a flag would pass it on */
    OBSERVED = RELEASED + REACHES, /* + reach: came with a flag, and a fence would make it known */
    VIEW_PARTS = OBSERVED + REACHES,
};

/* A thread's view is the union of its block's, its warp's and its own. */
struct view {
    struct vector_clock *parts[VIEW_PARTS];
};

/* The time between taking a lock and the thread's first fence of each scope. Accesses in it are not
 * ordered after those of the lock's previous holder. */
struct unfenced_span {
    struct event start;
    uint32_t until[REACHES];
};

struct held_lock {
    uint64_t key; /* of its flag */
    uint64_t free_value;
    struct unfenced_span own;
    struct unfenced_span last_holders;
};

struct warp_clock {
    struct block_clock *block;
    uint32_t index;
    uint32_t synced_at; /* all its lanes met at this time */
    bool has_view;
    /* Masks of lanes. */
    uint32_t with_views;
    uint32_t with_acquired; /* have read a flag since they last met */
    uint32_t with_locks;
    uint32_t has_arrived;  /* released something by an atomic */
    uint32_t after_unlock; /* and before the next fence */
    struct view view;
    struct view lane_views[WARP_SIZE];
    struct held_lock locks[WARP_SIZE];

    uint32_t last_product;  /* the time after its latest wgmma began */
    struct groups products; /* marked with such times */
    struct groups *copies;  /* by lane, marked with times; NULL until it has any */
};

struct block_clock {
    uint32_t number;
    uint32_t cluster_blocks;
    uint32_t now;
    uint32_t synced_at; /* all its threads met at this time */
    bool has_views;     /* it or one of its warps or lanes may have one */
    bool has_polled;    /* it has used the result of a strong access to global memory */
    uint32_t warp_count;
    struct warp_clock *warps[MAX_WARPS];
    struct view view;
    uint32_t passing_warps[BARRIER_COUNT]; /* arrived there, and went on */
    struct view passed[BARRIER_COUNT];     /* what they left */
};

/* A block that is launched in no cluster is one of its own. */
static inline enum reach reach_of(const struct block_clock *block, enum memory_scope scope)
{
    return scope == SCOPE_CLUSTER && block->cluster_blocks == 1 ? REACH_BLOCK
                                                                : smaller(scope, REACH_GRID);
}

/* A mask of the widest reach and the narrower ones. */
static inline uint32_t reaches_up_to(const struct block_clock *block, enum reach widest)
{
    return low_bits(widest + 1) & ~(block->cluster_blocks == 1 ? 1U << REACH_CLUSTER : 0);
}

/* The narrowest that holds both blocks. */
static inline enum reach reach_between(const struct block_clock *block, uint32_t other)
{
    if (other == block->number)
        return REACH_BLOCK;
    return other / block->cluster_blocks == block->number / block->cluster_blocks ? REACH_CLUSTER
                                                                                  : REACH_GRID;
}

/* Whether it orders everything that the block has done before everything that it will do. */
static inline bool clock_barrier_is_whole(const struct block_clock *block, uint32_t id,
                                          uint32_t warps, uint32_t live_warps)
{
    return !block->passing_warps[id] && !(live_warps & ~warps);
}

static inline bool acquires(enum memory_semantics semantics)
{
    return semantics == SEMANTICS_ACQUIRE || semantics >= SEMANTICS_ACQUIRE_RELEASE;
}

static inline bool releases(enum memory_semantics semantics)
{
    return semantics >= SEMANTICS_RELEASE;
}

void clock_start_block(struct clock_pool *pool, struct block_clock *block, uint32_t number);
void clock_start_warp(struct block_clock *block, struct warp_clock *warp, uint32_t index);

bool clock_orders(const struct warp_clock *warp, unsigned lane, struct event earlier);
/* Given that it does not: would it, with a fence after a flag was seen or a lock taken? */
bool clock_lacks_fence(const struct warp_clock *warp, unsigned lane, struct event earlier);
/* See vector_clocks.h. */
uint32_t clock_channel(const struct warp_clock *warp, unsigned lane, uint32_t block,
                       uint16_t channel);
bool clock_has_fenced(const struct warp_clock *warp, unsigned lane, struct event earlier);
bool clock_mentions(const struct warp_clock *warp, unsigned lane, uint32_t block);
bool clock_has_released(const struct warp_clock *warp, unsigned lane);

void clock_sync_lanes(struct clock_pool *pool, struct warp_clock *warp, uint32_t lanes);
/* A shuffle or vote does not order the lanes' own accesses. But if one lane has read a flag, as in
 * cooperative groups, the other lanes acquire its clock too. */
void clock_share_acquired(struct clock_pool *pool, struct warp_clock *warp, uint32_t lanes);
void clock_pass_barrier(struct clock_pool *pool, struct warp_clock *warp, uint32_t id,
                        uint32_t lanes);
/* For a barrier that is whole, and for one that is not. */
void clock_sync_block(struct clock_pool *pool, struct block_clock *block);
void clock_open_barrier(struct clock_pool *pool, struct block_clock *block, uint32_t id,
                        uint32_t warps);
void clock_fence(struct clock_pool *pool, struct warp_clock *warp, uint32_t lanes,
                 struct ordering ordering);

/* Adds one part of the lanes' views to *sum. */
void clock_gather(struct clock_pool *pool, const struct warp_clock *warp, uint32_t lanes,
                  unsigned part, struct vector_clock **sum);
/* Adds all that happens before the lanes' next instructions. */
void clock_gather_past(struct clock_pool *pool, struct warp_clock *warp, uint32_t lanes,
                       struct vector_clock **sum);
void clock_learn(struct clock_pool *pool, struct warp_clock *warp, uint32_t lanes, unsigned part,
                 struct vector_clock *more);

#endif
