#include "report/model/finding.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "report/base/json_values.h"
#include "report/hiding/suppressions.h"
#include "report/model/jobs.h"
#include "report/rules/rule.h"

static void empty(struct finding *finding)
{
    free(finding->devices.items);
    free(finding->related.items);
    free(finding->symptoms.items);
    free(finding->ranks.items);
    free(finding->tally);
    json_decref(finding->evidence);
}

/* A launch stands in for many places, so there the kernel is part of the location. Suppressed
 * occurrences stay apart, so that they neither add to the others nor hide them. */
static struct finding *slot_for(struct check *check, const struct location *location,
                                const char *kernel, const struct occurrence *occurrence)
{
    struct report *report = check->report;
    const struct suppression *suppression = suppressions_match(report->suppressions, occurrence);
    const void *key[] = {check->rule, location_key(report, location), kernel, suppression};
    struct finding *finding =
        table_at(&report->findings_by_place, key, sizeof key, sizeof *finding);
    finding->suppression = suppression;
    return finding;
}

static void start_afresh(struct finding *finding, const struct rule *rule, enum severity severity,
                         struct blame blame)
{
    empty(finding);
    *finding = (struct finding){
        .rule = rule,
        .severity = severity,
        .blame = blame,
        .suppression = finding->suppression,
        .tally = must(calloc(1, rule->tally_size + 1)),
        .evidence = must(json_object()),
    };
}

static void add_device(struct finding *finding, const struct device *device)
{
    for (size_t i = 0; i < finding->devices.count; i++)
        if (finding->devices.items[i] == device)
            return;
    if (device)
        LIST_ADD(finding->devices, device);
}

struct finding *finding_at(struct check *check, const struct site *site, struct blame blame,
                           enum severity severity)
{
    severity = blame.library ? SEVERITY_NOTE : severity;
    const char *kernel = site->kernel ? symbols_short_name(blame.symbols, site->kernel) : NULL;
    const struct occurrence occurrence = {.rule = check->rule,
                                          .host_stack = site->stack,
                                          .kernel = kernel,
                                          .mangled_kernel = site->kernel};
    struct finding *finding = slot_for(check, blame.location, NULL, &occurrence);
    if (severity < finding->severity)
        return NULL;
    if (severity > finding->severity) {
        start_afresh(finding, check->rule, severity, blame);
        finding->site = site;
        finding->kernel = kernel;
    }
    add_device(finding, site->device);
    if (check->process)
        ranks_add_process(&finding->ranks, check->process);
    return finding;
}

/* CUB's and Thrust's kernels are compiled into the user's module, but are not theirs to change. */
static bool is_toolkit_code(const struct kernel *kernel, const struct kernel_site *site)
{
    return site->locations.count || strncmp(kernel->name, "cub::", strlen("cub::")) == 0 ||
           strncmp(kernel->name, "thrust::", strlen("thrust::")) == 0;
}

static struct blame blame_in_kernel(const struct kernel *kernel, const struct kernel_site *site)
{
    struct blame blame = {location_to_show(site->locations, 0), false, kernel->symbols, 0};
    if (kernel->launch)
        blame = kernel->launch->caller;
    if (site->line) {
        blame.location = site->line;
        blame.library = site->line->origin == ORIGIN_LIBRARY;
    } else {
        blame.library |= is_toolkit_code(kernel, site);
    }
    return blame;
}

struct finding *finding_in_kernel(struct check *check, const struct kernel *kernel,
                                  const struct kernel_site *site, enum severity severity,
                                  uint64_t count, double weight)
{
    struct blame blame = blame_in_kernel(kernel, site);
    severity = blame.library ? SEVERITY_NOTE : severity;
    const struct occurrence occurrence = {
        .rule = check->rule,
        .host_stack = kernel->launch ? kernel->launch->stack : (struct location_list){0},
        .device_stack = site->locations,
        .kernel = kernel->name,
        .mangled_kernel = kernel->mangled,
    };
    struct finding *finding =
        slot_for(check, blame.location, site->line ? NULL : kernel->mangled, &occurrence);
    uint64_t total = finding->count + count;
    rank_list ranks = finding->ranks;
    finding->ranks = (rank_list){0};
    bool is_worse =
        severity != finding->severity ? severity > finding->severity : weight > finding->weight;
    if (is_worse) {
        start_afresh(finding, check->rule, severity, blame);
        finding->site = kernel->launch;
        finding->device_stack = site->locations;
        finding->kernel = kernel->name;
        finding->is_in_kernel = true;
        finding->instruction = site->counts.instruction;
        finding->instruction_kind = site->counts.kind;
        finding->counted_in = check->process ? NULL : kernel;
        finding->weight = weight;
        add_device(finding, kernel->device);
    }
    if (check->process)
        ranks_add_process(&ranks, check->process);
    else
        ranks_add_kernel(&ranks, check->report, kernel);
    finding->ranks = ranks;
    finding->count = total;
    return is_worse ? finding : NULL;
}

static bool is_same_text(const char *a, const char *b)
{
    return a == b || (a && b && strcmp(a, b) == 0);
}

static bool is_same_place(const struct location *a, const struct location *b)
{
    return a->file ? a->line == b->line && is_same_text(a->file, b->file)
                   : a->offset == b->offset && is_same_text(a->module, b->module);
}

void finding_relate(struct finding *finding, const struct location *location, const char *label)
{
    for (size_t i = 0; i < finding->related.count; i++) {
        const struct related *known = &finding->related.items[i];
        if (is_same_place(known->location, location) && is_same_text(known->label, label))
            return;
    }
    if (location->file || location->module)
        LIST_ADD(finding->related, (struct related){.location = location, .label = label});
}

static bool is_on_stack(const struct site *site, const struct location *location)
{
    for (size_t i = 0; site && i < site->stack.count; i++)
        if (is_same_text(site->stack.items[i].function, location->function))
            return true;
    return false;
}

void finding_relate_maker(struct finding *finding, const struct site *maker, const char *label)
{
    const struct location *made = maker->caller.location;
    finding_relate(finding, made, label);
    if (made->origin != ORIGIN_OWN || !made->file || is_on_stack(finding->site, made))
        return;
    const struct location *caller =
        location_to_show(maker->stack, (size_t)(made - maker->stack.items) + 1);
    if (caller > made && caller->origin == ORIGIN_OWN && caller->file)
        finding_relate(finding, caller, "which is called");
}

void finding_supersede(struct finding *finding, const char *rule_id,
                       const struct location *location)
{
    LIST_ADD(finding->symptoms, (struct symptom){rule_id, location});
}

static void mark_symptom(struct report *report, const struct finding *cause, struct symptom symptom)
{
    const void *key[] = {rule_find(symptom.rule_id), location_key(report, symptom.location), NULL,
                         NULL};
    struct finding *finding = table_find(&report->findings_by_place, key, sizeof key);
    if (finding && finding != cause && finding->severity <= cause->severity)
        finding->is_superseded = true;
}

void findings_mark_superseded(struct report *report)
{
    for (size_t i = 0; i < report->findings_by_place.values.count; i++) {
        const struct finding *cause = report->findings_by_place.values.items[i];
        if (rule_is_disabled(report, cause->rule))
            continue;
        for (const char *const *id = cause->rule->supersedes; id && *id; id++)
            mark_symptom(report, cause, (struct symptom){*id, cause->blame.location});
        for (size_t j = 0; j < cause->symptoms.count; j++)
            mark_symptom(report, cause, cause->symptoms.items[j]);
    }
}

void finding_number(struct finding *finding, const char *name, uint64_t value)
{
    json_put(finding->evidence, name, json_count(value));
}

void finding_ratio(struct finding *finding, const char *name, double value)
{
    json_put(finding->evidence, name, json_real(round(value * 1000) / 1000));
}

void finding_flag(struct finding *finding, const char *name, bool value)
{
    json_put(finding->evidence, name, json_boolean(value));
}

void finding_text(struct finding *finding, const char *name, const char *value)
{
    json_put(finding->evidence, name, json_text(value));
}

const char *severity_name(enum severity severity)
{
    return severity == SEVERITY_ERROR ? "error" : severity == SEVERITY_WARNING ? "warning" : "note";
}

enum severity severity_named(const char *name)
{
    for (enum severity severity = SEVERITY_NOTE; severity <= SEVERITY_ERROR; severity++)
        if (strcmp(name, severity_name(severity)) == 0)
            return severity;
    return 0;
}

const char *hiding_name(enum hiding hiding)
{
    static const char *const names[HIDING_COUNT] = {
        [HIDDEN_BY_DISABLE] = "disable",
        [HIDDEN_BY_SUPPRESSION] = "suppressions",
        [HIDDEN_BY_COMMENT] = "comments",
        [HIDDEN_BY_BASELINE] = "baseline",
    };
    return names[hiding];
}

size_t findings_count(const struct report *report, enum severity severity)
{
    size_t count = 0;
    for (size_t i = 0; i < report->findings.count; i++)
        count += report->findings.items[i]->severity == severity;
    return count;
}

void findings_free(struct report *report)
{
    for (size_t i = 0; i < report->findings_by_place.values.count; i++)
        empty(report->findings_by_place.values.items[i]);
    table_free(&report->findings_by_place);
    free(report->findings.items);
}
