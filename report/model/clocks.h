/* Vector clocks over streams: the pending work that something is ordered after. */
#ifndef REPORT_MODEL_CLOCKS_H
#define REPORT_MODEL_CLOCKS_H

#include <stdint.h>

#include "report/base/memory.h"

/* A stream's work up to and including one call. The legacy stream's stands for that of the blocking
 * streams too, which keeps clocks short however many there are. */
struct mark {
    struct stream *stream;
    uint64_t call;
};

/* Sorted by stream. Marks of work that is done may be left out. */
typedef LIST(struct mark) work_clock;

/* The call of the stream's mark; 0 if it has none. */
uint64_t clock_at(const work_clock *clock, const struct stream *stream);

void clock_advance(work_clock *clock, struct mark mark);

/* Adds the other's marks that come before a call. `scratch` saves allocations. */
void clock_merge(work_clock *clock, const work_clock *other, uint64_t before, work_clock *scratch);

#endif
