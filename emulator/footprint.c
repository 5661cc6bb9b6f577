#include "emulator/footprint.h"

#include <stdlib.h>

void footprint_add(struct footprint *footprint, struct trace_range range)
{
    if (footprint->count == footprint->capacity) {
        size_t capacity = footprint->capacity ? 2 * footprint->capacity : 16;
        struct trace_range *grown = reallocarray(footprint->ranges, capacity, sizeof *grown);
        if (!grown)
            return;
        footprint->ranges = grown;
        footprint->capacity = capacity;
    }
    footprint->ranges[footprint->count++] = range;
}
