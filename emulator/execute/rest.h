/* Lets the probes rest once they have watched enough identical launches. */
#ifndef EMULATOR_EXECUTE_REST_H
#define EMULATOR_EXECUTE_REST_H

#include "emulator/execute/machine.h"

/* What is known of the launches with one shape, call stack and set of arguments. */
struct repeats {
    uint64_t launches;
    uint64_t watched_statements;
};

/* NULL if the probes never rest. It lasts until the kernel's next launch. */
struct repeats *repeats_find(const struct launch *launch);
/* Counts the launch, and says in the trace if it is the first of its kernel to rest. */
bool repeats_allow_rest(struct repeats *repeats, const struct launch *launch);

#endif
