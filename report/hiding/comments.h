/* `// warpcheck: ignore RULE, ...` in the source. */
#ifndef REPORT_HIDING_COMMENTS_H
#define REPORT_HIDING_COMMENTS_H

#include "report/model/finding.h"

/* Looks at the finding's line, and at the one above if that holds nothing but a comment. Complains
 * of a rule that does not exist. */
bool comment_ignores(const struct finding *finding);

#endif
