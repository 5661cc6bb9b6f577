/* Which rules a trace gives evidence for. Silence means checked, so the others are listed. */
#ifndef REPORT_MODEL_COVERAGE_H
#define REPORT_MODEL_COVERAGE_H

#include "report/model/kernels.h"

struct rule;

/* The rules that can judge a surveyed process. */
rule_set coverage_of_process(struct process *process);

/* Whether a rule can judge a kernel. */
bool coverage_of_kernel(struct report *report, const struct rule *rule,
                        const struct kernel *kernel);

/* After the last call: lists the sites at which the machine code gave no verdict, and a process in
 * which CUDA never worked or no launch was watched. */
void coverage_list_blind_spots(struct process *process);

#endif
