/* A line on the terminal while a launch takes long. */
#ifndef EMULATOR_EXECUTE_PROGRESS_H
#define EMULATOR_EXECUTE_PROGRESS_H

#include "emulator/execute/machine.h"

/* Zeroed at first. */
struct progress {
    uint64_t start_ns;
    uint64_t next_ns;
    bool is_shown;
};

/* Draws the line if it is time to. Returns the seconds since the first call. */
double progress_update(struct progress *progress, const struct launch *launch,
                       uint64_t finished_blocks);
void progress_erase(struct progress *progress);

#endif
