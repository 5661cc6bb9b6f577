#include "report/model/uses.h"
#include "report/rules/common/costs.h"

struct copies {
    const struct site *site;
    const struct site *pending; /* queued the work that the first one met */
    uint64_t count, bytes, blocked_ns;
    size_t most_streams;
};

struct others {
    size_t count;
    bool all_blocking;
    const struct stream *latest;
};

/* Whether the copy's stream has been made to wait for all of the other's work. */
static bool is_awaited(const struct stream *own, const struct stream *other)
{
    for (size_t i = 0; i < own->after.count; i++)
        if (own->after.items[i].stream == other && own->after.items[i].call >= other->queued)
            return true;
    return own->is_legacy && other->is_blocking && other->queued < own->changed;
}

static const struct thread **feeder_of(struct check *check, const struct stream *stream)
{
    return table_at(&check->states, &stream, sizeof(void *), sizeof(void *));
}

/* A thread that stands still does not starve the streams that other threads feed. */
static struct others others_pending(struct check *check, const struct call *call)
{
    const struct streams *streams = &check->process->streams;
    struct others others = {.all_blocking = true};
    for (size_t i = 0; i < streams->pending.count; i++) {
        const struct stream *other = streams->pending.items[i];
        if (other == call->stream || other->device != call->stream->device ||
            *feeder_of(check, other) != call->thread || is_awaited(call->stream, other))
            continue;
        others.all_blocking &= other->is_blocking;
        if (others.count++ == 0 || other->queued > others.latest->queued)
            others.latest = other;
    }
    return others;
}

/* A read-back on the default stream is a common way to wait for the other streams' result, and
 * default-stream says whether that loses overlap. */
static bool may_join(struct process *process, const struct call *call, struct others others)
{
    if (call->direction != TRACE_DEVICE_TO_HOST || !call->stream->is_legacy || !others.all_blocking)
        return false;
    const struct object *source = objects_live_memory_at(&process->objects, call->record->source);
    return !source || uses_are_missing(process) ||
           (source->written_on && !source->written_on->is_legacy &&
            source->written_by > source->written_on->done);
}

static void watch(struct check *check, const struct call *call)
{
    if (!call->queues_work)
        return;
    *feeder_of(check, call->stream) = call->thread;
    if (!call_is_transfer(call) || !call_is_blocking_copy(call) || !call->record->bytes)
        return;
    struct others others = others_pending(check, call);
    if (!others.count || may_join(check->process, call, others))
        return;
    struct copies *copies = check_loop_state(check, call->site, sizeof *copies);
    if (copies->count++ == 0) {
        copies->site = call->site;
        copies->pending = others.latest->latest;
    }
    copies->bytes += call->record->bytes;
    copies->blocked_ns += call->spent_ns;
    copies->most_streams =
        others.count > copies->most_streams ? others.count : copies->most_streams;
}

static void judge(struct check *check)
{
    for (size_t i = 0; i < check->loops.values.count; i++) {
        const struct copies *copies = check->loops.values.items[i];
        struct finding *finding =
            finding_at(check, copies->site, copies->site->chooser, SEVERITY_WARNING);
        if (!finding)
            continue;
        struct copies *tally = finding->tally;
        if (!finding->count)
            finding_relate(finding, copies->pending->caller.location, "the pending work is queued");
        finding->count += copies->count;
        tally->bytes += copies->bytes;
        if (copies->most_streams > tally->most_streams)
            tally->most_streams = copies->most_streams;
        cost_add(check->process, finding, copies->blocked_ns);
    }
}

static void describe(struct report *report, struct finding *finding)
{
    const struct copies *tally = finding->tally;
    finding->message = report_format(
        report, "%s blocks the host while other streams have work pending", finding->site->name);
    finding->detail = report_format(
        report, "%s moved %s, with work on %s", figure_count(finding->count, "call").text,
        figure_bytes(tally->bytes).text, figure_count(tally->most_streams, "other stream").text);
    finding->fix = "use the Async form with pinned memory and a stream of its own, and wait only "
                   "where the data is needed";
    finding->weight = (double)tally->bytes;
    finding_text(finding, "call", finding->site->name);
    finding_number(finding, "bytes", tally->bytes);
    finding_number(finding, "other_streams", tally->most_streams);
    cost_describe(report, finding, "host_blocked_ns", "that held the host for");
}

const struct rule rule_blocking_copy = {
    .id = "blocking-copy",
    .level = "warning",
    .summary = "A copy blocks the host while other streams have work pending",
    .fires = "A blocking copy between host and device comes while the same thread has work pending "
             "on other streams. It takes the place of default-stream at that line. On a GPU the "
             "finding gives the time inside the call.",
    .quiet = "The other streams are idle, or an event orders their work before the copy. A "
             "read-back on the default stream of what they may be computing is left to "
             "default-stream.",
    .bad = "solve<<<blocks, threads, 0, first>>>(current);\n"
           "CHECK(cudaMemcpy(next, host, bytes, cudaMemcpyHostToDevice));\n",
    .good = "solve<<<blocks, threads, 0, first>>>(current);\n"
            "CHECK(cudaMemcpyAsync(next, pinned, bytes, cudaMemcpyHostToDevice, second));\n",
    .needs = EVIDENCE_ALL_CALLS,
    .supersedes = RULE_IDS("default-stream"),
    .watches = WORK,
    .watch = watch,
    .judge = judge,
    .describe = describe,
    .tally_size = sizeof(struct copies),
};
