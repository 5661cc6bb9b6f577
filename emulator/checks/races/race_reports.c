/* Turns races into defects, and lists what could not be judged. */

#include "emulator/checks/common/gaps.h"
#include "emulator/checks/races/races.h"
#include "trace/sharing_defects.h"

struct side {
    const struct probe_site *site;
    struct party party;
    const struct frame *frame;
};

struct party party_of(const struct launch *launch, const struct access_record *record,
                      unsigned offset)
{
    const struct probe_site *site = launch->kernel->sites[record->site];
    return (struct party){site->statement, record->block, record_thread(record, offset),
                          access_made_by(site), site->bytes};
}

static struct side side_of(const struct request *request, const struct access_record *record,
                           unsigned offset)
{
    return (struct side){site_of(request, record), party_of(request->warp->launch, record, offset),
                         NULL};
}

struct kernel_defect race_at(const struct request *request, uint32_t cause, uint64_t address,
                             const struct access_record *at, const struct access_record *other)
{
    const struct warp *warp = request->warp;
    struct party shown = party_of(warp->launch, at, address % LINE_BYTES);
    struct party second = party_of(warp->launch, other, address % LINE_BYTES);
    enum trace_distance distance = shown.block != second.block     ? TRACE_SAME_GRID
                                   : shown.thread == second.thread ? TRACE_SAME_THREAD
                                                                   : TRACE_SAME_BLOCK;
    if (reach_between(request->clock->block, at->block) == REACH_GRID ||
        reach_between(request->clock->block, other->block) == REACH_GRID)
        launch_keep_order(warp->launch);
    const struct frame *running = request->access ? warp->path->frame : NULL;
    return (struct kernel_defect){.kind = TRACE_DEFECT_RACE + distance,
                                  .at = shown,
                                  .other = second,
                                  .frame = at->site == request->site->index ? running : NULL,
                                  .other_frame = at->site != request->site->index ? running : NULL,
                                  .space = defect_space(request->space),
                                  .address = address,
                                  .details.race.cause = cause};
}

/* Tells on which side of a race the barrier is missing, which the order of the run cannot. */
static uint64_t sequence_of(const struct request *request, const struct probe_site *at,
                            const struct probe_site *other)
{
    const struct dataflow *dataflow = request->warp->launch->kernel->dataflow;
    struct race_worker *worker = request->states->worker;
    const uint32_t key[] = {at->index, other->index};
    struct map_entry *entry = map_add(&worker->sequences, key, sizeof key);
    if (entry && !entry->number)
        entry->number =
            1 +
            (leads_on_without_barrier(dataflow, other->statement, at->statement) ? TRACE_OTHER_LEADS
                                                                                 : 0) +
            (leads_on_without_barrier(dataflow, at->statement, other->statement) ? TRACE_AT_LEADS
                                                                                 : 0);
    return entry ? entry->number - 1 : 0;
}

/* Nothing in this choice depends on which of the two ran first. */
static bool is_shown(const struct side *a, const struct side *b)
{
    if ((a->site->kind == SITE_LOAD) != (b->site->kind == SITE_LOAD))
        return a->site->kind == SITE_LOAD;
    if (a->site != b->site)
        return a->site->index > b->site->index;
    return a->party.block != b->party.block ? a->party.block > b->party.block
                                            : a->party.thread > b->party.thread;
}

static struct kernel_defect defect_of(const struct request *request, uint32_t kind, uint32_t cause,
                                      uint64_t address, const struct side *at,
                                      const struct side *other)
{
    return (struct kernel_defect){
        .kind = kind,
        .at = at->party,
        .other = other->party,
        .frame = at->frame,
        .other_frame = other->frame,
        .space = defect_space(request->space),
        .address = address,
        .details = {.race.sequence = sequence_of(request, at->site, other->site),
                    .race.cause = cause}};
}

static bool is_in_callee(const struct engine_kernel *kernel, const struct probe_site *site)
{
    const struct ptx_function *body = &kernel->symbol->function;
    return site->statement->number - body->statements->number >= body->statement_count;
}

/* The history keeps no calls, and a record only a few. With -G an access may lie in a toolkit
 * function, where only they could name the user's line, so the report then needs the pair from its
 * other side too. */
static void note(const struct request *request, uint32_t kind, uint32_t cause, uint64_t address,
                 struct side a, struct side b)
{
    const struct launch *launch = request->warp->launch;
    const struct side *at = is_shown(&a, &b) ? &a : &b, *other = at == &a ? &b : &a;
    struct kernel_defect defect = defect_of(request, kind, cause, address, at, other);
    defect_note(launch, &defect);
    if ((at->frame && at->frame->depth <= TRACE_DEFECT_CALLS) ||
        !is_in_callee(launch->kernel, at->site))
        return;
    defect = defect_of(request, kind, cause, address, other, at);
    defect.details.race.is_mirror = 1;
    defect_note(launch, &defect);
}

void race_report(const struct request *request, uint32_t kind, uint32_t cause, uint64_t address,
                 const struct access_record *older, const struct access_record *newer)
{
    if (kind < TRACE_DEFECT_VOLATILE_RACE &&
        async_report_unsure_wait(request, address, older, newer))
        return;
    unsigned offset = address % LINE_BYTES;
    if (older->block != newer->block && kind < TRACE_DEFECT_HARMLESS_RACE)
        launch_keep_order(request->warp->launch);
    struct side running = side_of(request, newer, offset);
    running.frame = request->access ? request->warp->path->frame : NULL;
    note(request, kind, cause, address, side_of(request, older, offset), running);
}

static struct pending_race race_between(const struct request *request, unsigned offset,
                                        const struct access_record *older,
                                        const struct access_record *newer)
{
    struct side first = side_of(request, older, offset), second = side_of(request, newer, offset);
    return (struct pending_race){0, first.party, second.party, first.site, second.site, 0};
}

static void leave_in_doubt(struct warp *warp, struct race_block *block, uint64_t address,
                           uint64_t bytes, struct pending_race race)
{
    if (!block->pending_races)
        block->pending_races =
            arena_allocate(&warp->worker->arena,
                           warp->launch->shared_bytes / LINE_BYTES * sizeof(struct pending_race));
    race.bytes = block->pending_races[address / LINE_BYTES].bytes | bytes;
    block->pending_races[address / LINE_BYTES] = race;
    block->pending_race_zones |= 1ULL << (address >> block->zone_shift);
}

void pending_race_begin(const struct request *request, uint64_t address, uint64_t bytes,
                        const struct access_record *older, const struct access_record *newer)
{
    leave_in_doubt(request->warp, race_block_of(request->owner), address, bytes,
                   race_between(request, __builtin_ctzll(bytes), older, newer));
}

bool pending_race_hold(const struct request *request, uint64_t address,
                       const struct access_record *older, const struct access_record *newer)
{
    struct race_block *block = request->states->block;
    bool holds_another =
        block->copying_warp && (block->copying_warp != request->warp ||
                                block->copied_race.first_site->index != older->site);
    if (!request->access || !facts_at(request->states, newer->site)->is_only_copied ||
        request->owner != request->warp->block || holds_another)
        return false;
    block->copying_warp = request->warp;
    block->copied_race = race_between(request, address % LINE_BYTES, older, newer);
    block->copied_race.copied_from = address;
    return true;
}

/* Which lanes raced is not kept, so all of their copies are in doubt. */
void pending_race_copy(struct warp *warp, struct race_block *block, const struct access *store)
{
    block->copying_warp = NULL;
    FOR_EACH_LANE_IN (lane, store->lanes) {
        uint64_t address = access_address(store, lane);
        leave_in_doubt(warp, race_block_of(access_owner(store)), address,
                       low_bits(store->site->bytes) << address % LINE_BYTES, block->copied_race);
    }
}

void pending_race_check(const struct request *request, uint64_t address,
                        const struct access_record *record, uint64_t racing)
{
    const struct race_block *block = race_block_of(request->owner);
    struct pending_race *pending_race = &block->pending_races[address / LINE_BYTES];
    uint64_t bytes = pending_race->bytes & record->bytes & ~racing;
    pending_race->bytes &= ~bytes;
    if (!bytes || request->site->kind == SITE_STORE)
        return;
    bool same_warp =
        pending_race->first.thread / WARP_SIZE == pending_race->second.thread / WARP_SIZE;
    bool same_block = pending_race->first.block == pending_race->second.block;
    note(request,
         TRACE_DEFECT_RACE + (!same_block ? TRACE_SAME_GRID
                              : same_warp ? TRACE_SAME_WARP
                                          : TRACE_SAME_BLOCK),
         TRACE_RACE_UNORDERED,
         pending_race->copied_from ? pending_race->copied_from : address + __builtin_ctzll(bytes),
         (struct side){pending_race->first_site, pending_race->first, NULL},
         (struct side){pending_race->second_site, pending_race->second, NULL});
}

void blind_spots_report(const struct launch *launch, unsigned spots)
{
    static const struct {
        enum blind_spot spot;
        const char *races, *why, *remedy;
    } wordings[] = {
        {BLIND_TO_BYTE, "races between a narrow atomic's read and a plain write beside it",
         "the read takes in more bytes than it is meant for, and its code does not show which",
         "see that no thread writes the atomic's own bytes plainly, or make it 4 bytes wide"},
        {BLIND_TO_BYTE_FLAGS,
         "races that come from waiting for the wrong one of neighbouring flags",
         "atomics on one or two bytes of a word count as one flag", "make the flags 4 bytes wide"},
        {BLIND_TO_ORDER,
         "races that need threads to pass a lock or a reused counter in another order",
         "it orders threads as they passed it in this run",
         "see that no access relies on who comes first"},
        {BLIND_TO_READERS, "races between a write and some of many earlier readers",
         "only the readers farthest apart are remembered, and a flag, a named barrier or a partial "
         "mask ordered the write after those",
         "see that the writer waits for every reader"},
        {BLIND_TO_SUMS, "races between a plain access and some of many earlier atomics",
         "only the atomics farthest apart are remembered, and a flag, a named barrier or a partial "
         "mask ordered the access after those",
         "see that it waits for every thread that updates the word"},
        {BLIND_TO_GLOBAL_PROXY,
         "a missing proxy fence between a store and a bulk copy that reads it",
         "it is looked for only in shared memory, and this was global",
         "see that fence.proxy.async lies between the two"},
        {BLIND_TO_TILES, "races between a warp's lanes on a shared variable that starts with flags",
         "it may be the scratch space of cooperative groups, which use it that way on purpose",
         "build with -lineinfo"},
        {BLIND_TO_EARLY_READS, "races with the first reads or atomics of an allocation",
         "it was reached through a pointer into another one, so those were not recorded",
         "pass each buffer's own pointer to the kernel"},
    };
    for (size_t i = 0; i < sizeof wordings / sizeof *wordings; i++)
        if (spots & wordings[i].spot)
            gap_in_kernel(launch, wordings[i].races, wordings[i].why, wordings[i].remedy);
}
