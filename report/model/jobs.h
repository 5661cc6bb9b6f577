/* Parallel jobs: which ranks left a trace, and on which of them something happened. */
#ifndef REPORT_MODEL_JOBS_H
#define REPORT_MODEL_JOBS_H

#include "report/model/kernels.h"
#include "report/model/model.h"

/* Adds the process's rank, if it has one. */
void ranks_add_process(rank_list *ranks, const struct process *process);

/* Adds the ranks on which the kernel was counted. */
void ranks_add_kernel(rank_list *ranks, const struct report *report, const struct kernel *kernel);

/* Sorts them, and drops repeats. */
void ranks_finish(rank_list *ranks);

/* Of finished ranks: "rank 3", or "ranks 0-2, 5". */
const char *ranks_text(struct report *report, const rank_list *ranks);

/* After the last trace: lists the ranks that left none as not checked. */
void jobs_finish(struct report *report);

void jobs_free(struct report *report);

#endif
