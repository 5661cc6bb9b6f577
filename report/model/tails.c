#include "report/model/tails.h"

#include <string.h>
#include <sys/param.h>

#include "report/model/process.h"
#include "trace/footprints.h"
#include "trace/kernel_defects.h"

struct tail {
    uint64_t start;
    uint64_t first, middle, last; /* what those threads of the grid touch */
    bool is_output;

    bool is_taken;
    bool is_read;        /* by any launch or copy */
    bool is_transferred; /* out to the host if it is output, else either way */
    bool is_left_out;    /* by such a transfer, which reaches right up to it */
    bool is_host_memory; /* managed or pinned */
};

static struct tail *tail_of(struct process *process, const struct trace_defect *defect)
{
    const uint64_t key[] = {defect->address, defect->values[3], defect->at.access};
    struct tail *tail = table_at(MODEL_STATE(process, tails), key, sizeof key, sizeof *tail);
    uint64_t axis = defect->values[0] % 3, threads = defect->grid[axis] * defect->block[axis];
    tail->start = defect->address;
    tail->first = defect->values[3];
    uint64_t step = (tail->start - tail->first) / MAX(threads, 1);
    tail->middle = tail->first + threads / 2 * step;
    tail->last = tail->start - step;
    tail->is_output = defect->at.access != TRACE_ACCESS_READ;
    return tail;
}

/* NULL unless the record is of a short grid. */
static struct tail *tail_in(struct process *process, const struct trace_record *record)
{
    if (record->kind != TRACE_DEFECT || record->fields[0] != TRACE_DEFECT_SHORT_GRID)
        return NULL;
    struct trace_defect defect;
    memcpy(&defect, record->fields, sizeof defect);
    return tail_of(process, &defect);
}

/* Work may take a tail before the launch that leaves it, so the first pass finds them all. */
static const char *survey(struct process *process, const struct trace_record *record)
{
    tail_in(process, record);
    return NULL;
}

static bool range_holds(const struct trace_range *range, uint64_t address)
{
    uint64_t offset = address - range->start;
    if (range->rows <= 1 || !range->pitch)
        return offset < range->bytes;
    return offset / range->pitch < range->rows && offset % range->pitch < range->bytes;
}

/* Work that touches both tail and body is about the whole array, as when it is cleared. Work on
 * the two ends alone is not. */
static void add_footprint(struct tail *tail, const struct trace_record *footprint)
{
    bool touches_tail = false, touches_first = false, touches_middle = false;
    struct trace_range range;
    for (size_t at = 0; at + sizeof range <= footprint->tail_size; at += sizeof range) {
        memcpy(&range, footprint->tail + at, sizeof range);
        tail->is_read |= range.use == TRACE_USE_READ && range_holds(&range, tail->start);
        if (range.use != TRACE_USE_UNKNOWN && trace_use_may_write(range.use) != tail->is_output)
            continue;
        touches_tail |= range_holds(&range, tail->start);
        touches_first |= range_holds(&range, tail->first);
        touches_middle |= range_holds(&range, tail->middle);
    }
    tail->is_taken |= touches_tail && !(touches_first && touches_middle);
}

static void take(struct process *process, const struct trace_record *record)
{
    struct tail *tail = tail_in(process, record);
    if (tail) {
        const struct object *memory = objects_memory_at(&process->objects, tail->start);
        tail->is_host_memory = memory && memory->memory != TRACE_MEMORY_DEVICE;
    } else if (record->kind == TRACE_FOOTPRINT) {
        const struct table *tails = MODEL_STATE(process, tails);
        for (size_t i = 0; i < tails->values.count; i++)
            add_footprint(tails->values.items[i], record);
    }
}

static bool extent_holds(const struct extent *extent, uint64_t address)
{
    uint64_t offset = address - extent->start;
    if (extent->slices > 1 && extent->slice_pitch && offset / extent->slice_pitch < extent->slices)
        offset %= extent->slice_pitch;
    if (extent->rows > 1 && extent->pitch && offset / extent->pitch < extent->rows)
        offset %= extent->pitch;
    return offset < extent->row_bytes;
}

static void follow(struct process *process, const struct call *call)
{
    if (!call_is_transfer(call))
        return;
    const struct table *tails = MODEL_STATE(process, tails);
    bool is_download = call->direction == TRACE_DEVICE_TO_HOST;
    for (size_t i = 0; i < tails->values.count; i++) {
        struct tail *tail = tails->values.items[i];
        if (tail->is_output && !is_download)
            continue;
        const struct extent extent = call_extent(call->record, is_download);
        if (extent_holds(&extent, tail->start))
            tail->is_transferred = true;
        else if (extent_holds(&extent, tail->last))
            tail->is_left_out = true;
    }
}

static void release(void *tails)
{
    table_free(tails);
}

const struct model tails_model = {
    .state_size = sizeof(struct table),
    .records = RECORD(DEFECT) | RECORD(FOOTPRINT),
    .follows = OPERATION(COPY),
    .survey = survey,
    .take = take,
    .follow = follow,
    .release = release,
};

enum tail_fate tail_fate_of(struct process *process, const struct defect *defect)
{
    const struct tail *tail = tail_of(process, &defect->record);
    if (tail->is_taken || (tail->is_left_out && !tail->is_transferred && !tail->is_read))
        return TAIL_TAKEN;
    if (tail->is_host_memory || (!tail->is_output && tail->is_transferred))
        return TAIL_WITHIN_HOSTS_REACH;
    return TAIL_MISSED;
}
