#include "emulator/runtime/work_records.h"

#include "emulator/runtime/calls.h"
#include "trace/map.h"

#define MOST_REMEMBERED_BYTES ((size_t)4 << 20)

/* The ids of recent tails. */
struct memory {
    struct map ids;
    size_t bytes;
};

static uint64_t last_id;

/* Returns false if the id is new. */
static bool recall(struct memory *memory, const void *tail, size_t size, uint64_t *id)
{
    struct map_entry *entry = map_find(&memory->ids, tail, size);
    if (entry) {
        *id = entry->number;
        return true;
    }
    if (memory->bytes > MOST_REMEMBERED_BYTES) {
        map_clear(&memory->ids, NULL);
        memory->bytes = 0;
    }
    *id = ++last_id;
    memory->bytes += sizeof *entry + size;
    entry = map_add(&memory->ids, tail, size);
    if (entry)
        entry->number = *id;
    return false;
}

uint64_t work_record_footprint(const struct footprint *footprint)
{
    static struct memory by_flags[TRACE_FOOTPRINT_ALL_FLAGS + 1];
    struct trace_footprint record = {.flags = footprint->flags};
    const void *tail = footprint->count ? (const void *)footprint->ranges : "";
    size_t size = footprint->count * sizeof *footprint->ranges;
    if (!recall(&by_flags[footprint->flags], tail, size, &record.id))
        runtime_recorder->write(TRACE_FOOTPRINT, &record, sizeof record, tail, size);
    return record.id;
}

uint64_t work_record_graph(const void *nodes, size_t size)
{
    static struct memory graphs;
    struct trace_graph_work record = {0};
    if (!recall(&graphs, nodes, size, &record.id))
        runtime_recorder->write(TRACE_GRAPH_WORK, &record, sizeof record, nodes, size);
    return record.id;
}

uint64_t work_promise_id(void)
{
    return ++last_id;
}

void work_record_alias(uint64_t promised, uint64_t id)
{
    struct trace_footprint record = {.id = promised, .same_as = id};
    runtime_recorder->write(TRACE_FOOTPRINT, &record, sizeof record, NULL, 0);
}
