/* The models, and their states for one process. See model.h. */
#ifndef REPORT_MODEL_MODELS_H
#define REPORT_MODEL_MODELS_H

#include "report/model/model.h"

/* In the order in which they run. */
#define MODELS(ROW)                                                                                \
    ROW(defects)                                                                                   \
    ROW(past_limit)                                                                                \
    ROW(jobs)                                                                                      \
    ROW(footprints)                                                                                \
    ROW(conflicts)                                                                                 \
    ROW(uses)                                                                                      \
    ROW(history)                                                                                   \
    ROW(lanes)                                                                                     \
    ROW(profiles)                                                                                  \
    ROW(tails)

#define DECLARE_MODEL(name) extern const struct model name##_model;
#define NUMBER_MODEL(name) MODEL_##name,

MODELS(DECLARE_MODEL)

enum {
    MODELS(NUMBER_MODEL) MODEL_COUNT
};

typedef uint32_t model_set; /* bit i stands for row i */

struct models {
    void *states[MODEL_COUNT];
    model_set surveyors[TRACE_KIND_END], takers[TRACE_KIND_END];
    model_set followers[OPERATION_SLOTS];
};

/* The model's state for this process; zeroed at first. */
#define MODEL_STATE(process, name) ((process)->models.states[MODEL_##name])

void models_begin(struct models *models);
const char *models_survey(struct process *process, const struct trace_record *record);
void models_take(struct process *process, const struct trace_record *record);
void models_follow(struct process *process, const struct call *call);
void models_finish(struct process *process);
void models_free(struct models *models);

#endif
