#include "report/rules/common/costs.h"

void cost_add(const struct process *process, struct finding *finding, uint64_t ns)
{
    if (!ns || !process->summary.device)
        return;
    finding->cost_ns += ns;
    finding_text(finding, "timed_on", process->summary.device->label);
}

void cost_describe(struct report *report, struct finding *finding, const char *name,
                   const char *words)
{
    const char *device = json_string_value(json_object_get(finding->evidence, "timed_on"));
    if (!device)
        return;
    finding_number(finding, name, finding->cost_ns);
    finding->detail = report_format(report, "%s; %s %s (measured on %s)", finding->detail, words,
                                    figure_time(finding->cost_ns).text, device);
}
