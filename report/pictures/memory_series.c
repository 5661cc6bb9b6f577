#include "report/pictures/memory_series.h"

#include <stdlib.h>
#include <sys/param.h>

#include "report/base/json_values.h"
#include "report/pictures/parts.h"

#define MOST_LEAKS 50

void memory_series_add(struct memory_series *series, uint64_t call, uint64_t bytes)
{
    if ((call - 1) >> series->shift >= MEMORY_COLUMNS) {
        for (size_t i = 0; i < MEMORY_COLUMNS; i++)
            series->peaks[i] =
                i < MEMORY_COLUMNS / 2 ? MAX(series->peaks[2 * i], series->peaks[2 * i + 1]) : 0;
        series->shift++;
    }
    size_t column = (call - 1) >> series->shift;
    series->peaks[column] = MAX(series->peaks[column], bytes);
    series->count = column + 1;
}

static bool is_on_device(enum object_class class, enum trace_memory memory)
{
    return class == OBJECT_MEMORY && memory != TRACE_MEMORY_PINNED;
}

static void put_left(json_t *object, const struct memory_series *series,
                     const struct objects *objects)
{
    uint64_t made[MEMORY_COLUMNS] = {0};
    for (struct map_entry *entry = NULL; (entry = map_next(&objects->by_handle, entry));) {
        const struct object *left = entry->pointer;
        if (!left->released_by && is_on_device(left->class, left->memory))
            made[MIN((left->made - 1) >> series->shift, series->count - 1)] += left->bytes;
    }
    json_t *sums = json_put_array(object, "left");
    for (uint64_t i = 0, sum = 0; i < series->count; i++)
        json_add(sums, json_count(sum += made[i]));
}

static int by_size(const void *left, const void *right)
{
    const struct leftovers *a = *(struct leftovers *const *)left;
    const struct leftovers *b = *(struct leftovers *const *)right;
    return a->bytes != b->bytes ? COMPARE(b->bytes, a->bytes)
                                : COMPARE(a->first_made, b->first_made);
}

static void put_leaks(json_t *object, const struct objects *objects)
{
    LIST(const struct leftovers *) groups = {0};
    for (size_t i = 0; i < objects->leftovers.values.count; i++) {
        const struct leftovers *group = objects->leftovers.values.items[i];
        if (is_on_device(group->class, group->memory))
            LIST_ADD(groups, group);
    }
    LIST_SORT(groups, by_size);
    json_t *leaks = json_put_array(object, "leaks");
    for (size_t i = 0; i < groups.count && i < MOST_LEAKS; i++) {
        json_t *leak = json_add_object(leaks);
        json_put(leak, "location", place_as_json(groups.items[i]->site));
        json_put(leak, "call", json_count(groups.items[i]->first_made));
        json_put(leak, "bytes", json_count(groups.items[i]->bytes));
    }
    free(groups.items);
}

json_t *memory_series_json(const struct memory_series *series, const struct objects *objects)
{
    uint64_t peak = 0;
    for (size_t i = 0; i < series->count; i++)
        peak = MAX(peak, series->peaks[i]);
    if (!peak)
        return NULL;
    json_t *object = must(json_object());
    json_put(object, "calls_per_column", json_count(UINT64_C(1) << series->shift));
    json_t *peaks = json_put_array(object, "peaks");
    for (size_t i = 0; i < series->count; i++)
        json_add(peaks, json_count(series->peaks[i]));
    put_left(object, series, objects);
    put_leaks(object, objects);
    return object;
}
