#include "report/rules/common/host_accesses.h"

#include <inttypes.h>
#include <string.h>

struct finding *finding_of_host_access(struct check *check, const struct trace_record *record,
                                       enum trace_host_access_kind kind,
                                       struct trace_host_access *access)
{
    if (record->kind != TRACE_HOST_ACCESS)
        return NULL;
    memcpy(access, record->fields, sizeof *access);
    if (access->kind != kind)
        return NULL;
    const struct site *site =
        sites_find(check->process,
                   &(struct trace_call){.stack = access->stack, .flags = TRACE_CALL_NO_STATUS});
    /* memcpy and its like touch what their caller hands them. */
    struct blame blame = site->caller;
    blame.library &= blame.location->origin != ORIGIN_OWN;
    struct finding *finding = finding_at(check, site, blame, SEVERITY_ERROR);
    if (!finding || finding->count++ > 0)
        return NULL;
    finding_text(finding, "source", "emulator");
    finding_text(finding, "access", access->use == TRACE_USE_READ ? "read" : "write");
    return finding;
}

const char *host_access_place(struct check *check, struct finding *finding,
                              const struct trace_host_access *access)
{
    uint64_t offset = access->address - access->object_start;
    if (offset >= access->object_bytes)
        return report_format(check->report, "device address 0x%" PRIx64 ", in no live allocation",
                             access->address);
    const char *memory = memory_name((enum trace_memory)access->memory);
    const struct site *allocation =
        sites_find(check->process, &(struct trace_call){.stack = access->object_stack,
                                                        .flags = TRACE_CALL_NO_STATUS});
    finding_relate(finding, allocation->caller.location, "allocated");
    finding_text(finding, "memory", memory);
    finding_number(finding, "offset", offset);
    finding_number(finding, "object_bytes", access->object_bytes);
    return report_format(check->report, "byte %s of %s of %s memory", figure_number(offset).text,
                         figure_count(access->object_bytes, "byte").text, memory);
}
