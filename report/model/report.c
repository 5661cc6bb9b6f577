#include "report/model/report.h"

#include <stdlib.h>
#include <string.h>

#include "report/hiding/hiding.h"
#include "report/model/finding.h"
#include "report/model/folders.h"
#include "report/model/jobs.h"

const char *report_text(struct report *report, const char *text)
{
    if (!text)
        return NULL;
    const struct map_entry *entry = must(map_add(&report->texts, text, strlen(text)));
    return (const char *)entry->key;
}

const char *report_format(struct report *report, const char *format, ...)
{
    struct arena scratch = {0};
    va_list arguments;
    va_start(arguments, format);
    const char *text = report_text(report, arena_format_list(&scratch, format, arguments));
    va_end(arguments);
    arena_free(&scratch);
    return text;
}

const struct device *report_device(struct report *report, enum trace_device_kind kind,
                                   const char *name)
{
    name = report_text(report, name);
    const uintptr_t key[] = {kind, (uintptr_t)name};
    struct device *device = table_at(&report->devices, key, sizeof key, sizeof *device);
    /* A GPU has a name as soon as the runtime has found one. */
    const char *label = kind == TRACE_DEVICE_CPU ? "the CPU device"
                        : name                   ? name
                                                 : "NVIDIA's runtime";
    *device = (struct device){kind, name, label};
    return device;
}

struct gap *report_gap(struct report *report, const char *what, const char *why, const char *remedy)
{
    const char *key[] = {report_text(report, what), report_text(report, why)};
    struct gap *gap = table_at(&report->gaps, key, sizeof key, sizeof *gap);
    gap->what = key[0];
    gap->why = key[1];
    gap->remedy = report_text(report, remedy);
    return gap;
}

void report_free(struct report *report)
{
    findings_free(report);
    hiding_free(report);
    jobs_free(report);
    json_decref(report->advice);
    json_decref(report->histories);
    json_decref(report->listings);
    table_free(&report->lane_examples);
    kernels_free(report);
    folders_close(report);
    free(report->processes.items);
    table_free(&report->devices);
    table_free(&report->gaps);
    map_clear(&report->texts, NULL);
    arena_free(&report->arena);
}
