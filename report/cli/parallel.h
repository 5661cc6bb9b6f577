/* `warpcheck run` as one rank of a parallel job: it only records, and `report` merges. */
#ifndef REPORT_CLI_PARALLEL_H
#define REPORT_CLI_PARALLEL_H

#include "report/cli/options.h"
#include "trace/job.h"

/* Refuses what a rank cannot do, and chooses a trace folder if none was given. */
bool parallel_prepare(const struct job *job, struct options *options);

/* On rank 0, prints the command that merges the traces, with the reporting options given here. */
void parallel_name_merge(const struct job *job, struct options *options, const char *folder);

#endif
