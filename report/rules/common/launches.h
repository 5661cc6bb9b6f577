/* What the rules on launches' shapes and resources share. */
#ifndef REPORT_RULES_COMMON_LAUNCHES_H
#define REPORT_RULES_COMMON_LAUNCHES_H

#include "report/model/profiles.h"
#include "report/rules/rule.h"

/* In a launch; with fewer it is tiny, unless its counts show that it runs long. */
#define LEAST_THREADS 1024
#define LEAST_LONG_RUNNING 100000

bool shape_is_tiny(const struct check *check, const struct launch_shape *shape);

/* The finding at the launch, counted. NULL if it has been worded, or has worse occurrences. */
struct finding *finding_of_shape(struct check *check, const struct launch_shape *shape,
                                 enum severity severity);

/* The kernel's resources. If they are not known, lists the rule as not checked. */
struct resources resources_needed(struct check *check, const struct launch_shape *shape);

#endif
