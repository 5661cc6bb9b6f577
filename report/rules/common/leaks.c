#include "report/rules/common/leaks.h"

#include <string.h>

#define GROWING_BATCH 16

const struct threshold leak_thresholds[] = {
    {GROWING_BATCH, "leaked objects from one stack count as growth, as do two with a kernel "
                    "launched between them"},
    {0, NULL},
};

void leaks_collect(struct check *check, enum object_class class)
{
    const struct table *groups = &check->process->objects.leftovers;
    bool has_failed = check->process->summary.exit_status != 0;
    for (size_t i = 0; i < groups->values.count; i++) {
        const struct leftovers *group = groups->values.items[i];
        if (group->class != class)
            continue;
        enum severity severity = group->reset || has_failed ? SEVERITY_NOTE : SEVERITY_WARNING;
        struct finding *finding = finding_at(check, group->site, group->site->caller, severity);
        if (!finding)
            continue;
        struct leak_tally *tally = finding->tally;
        if (!finding->count)
            tally->memory = group->memory;
        finding->count += group->count;
        tally->bytes += group->bytes;
        tally->by_reset |= group->reset != 0;
        tally->after_failure |= has_failed;
        tally->kept_growing |=
            group->at_once >= GROWING_BATCH || group->most_launches > group->least_launches;
    }
}

void leaks_describe(struct report *report, struct finding *finding, const char *noun,
                    const char *remedy)
{
    const struct leak_tally *tally = finding->tally;
    const char *end = tally->by_reset        ? "left to a device reset"
                      : tally->after_failure ? "still live when the program failed"
                                             : "still live at exit";
    finding->detail = report_format(
        report, "%s from %s %s; %s", figure_count(finding->count, noun).text, finding->site->name,
        end, tally->kept_growing ? "their number kept growing" : "the number did not keep growing");
    finding->fix =
        report_format(report, "%s%s", remedy,
                      tally->kept_growing ? ", or make one before the loop and reuse it" : "");
    finding->weight = (double)(tally->bytes + finding->count);
    finding_text(finding, "call", finding->site->name);
    finding_flag(finding, "kept_growing", tally->kept_growing);
    finding_flag(finding, "released_by_reset", tally->by_reset);
}

const char *leaks_api(const struct finding *finding, const char *runtime, const char *driver)
{
    return strncmp(finding->site->name, "cuda", strlen("cuda")) == 0 ? runtime : driver;
}
