/* What the rules on the host's own loads and stores share. */
#ifndef REPORT_RULES_COMMON_HOST_ACCESSES_H
#define REPORT_RULES_COMMON_HOST_ACCESSES_H

#include "report/rules/rule.h"
#include "trace/footprints.h"

/* Reads a TRACE_HOST_ACCESS. False if it is of another kind. */
bool host_access_read(const struct trace_record *record, enum trace_host_access_kind kind,
                      struct trace_host_access *access);
const struct site *host_access_site(struct check *check, const struct trace_host_access *access);

/* Counts the access at its line. Returns the finding, with its evidence, if it is new and so needs
 * words; else NULL. */
struct finding *finding_of_host_access(struct check *check, const struct trace_host_access *access);

/* Adds the allocation as a related location, and returns "byte 12 of 4,096 bytes of ... memory". */
const char *host_access_place(struct check *check, struct finding *finding,
                              const struct trace_host_access *access);

static inline const char *host_access_verb(uint64_t use)
{
    return use == TRACE_USE_READ ? "reads" : "writes";
}

#endif
