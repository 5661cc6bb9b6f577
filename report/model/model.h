/* A model turns one trace's records into state that rules read. It is one file that defines a
 * struct model, and one row in models.c. Models run whichever rules can. */
#ifndef REPORT_MODEL_MODEL_H
#define REPORT_MODEL_MODEL_H

#include "report/model/call.h"

/* Any of the functions may be NULL. */
struct model {
    size_t state_size; /* see model_state() */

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

/* The model's state for this process; zeroed at first. */
void *model_state(struct process *process, const struct model *model);

const char *models_survey(struct process *process, const struct trace_record *record);
void models_take(struct process *process, const struct trace_record *record);
void models_follow(struct process *process, const struct call *call);
void models_finish(struct process *process);
void models_free(struct process *process);

#endif
