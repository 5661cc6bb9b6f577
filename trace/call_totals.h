/* What a trace holds of the calls past its size limit. */
#ifndef TRACE_CALL_TOTALS_H
#define TRACE_CALL_TOTALS_H

#include "trace/records.h"

/* The first one marks the limit. From there on every call is counted in these, and records of one
 * site and result add up. The TRACE_CALL records that still follow repeat only the calls that made
 * or released an object which no total accounts for, so that leaks stay exact. */
struct trace_call_totals {
    /* As in struct trace_call; all 0 in a record that counts no call. */
    uint64_t stack;
    uint64_t name;
    uint64_t kernel;
    uint64_t operation;
    uint64_t flags;
    uint64_t result;

    uint64_t calls;
    uint64_t limit;    /* in bytes */
    uint64_t launches; /* past the limit, and before the TRACE_CALL records that follow this */
};

#endif
