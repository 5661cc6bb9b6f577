/* The race probe's state, and its parts. docs/races.md describes the model. */
#ifndef EMULATOR_HAZARDS_RACES_H
#define EMULATOR_HAZARDS_RACES_H

#include "emulator/hazards/clocks.h"
#include "emulator/hazards/facts.h"
#include "emulator/hazards/history.h"
#include "emulator/probes/defects.h"
#include "emulator/probes/probe.h"

enum {
    REMEMBERED_SPANS = 16,
    KEPT_PATTERNS = 64,
    PATTERN_SLOTS = 256,
};

struct race_launch {
    struct history history;
    struct map flags; /* of global memory */
    /* Reads are recorded only in the allocations that the kernel may write. */
    bool may_write_anywhere;
    uint64_t *written_starts;
    size_t written_count;
};

struct remembered_span {
    uint64_t start;
    bool may_be_written;
    struct line *lines; /* NULL until they are needed */
};

struct race_worker {
    struct touch_pool touches;
    struct knowledge_pool knowledge;
    struct map sequences; /* by pair of sites */
    struct race_block *blocks;
    struct remembered_span spans[REMEMBERED_SPANS];
};

/* A shared access that raced with nothing earlier. It is recorded only if a later one comes near
 * it before the next barrier. */
struct deferred {
    const struct pattern *pattern;
    uint32_t base;
    uint32_t time;
    uint32_t site;
    uint16_t warp;
    bool is_group; /* it stands for all the loads of the site's group */
};

struct kept_pattern {
    struct pattern pattern;
    bool repeats_an_address;
};

/* Bytes of a shared line that hold whichever of two different values was written last. */
struct contest {
    uint64_t bytes;
    struct party first, second;
    const struct site *first_site, *second_site;
};

struct race_block {
    /* Shared memory is cut into 64 zones. These are masks of them, since the last barrier. */
    uint64_t read_zones;
    uint64_t written_zones;
    uint64_t deferred_zones;
    uint64_t recorded_zones;
    uint64_t contested_zones; /* since the block began */
    unsigned zone_shift;

    uint32_t deferred_count;
    uint32_t deferred_capacity;
    struct deferred *deferred;
    struct block_clock clock;
    struct kept_pattern *patterns[PATTERN_SLOTS]; /* a hash table of those in the store */
    struct kept_pattern *pattern_store[KEPT_PATTERNS];
    uint32_t pattern_count;

    struct line *lines;
    struct contest *contests; /* by line; NULL until there is one */
    struct map flags;         /* what only this block can see of them */
    struct race_block *next;  /* of the worker that made it */
};

/* A request on its way into the history. */
struct request {
    const struct probe_states *states; /* but for its warp */
    struct warp *warp;
    struct warp_clock *clock;
    const struct site *site;
    const struct access *access; /* NULL for a deferred one */
    enum ptx_space space;
    uint64_t base;
    const struct pattern *pattern;
    uint32_t time;
    struct line *lines;
    uint64_t first_line;
};

static inline const struct site_facts *facts_at(const struct probe_states *states, uint32_t site)
{
    return &((const struct kernel_facts *)states->kernel)->sites[site];
}

/* requests.c. Cuts the request into touches, and has each meet its line. */
void request_record(const struct request *request);

/* conflicts.c. Reports the races of a touch, and leaves it in the line in place of what it makes
 * redundant. `address` is the line's. */
void touch_meet(const struct request *request, struct line *line, uint64_t address,
                const struct touch *touch);

/* race_reports.c */
void race_report(const struct request *request, uint32_t kind, uint32_t cause, uint64_t address,
                 const struct touch *older, const struct touch *newer);
void contest_begin(const struct request *request, uint64_t address, uint64_t bytes,
                   const struct touch *older, const struct touch *newer);
/* Reports the contest that a touch reads. A write ends it, but for the bytes in `racing`. */
void contest_meet(const struct request *request, uint64_t address, const struct touch *touch,
                  uint64_t racing);

/* shared_zones.c */
void shared_begin_block(struct block *block, const struct probe_states *states);
void shared_access(struct warp *warp, const struct probe_states *states,
                   const struct access *access);
bool shared_load_group(struct warp *warp, const struct probe_states *states,
                       const struct access *first, const struct load_group *group);
void shared_forget(struct race_block *block);

/* flags.c. Passes clocks through the words that strong accesses touch. */
void flags_access(struct warp *warp, const struct probe_states *states,
                  const struct access *access);
/* Whether some thread has acquired something through this word. */
bool flags_was_observed(const struct probe_states *states, enum ptx_space space, uint64_t address);
void flags_clear(struct map *flags, struct knowledge_pool *pool);

#endif
