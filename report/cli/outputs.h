/* Prints a finished report in the formats that were asked for. */
#ifndef REPORT_CLI_OUTPUTS_H
#define REPORT_CLI_OUTPUTS_H

#include "report/cli/options.h"

/* Before any work: starts the report, and reads what hides findings. Complains and returns false if
 * that fails or an output could not be written. Either way, the report must be freed. */
bool outputs_prepare(struct report *report, const struct options *options);

/* Asks the model first, if there is one. False if a file could not be written. An old one is
 * replaced only by a whole new one. */
bool outputs_deliver(struct report *report, const struct options *options);
bool outputs_deliver_audit(struct report *report, const struct options *options);

/* The exit status. */
int outputs_gate(const struct report *report, enum severity fail_on, int program_status);

#endif
