/* The commands. Each takes the words after its name, and returns the exit status. */
#ifndef REPORT_CLI_COMMANDS_H
#define REPORT_CLI_COMMANDS_H

#include "report/model/report.h"

int run_command(char **words);
int report_command(char **words);
int rules_command(char **words);
int audit_command(char **words);
int doctor_command(char **words);

/* Judges trace files and folders; the list ends with NULL. Complains and returns false
 * on failure. */
bool report_add_traces(struct report *report, struct arena *arena, const char *const *operands);

#endif
