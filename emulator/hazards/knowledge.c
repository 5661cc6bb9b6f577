/* A Patricia trie whose leaves hold the times of one warp's lanes. */
#include "emulator/hazards/knowledge.h"

#include <string.h>

#include "emulator/execute/machine.h"

enum {
    WHOLE_BLOCK = MAX_WARPS, /* in place of a warp's index */
    WARP_BITS = 6,
    KNOWN_JOINS = 4096,
    LEAST_REMEMBERED_BIT = 4 << WARP_BITS,
};

struct knowledge {
    uint64_t prefix; /* the bits above `bit` of every key below; a leaf's key */
    uint64_t bit;    /* that tells the children apart; 0 in a leaf */
    uint64_t references;
    struct knowledge *children[2]; /* in a pool, the first is the next one */
    uint32_t times[];
};

/* After a barrier of the grid, every block joins nearly the same two tries. An entry holds a
 * reference to each of its nodes. */
struct known_join {
    struct knowledge *a, *b, *joined;
};

static uint64_t key_of(uint32_t block, uint32_t warp)
{
    return (uint64_t)block << WARP_BITS | warp;
}

static uint64_t bits_above(uint64_t key, uint64_t bit)
{
    return key & ~(2 * bit - 1);
}

static uint32_t time_at(const struct knowledge *node, uint64_t key, unsigned lane)
{
    while (node->bit)
        node = node->children[(key & node->bit) != 0];
    return node->prefix == key ? node->times[lane] : 0;
}

bool knowledge_covers_block(const struct knowledge *knowledge, uint32_t block, uint32_t time)
{
    return knowledge && time < time_at(knowledge, key_of(block, WHOLE_BLOCK), 0);
}

bool knowledge_covers(const struct knowledge *knowledge, struct event event)
{
    return knowledge &&
           (knowledge_covers_block(knowledge, event.block, event.time) ||
            event.time < time_at(knowledge, key_of(event.block, event.thread / WARP_SIZE),
                                 event.thread % WARP_SIZE));
}

static struct knowledge *kept(struct knowledge *node)
{
    __atomic_add_fetch(&node->references, 1, __ATOMIC_RELAXED);
    return node;
}

static void drop(struct knowledge_pool *pool, struct knowledge *node)
{
    if (!node || __atomic_sub_fetch(&node->references, 1, __ATOMIC_ACQ_REL) > 0)
        return;
    drop(pool, node->children[0]);
    drop(pool, node->children[1]);
    node->children[0] = pool->unused[!node->bit];
    pool->unused[!node->bit] = node;
}

static struct knowledge *new_node(struct knowledge_pool *pool, uint64_t prefix, uint64_t bit)
{
    struct knowledge *node = pool->unused[!bit];
    if (node)
        pool->unused[!bit] = node->children[0];
    else
        node = arena_allocate(pool->arena, sizeof *node + (bit ? 0 : WARP_SIZE * sizeof(uint32_t)));
    *node = (struct knowledge){.prefix = prefix, .bit = bit, .references = 1};
    return node;
}

static struct knowledge *join_leaves(struct knowledge_pool *pool, struct knowledge *a,
                                     struct knowledge *b)
{
    uint32_t times[WARP_SIZE];
    for (size_t lane = 0; lane < WARP_SIZE; lane++)
        times[lane] = a->times[lane] > b->times[lane] ? a->times[lane] : b->times[lane];
    if (memcmp(times, a->times, sizeof times) == 0)
        return kept(a);
    if (memcmp(times, b->times, sizeof times) == 0)
        return kept(b);
    struct knowledge *leaf = new_node(pool, a->prefix, 0);
    memcpy(leaf->times, times, sizeof times);
    return leaf;
}

static struct knowledge *join_disjoint(struct knowledge_pool *pool, struct knowledge *a,
                                       struct knowledge *b)
{
    uint64_t bit = 1ULL << (63 - __builtin_clzll(a->prefix ^ b->prefix));
    struct knowledge *branch = new_node(pool, bits_above(a->prefix, bit), bit);
    branch->children[(a->prefix & bit) != 0] = kept(a);
    branch->children[(b->prefix & bit) != 0] = kept(b);
    return branch;
}

static struct knowledge *join(struct knowledge_pool *pool, struct knowledge *a,
                              struct knowledge *b);

static struct knowledge *join_branches(struct knowledge_pool *pool, struct knowledge *a,
                                       struct knowledge *b)
{
    struct knowledge *children[2];
    for (int side = 0; side < 2; side++) {
        bool holds_b = ((b->prefix & a->bit) != 0) == side;
        children[side] = join(pool, a->children[side],
                              a->bit == b->bit ? b->children[side]
                              : holds_b        ? b
                                               : NULL);
    }
    struct knowledge *same = memcmp(children, a->children, sizeof children) == 0   ? a
                             : memcmp(children, b->children, sizeof children) == 0 ? b
                                                                                   : NULL;
    if (same) {
        drop(pool, children[0]);
        drop(pool, children[1]);
        return kept(same);
    }
    struct knowledge *branch = new_node(pool, a->prefix, a->bit);
    memcpy(branch->children, children, sizeof children);
    return branch;
}

static struct knowledge *join_large(struct knowledge_pool *pool, struct knowledge *a,
                                    struct knowledge *b)
{
    if (!pool->joins)
        pool->joins = arena_allocate(pool->arena, KNOWN_JOINS * sizeof *pool->joins);
    struct known_join *known = &pool->joins[mix(mix(0, (uintptr_t)a), (uintptr_t)b) % KNOWN_JOINS];
    if (known->a != a || known->b != b) {
        struct knowledge *joined = join_branches(pool, a, b);
        struct known_join old = *known;
        *known = (struct known_join){kept(a), kept(b), joined};
        drop(pool, old.a);
        drop(pool, old.b);
        drop(pool, old.joined);
    }
    return kept(known->joined);
}

static struct knowledge *join(struct knowledge_pool *pool, struct knowledge *a, struct knowledge *b)
{
    if (!b || a == b)
        return kept(a);
    /* Of two equal nodes the same one always survives, so equal tries soon share their nodes. */
    if (a->bit < b->bit || (a->bit == b->bit && (uintptr_t)a > (uintptr_t)b))
        return join(pool, b, a);
    if (a->prefix != (a->bit ? bits_above(b->prefix, a->bit) : b->prefix))
        return join_disjoint(pool, a, b);
    if (!a->bit)
        return join_leaves(pool, a, b);
    return b->bit >= LEAST_REMEMBERED_BIT ? join_large(pool, a, b) : join_branches(pool, a, b);
}

void knowledge_add(struct knowledge_pool *pool, struct knowledge **knowledge,
                   struct knowledge *more)
{
    struct knowledge *old = *knowledge;
    if (!more || more == old)
        return;
    *knowledge = join(pool, more, old);
    drop(pool, old);
}

void knowledge_add_lanes(struct knowledge_pool *pool, struct knowledge **knowledge, uint32_t block,
                         uint32_t warp, uint32_t lanes, uint32_t until)
{
    if (!until)
        return;
    struct knowledge *leaf = new_node(pool, key_of(block, warp), 0);
    for (size_t lane = 0; lane < WARP_SIZE; lane++)
        leaf->times[lane] = lanes >> lane & 1 ? until : 0;
    knowledge_add(pool, knowledge, leaf);
    drop(pool, leaf);
}

void knowledge_add_block(struct knowledge_pool *pool, struct knowledge **knowledge, uint32_t block,
                         uint32_t until)
{
    knowledge_add_lanes(pool, knowledge, block, WHOLE_BLOCK, ALL_LANES, until);
}

void knowledge_clear(struct knowledge_pool *pool, struct knowledge **knowledge)
{
    drop(pool, *knowledge);
    *knowledge = NULL;
}
