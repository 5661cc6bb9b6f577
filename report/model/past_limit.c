#include "report/model/past_limit.h"

#include <string.h>

#include "report/base/figures.h"
#include "report/model/cuda_errors.h"
#include "report/model/process.h"
#include "trace/call_totals.h"

#define MOST_SITES_NAMED 3

struct counted {
    const struct site *site;
    uint64_t calls;
    uint64_t error;
    bool from_driver;
};

struct past_limit {
    uint64_t limit; /* 0 until the second pass gets there */
    uint64_t launches;
    uint64_t calls;
    struct table counted; /* by source lines and error */
};

static struct trace_call_totals totals_of(const struct trace_record *record)
{
    struct trace_call_totals totals;
    memcpy(&totals, record->fields, sizeof totals);
    return totals;
}

static const char *survey(struct process *process, const struct trace_record *record)
{
    if (record->kind != TRACE_CALL_TOTALS)
        return NULL;
    struct trace_call_totals totals = totals_of(record);
    process->reached_limit = true;
    if (!totals.limit)
        return "a count of calls gives no limit";
    return process_knows(&process->stacks, totals.stack) ? NULL : "counts name an unknown stack";
}

static void take(struct process *process, const struct trace_record *record)
{
    if (record->kind != TRACE_CALL_TOTALS)
        return;
    struct trace_call_totals totals = totals_of(record);
    struct past_limit *past = model_state(process, &model_past_limit);
    past->limit = totals.limit;
    past->launches = totals.launches;
    if (!totals.calls)
        return;
    const struct site *site = sites_find(process, &(struct trace_call){
                                                      .stack = totals.stack,
                                                      .name = totals.name,
                                                      .kernel = totals.kernel,
                                                      .operation = totals.operation,
                                                      .flags = totals.flags,
                                                  });
    uint64_t error = totals.result == ERROR_NOT_READY ? 0 : totals.result;
    const uint64_t key[] = {(uintptr_t)site->loop, error};
    struct counted *counted = table_at(&past->counted, key, sizeof key, sizeof *counted);
    *counted = (struct counted){site, counted->calls + totals.calls, error,
                                (totals.flags & TRACE_CALL_DRIVER) != 0};
    past->calls += totals.calls;
}

bool past_limit_takes(struct process *process, const struct trace_call *record)
{
    if (!process->reached_limit)
        return false;
    const struct past_limit *past = model_state(process, &model_past_limit);
    if (!past->limit)
        return false;
    const struct call call = {
        .record = record,
        .site = sites_find(process, record),
        .number = process->summary.calls + past->calls,
        .succeeded = record->result == 0,
        .was_refused = process->has_execution_gap && error_is_emulators_refusal(record->result),
    };
    objects_follow(&process->objects, &call, process->launches + past->launches);
    return true;
}

static int most_calls_first(const void *a, const void *b)
{
    return COMPARE((*(struct counted *const *)b)->calls, (*(struct counted *const *)a)->calls);
}

/* NULL if there are none. */
static const char *name_sites(struct report *report, const struct past_limit *past, bool failed)
{
    const char *text = NULL;
    for (size_t i = 0, named = 0; i < past->counted.values.count && named < MOST_SITES_NAMED; i++) {
        const struct counted *counted = past->counted.values.items[i];
        if ((counted->error != 0) != failed)
            continue;
        named++;
        text = report_format(report, "%s%s%s of %s at %s", text ? text : "", text ? ", " : "",
                             figure_number(counted->calls).text, counted->site->name,
                             location_in_brief(report, counted->site->caller.location));
        if (failed)
            text = report_format(report, "%s (%s)", text,
                                 error_name(report, counted->error, counted->from_driver));
    }
    return text;
}

static void finish(struct process *process)
{
    if (!process->reached_limit)
        return;
    struct report *report = process->report;
    struct past_limit *past = model_state(process, &model_past_limit);
    process->summary.calls += past->calls;
    LIST_SORT(past->counted.values, most_calls_first);
    const char *busiest = name_sites(report, past, false);
    const char *failed = name_sites(report, past, true);
    report_gap(report,
               report_format(report, "the last %s, except for leaks",
                             figure_count(past->calls, "call").text),
               report_format(report, "the trace had reached %s, so they were only counted%s%s%s%s",
                             figure_bytes(past->limit).text, busiest ? ": " : "",
                             busiest ? busiest : "", failed ? "; failed: " : "",
                             failed ? failed : ""),
               "raise --trace-limit, or run a shorter input");
}

static void release(void *state)
{
    table_free(&((struct past_limit *)state)->counted);
}

const struct model model_past_limit = {
    .state_size = sizeof(struct past_limit),
    .survey = survey,
    .take = take,
    .finish = finish,
    .release = release,
};
