/* Recording past the trace's size limit; see trace/call_totals.h. All under the session's lock. */
#ifndef PRELOAD_OVERFLOW_H
#define PRELOAD_OVERFLOW_H

#include "trace/writer.h"

/* Sees each record first. True if it has dealt with it, as it does once the trace is full. */
bool overflow_takes(struct trace_writer *writer, uint64_t limit, enum trace_kind kind,
                    const void *fields);

/* Writes what is still held back. */
void overflow_finish(struct trace_writer *writer);

/* For a forked child, whose trace starts afresh. */
void overflow_forget(void);

#endif
