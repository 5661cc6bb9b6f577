/* Live device memory by the number of the call, in a fixed number of ever wider columns. */
#ifndef REPORT_PICTURES_MEMORY_SERIES_H
#define REPORT_PICTURES_MEMORY_SERIES_H

#include "report/model/objects.h"

#define MEMORY_COLUMNS 512

/* A zeroed one is empty. */
struct memory_series {
    uint64_t peaks[MEMORY_COLUMNS];
    size_t count;
    unsigned shift; /* a column has 2^shift calls */
};

/* After each call in turn, counting from 1. */
void memory_series_add(struct memory_series *series, uint64_t call, uint64_t bytes);

/* With what was never freed. NULL if there never was any memory. */
json_t *memory_series_json(const struct memory_series *series, const struct objects *objects);

#endif
