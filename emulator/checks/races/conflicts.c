/* Judges a record against the older ones in its line. */
#include <string.h>

#include "emulator/checks/races/races.h"
#include "trace/sharing_defects.h"

enum {
    TILE_BARRIER_BYTES = 20
};

struct comparison {
    const struct request *request;
    uint64_t address;
    const struct access_record *newer;
    /* Masks of the newer record's bytes. */
    uint64_t observed; /* a strong access that happens before it saw the older writes */
    uint64_t replacing;
    uint64_t mixed;                   /* with records in other roles */
    uint64_t racing;                  /* with a write */
    uint64_t peers[TRACE_DISTANCES];  /* unordered records in its role, by their distance */
    uint64_t spread[TRACE_DISTANCES]; /* the same, by their spread */
};

/* Sorts the bytes by the distance between their two threads, and leaves out the ordered ones. */
static void find_unordered(const struct warp_clock *clock, const struct access_record *older,
                           const struct access_record *newer, uint64_t bytes,
                           uint64_t unordered[TRACE_DISTANCES])
{
    bool same_block = older->block == newer->block;
    bool same_warp = same_block && older->thread / WARP_SIZE == clock->index && !older->spans_warps;
    if ((same_block && older->time < clock->block->synced_at) ||
        (same_warp && older->time < clock->synced_at) ||
        (same_block && older->thread == newer->thread && older->step == newer->step &&
         older->origin == newer->origin && older->pitch == newer->pitch))
        return;
    if (!clock->block->has_views && !same_warp && !(same_block && older->spans_warps)) {
        unordered[same_block ? TRACE_SAME_BLOCK : TRACE_SAME_GRID] = bytes;
        return;
    }
    if (!clock->with_locks &&
        vector_clock_covers_block(clock->block->view.parts[KNOWN], older->block, older->time))
        return;
    while (bytes) {
        unsigned offset = __builtin_ctzll(bytes);
        uint64_t alike = bytes & low_bits(smaller(record_thread_end(older, offset),
                                                  record_thread_end(newer, offset)));
        struct event event = event_at(older, offset);
        if (!clock_orders(clock, record_thread(newer, offset) % WARP_SIZE, event))
            unordered[!same_block                                ? TRACE_SAME_GRID
                      : event.thread / WARP_SIZE == clock->index ? TRACE_SAME_WARP
                                                                 : TRACE_SAME_BLOCK] |= alike;
        bytes &= ~alike;
    }
}

/* What the older write left is in memory, unless it is an earlier lane of this very request. */
static bool writes_same_values(const struct comparison *comparison,
                               const struct access_record *older, uint64_t bytes)
{
    const struct request *request = comparison->request;
    const struct access *access = request->access;
    const struct access_record *newer = comparison->newer;
    for (unsigned size = request->site->bytes; bytes;) {
        unsigned start = __builtin_ctzll(bytes) / size * size;
        unsigned lane = record_thread(newer, start) % WARP_SIZE;
        uint32_t other = record_thread(older, __builtin_ctzll(bytes)),
                 other_lane = other % WARP_SIZE;
        unsigned char value[MAX_ACCESS_BYTES], previous[MAX_ACCESS_BYTES];
        if (!access || !access_stored(request->warp, access, lane, value))
            return false;
        if (older->site == newer->site && older->block == newer->block &&
            other / WARP_SIZE == request->warp->index && access->lanes >> other_lane & 1 &&
            access_address(access, other_lane) == access_address(access, lane))
            access_stored(request->warp, access, other_lane, previous);
        else
            memcpy(previous, access_bytes(access, lane), size);
        for (unsigned i = 0; i < size; i++)
            if (bytes >> (start + i) & 1 && value[i] != previous[i])
                return false;
        bytes &= ~low_bits(start + size);
    }
    return true;
}

static enum reach reach_of_role(enum role role)
{
    return role == ROLE_BLOCK_READ || role == ROLE_BLOCK_WRITE       ? REACH_BLOCK
           : role == ROLE_CLUSTER_READ || role == ROLE_CLUSTER_WRITE ? REACH_CLUSTER
                                                                     : REACH_GRID;
}

/* Strong accesses do not race, but a volatile write that no fence precedes is no flag either. */
static bool passes_data_by_volatile(const struct comparison *comparison,
                                    const struct access_record *older, uint64_t address)
{
    const struct access_record *newer = comparison->newer;
    bool older_is = older->role == ROLE_VOLATILE_WRITE,
         newer_is = newer->role == ROLE_VOLATILE_WRITE;
    if (older_is != newer_is ? (older_is ? older : newer)->is_signal : !older_is)
        return false;
    return !flags_was_observed(comparison->request, address);
}

static bool is_volatile(const struct probe_site *site)
{
    return site->ordering.semantics == SEMANTICS_VOLATILE;
}

static bool prechecks_before(const struct request *request, const struct access_record *read,
                             const struct access_record *atomic)
{
    return read->role == ROLE_PRECHECK && facts_at(request->states, atomic->site)->retries;
}

/* Whether the read may take in the written bytes only because they lie beside its own. */
static bool reads_beside(const struct request *request, const struct access_record *read,
                         const struct access_record *write)
{
    enum breadth breadth = facts_at(request->states, read->site)->breadth;
    if (breadth < NO_BYTES || site_of(request, write)->kind != SITE_STORE ||
        site_of(request, write)->bytes >= site_of(request, read)->bytes)
        return false;
    if (breadth == UNKNOWN_BYTES)
        note_blind_spot(request->states, BLIND_TO_BYTE);
    return true;
}

/* The collectives of large tiles keep a warp's lanes apart by shuffles alone. Before compute
 * capability 8.0 their scratch space is the user's variable, and starts with their barriers.
 * Without line information nothing else tells their accesses from the user's. */
static bool may_be_tile_scratch(const struct request *request, uint64_t address)
{
    const struct launch *launch = request->warp->launch;
    if (request->site->statement->place || launch->kernel->symbol->function.target >= 80)
        return false;
    struct memory_object object = object_holding(launch, TRACE_SPACE_SHARED, address);
    for (unsigned at = 0; at < TILE_BARRIER_BYTES && object.start + at < address;
         at += sizeof(uint32_t))
        if (flags_was_observed(request, object.start + at))
            return true;
    return false;
}

/* A loop of swaps would repeat its note for every pair of threads. */
static bool is_first_in_block(const struct request *request, const struct access_record *older,
                              enum trace_distance distance)
{
    uint64_t pair = mix(mix(distance + 1, older->site), request->site->index);
    uint64_t *noted =
        &((struct race_block *)request->states->block)->noted_prechecks[pair % NOTED_PRECHECKS];
    bool is_first = *noted != pair;
    *noted = pair;
    return is_first;
}

static enum trace_race_cause cause_of(const struct comparison *comparison,
                                      const struct access_record *older, unsigned offset)
{
    const struct request *request = comparison->request;
    const struct warp_clock *clock = request->clock;
    unsigned lane = record_thread(comparison->newer, offset) % WARP_SIZE;
    if (clock_lacks_fence(clock, lane, event_at(older, offset)))
        return TRACE_RACE_UNFENCED_ACQUIRE;
    bool has_waited = clock->with_locks >> lane & 1 ||
                      (clock->block->has_polled && older->block != comparison->newer->block);
    /* A sum is data too, if nobody looks at what its atomics return. */
    const struct probe_site *earlier = site_of(request, older);
    bool is_data = request->site->kind != SITE_ATOMIC &&
                   (earlier->kind != SITE_ATOMIC || !site_observes(earlier));
    return has_waited && is_data ? TRACE_RACE_UNFENCED_RELEASE : TRACE_RACE_UNORDERED;
}

/* Nothing orders the two in these bytes, and one of them writes. False if that is in order. */
static bool judge(const struct comparison *comparison, const struct access_record *older,
                  uint64_t bytes, enum trace_distance distance)
{
    const struct request *request = comparison->request;
    const struct access_record *newer = comparison->newer;
    unsigned offset = __builtin_ctzll(bytes);
    uint64_t address = comparison->address + offset;
    if (request->space == PTX_SHARED && address < FIRST_SHARED_ADDRESS)
        return false; /* the toolkit's own scratch */
    bool both_strong = role_is_strong(older->role) && role_is_strong(newer->role);
    bool lacks_scope = both_strong && distance == TRACE_SAME_GRID &&
                       smaller(reach_of_role(older->role), reach_of_role(newer->role)) <
                           reach_between(request->clock->block, older->block);
    if ((both_strong && !lacks_scope && !passes_data_by_volatile(comparison, older, address)) ||
        reads_beside(request, older, newer) || reads_beside(request, newer, older))
        return false;

    if (request->space == PTX_SHARED && distance == TRACE_SAME_WARP &&
        may_be_tile_scratch(request, address)) {
        note_blind_spot(request->states, BLIND_TO_TILES);
        return false;
    }
    bool is_precheck =
        prechecks_before(request, older, newer) || prechecks_before(request, newer, older);
    if (is_precheck && !is_first_in_block(request, older, distance))
        return true;

    const struct probe_site *older_site = site_of(request, older);
    bool both_store = older_site->kind == SITE_STORE && request->site->kind == SITE_STORE;
    bool by_volatile = both_strong ? !lacks_scope
                                   : distance == TRACE_SAME_WARP &&
                                         (is_volatile(older_site) || is_volatile(request->site));
    uint32_t kind = by_volatile ? TRACE_DEFECT_VOLATILE_RACE : TRACE_DEFECT_RACE;
    if (is_precheck || (both_store && writes_same_values(comparison, older, bytes))) {
        kind = TRACE_DEFECT_HARMLESS_RACE;
    } else if (both_store && request->space == PTX_SHARED && !by_volatile) {
        pending_race_begin(request, comparison->address, bytes, older, newer);
        return true;
    } else if (distance == TRACE_SAME_WARP && !by_volatile && request->space == PTX_SHARED &&
               pending_race_hold(request, address, older, newer)) {
        return true;
    }
    race_report(request, kind + distance,
                lacks_scope ? TRACE_RACE_NARROW_ATOMIC : cause_of(comparison, older, offset),
                address, older, newer);
    return true;
}

static bool precedes_cluster_barrier(const struct request *request,
                                     const struct access_record *record)
{
    return request->space == PTX_SHARED &&
           !((const struct kernel_facts *)request->states->kernel)->splits_cluster_barrier &&
           vector_clock_covers(race_block_of(first_of_cluster(request->warp->block))->arrived,
                               event_at(record, __builtin_ctzll(record->bytes)));
}

/* Of several readers or atomics, only those farthest apart are kept. That an access is ordered
 * after those says nothing of the rest, if it is only by a flag, a named barrier or some lanes'
 * meeting. */
static bool may_stand_for_unordered(const struct request *request, const struct access_record *read)
{
    const struct block_clock *block = request->clock->block;
    bool is_own = read->block == block->number;
    return read->spread != TRACE_SAME_THREAD && block->has_views &&
           !request->warp->launch->request->is_cooperative &&
           !precedes_cluster_barrier(request, read) && !(is_own && read->time < block->synced_at) &&
           !(is_own && read->spread == TRACE_SAME_WARP &&
             read->thread / WARP_SIZE == request->clock->index &&
             read->time < request->clock->synced_at);
}

/* A pipeline orders its warps one by one, so there no warp's read or arrival stands for another's.
 */
static bool keeps_each_warp(const struct request *request)
{
    return request->space == PTX_SHARED &&
           (request->site->kind == SITE_LOAD || request->site->is_mbarrier) &&
           outlasts_barriers(request->warp->launch, request->states);
}

/* Returns the bytes for which the newer record can stand in from now on. */
static uint64_t meet_older(struct comparison *comparison, const struct access_record *older,
                           uint64_t bytes)
{
    const struct request *request = comparison->request;
    const struct access_record *newer = comparison->newer;
    if (older->is_async) {
        comparison->mixed |= bytes;
        return async_meet(request, comparison->address, older, newer);
    }
    bool older_writes = role_writes(older->role), newer_writes = role_writes(newer->role);
    bool same_role = older->role == newer->role;
    comparison->mixed |= same_role ? 0 : bytes;
    if (!same_role && !older_writes && !newer_writes && !role_is_strong(older->role))
        return 0;

    uint64_t unordered[TRACE_DISTANCES] = {0}, ordered = bytes, raced = 0;
    bool is_observable = older_writes && role_is_strong(older->role);
    find_unordered(request->clock, older, newer,
                   is_observable ? bytes & ~comparison->observed : bytes, unordered);
    for (enum trace_distance distance = TRACE_SAME_WARP; distance < TRACE_DISTANCES; distance++) {
        uint64_t far = unordered[distance];
        ordered &= ~far;
        if (far && (older_writes || newer_writes) && judge(comparison, older, far, distance)) {
            raced |= far;
        } else if (same_role && far && (distance == TRACE_SAME_WARP || !keeps_each_warp(request))) {
            comparison->peers[distance] |= far;
            comparison->spread[older->spread] |= far;
        }
    }
    /* Two strong accesses do not race, and an observed atomic follows those before it. */
    bool are_strong = role_is_strong(newer->role) && older->role != ROLE_READ;
    bool could_race = older_writes
                          ? is_observable && !facts_at(request->states, older->site)->observes
                          : newer_writes;
    if (ordered && could_race && !are_strong && may_stand_for_unordered(request, older))
        note_blind_spot(request->states, older_writes ? BLIND_TO_SUMS : BLIND_TO_READERS);
    if (role_is_strong(older->role) && facts_at(request->states, older->site)->observes)
        comparison->observed |= ordered;
    if (older_writes && newer_writes)
        comparison->racing |= raced;
    else
        raced = 0;
    /* An atomic whose result is used comes after those that it saw. */
    if (same_role && newer_writes && facts_at(request->states, newer->site)->observes)
        return bytes;
    return same_role || newer->role == ROLE_WRITE ? ordered | raced : 0;
}

/* Of the unordered records in one role, a byte keeps those that lie farther apart than any two
 * before them. Whoever races with one of the rest races with one of these, as long as threads meet
 * by whole warps, blocks or grids. */
static void leave(const struct comparison *comparison, struct line *line)
{
    struct race_worker *worker = comparison->request->states->worker;
    struct access_record part = *comparison->newer;
    uint64_t rest = part.bytes, covered = 0;
    for (enum trace_distance distance = TRACE_SAME_GRID; distance > TRACE_SAME_THREAD; distance--) {
        covered |= comparison->spread[distance];
        uint64_t bytes = rest & comparison->peers[distance] & ~(comparison->replacing & covered);
        rest &= ~bytes;
        part.bytes = bytes & ~covered;
        part.spread = distance;
        if (part.bytes)
            line_add(line, &part, &worker->records);
    }
    part.bytes = rest;
    part.spread = TRACE_SAME_THREAD;
    if (rest)
        line_add(line, &part, &worker->records);
}

void record_check(const struct request *request, struct line *line, uint64_t address,
                  const struct access_record *record)
{
    struct comparison comparison = {.request = request, .address = address, .newer = record};
    bool has_emptied_one = false;
    for (unsigned i = line->count; i-- > 0;) {
        struct access_record *older = &line->records[i];
        if (!(older->bytes & record->bytes))
            continue;
        uint64_t replaced = meet_older(&comparison, older, older->bytes & record->bytes);
        comparison.replacing |= replaced;
        older->bytes &= ~replaced;
        has_emptied_one |= !older->bytes;
    }
    if (has_emptied_one)
        line_compact(line);
    leave(&comparison, line);
    uint64_t farthest =
        comparison.peers[request->space == PTX_SHARED ? TRACE_SAME_BLOCK : TRACE_SAME_GRID];
    line_saturate(line, record->bytes,
                  request->site->kind == SITE_STORE
                      ? 0
                      : farthest & ~comparison.mixed & ~comparison.replacing,
                  record->role);
    if (request->space == PTX_SHARED && request->access &&
        (request->owner == request->warp->block ? (const struct race_block *)request->states->block
                                                : race_block_of(request->owner))
            ->pending_race_zones)
        pending_race_check(request, address, record, comparison.racing);
}
