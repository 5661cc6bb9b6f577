/* `--llm` on `run` and `report`: a model's summary of the findings. */
#ifndef REPORT_LLM_SUMMARY_H
#define REPORT_LLM_SUMMARY_H

#include "report/llm/options.h"
#include "report/model/report.h"

/* Sets report->advice, and nothing else of a finished report. Complains of a failure. */
void llm_summarise(struct report *report, const struct llm_options *options);

#endif
