#include <stdlib.h>

#include "report/model/model.h"
#include "report/model/process.h"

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

#define DECLARE(name) extern const struct model name##_model;
#define ADDRESS(name) &name##_model,

MODELS(DECLARE)

static const struct model *const all_models[] = {MODELS(ADDRESS)};

_Static_assert(COUNT_OF(all_models) <= MAX_MODELS, "a process has too few model states");

void *model_state(struct process *process, const struct model *model)
{
    size_t index = 0;
    while (all_models[index] != model)
        index++;
    if (!process->model_states[index])
        process->model_states[index] = must(calloc(1, model->state_size + 1));
    return process->model_states[index];
}

const char *models_survey(struct process *process, const struct trace_record *record)
{
    const char *problem = NULL;
    for (size_t i = 0; i < COUNT_OF(all_models) && !problem; i++)
        if (all_models[i]->survey)
            problem = all_models[i]->survey(process, record);
    return problem;
}

void models_take(struct process *process, const struct trace_record *record)
{
    for (size_t i = 0; i < COUNT_OF(all_models); i++)
        if (all_models[i]->take)
            all_models[i]->take(process, record);
}

void models_follow(struct process *process, const struct call *call)
{
    for (size_t i = 0; i < COUNT_OF(all_models); i++)
        if (all_models[i]->follow)
            all_models[i]->follow(process, call);
}

void models_finish(struct process *process)
{
    for (size_t i = 0; i < COUNT_OF(all_models); i++)
        if (all_models[i]->finish)
            all_models[i]->finish(process);
}

void models_free(struct process *process)
{
    for (size_t i = 0; i < COUNT_OF(all_models); i++) {
        if (all_models[i]->release && process->model_states[i])
            all_models[i]->release(process->model_states[i]);
        free(process->model_states[i]);
    }
}
