/* Writes what work touched into the trace; see trace/footprints.h. Everything needs the lock. */
#ifndef EMULATOR_RUNTIME_WORK_RECORDS_H
#define EMULATOR_RUNTIME_WORK_RECORDS_H

#include "emulator/footprint.h"

/* Each returns an id, and writes nothing if it remembers an equal record. */
uint64_t work_record_footprint(const struct footprint *footprint);
uint64_t work_record_graph(const void *nodes, size_t size);

/* An id for work that has not run yet, and what it turned out to be. */
uint64_t work_promise_id(void);
void work_record_alias(uint64_t promised, uint64_t id);

#endif
