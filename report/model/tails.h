/* The tails that short grids leave, and whether other work takes them, before or after. */
#ifndef REPORT_MODEL_TAILS_H
#define REPORT_MODEL_TAILS_H

#include "report/model/defects.h"

extern const struct model tails_model;

/* Whether a launch or copy touches the tail of a TRACE_DEFECT_SHORT_GRID, and not its body. Work
 * that touches both is about the whole array, as when it is cleared or read back. */
bool tail_is_taken(struct process *process, const struct defect *defect);

#endif
