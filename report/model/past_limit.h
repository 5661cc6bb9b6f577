/* The part of a trace past its size limit, where calls are counted and only leaks are followed. */
#ifndef REPORT_MODEL_PAST_LIMIT_H
#define REPORT_MODEL_PAST_LIMIT_H

#include "report/model/model.h"

/* Whether the call lies there. If so it has been dealt with, and no rule may see it. */
bool past_limit_takes(struct process *process, const struct trace_call *record);

#endif
