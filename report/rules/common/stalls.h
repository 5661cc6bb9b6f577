/* What the rules on loops that keep stopping the host share. */
#ifndef REPORT_RULES_COMMON_STALLS_H
#define REPORT_RULES_COMMON_STALLS_H

#include "report/rules/rule.h"

#define LEAST_STALLS 16
#define MOST_OPERATIONS_BETWEEN 8
#define LINES_SEARCHED 6

#define TO_TIME "to time the work"

/* One stack's waits, or blocking copies, on one thread. */
struct stalls {
    const struct site *site;
    uint64_t count;
    uint64_t operations; /* that the thread queued between the first and the last */
    uint64_t blocked_ns, idle_ns;

    uint64_t operations_after_last;
    struct interval last_idle; /* counts only if the loop comes round again */
    uint64_t measured_calls;   /* the process's, as of the last */
};

void stalls_add(struct process *process, struct stalls *stalls, const struct call *call);

bool stalls_are_dense(const struct stalls *stalls);

/* Why the source after the call suggests that the host has to wait there, or NULL. */
const char *stalls_need_in_source(const struct process *process, const struct stalls *stalls);

#endif
