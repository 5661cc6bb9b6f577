/* Leaves out the findings that the user has dealt with, and counts them. */
#ifndef REPORT_HIDING_HIDING_H
#define REPORT_HIDING_HIDING_H

#include "report/model/report.h"

/* Before the first trace. These complain and return false on failure. */
bool hiding_add_suppressions(struct report *report, const char *path);
bool hiding_set_baseline(struct report *report, const char *path);

/* Moves them from report->findings to report->hidden_findings. */
void hiding_apply(struct report *report);

void hiding_free(struct report *report);

#endif
