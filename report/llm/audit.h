/* A model's review of source files. */
#ifndef REPORT_LLM_AUDIT_H
#define REPORT_LLM_AUDIT_H

#include "report/llm/options.h"
#include "report/model/report.h"

/* Sets report->advice, unless it is a dry run or nothing could be sent. If the report has judged
 * traces, each claim is compared with their findings. Complains and returns false on failure, and
 * then keeps the answers that came before it. */
bool llm_audit(struct report *report, const struct llm_options *options, const char *const *paths);

#endif
