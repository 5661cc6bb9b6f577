#include "report/rules/common/host_accesses.h"

#include <inttypes.h>
#include <string.h>

bool host_access_read(const struct trace_record *record, enum trace_host_access_kind kind,
                      struct trace_host_access *access)
{
    memcpy(access, record->fields, sizeof *access);
    return access->kind == kind;
}

static const struct site *site_at(struct check *check, uint64_t stack)
{
    return sites_find(check->process,
                      &(struct trace_call){.stack = stack, .flags = TRACE_CALL_NO_STATUS});
}

const struct site *host_access_site(struct check *check, const struct trace_host_access *access)
{
    return site_at(check, access->stack);
}

struct finding *finding_of_host_access(struct check *check, const struct trace_host_access *access)
{
    const struct site *site = host_access_site(check, access);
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
    finding_relate_maker(finding, site_at(check, access->object_stack), "allocated");
    finding_text(finding, "memory", memory);
    finding_number(finding, "offset", offset);
    finding_number(finding, "object_bytes", access->object_bytes);
    return report_format(check->report, "byte %s of %s of %s memory", figure_number(offset).text,
                         figure_count(access->object_bytes, "byte").text, memory);
}
