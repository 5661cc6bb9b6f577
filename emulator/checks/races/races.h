/* The race probe's state, and its parts. docs/checks.md describes the model. */
#ifndef EMULATOR_CHECKS_RACES_RACES_H
#define EMULATOR_CHECKS_RACES_RACES_H

#include "emulator/checks/common/defects.h"
#include "emulator/checks/common/probe_list.h"
#include "emulator/checks/races/clocks.h"
#include "emulator/checks/races/facts.h"
#include "emulator/checks/races/history.h"

enum {
    REMEMBERED_SPANS = 16,
    KEPT_PATTERNS = 64,
    PATTERN_SLOTS = 256,
    NOTED_PRECHECKS = 16,
};

/* What a launch has done that the check cannot fully judge. */
enum blind_spot {
    BLIND_TO_BYTE = 1 << 0,
    BLIND_TO_ORDER = 1 << 1,
    BLIND_TO_READERS = 1 << 2,
    BLIND_TO_EARLY_READS = 1 << 3,
    BLIND_TO_BYTE_FLAGS = 1 << 4,
    BLIND_TO_GLOBAL_PROXY = 1 << 5,
    BLIND_TO_TILES = 1 << 6,
    BLIND_TO_SUMS = 1 << 7,
};

/* The allocations that a struct pointer_sources leads to. */
struct allocation_set {
    bool holds_all;
    uint64_t *starts;
    size_t count;
    uint64_t
        unrecorded; /* a bit for each hash of the start of another, whose accesses were skipped */
};

struct race_launch {
    unsigned blind_spots;
    struct history history;
    bool uses_cells, uses_owners, defers, saturates;
    struct map flags; /* of global memory */
    /* Reads are recorded only in the first, and grid-wide atomics only in the second. */
    struct allocation_set written, exposed;
};

struct remembered_span {
    uint64_t start;
    bool is_written, is_exposed;
    struct shadow *shadow; /* NULL until it is needed */
};

struct race_worker {
    struct record_pool records;
    struct clock_pool vector_clock;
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
    uint32_t synced_at; /* of its warp, then */
    uint32_t site;
    uint16_t warp;
    bool is_group; /* it stands for all the loads of the site's group */
};

/* A race left these bytes of a shared line in doubt, which is an error if they are read later. Two
 * threads wrote different values to them, or they got a copy of what a racing load found. */
struct pending_race {
    uint64_t bytes;
    struct party first, second;
    const struct probe_site *first_site, *second_site;
    uint64_t copied_from; /* the address of the race; 0 if it was on these bytes */
};

struct owners {
    uint32_t *words; /* NULL until they are needed */
    uint32_t phase;
    bool is_used; /* in this phase */
};

struct race_block {
    /* Shared memory is cut into 64 zones. These are masks of them, since the last barrier. */
    uint64_t read_zones;
    uint64_t written_zones;
    uint64_t deferred_zones;
    uint64_t recorded_zones;
    uint64_t summed_zones; /* touched by deferred atomics, and by nothing else that is deferred */
    uint64_t pending_race_zones; /* since the block began */
    uint64_t zones_before_last;  /* of the deferred accesses but the last */
    unsigned zone_shift;

    uint32_t deferred_count;
    uint32_t deferred_capacity;
    uint32_t claimed_count; /* of the deferred, those that the owners know of */
    struct deferred *deferred;
    /* The warps that have added to their views since the last barrier, and for each how many of the
     * deferred came before that. */
    uint32_t informed_warps;
    uint32_t informed_from[MAX_WARPS];
    struct owners owners;
    struct block_clock clock;
    struct pattern *patterns[PATTERN_SLOTS]; /* a hash table of those in the store */
    struct pattern *pattern_store[KEPT_PATTERNS];
    uint32_t pattern_count;
    uint64_t noted_prechecks[NOTED_PRECHECKS]; /* hashes of pairs of sites */

    struct line *lines;
    /* Of a load that is only copied, until its store. The warp is NULL if there is none. */
    const struct warp *copying_warp;
    struct pending_race copied_race;
    struct pending_race *pending_races; /* by line; NULL until there is one */
    struct map flags;                   /* what only this block can see of them */
    struct map channels;                /* their numbers, by what ends their operations */
    /* The latest wait by parity that could have ended on an earlier phase, and what such waits
     * would otherwise have acquired. */
    struct party unsure_wait;
    struct vector_clock *unsure_order;
    /* In a cluster's first block: its flags, and what its barrier passes on in this phase and the
     * last. */
    struct map cluster_flags;
    struct vector_clock *arriving, *arrived;
    struct race_block *next; /* of the worker that made it */
};

/* A request on its way into the history. */
struct request {
    const struct probe_states *states; /* but for its warp */
    struct warp *warp;
    struct warp_clock *clock;
    struct block *owner; /* of shared memory */
    const struct probe_site *site;
    const struct access *access; /* NULL for a deferred one */
    enum ptx_space space;
    uint64_t base;
    const struct pattern *pattern;
    uint32_t time;
    struct line *lines;
    uint64_t first_line;
    struct shadow *shadow; /* NULL unless its lines may have cells */
    bool hides_views;      /* its block has some, which the clock does not show */
};

static inline struct race_block *race_block_of(const struct block *block)
{
    return STATES_OF(block->states, race_probe)->block;
}

static inline struct clock_pool *pool_of(const struct probe_states *states)
{
    return &((struct race_worker *)states->worker)->vector_clock;
}

static inline struct event event_at(const struct access_record *record, unsigned offset)
{
    return (struct event){record->block, record_thread(record, offset), record->time};
}

static inline const struct probe_site *site_of(const struct request *request,
                                               const struct access_record *record)
{
    return request->warp->launch->kernel->sites[record->site];
}

/* Whether a block's barrier may leave some accesses to its shared memory of interest. */
static inline bool outlasts_barriers(const struct launch *launch, const struct probe_states *states)
{
    return ((const struct kernel_facts *)states->kernel)->has_async || launch->cluster_blocks > 1;
}

static inline const struct site_facts *facts_at(const struct probe_states *states, uint32_t site)
{
    return &((const struct kernel_facts *)states->kernel)->sites[site];
}

static inline void note_blind_spot(const struct probe_states *states, enum blind_spot spot)
{
    unsigned *spots = &((struct race_launch *)states->launch)->blind_spots;
    if (!(__atomic_load_n(spots, __ATOMIC_RELAXED) & spot))
        __atomic_fetch_or(spots, spot, __ATOMIC_RELAXED);
}

static inline bool may_skip_saturated(const struct request *request, const struct site_facts *facts)
{
    const struct block_clock *block = request->clock->block;
    return !facts->observes && !block->has_views && !request->hides_views &&
           block->cluster_blocks == 1 &&
           ((const struct race_launch *)request->states->launch)->saturates;
}

/* cells.c. Returns the lanes that it has not dealt with, whose lines then have records. */
uint32_t cells_enter(const struct request *request, uint32_t lanes);
/* Makes a line keep records. */
void cells_spill(const struct request *request, uint64_t index);

/* requests.c. Cuts the request into records, and checks each against its line. */
void request_record(const struct request *request);

/* conflicts.c. Reports the races of a record, and leaves it in the line in place of what it makes
 * redundant. `address` is the line's. */
void record_check(const struct request *request, struct line *line, uint64_t address,
                  const struct access_record *record);

/* async.c. Its channels with fixed numbers: */
enum {
    CHANNEL_OF_START, /* the block has come to its cluster's barrier */
    CHANNEL_OF_MAP_RELEASES,
    CHANNEL_OF_MAP_ACQUIRES,
    CHANNEL_OF_WARPGROUPS, /* plus the index of one */
    FIRST_FREE_CHANNEL = CHANNEL_OF_WARPGROUPS + MAX_WARPS / WARPGROUP_WARPS,
};

/* The channel of the warp's asynchronous access. */
uint16_t async_channel(const struct warp *warp, const struct probe_site *site);
/* The mbarrier's offset that a channel of this block writes shared memory for. */
uint32_t async_mbarrier_of(const struct race_block *block, uint16_t channel);
void async_on_mbarrier(struct warp *warp, const struct probe_states *states,
                       const struct mbarrier_event *event);
void async_on_proxy_fence(struct warp *warp, const struct probe_states *states,
                          enum proxy_fence fence);
void async_on_product(struct warp *warp, const struct probe_states *states,
                      const struct step *step);
void async_on_commit(struct warp *warp, const struct probe_states *states, enum async_unit unit);
void async_on_wait(struct warp *warp, const struct probe_states *states, enum async_unit unit,
                   uint32_t pending, bool only_reads);

/* async_conflicts.c. In place of request_record(), for an asynchronous access. */
void async_record(const struct request *request);
/* Judges a plain record against an older asynchronous one. Returns the bytes that it replaces. */
uint64_t async_meet(const struct request *request, uint64_t address,
                    const struct access_record *older, const struct access_record *newer);
/* For the read of a tensor map in global memory. */
void async_check_tensor_map(const struct request *request);
/* Whether an asynchronous read of this plain write needs a proxy fence. */
bool async_needs_fence(const struct probe_site *site);

/* async_reports.c. Finds out which wait is missing between two unordered accesses. */
void async_report(const struct request *request, uint64_t address,
                  const struct access_record *older, const struct access_record *newer);
/* True if it has reported that only a wait which may skip a phase lies between the two. */
bool async_report_unsure_wait(const struct request *request, uint64_t address,
                              const struct access_record *older, const struct access_record *newer);

/* clusters.c */
void cluster_on_arrive(struct warp *warp, const struct probe_states *states, bool releases);
void cluster_on_release(struct block *first, const struct probe_states *states);
void cluster_on_wait(struct warp *warp, const struct probe_states *states);
/* Reports an access to a peer that may not have started. */
void cluster_check_start(struct warp *warp, const struct probe_states *states,
                         const struct access *access);
/* Reports what may still use the block's shared memory after its last thread has exited. */
void shared_on_block_end(struct block *block, const struct probe_states *states);

/* race_reports.c */
struct party party_of(const struct launch *launch, const struct access_record *record,
                      unsigned offset);
/* For a pair whose order matters to the report: `at` is the one to show. */
struct kernel_defect race_at(const struct request *request, uint32_t cause, uint64_t address,
                             const struct access_record *at, const struct access_record *other);
void race_report(const struct request *request, uint32_t kind, uint32_t cause, uint64_t address,
                 const struct access_record *older, const struct access_record *newer);
void pending_race_begin(const struct request *request, uint64_t address, uint64_t bytes,
                        const struct access_record *older, const struct access_record *newer);
/* The first holds back a load's race, if its value is only copied. The second takes the store. */
bool pending_race_hold(const struct request *request, uint64_t address,
                       const struct access_record *older, const struct access_record *newer);
void pending_race_copy(struct warp *warp, struct race_block *block, const struct access *store);
/* Reports a pending race if this record reads its bytes. A write ends it, but for the bytes in
 * `racing`. */
void pending_race_check(const struct request *request, uint64_t address,
                        const struct access_record *record, uint64_t racing);

/* Lists them as not checked. */
void blind_spots_report(const struct launch *launch, unsigned spots);

/* owners.c. False if the access may race with an earlier claim, or in itself. */
bool owners_claim(struct owners *owners, struct warp *warp, const struct pattern *pattern,
                  uint32_t base, bool writes);
void owners_forget(struct owners *owners, const struct launch *launch);

/* shared_zones.c */
void shared_begin_block(struct block *block, const struct probe_states *states);
void shared_access(struct warp *warp, const struct probe_states *states,
                   const struct access *access);
bool shared_load_group(struct warp *warp, const struct probe_states *states,
                       const struct access *first, const struct load_group *group);
/* Due before threads of these warps add to their views. What they have deferred would otherwise be
 * recorded as if it had come after that, and stand in for accesses that it does not follow. */
void shared_before_learning(struct block *block, const struct probe_states *states, uint32_t warps);
/* After a barrier that all the block's threads have passed. */
void shared_pass_barrier(struct block *block, const struct probe_states *states);

/* flags.c. Passes clocks through the words that strong accesses touch. */
void flags_access(struct warp *warp, const struct probe_states *states,
                  const struct access *access);
/* Whether some thread has acquired something through this word. */
bool flags_was_observed(const struct request *request, uint64_t address);
/* Adds to what a wait for the mbarrier's current phase acquires. */
void flags_add_to_mbarrier(struct warp *warp, const struct probe_states *states,
                           const struct mbarrier_event *event, struct vector_clock *more);
/* For a wait that has ended. */
void flags_await_mbarrier(struct warp *warp, const struct probe_states *states,
                          const struct mbarrier_event *event);
void flags_clear(struct map *flags, struct clock_pool *pool);

#endif
