#include "report/model/models.h"

#include <limits.h>
#include <stdlib.h>

#include "report/model/process.h"

#define ADDRESS(name) &name##_model,

static const struct model *const all_models[] = {MODELS(ADDRESS)};

_Static_assert(MODEL_COUNT <= sizeof(model_set) * CHAR_BIT, "a model_set has too few bits");

static const struct model *first_of(model_set set)
{
    return all_models[__builtin_ctz(set)];
}

void models_begin(struct models *models)
{
    for (size_t i = 0; i < MODEL_COUNT; i++) {
        const struct model *model = all_models[i];
        model_set bit = (model_set)1 << i;
        models->states[i] = must(calloc(1, model->state_size + 1));
        for (unsigned kind = 0; kind < TRACE_KIND_END; kind++) {
            if (!interest_covers(model->records, kind))
                continue;
            models->surveyors[kind] |= model->survey ? bit : 0;
            models->takers[kind] |= model->take ? bit : 0;
        }
        for (unsigned slot = 0; model->follow && slot < OPERATION_SLOTS; slot++)
            models->followers[slot] |= interest_covers(model->follows, slot) ? bit : 0;
    }
}

const char *models_survey(struct process *process, const struct trace_record *record)
{
    const char *problem = NULL;
    for (model_set left = process->models.surveyors[record->kind]; left && !problem;
         left &= left - 1)
        problem = first_of(left)->survey(process, record);
    return problem;
}

void models_take(struct process *process, const struct trace_record *record)
{
    for (model_set left = process->models.takers[record->kind]; left; left &= left - 1)
        first_of(left)->take(process, record);
}

void models_follow(struct process *process, const struct call *call)
{
    for (model_set left = process->models.followers[operation_slot(call->site->operation)]; left;
         left &= left - 1)
        first_of(left)->follow(process, call);
}

void models_finish(struct process *process)
{
    for (size_t i = 0; i < MODEL_COUNT; i++)
        if (all_models[i]->finish)
            all_models[i]->finish(process);
}

void models_free(struct models *models)
{
    for (size_t i = 0; i < MODEL_COUNT; i++) {
        if (all_models[i]->release)
            all_models[i]->release(models->states[i]);
        free(models->states[i]);
    }
}
