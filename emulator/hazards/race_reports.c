/* Turns races into defects. */
#include "emulator/hazards/races.h"
#include "trace/sharing_defects.h"

struct side {
    const struct site *site;
    struct party party;
    const struct frame *frame;
};

static struct side side_of(const struct request *request, const struct touch *touch,
                           unsigned offset)
{
    const struct site *site = request->warp->launch->kernel->sites[touch->site];
    struct party party = party_accessing(request->warp, 0, site);
    party.block = touch->block;
    party.thread = touch_thread(touch, offset);
    return (struct side){site, party, NULL};
}

static uint64_t sequence_of(const struct request *request, const struct site *at,
                            const struct site *other)
{
    const struct engine_kernel *kernel = request->warp->launch->kernel;
    struct race_worker *worker = request->states->worker;
    const uint32_t key[] = {at->index, other->index};
    struct map_entry *entry = map_add(&worker->sequences, key, sizeof key);
    if (entry && !entry->number)
        entry->number = 1 + (site_leads_to(kernel, other, at) ? TRACE_OTHER_LEADS : 0) +
                        (site_leads_to(kernel, at, other) ? TRACE_AT_LEADS : 0);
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

static struct defect defect_of(const struct request *request, uint32_t kind, uint32_t cause,
                               uint64_t address, const struct side *at, const struct side *other)
{
    return (struct defect){
        .kind = kind,
        .at = at->party,
        .other = other->party,
        .frame = at->frame,
        .space = defect_space(request->space),
        .address = address,
        .values = {[TRACE_RACE_SEQUENCE] = sequence_of(request, at->site, other->site),
                   [TRACE_RACE_CAUSE] = cause}};
}

static bool is_in_callee(const struct engine_kernel *kernel, const struct site *site)
{
    const struct ptx_function *body = &kernel->symbol->function;
    return site->statement->number - body->statements->number >= body->statement_count;
}

/* The history keeps no calls. With -G the older access may lie in a toolkit function, where only
 * they could name the user's line, so the report then needs the pair from its other side too. */
static void note(const struct request *request, uint32_t kind, uint32_t cause, uint64_t address,
                 struct side a, struct side b)
{
    const struct launch *launch = request->warp->launch;
    const struct side *at = is_shown(&a, &b) ? &a : &b, *other = at == &a ? &b : &a;
    struct defect defect = defect_of(request, kind, cause, address, at, other);
    defect_note(launch, &defect);
    if (at->frame || !is_in_callee(launch->kernel, at->site))
        return;
    defect = defect_of(request, kind, cause, address, other, at);
    defect.values[TRACE_RACE_IS_MIRROR] = 1;
    defect_note(launch, &defect);
}

void race_report(const struct request *request, uint32_t kind, uint32_t cause, uint64_t address,
                 const struct touch *older, const struct touch *newer)
{
    unsigned offset = address % LINE_BYTES;
    if (older->block != newer->block && kind < TRACE_DEFECT_EQUAL_WRITES)
        launch_keep_order(request->warp->launch);
    struct side running = side_of(request, newer, offset);
    running.frame = request->access ? request->warp->path->frame : NULL;
    note(request, kind, cause, address, side_of(request, older, offset), running);
}

void contest_begin(const struct request *request, uint64_t address, uint64_t bytes,
                   const struct touch *older, const struct touch *newer)
{
    struct race_block *block = request->states->block;
    struct warp *warp = request->warp;
    if (!block->contests)
        block->contests = arena_allocate(
            &warp->worker->arena, warp->launch->shared_bytes / LINE_BYTES * sizeof(struct contest));
    struct contest *contest = &block->contests[address / LINE_BYTES];
    unsigned offset = __builtin_ctzll(bytes);
    struct side first = side_of(request, older, offset), second = side_of(request, newer, offset);
    *contest = (struct contest){contest->bytes | bytes, first.party, second.party, first.site,
                                second.site};
    block->contested_zones |= 1ULL << (address >> block->zone_shift);
}

void contest_meet(const struct request *request, uint64_t address, const struct touch *touch,
                  uint64_t racing)
{
    const struct race_block *block = request->states->block;
    struct contest *contest = &block->contests[address / LINE_BYTES];
    uint64_t bytes = contest->bytes & touch->bytes & ~racing;
    contest->bytes &= ~bytes;
    if (!bytes || request->site->kind == SITE_STORE)
        return;
    bool same_warp = contest->first.thread / WARP_SIZE == contest->second.thread / WARP_SIZE;
    note(request, TRACE_DEFECT_RACE + (same_warp ? TRACE_SAME_WARP : TRACE_SAME_BLOCK),
         TRACE_RACE_UNORDERED, address + __builtin_ctzll(bytes),
         (struct side){contest->first_site, contest->first, NULL},
         (struct side){contest->second_site, contest->second, NULL});
}
