/* Compares each call's work with the pending work of other streams.
 *
 * Calls come in the order in which they returned. So a wait on one thread counts for all that other
 * threads do afterwards, as it does if the program's own locks pass the word on. */
#include "report/model/conflicts.h"

#include <stdlib.h>

#include "report/model/order.h"
#include "report/model/process.h"

/* These bound memory, and keep time linear however many ranges overlap. */
#define MOST_TOUCHES 8192
#define FEWEST_THINNED 4
#define STEPS_FOR_A_RANGE 40
#define SPARE_STEPS 10000000
#define REMEMBERED_GRAPHS 256
#define REMEMBERED_LOSSES 64

struct state {
    struct conflicts found;
    struct touches touches;   /* a lane is a stream */
    uint64_t latest_touch;    /* a call's number */
    size_t kept;              /* by the latest thinning */
    uint64_t steps_allowed;   /* besides the spare ones */
    LIST(struct mark) losses; /* pending work that is no longer among the touches */
    uint64_t checked_graphs[REMEMBERED_GRAPHS];
};

/* Work on `later`, or with none the host, meets earlier work. */
struct meeting {
    struct streams *streams;
    struct stream *later;
};

struct conflicts *conflicts_of(struct process *process)
{
    return &((struct state *)MODEL_STATE(process, conflicts))->found;
}

static struct mark mark_of(const struct touch *touch)
{
    return (struct mark){(struct stream *)touch->lane, touch->number};
}

static bool is_ordered(void *context, const struct touch *touch)
{
    const struct meeting *meeting = context;
    return order_holds(meeting->streams, mark_of(touch), meeting->later);
}

struct thinning {
    struct state *state;
    struct streams *streams;
    uint64_t kept_after; /* a call's number */
    uint64_t sum, count; /* of the numbers of those kept */
};

static void note_loss(struct state *state, struct mark lost)
{
    for (struct mark *loss = state->losses.items; loss < state->losses.items + state->losses.count;
         loss++) {
        if (loss->stream == lost.stream) {
            loss->call = lost.call > loss->call ? lost.call : loss->call;
            return;
        }
    }
    if (state->losses.count < REMEMBERED_LOSSES)
        LIST_ADD(state->losses, lost);
    else
        state->found.forgot_work = true;
}

static bool is_worth_keeping(void *context, const struct touch *touch)
{
    struct thinning *thinning = context;
    if (order_holds(thinning->streams, mark_of(touch), NULL))
        return false;
    if (touch->number <= thinning->kept_after) {
        if (!thinning->state->found.forgot_work)
            note_loss(thinning->state, mark_of(touch));
        return false;
    }
    thinning->sum += touch->number;
    thinning->count++;
    return true;
}

/* Drops what is over whenever the touches have doubled, and at a limit the older of the rest. */
static void thin_out(struct state *state, struct streams *streams)
{
    size_t before = state->touches.nodes.count;
    bool is_late = state->touches.steps > state->steps_allowed + SPARE_STEPS;
    bool is_due = before > 2 * state->kept + FEWEST_THINNED;
    if (!is_late && !is_due && before <= MOST_TOUCHES)
        return;
    struct thinning thinning = {.state = state, .streams = streams};
    touches_keep(&state->touches, is_worth_keeping, &thinning);
    while ((is_late || before > MOST_TOUCHES) && thinning.count > before / 3) {
        thinning = (struct thinning){state, streams, .kept_after = thinning.sum / thinning.count};
        touches_keep(&state->touches, is_worth_keeping, &thinning);
    }
    touches_index(&state->touches);
    state->kept = thinning.count;
    if (is_late)
        state->steps_allowed = state->touches.steps - SPARE_STEPS + before;
}

static void check_losses(struct state *state, const struct meeting *meeting)
{
    for (size_t i = 0; i < state->losses.count; i++)
        state->found.forgot_work |=
            !order_holds(meeting->streams, state->losses.items[i], meeting->later);
    if (state->found.forgot_work)
        state->losses.count = 0;
}

/* An allocator gives out an address only once its earlier uses are ordered. After a conflict, the
 * missing wait is taken to be there, so that its further consequences stay quiet. */
static void compare_node(struct process *process, struct state *state, struct meeting *meeting,
                         const struct work_node *node, bool is_in_graph)
{
    enum trace_operation operation = node->site->operation;
    bool is_noted = operation == TRACE_OP_ALLOCATE || operation == TRACE_OP_HOST_REGISTER;
    struct clash clash;
    do {
        clash = clash_find(&state->touches, node, is_ordered, meeting);
        if (!clash.earlier.site)
            return;
        struct mark earlier = mark_of(&clash.earlier);
        struct conflict *conflict = is_noted ? NULL : clash_note(process, &clash, node);
        if (conflict) {
            conflict->earlier.is_on_legacy_stream = earlier.stream->is_legacy;
            conflict->later.is_on_legacy_stream = meeting->later && meeting->later->is_legacy;
            conflict->later.is_in_graph = is_in_graph;
        }
        is_noted = true;
        if (clash.is_certain || operation == TRACE_OP_ALLOCATE)
            order_assume(meeting->streams, earlier, meeting->later);
    } while (clash.is_certain || operation == TRACE_OP_ALLOCATE);
}

static void compare(struct process *process, const struct call *call, struct work work)
{
    struct state *state = MODEL_STATE(process, conflicts);
    struct meeting meeting = {&process->streams, call->stream};
    bool is_graph = call->site->operation == TRACE_OP_GRAPH_LAUNCH;
    check_losses(state, &meeting);
    if (state->latest_touch <= meeting.streams->all_assumed_done)
        touches_clear(&state->touches);
    if (call->stream)
        state->latest_touch = call->number;
    for (const struct work_node *node = work.nodes; node < work.nodes + work.count; node++) {
        if (!call->stream || meeting.streams->uses_others || meeting.streams->devices > 1)
            compare_node(process, state, &meeting, node, is_graph);
        if (call->stream && !call_is_blocking_copy(call))
            clash_remember(&state->touches, node,
                           (struct touch){.lane = (uintptr_t)call->stream,
                                          call->number,
                                          .is_in_graph = is_graph});
        state->steps_allowed += STEPS_FOR_A_RANGE * node->range_count;
        thin_out(state, meeting.streams);
    }
    uint64_t *checked = &state->checked_graphs[work.id % REMEMBERED_GRAPHS];
    if (work.id && *checked != work.id) {
        *checked = work.id;
        conflicts_find_in_graph(process, work);
    }
}

static const struct object *side_of(struct process *process, const struct call *call,
                                    bool is_source)
{
    return objects_live_memory_at(&process->objects,
                                  is_source ? call->record->source : call->record->object);
}

/* A copy between devices, on a default stream, is ordered with the work of both. */
static bool spans_devices(struct process *process, const struct call *call)
{
    if (process->streams.devices < 2 || !call->stream ||
        (call->record->flags & TRACE_CALL_ASYNC && !call->stream->is_legacy))
        return false;
    for (int is_source = 0; is_source < 2; is_source++) {
        const struct object *side = side_of(process, call, is_source);
        if (side && side->memory == TRACE_MEMORY_DEVICE && side->device != call->record->device)
            return true;
    }
    return false;
}

/* Besides what plainly waits: a host function may wake a thread, and whether a copy or fill blocks
 * depends on its memory. */
static bool may_be_awaited(struct process *process, const struct call *call, struct work work)
{
    enum trace_operation operation = call->site->operation;
    const struct trace_call *record = call->record;
    if (operation == TRACE_OP_STREAM_WORK)
        return !record->object;
    for (size_t i = 0; operation == TRACE_OP_GRAPH_LAUNCH && i < work.count; i++)
        if (work.nodes[i].site->operation == TRACE_OP_STREAM_WORK)
            return true;
    if (operation != TRACE_OP_COPY && operation != TRACE_OP_FILL)
        return false;
    if (!(record->flags & TRACE_CALL_ASYNC)) {
        const struct object *to = side_of(process, call, false),
                            *from = side_of(process, call, true);
        return (to && to->memory != TRACE_MEMORY_DEVICE) ||
               (from && from->memory != TRACE_MEMORY_DEVICE);
    }
    if (operation == TRACE_OP_FILL || call->direction == TRACE_DEVICE_TO_DEVICE)
        return false;
    if (call->direction == TRACE_HOST_TO_DEVICE)
        return record->bytes > MOST_STAGED_BYTES && !side_of(process, call, true);
    return call->direction == TRACE_HOST_TO_HOST || !side_of(process, call, false);
}

static void follow_graph_events(struct process *process, const struct call *call, struct work graph,
                                enum trace_operation operation)
{
    for (const struct work_node *node = graph.nodes; node < graph.nodes + graph.count; node++)
        if (node->site->operation == operation)
            streams_follow_event(&process->streams, call, operation, node->event);
}

static void follow_work(struct process *process, const struct call *call)
{
    struct streams *streams = &process->streams;
    if (call->site->operation == TRACE_OP_LAUNCH && !call->record->work)
        return;
    struct work work = footprints_of(process, call);
    bool is_graph = call->site->operation == TRACE_OP_GRAPH_LAUNCH;
    if ((is_graph && !work.is_known) || spans_devices(process, call)) {
        order_assume_all_over(streams, call->number);
        return;
    }
    if (is_graph)
        follow_graph_events(process, call, work, TRACE_OP_STREAM_AWAIT);
    streams_place(streams, call);
    compare(process, call, work);
    if (is_graph)
        follow_graph_events(process, call, work, TRACE_OP_EVENT_RECORD);
    if (may_be_awaited(process, call, work))
        order_assume(streams, (struct mark){call->stream, call->number}, NULL);
}

static bool has_pending_touches(struct process *process)
{
    const struct state *state = MODEL_STATE(process, conflicts);
    return state->latest_touch > process->streams.all_assumed_done;
}

/* Nothing promises that freeing pinned memory, or a pool's, waits for the device. */
static bool frees_at_once(struct process *process, const struct call *call)
{
    const struct object *freed = side_of(process, call, false);
    return freed && (freed->memory == TRACE_MEMORY_PINNED || freed->made_in_stream);
}

/* Semaphores, stream memory operations and the like are not decoded. */
static bool may_order_unseen(const struct process *process, const struct site *site)
{
    static const char *const words[] = {"Wait", "Synchronize", "MemOp", "Record"};
    for (size_t i = 0; !process_is_emulated(process) && i < COUNT_OF(words); i++)
        if (strstr(site->name, words[i]))
            return true;
    return false;
}

static void follow(struct process *process, const struct call *call)
{
    enum trace_operation operation = call->site->operation;
    bool frees = operation == TRACE_OP_FREE || operation == TRACE_OP_HOST_UNREGISTER;
    bool allocates = operation == TRACE_OP_ALLOCATE || operation == TRACE_OP_HOST_REGISTER;
    if (!call->succeeded || stream_is_capturing(call->stream))
        return;
    if (call->stream && (call->queues_work || frees || allocates))
        follow_work(process, call);
    else if ((allocates || frees) && has_pending_touches(process) &&
             (allocates || frees_at_once(process, call)))
        compare(process, call, footprints_of(process, call));
    if ((frees && !call->stream && call->record->object) ||
        (operation == TRACE_OP_OTHER && may_order_unseen(process, call->site)))
        order_assume_all_over(&process->streams, call->number);
}

static void release(void *released)
{
    struct state *state = released;
    table_free(&state->found.pairs);
    touches_free(&state->touches);
    free(state->losses.items);
}

const struct model conflicts_model = {
    .state_size = sizeof(struct state),
    .follows = WORK | OPERATION(ALLOCATE) | OPERATION(FREE) | OPERATION(HOST_REGISTER) |
               OPERATION(HOST_UNREGISTER) | OPERATION(OTHER),
    .follow = follow,
    .release = release,
};
