/* Judges a touch against the older ones in its line. */
#include <string.h>

#include "emulator/hazards/low_bits.h"
#include "emulator/hazards/races.h"
#include "trace/sharing_defects.h"

struct meeting_of_touches {
    const struct request *request;
    uint64_t address;
    const struct touch *newer;
    /* Masks of the newer touch's bytes. */
    uint64_t observed; /* a strong access that happens before it saw the older writes */
    uint64_t replacing;
    uint64_t mixed;                   /* with touches in other roles */
    uint64_t racing;                  /* with a write */
    uint64_t peers[TRACE_DISTANCES];  /* unordered touches in its role, by their distance */
    uint64_t spread[TRACE_DISTANCES]; /* the same, by their spread */
};

static struct event event_at(const struct touch *touch, unsigned offset)
{
    return (struct event){touch->block, touch_thread(touch, offset), touch->time};
}

/* Sorts the bytes by the distance between their two threads, and leaves out the ordered ones. */
static void find_unordered(const struct warp_clock *clock, const struct touch *older,
                           const struct touch *newer, uint64_t bytes,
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
        knowledge_covers_block(clock->block->view.parts[KNOWN], older->block, older->time))
        return;
    while (bytes) {
        unsigned offset = __builtin_ctzll(bytes);
        uint64_t alike = bytes & low_bits(smaller(touch_thread_end(older, offset),
                                                  touch_thread_end(newer, offset)));
        struct event event = event_at(older, offset);
        if (!clock_orders(clock, touch_thread(newer, offset) % WARP_SIZE, event))
            unordered[!same_block                                ? TRACE_SAME_GRID
                      : event.thread / WARP_SIZE == clock->index ? TRACE_SAME_WARP
                                                                 : TRACE_SAME_BLOCK] |= alike;
        bytes &= ~alike;
    }
}

/* What the older write left is in memory, unless it is an earlier lane of this very request. */
static bool writes_same_values(const struct meeting_of_touches *meeting, const struct touch *older,
                               uint64_t bytes)
{
    const struct request *request = meeting->request;
    const struct access *access = request->access;
    const struct touch *newer = meeting->newer;
    for (unsigned size = request->site->bytes; bytes;) {
        unsigned start = __builtin_ctzll(bytes) / size * size;
        unsigned lane = touch_thread(newer, start) % WARP_SIZE;
        uint32_t other = touch_thread(older, __builtin_ctzll(bytes)),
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

static bool is_narrow(enum role role)
{
    return role == ROLE_BLOCK_READ || role == ROLE_BLOCK_WRITE;
}

/* Strong accesses do not race, but a volatile write that no fence precedes is no flag either. */
static bool passes_data_by_volatile(const struct meeting_of_touches *meeting,
                                    const struct touch *older, uint64_t address)
{
    const struct touch *newer = meeting->newer;
    bool older_is = older->role == ROLE_VOLATILE_WRITE,
         newer_is = newer->role == ROLE_VOLATILE_WRITE;
    if (older_is != newer_is ? (older_is ? older : newer)->is_signal : !older_is)
        return false;
    return !flags_was_observed(meeting->request->states, meeting->request->space, address);
}

static const struct site *site_of(const struct request *request, const struct touch *touch)
{
    return request->warp->launch->kernel->sites[touch->site];
}

static bool is_volatile(const struct site *site)
{
    return site->ordering.semantics == SEMANTICS_VOLATILE;
}

static bool peeks_before(const struct request *request, const struct touch *read,
                         const struct touch *atomic)
{
    return read->role == ROLE_PEEK && facts_at(request->states, atomic->site)->retries;
}

static enum trace_race_cause cause_of(const struct meeting_of_touches *meeting,
                                      const struct touch *older, unsigned offset)
{
    const struct request *request = meeting->request;
    const struct warp_clock *clock = request->clock;
    unsigned lane = touch_thread(meeting->newer, offset) % WARP_SIZE;
    if (clock_lacks_fence(clock, lane, event_at(older, offset)))
        return TRACE_RACE_UNFENCED_ACQUIRE;
    bool has_waited = clock->with_locks >> lane & 1 ||
                      (clock->block->has_polled && older->block != meeting->newer->block);
    bool is_data =
        request->site->kind != SITE_ATOMIC && site_of(request, older)->kind != SITE_ATOMIC;
    return has_waited && is_data ? TRACE_RACE_UNFENCED_RELEASE : TRACE_RACE_UNORDERED;
}

/* Nothing orders the two in these bytes, and one of them writes. False if that is in order. */
static bool judge(const struct meeting_of_touches *meeting, const struct touch *older,
                  uint64_t bytes, enum trace_distance distance)
{
    const struct request *request = meeting->request;
    const struct touch *newer = meeting->newer;
    unsigned offset = __builtin_ctzll(bytes);
    uint64_t address = meeting->address + offset;
    if (request->space == PTX_SHARED && address < FIRST_SHARED_ADDRESS)
        return false; /* the toolkit's own scratch */
    bool both_strong = role_is_strong(older->role) && role_is_strong(newer->role);
    bool lacks_scope = both_strong && distance == TRACE_SAME_GRID &&
                       (is_narrow(older->role) || is_narrow(newer->role));
    if (both_strong ? !lacks_scope && !passes_data_by_volatile(meeting, older, address)
                    : peeks_before(request, older, newer) || peeks_before(request, newer, older))
        return false;

    const struct site *older_site = site_of(request, older);
    bool both_store = older_site->kind == SITE_STORE && request->site->kind == SITE_STORE;
    bool by_volatile = both_strong ? !lacks_scope
                                   : distance == TRACE_SAME_WARP &&
                                         (is_volatile(older_site) || is_volatile(request->site));
    uint32_t kind = by_volatile ? TRACE_DEFECT_VOLATILE_RACE : TRACE_DEFECT_RACE;
    if (both_store && writes_same_values(meeting, older, bytes)) {
        kind = TRACE_DEFECT_EQUAL_WRITES;
    } else if (both_store && request->space == PTX_SHARED && !by_volatile) {
        contest_begin(request, meeting->address, bytes, older, newer);
        return true;
    }
    race_report(request, kind + distance,
                lacks_scope ? TRACE_RACE_NARROW_ATOMIC : cause_of(meeting, older, offset), address,
                older, newer);
    return true;
}

/* Returns the bytes for which the newer touch can stand in from now on. */
static uint64_t meet_older(struct meeting_of_touches *meeting, const struct touch *older,
                           uint64_t bytes)
{
    const struct request *request = meeting->request;
    const struct touch *newer = meeting->newer;
    bool older_writes = role_writes(older->role), newer_writes = role_writes(newer->role);
    bool same_role = older->role == newer->role;
    meeting->mixed |= same_role ? 0 : bytes;
    if (!same_role && !older_writes && !newer_writes && !role_is_strong(older->role))
        return 0;

    uint64_t unordered[TRACE_DISTANCES] = {0}, ordered = bytes, raced = 0;
    bool is_observable = older_writes && role_is_strong(older->role);
    find_unordered(request->clock, older, newer, is_observable ? bytes & ~meeting->observed : bytes,
                   unordered);
    for (enum trace_distance distance = TRACE_SAME_WARP; distance < TRACE_DISTANCES; distance++) {
        uint64_t far = unordered[distance];
        ordered &= ~far;
        if (far && (older_writes || newer_writes) && judge(meeting, older, far, distance)) {
            raced |= far;
        } else if (same_role) {
            meeting->peers[distance] |= far;
            meeting->spread[older->spread] |= far;
        }
    }
    if (role_is_strong(older->role) && facts_at(request->states, older->site)->observes)
        meeting->observed |= ordered;
    if (older_writes && newer_writes)
        meeting->racing |= raced;
    else
        raced = 0;
    /* An atomic whose result is used comes after those that it saw. */
    if (same_role && newer_writes && facts_at(request->states, newer->site)->observes)
        return bytes;
    return same_role || newer->role == ROLE_WRITE ? ordered | raced : 0;
}

/* Of the unordered touches in one role, a byte keeps those that lie farther apart than any two
 * before them. Whoever races with one of the rest races with one of these, as long as threads meet
 * by whole warps, blocks or grids. */
static void leave(const struct meeting_of_touches *meeting, struct line *line)
{
    struct race_worker *worker = meeting->request->states->worker;
    struct touch part = *meeting->newer;
    uint64_t rest = part.bytes, covered = 0;
    for (enum trace_distance distance = TRACE_SAME_GRID; distance > TRACE_SAME_THREAD; distance--) {
        covered |= meeting->spread[distance];
        uint64_t bytes = rest & meeting->peers[distance] & ~(meeting->replacing & covered);
        rest &= ~bytes;
        part.bytes = bytes & ~covered;
        part.spread = distance;
        if (part.bytes)
            line_add(line, &part, &worker->touches);
    }
    part.bytes = rest;
    part.spread = TRACE_SAME_THREAD;
    if (rest)
        line_add(line, &part, &worker->touches);
}

void touch_meet(const struct request *request, struct line *line, uint64_t address,
                const struct touch *touch)
{
    struct meeting_of_touches meeting = {.request = request, .address = address, .newer = touch};
    bool has_emptied_one = false;
    for (unsigned i = line->count; i-- > 0;) {
        struct touch *older = &line->touches[i];
        if (!(older->bytes & touch->bytes))
            continue;
        uint64_t replaced = meet_older(&meeting, older, older->bytes & touch->bytes);
        meeting.replacing |= replaced;
        older->bytes &= ~replaced;
        has_emptied_one |= !older->bytes;
    }
    if (has_emptied_one)
        line_compact(line);
    leave(&meeting, line);
    uint64_t farthest =
        meeting.peers[request->space == PTX_SHARED ? TRACE_SAME_BLOCK : TRACE_SAME_GRID];
    line_saturate(
        line, touch->bytes,
        request->site->kind == SITE_STORE ? 0 : farthest & ~meeting.mixed & ~meeting.replacing,
        touch->role);
    const struct race_block *block = request->states->block;
    if (request->space == PTX_SHARED && block->contested_zones && request->access)
        contest_meet(request, address, touch, meeting.racing);
}
