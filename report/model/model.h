/* A model turns one trace's records into state that rules read. It is one file that defines a
 * struct model, and one row in models.h. Models run whichever rules can. */
#ifndef REPORT_MODEL_MODEL_H
#define REPORT_MODEL_MODEL_H

#include "report/model/call.h"
#include "report/model/interests.h"

/* Any of the functions may be NULL. */
struct model {
    size_t state_size; /* see MODEL_STATE() */
    interest records;  /* that it surveys and takes */
    interest follows;

    /* First pass, for each record but calls and activities. Returns NULL, or what is wrong with the
     * record, which makes the trace corrupt. */
    const char *(*survey)(struct process *process, const struct trace_record *record);

    /* Second pass, in the trace's order. What a back end writes during a call precedes that call.
     * A model takes a record before the rules do, but follows a call after they have watched it,
     * and before objects and streams have followed it. */
    void (*take)(struct process *process, const struct trace_record *record);
    void (*follow)(struct process *process, const struct call *call);
    void (*finish)(struct process *process); /* before the rules judge */

    void (*release)(void *state); /* what it points to; also after a survey that failed */
};

#endif
