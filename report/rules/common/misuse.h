/* What the rules that name the cause of a failed call share. */
#ifndef REPORT_RULES_COMMON_MISUSE_H
#define REPORT_RULES_COMMON_MISUSE_H

#include "report/rules/rule.h"

/* Whether CUDA refused the call for a pointer or handle. */
bool misuse_was_rejected(const struct call *call);

/* Counts one more misuse. Returns the finding only for the first at that location, to be put into
 * words. It takes the place of the findings about the call's error. */
struct finding *misuse_finding(struct check *check, const struct call *call,
                               enum severity severity);

/* Such as "4 KiB of pinned memory" or "a stream". */
const char *misuse_object_name(struct report *report, const struct object *object);

/* "freed", "destroyed" or "unregistered". */
const char *misuse_release_verb(const struct object *object);

/* Relates where the object was made and, if it was, released. */
void misuse_relate(struct report *report, struct finding *finding, const struct object *object);

#endif
