/* Runs the user's program as a shell would. */
#ifndef REPORT_CLI_PROGRAM_H
#define REPORT_CLI_PROGRAM_H

#include <signal.h>
#include <stdbool.h>

#include "report/base/memory.h"

struct held_signals {
    sigset_t held;
    sigset_t earlier_mask;
    struct sigaction earlier_on_child;
};

/* Holds back the signals that would end this command, so that it always reports and tidies up. */
void signals_hold(struct held_signals *signals);

/* Delivers those that came after the program had ended. */
void signals_release(const struct held_signals *signals);

/* The file that a shell would run for this name, or NULL if PATH has none. */
const char *program_find(struct arena *arena, const char *name);

/* Runs it with the earlier signal state, and passes on what is sent to this command. Sets the
 * status as a shell gives it. Complains and returns false if the program could not be started. */
bool program_run(const char *const *command, const struct held_signals *signals, int *status);

#endif
