/* JSON, version 1. Fields may be added, never renamed. What was not measured is absent. */
#include "report/base/json_values.h"
#include "report/formats/formats.h"
#include "report/hiding/suppressions.h"
#include "report/rules/rule.h"

static const char *const metric_names[TRACE_METRIC_COUNT] = {
    [TRACE_GLOBAL_LOAD_REQUESTS] = "global_load_requests",
    [TRACE_GLOBAL_LOAD_SECTORS] = "global_load_sectors",
    [TRACE_GLOBAL_LOAD_IDEAL_SECTORS] = "global_load_ideal_sectors",
    [TRACE_GLOBAL_LOAD_BYTES] = "global_load_bytes",
    [TRACE_GLOBAL_STORE_REQUESTS] = "global_store_requests",
    [TRACE_GLOBAL_STORE_SECTORS] = "global_store_sectors",
    [TRACE_GLOBAL_STORE_IDEAL_SECTORS] = "global_store_ideal_sectors",
    [TRACE_GLOBAL_STORE_BYTES] = "global_store_bytes",
    [TRACE_SHARED_LOAD_REQUESTS] = "shared_load_requests",
    [TRACE_SHARED_LOAD_WAVEFRONTS] = "shared_load_wavefronts",
    [TRACE_SHARED_LOAD_IDEAL_WAVEFRONTS] = "shared_load_ideal_wavefronts",
    [TRACE_SHARED_LOAD_BYTES] = "shared_load_bytes",
    [TRACE_SHARED_STORE_REQUESTS] = "shared_store_requests",
    [TRACE_SHARED_STORE_WAVEFRONTS] = "shared_store_wavefronts",
    [TRACE_SHARED_STORE_IDEAL_WAVEFRONTS] = "shared_store_ideal_wavefronts",
    [TRACE_SHARED_STORE_BYTES] = "shared_store_bytes",
    [TRACE_BRANCHES] = "branches",
    [TRACE_DIVERGENT_BRANCHES] = "divergent_branches",
    [TRACE_WARP_INSTRUCTIONS] = "warp_instructions",
    [TRACE_THREAD_INSTRUCTIONS] = "thread_instructions",
    [TRACE_THREAD_INSTRUCTIONS_PREDICATED_ON] = "thread_instructions_predicated_on",
    [TRACE_GLOBAL_ATOMIC_REQUESTS] = "global_atomic_requests",
    [TRACE_SHARED_ATOMIC_REQUESTS] = "shared_atomic_requests",
    [TRACE_LOCAL_LOAD_REQUESTS] = "local_load_requests",
    [TRACE_LOCAL_STORE_REQUESTS] = "local_store_requests",
    [TRACE_FP64_THREAD_INSTRUCTIONS] = "fp64_thread_instructions",
    [TRACE_SHARED_LOAD_BANK_CONFLICTS] = "shared_load_bank_conflicts",
    [TRACE_SHARED_STORE_BANK_CONFLICTS] = "shared_store_bank_conflicts",
    [TRACE_DRAM_BYTES] = "dram_bytes",
    [TRACE_DURATION_NS] = "duration_ns",
    /* TRACE_OCCUPANCY_PPM makes sense only as a mean. */
};

static void put_command(json_t *object, const char *const *command)
{
    json_t *words = json_put_array(object, "command");
    for (; command && *command; command++)
        json_add(words, json_text(*command));
}

static json_t *device_json(const struct device *device)
{
    if (!device)
        return NULL;
    json_t *object = must(json_object());
    json_put_text(object, "kind", device->kind == TRACE_DEVICE_CPU ? "cpu" : "gpu");
    json_put_text(object, "name", device->name);
    return object;
}

json_t *location_as_json(const struct location *location)
{
    json_t *object = must(json_object());
    json_put_text(object, "file", location->file);
    json_put(object, "line", location->file ? json_count(location->line) : NULL);
    json_put_text(object, "function", location->function);
    json_put_text(object, "module", location->module);
    json_put(object, "offset", location->module ? json_count(location->offset) : NULL);
    return object;
}

static void add_frames(json_t *stack, struct location_list frames)
{
    static const char *const origins[] = {
        [ORIGIN_OWN] = "own", [ORIGIN_GLUE] = "glue", [ORIGIN_LIBRARY] = "library"};
    for (size_t i = 0; i < frames.count; i++)
        json_put_text(json_add(stack, location_as_json(&frames.items[i])), "origin",
                      origins[frames.items[i].origin]);
}

static void put_excerpt(json_t *object, const struct finding *finding)
{
    json_t *lines = finding->excerpt[EXCERPT_CONTEXT] ? json_put_array(object, "excerpt") : NULL;
    for (unsigned i = 0; lines && i < COUNT_OF(finding->excerpt); i++) {
        if (!finding->excerpt[i])
            continue;
        json_t *line = json_add_object(lines);
        json_put(line, "line", json_count(finding->blame.location->line + i - EXCERPT_CONTEXT));
        json_put_text(line, "text", finding->excerpt[i]);
    }
}

static void put_ranks(json_t *object, const char *key, const rank_list *ranks)
{
    json_t *numbers = ranks->count ? json_put_array(object, key) : NULL;
    for (size_t i = 0; i < ranks->count; i++)
        json_add(numbers, json_count(ranks->items[i]));
}

static void add_related(json_t *list, const struct related *related)
{
    json_t *object = json_add(list, location_as_json(related->location));
    json_put_text(object, "label", related->label);
    json_put_text(object, "text", related->source);
}

json_t *finding_as_json(const struct finding *finding)
{
    json_t *object = must(json_object());
    json_put_text(object, "rule", finding->rule->id);
    json_put_text(object, "severity", severity_name(finding->severity));
    json_put_text(object, "message", finding->message);
    json_put_text(object, "detail", finding->detail);
    json_put_text(object, "fix", finding->fix);
    json_put(object, "location", location_as_json(finding->blame.location));
    put_excerpt(object, finding);
    if (finding->source_problem)
        json_put_text(object, "source_problem",
                      finding->source_problem == SOURCE_IS_MISSING ? "missing" : "changed");

    json_t *related = json_put_array(object, "related");
    for (size_t i = 0; i < finding->related.count; i++)
        add_related(related, &finding->related.items[i]);
    json_t *stack = json_put_array(object, "stack");
    add_frames(stack, finding->device_stack);
    if (finding->site)
        add_frames(stack, finding->site->stack);

    json_put_text(object, "kernel", finding->kernel);
    json_put(object, "library", json_boolean(finding->blame.library));
    json_put(object, "count", json_count(finding->count));
    json_t *devices = json_put_array(object, "devices");
    for (size_t i = 0; i < finding->devices.count; i++)
        json_add(devices, device_json(finding->devices.items[i]));
    json_put(object, "evidence", json_incref(finding->evidence));
    json_put_text(object, "fingerprint", finding->fingerprint);
    put_ranks(object, "ranks", &finding->ranks);
    json_put_text(object, "hidden_by", hiding_name(finding->hidden));
    json_put_text(object, "suppression",
                  finding->suppression ? finding->suppression->origin : NULL);
    return object;
}

static json_t *kernel_json(const struct kernel *kernel)
{
    static const char *const measures[] = {
        [SOURCE_COUNTERS] = "counters", [SOURCE_LINES] = "lines", [SOURCE_TIMELINE] = "timeline"};
    json_t *object = must(json_object());
    json_put_text(object, "name", kernel->name);
    json_put_text(object, "mangled_name", kernel->mangled);
    json_put(object, "launches", json_count(kernel->launches));
    if (kernel->source != SOURCE_NONE) {
        json_put(object, "measured_launches", json_count(kernel->measured_launches));
        json_put_text(object, "source", kernel->source == SOURCE_EMULATOR ? "emulator" : "cupti");
        json_put_text(object, "measure", measures[kernel->source]);
    }
    json_put(object, "device", device_json(kernel->device));
    json_t *metrics = must(json_object());
    for (int metric = 0; metric < TRACE_METRIC_COUNT; metric++)
        if (metric_names[metric] && kernel_has(kernel, (enum trace_metric)metric))
            json_put(metrics, metric_names[metric], json_count(kernel->metrics[metric]));
    json_put(object, "metrics", metrics);
    if (kernel_has(kernel, TRACE_OCCUPANCY_PPM))
        json_put(
            object, "achieved_occupancy",
            json_real(ratio_of(kernel->metrics[TRACE_OCCUPANCY_PPM], kernel->measured_launches) /
                      1e6));
    return object;
}

static void put_counted_calls(json_t *object, const struct process_summary *process)
{
    json_t *list = process->counted_count ? json_put_array(object, "counted_calls") : NULL;
    for (size_t i = 0; i < process->counted_count; i++) {
        const struct counted_calls *counted = &process->counted[i];
        json_t *entry = json_add_object(list);
        json_put_text(entry, "call", counted->site->name);
        json_put(entry, "location", location_as_json(counted->site->caller.location));
        json_put(entry, "count", json_count(counted->count));
        json_put_text(entry, "error", counted->error);
    }
}

static json_t *process_json(const struct process_summary *process)
{
    static const char *const measures[] = {NULL, "none", "timeline", "counters", "lines"};
    json_t *object = must(json_object());
    put_command(object, process->command);
    json_put(object, "pid", process->pid ? json_count(process->pid) : NULL);
    json_put_text(object, "host", process->host);
    json_put_text(object, "rank", process->rank);
    json_put(object, "device", device_json(process->device));
    json_put_text(object, "measure",
                  process->measure < COUNT_OF(measures) ? measures[process->measure] : NULL);
    json_put(object, "exit_status", process->exited ? json_integer(process->exit_status) : NULL);
    json_put(object, "calls", json_count(process->calls));
    put_counted_calls(object, process);
    return object;
}

static void put_rules(json_t *object, const char *key, rule_set rules)
{
    json_t *ids = json_put_array(object, key);
    for (size_t i = 0; i < rule_count; i++)
        if (rules >> i & 1)
            json_add(ids, json_text(all_rules[i]->id));
}

static json_t *gap_json(const struct gap *gap)
{
    json_t *object = must(json_object());
    json_put_text(object, "what", gap->what);
    json_put_text(object, "why", gap->why);
    json_put_text(object, "remedy", gap->remedy);
    if (gap->rules)
        put_rules(object, "rules", gap->rules);
    json_put(object, "routine", gap->is_routine ? json_true() : NULL);
    return object;
}

static json_t *timeline_json(const struct gpu_totals *totals)
{
    json_t *object = must(json_object());
    json_put(object, "kernel_ns", json_count(totals->kernel_ns));
    json_put(object, "copy_ns", json_count(totals->copy_ns));
    json_put(object, "fill_ns", json_count(totals->fill_ns));
    json_put(object, "copied_bytes", json_count(totals->copied_bytes));
    /* Not every platform reports unified memory, so no record does not mean no fault. */
    if (totals->gpu_page_faults || totals->cpu_page_faults || totals->migrated_bytes) {
        json_put(object, "gpu_page_faults", json_count(totals->gpu_page_faults));
        json_put(object, "cpu_page_faults", json_count(totals->cpu_page_faults));
        json_put(object, "migrated_bytes", json_count(totals->migrated_bytes));
    }
    return object;
}

static json_t *run_json(const struct report *report)
{
    json_t *run = must(json_object());
    put_command(run, report->command);
    json_put(run, "device",
             device_json(report->devices.values.count ? report->devices.values.items[0] : NULL));
    json_put(run, "exit_status",
             report->has_exit_status ? json_integer(report->exit_status) : NULL);
    json_put(run, "calls", json_count(report->calls));
    put_rules(run, "checked", report->checked);
    json_t *gaps = json_put_array(run, "not_checked");
    for (int is_routine = false; is_routine <= true; is_routine++)
        for (size_t i = 0; i < report->gaps.values.count; i++)
            if (((struct gap *)report->gaps.values.items[i])->is_routine == is_routine)
                json_add(gaps, gap_json(report->gaps.values.items[i]));
    put_rules(run, "disabled", report->disabled);
    json_put(run, "hidden", json_count(report->hidden_findings.count));
    json_t *reasons = json_put_object(run, "hidden_by");
    for (enum hiding hiding = HIDDEN_BY_DISABLE; hiding < HIDING_COUNT; hiding++)
        json_put(reasons, hiding_name(hiding), json_count(report->hidden_by[hiding]));
    put_ranks(run, "missing_ranks", &report->missing_ranks);
    json_put_text(run, "hint", report->hint);
    json_put(run, "timeline", report->gpu.activities ? timeline_json(&report->gpu) : NULL);
    json_t *processes = json_put_array(run, "processes");
    for (size_t i = 0; i < report->processes.count; i++)
        json_add(processes, process_json(&report->processes.items[i]));
    return run;
}

json_t *kernels_as_json(struct report *report)
{
    json_t *kernels = must(json_array());
    for (size_t i = 0; i < report->kernels.values.count; i++)
        json_add(kernels, kernel_json(report->kernels.values.items[i]));
    return kernels;
}

json_t *report_as_json(struct report *report)
{
    json_t *document = must(json_object());
    json_put(document, "version", json_integer(JSON_REPORT_VERSION));
    json_put(document, "run", run_json(report));
    json_t *findings = json_put_array(document, "findings");
    for (size_t i = 0; i < report->findings.count; i++)
        json_add(findings, finding_as_json(report->findings.items[i]));
    json_put(document, "kernels", kernels_as_json(report));
    json_t *hidden = json_put_array(document, "hidden_findings");
    for (size_t i = 0; i < report->hidden_findings.count; i++)
        json_add(hidden, finding_as_json(report->hidden_findings.items[i]));
    json_put(document, "baseline", json_incref(report->comparison));
    json_put(document, "llm", json_incref(report->advice));
    return document;
}

void write_document(json_t *document, FILE *out)
{
    json_dumpf(document, out, JSON_INDENT(2) | JSON_DUMP_FLAGS);
    fputc('\n', out);
    json_decref(document);
}

void write_json(struct report *report, FILE *out)
{
    write_document(report_as_json(report), out);
}
