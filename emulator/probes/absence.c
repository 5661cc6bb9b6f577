/* __syncthreads that not all of a block's threads reach. Barriers with a name or a count are the
 * program's own business. */
#include "emulator/probes/absence.h"

#include <string.h>

#include "trace/kernel_defects.h"

enum {
    GROUPS = 2, /* a second is enough to show a fault */
    MOST_BARRIERS = 32,
    MOST_LEAVERS = 4,
    SIGNATURE_STATEMENTS = 4,
};

/* The threads at one barrier instruction. */
struct group {
    struct party first;
    const struct frame *frame;
    uint32_t threads;
};

struct block_state {
    bool is_upset; /* its threads are out of step, and whatever else they do follows from that */
    struct group groups[GROUPS];
    /* Since the last barrier opened: one thread that exited, and some that worked first. */
    struct party leaver;
    size_t busy_count;
    struct party busy_leavers[MOST_LEAVERS];
    size_t passed_count;
    uint64_t passed[MOST_BARRIERS];
};

/* The compiler merges the `out[i] = 0` of an early return with the last store, which then stores a
 * value of several definitions. One of them is a constant, or lies on a path of its own. */
static bool may_store_constant(const struct step *step)
{
    bool is_joined = step->stored && step->stored->definition_count > 1;
    for (const struct definition *definition = is_joined ? step->stored->definition : NULL;
         definition; definition = definition->earlier)
        if (definition->in[0] && statement_is(definition->statement, "mov") &&
            (definition->in[0]->kind == VALUE_CONSTANT || definition->in[0]->kind == VALUE_OPAQUE))
            return true;
    return false;
}

static bool may_store_from_aside(const struct dataflow *dataflow, const struct step *step,
                                 const struct ptx_statement *sync)
{
    bool is_joined = step->stored && step->stored->definition_count > 1;
    for (const struct definition *definition = is_joined ? step->stored->definition : NULL;
         definition; definition = definition->earlier)
        if (definition->statement != sync &&
            !statement_leads_to(dataflow, sync, definition->statement) &&
            !statement_leads_to(dataflow, definition->statement, sync))
            return true;
    return false;
}

bool is_past(const struct launch *launch, struct last_answer *last,
             const struct ptx_statement *sync, const struct ptx_statement *work)
{
    const struct dataflow *dataflow = launch->kernel->dataflow;
    if (last->sync != sync || last->work != work)
        *last = (struct last_answer){
            sync, work,
            statement_leads_to(dataflow, sync, work) && !statement_leads_to(dataflow, work, sync) &&
                !may_store_from_aside(dataflow, step_of(dataflow, work), sync)};
    return last->is_past;
}

/* Equal for the copies that unrolling makes of a barrier: their place, or the code before them. */
static uint64_t identity_of(const struct group *group)
{
    const struct ptx_statement *statement = group->first.statement;
    uint64_t hash = 0;
    for (const struct frame *frame = group->frame; frame; frame = frame->caller) {
        const struct ptx_statement *first = frame->function->symbol->function.statements;
        for (const struct ptx_place *place = statement->place; place; place = place->inlined_at)
            hash =
                mix(mix(hash, (uintptr_t)place->file), (uint64_t)place->line << 32 | place->column);
        for (ptrdiff_t i = 1;
             !statement->place && i <= SIGNATURE_STATEMENTS && i <= statement - first; i++)
            hash = mix(hash, (uintptr_t)statement[-i].mnemonic);
        statement = frame->called_at;
    }
    return hash;
}

static bool has_passed(const struct block_state *state, uint64_t identity)
{
    for (size_t i = 0; i < state->passed_count; i++)
        if (state->passed[i] == identity)
            return true;
    return false;
}

static bool is_aligned(const struct ptx_statement *barrier)
{
    return statement_is(barrier, "bar") || strstr(barrier->mnemonic, ".aligned");
}

static bool is_plain(const struct block *block, uint32_t id)
{
    return id == 0 && block->barriers[id].expected_warps == 0;
}

/* A barrier in a function is another one for each call, as it would be if that were inlined. */
static bool belongs_to(const struct group *group, const struct ptx_statement *barrier,
                       const struct frame *frame)
{
    const struct frame *own = group->frame;
    for (; own && frame && own->called_at == frame->called_at; frame = frame->caller)
        own = own->caller;
    return group->first.statement == barrier && !own && !frame;
}

static void on_barrier_arrive(struct warp *warp, const struct probe_states *states,
                              const struct instruction *instruction, uint32_t id, bool waits)
{
    struct block_state *state = states->block;
    if (!waits || !is_plain(warp->block, id))
        return;
    const struct ptx_statement *barrier = instruction->statement;
    const struct frame *frame = warp->path->frame;
    for (struct group *group = state->groups; group < state->groups + GROUPS; group++) {
        if (!group->threads)
            *group = (struct group){party_at(warp, first_lane(warp->lanes), barrier), frame, 0};
        if (belongs_to(group, barrier, frame)) {
            group->threads += count_lanes(warp->lanes);
            return;
        }
    }
}

/* Of two barriers, the one at fault is the one that the other's threads have gone past. */
static bool is_second_at_fault(const struct launch *launch, const struct block_state *state)
{
    const struct group *groups = state->groups;
    const struct ptx_statement *first = groups[0].first.statement,
                               *second = groups[1].first.statement;
    bool is_first_known = has_passed(state, identity_of(&groups[0]));
    bool leads_on = statement_leads_to(launch->kernel->dataflow, second, first);
    if (leads_on != statement_leads_to(launch->kernel->dataflow, first, second))
        return leads_on;
    if (is_first_known != has_passed(state, identity_of(&groups[1])))
        return is_first_known;
    return second->number < first->number;
}

static void judge_opening(const struct launch *launch, const struct probe_states *states,
                          bool was_passed)
{
    struct block_state *state = states->block;
    const struct group *group = &state->groups[0], *other = &state->groups[1];
    struct defect defect = {.kind = was_passed ? TRACE_DEFECT_BARRIER_ABANDONED
                                               : TRACE_DEFECT_BARRIER_UNREACHED,
                            .other = state->leaver};
    for (size_t i = 0; i < state->busy_count; i++) {
        if (is_past(launch, states->worker, group->first.statement,
                    state->busy_leavers[i].statement)) {
            defect.kind = TRACE_DEFECT_BARRIER_BYPASSED;
            defect.other = state->busy_leavers[i];
        }
    }
    if (other->threads &&
        (is_aligned(group->first.statement) || is_aligned(other->first.statement))) {
        bool swaps = is_second_at_fault(launch, state);
        defect.kind = TRACE_DEFECT_OTHER_BARRIER;
        defect.other = state->groups[!swaps].first;
        group = &state->groups[swaps];
    }
    if (!defect.other.statement)
        return;
    defect.at = group->first;
    defect.frame = group->frame;
    defect.values[0] = group->threads;
    defect_note(launch, &defect);
    state->is_upset = defect.kind != TRACE_DEFECT_BARRIER_UNREACHED;
}

static void on_barrier_release(struct block *block, const struct probe_states *states, uint32_t id,
                               uint32_t warps)
{
    (void)warps;
    struct block_state *state = states->block;
    if (id != 0 || !state->groups[0].threads)
        return;
    uint64_t identity = identity_of(&state->groups[0]);
    bool was_passed = has_passed(state, identity);
    if (!state->is_upset && (state->leaver.statement || state->groups[1].threads))
        judge_opening(block->launch, states, was_passed);
    if (!was_passed && state->passed_count < MOST_BARRIERS)
        state->passed[state->passed_count++] = identity;
    state->groups[0].threads = state->groups[1].threads = 0;
    state->leaver.statement = NULL;
    state->busy_count = 0;
}

static void note_busy_leaver(struct block_state *state, const struct warp *warp, unsigned lane,
                             const struct site *site)
{
    for (size_t i = 0; i < state->busy_count; i++)
        if (state->busy_leavers[i].statement == site->statement)
            return;
    if (state->busy_count < MOST_LEAVERS)
        state->busy_leavers[state->busy_count++] = party_accessing(warp, lane, site);
}

static void on_lanes_exit(struct warp *warp, const struct probe_states *states)
{
    struct block_state *state = states->block;
    const struct warp_work *work = states->warp;
    const struct ptx_function *kernel = &warp->launch->kernel->symbol->function;
    if (!state->leaver.statement)
        state->leaver = party_at(warp, first_lane(warp->lanes), kernel->statements);
    if (work->common && warp->lanes & ~work->later_lanes)
        note_busy_leaver(state, warp, first_lane(warp->lanes & ~work->later_lanes), work->common);
    FOR_EACH_LANE_IN (lane, warp->lanes & work->later_lanes)
        note_busy_leaver(state, warp, lane, work->later[lane]);
    if (warp->waiting_lanes)
        masks_on_exit(warp, states);
}

static bool hears(const struct site *site, enum ptx_space space, bool is_resting)
{
    (void)is_resting;
    const struct step *step = site->step;
    return step->follows_sync && !step->precedes_barrier &&
           (space == PTX_SHARED || (space == PTX_GLOBAL && !may_store_constant(step)));
}

static void on_access(struct warp *warp, const struct probe_states *states,
                      const struct access *access)
{
    struct warp_work *work = states->warp;
    if (access->lanes == warp->live_lanes) {
        work->common = access->site;
        work->later_lanes = 0;
        return;
    }
    work->later_lanes |= access->lanes;
    FOR_EACH_LANE_IN (lane, access->lanes)
        work->later[lane] = access->site;
}

static bool on_load_group(struct warp *warp, const struct probe_states *states,
                          const struct access *first, const struct load_group *group)
{
    (void)group;
    on_access(warp, states, first);
    return true;
}

static void on_kernel_begin(struct engine_kernel *kernel, const struct probe_states *states)
{
    const struct dataflow *dataflow = dataflow_of(kernel);
    for (size_t i = 0; i < dataflow->step_count; i++)
        *(bool *)states->kernel |= dataflow->steps[i].follows_sync;
}

static bool on_launch_begin(struct launch *launch, const struct probe_states *states)
{
    (void)launch;
    return *(bool *)states->kernel;
}

static void on_block_start(struct block *block, const struct probe_states *states)
{
    (void)block;
    memset(states->block, 0, offsetof(struct block_state, passed));
}

static void on_warp_start(struct warp *warp, const struct probe_states *states)
{
    (void)warp;
    memset(states->warp, 0, offsetof(struct warp_work, later));
}

const struct probe absence_probe = {
    .kernel_state_size = sizeof(bool),
    .worker_state_size = sizeof(struct last_answer),
    .block_state_size = sizeof(struct block_state),
    .warp_state_size = sizeof(struct warp_work),
    .hears = hears,
    .on_kernel_begin = on_kernel_begin,
    .on_launch_begin = on_launch_begin,
    .on_block_start = on_block_start,
    .on_warp_start = on_warp_start,
    .on_exit = on_lanes_exit,
    .on_access = on_access,
    .on_load_group = on_load_group,
    .on_barrier_arrive = on_barrier_arrive,
    .on_barrier_release = on_barrier_release,
    .on_meeting = masks_on_meeting,
};
