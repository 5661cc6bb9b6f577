#include "report/model/tails.h"

#include <string.h>

#include "report/model/process.h"
#include "trace/footprints.h"
#include "trace/kernel_defects.h"

struct tail {
    uint64_t start;
    uint64_t body; /* what the first thread touches */
    bool is_written;
    bool is_taken;
};

static struct tail *tail_of(struct process *process, const struct trace_defect *defect)
{
    const uint64_t key[] = {defect->address, defect->values[3], defect->at.access};
    struct tail *tail = table_at(model_state(process, &tails_model), key, sizeof key, sizeof *tail);
    tail->start = defect->address;
    tail->body = defect->values[3];
    tail->is_written = defect->at.access != TRACE_ACCESS_READ;
    return tail;
}

static const char *survey(struct process *process, const struct trace_record *record)
{
    if (record->kind != TRACE_DEFECT || record->fields[0] != TRACE_DEFECT_SHORT_GRID)
        return NULL;
    struct trace_defect defect;
    memcpy(&defect, record->fields, sizeof defect);
    tail_of(process, &defect);
    return NULL;
}

static bool range_holds(const struct trace_range *range, uint64_t address)
{
    uint64_t offset = address - range->start;
    if (range->rows <= 1 || !range->pitch)
        return offset < range->bytes;
    return offset / range->pitch < range->rows && offset % range->pitch < range->bytes;
}

static bool takes_tail(const struct trace_record *footprint, const struct tail *tail)
{
    bool touches_tail = false, touches_body = false;
    struct trace_range range;
    for (size_t at = 0; at + sizeof range <= footprint->tail_size; at += sizeof range) {
        memcpy(&range, footprint->tail + at, sizeof range);
        if (range.use != TRACE_USE_UNKNOWN && (range.use != TRACE_USE_READ) != tail->is_written)
            continue;
        touches_tail |= range_holds(&range, tail->start);
        touches_body |= range_holds(&range, tail->body);
    }
    return touches_tail && !touches_body;
}

static void take(struct process *process, const struct trace_record *record)
{
    const struct table *tails = model_state(process, &tails_model);
    for (size_t i = 0; record->kind == TRACE_FOOTPRINT && i < tails->values.count; i++) {
        struct tail *tail = tails->values.items[i];
        tail->is_taken = tail->is_taken || takes_tail(record, tail);
    }
}

static void release(void *tails)
{
    table_free(tails);
}

const struct model tails_model = {
    .state_size = sizeof(struct table), .survey = survey, .take = take, .release = release};

bool tail_is_taken(struct process *process, const struct defect *defect)
{
    return tail_of(process, &defect->record)->is_taken;
}
