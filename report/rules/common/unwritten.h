/* What the rules on uninitialised memory share. */
#ifndef REPORT_RULES_COMMON_UNWRITTEN_H
#define REPORT_RULES_COMMON_UNWRITTEN_H

#include "report/rules/common/defect_findings.h"

void judge_unwritten(struct check *check, enum trace_space space, const char *fix);

#endif
