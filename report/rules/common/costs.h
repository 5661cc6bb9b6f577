/* The time that a host finding costs, where a GPU's clock shows it. */
#ifndef REPORT_RULES_COMMON_COSTS_H
#define REPORT_RULES_COMMON_COSTS_H

#include "report/rules/rule.h"

/* Adds time from the timeline, or calls' `spent_ns`. */
void cost_add(const struct process *process, struct finding *finding, uint64_t ns);

/* If there is a cost, gives it as the evidence `name` and ends the detail with
 * "; WORDS 1.2 ms (measured on ...)". */
void cost_describe(struct report *report, struct finding *finding, const char *name,
                   const char *words);

#endif
