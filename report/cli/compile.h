/* Builds a source file that was given in place of a program. */
#ifndef REPORT_CLI_COMPILE_H
#define REPORT_CLI_COMPILE_H

#include "report/cli/options.h"
#include "report/cli/program.h"

bool is_cuda_source(const char *path);

/* Compiles the first operand into `folder`. Returns the program's path; or complains, sets the
 * exit status and returns NULL. */
const char *compile_source(struct options *options, const char *folder,
                           const struct held_signals *signals, int *status);

#endif
