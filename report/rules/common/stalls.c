#include "report/rules/common/stalls.h"

#include <string.h>

#define FOR_MPI "before an MPI call"

/* A turn in which warpcheck replayed or patched a kernel shows its time, not the program's. */
static void add_times(struct process *process, struct stalls *stalls, const struct call *call)
{
    const struct trace_call *wait = call->record;
    bool is_ours =
        process->measured_calls != stalls->measured_calls || wait->flags & TRACE_CALL_MEASURED;
    struct interval idle = timeline_idle_at(&process->timeline, wait->start_ns + wait->duration_ns);
    if (!is_ours) {
        stalls->blocked_ns += call->spent_ns;
        if (idle.start_ns != stalls->last_idle.start_ns)
            stalls->idle_ns += stalls->last_idle.end_ns - stalls->last_idle.start_ns;
    }
    stalls->last_idle = is_ours ? (struct interval){0} : idle;
    stalls->measured_calls = process->measured_calls;
}

void stalls_add(struct process *process, struct stalls *stalls, const struct call *call)
{
    if (stalls->count++ == 0)
        stalls->site = call->site;
    else
        stalls->operations += call->thread->operations - stalls->operations_after_last;
    stalls->operations_after_last = call->thread->operations + call->queues_work;
    add_times(process, stalls, call);
}

bool stalls_are_dense(const struct stalls *stalls)
{
    return stalls->count >= LEAST_STALLS &&
           stalls->operations <= (stalls->count - 1) * MOST_OPERATIONS_BETWEEN;
}

static const char *need_in_line(const char *line)
{
    static const char *const clocks[] = {"timer", "clock", "now(", "gettime", "wtime"};
    for (size_t i = 0; i < COUNT_OF(clocks); i++)
        if (strcasestr(line, clocks[i]))
            return TO_TIME;
    return strstr(line, "MPI_") ? FOR_MPI : NULL;
}

static const char *line_after(const struct blame *blame, unsigned ahead)
{
    const struct location *wait = blame->location;
    return wait->file ? symbols_source_line(blame->symbols, wait->file, wait->line + ahead,
                                            blame->built_ns)
                      : NULL;
}

/* Calls to MPI and to clocks are not recorded, so the rest of the wait's block must tell. Without
 * source, any rank may be about to communicate. */
const char *stalls_need_in_source(const struct process *process, const struct stalls *stalls)
{
    const struct blame *blame = &stalls->site->caller;
    const char *line = line_after(blame, 0);
    if (!line)
        return process->summary.rank ? FOR_MPI : NULL;
    size_t depth = strspn(line, " \t");
    for (unsigned ahead = 1; ahead <= LINES_SEARCHED && !strchr(line, '}'); ahead++) {
        line = line_after(blame, ahead);
        if (!line || (*line && strspn(line, " \t") < depth))
            break;
        if (need_in_line(line))
            return need_in_line(line);
    }
    return NULL;
}
