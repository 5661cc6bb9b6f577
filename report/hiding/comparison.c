/* Compares a report with its baseline, both as JSON. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "report/base/json_values.h"
#include "report/formats/formats.h"
#include "report/hiding/baseline.h"
#include "report/model/fingerprint.h"
#include "report/rules/rule.h"

/* Pairs the items of an old array with those of a new one, by ever weaker keys. */
struct pairing {
    json_t *old, *new;
    bool *is_taken;    /* by the old index */
    json_t **partners; /* by the new index */
    struct arena *arena;
};

/* NULL if the item takes no part. */
typedef const char *key_function(struct arena *arena, const json_t *item);

static struct pairing pairing_of(struct arena *arena, json_t *old, json_t *new)
{
    return (struct pairing){old, new, arena_array(arena, json_array_size(old), sizeof(bool)),
                            arena_array(arena, json_array_size(new), sizeof(json_t *)), arena};
}

/* Items with equal keys pair in their order. */
static void pair_by(struct pairing *pairing, key_function *old_key, key_function *new_key)
{
    struct arena keys = {0};
    struct map waiting = {0}; /* the first free old index, plus one */
    size_t *next = arena_array(&keys, json_array_size(pairing->old), sizeof *next);
    for (size_t i = json_array_size(pairing->old); i--;) {
        const char *key =
            pairing->is_taken[i] ? NULL : old_key(&keys, json_array_get(pairing->old, i));
        if (key) {
            struct map_entry *first = cache_by_text(&waiting, key);
            next[i] = first->number;
            first->number = i + 1;
        }
    }
    for (size_t i = 0; i < json_array_size(pairing->new); i++) {
        const char *key =
            pairing->partners[i] ? NULL : new_key(&keys, json_array_get(pairing->new, i));
        struct map_entry *first = key ? cache_by_text(&waiting, key) : NULL;
        if (first && first->number) {
            size_t old = first->number - 1;
            first->number = next[old];
            pairing->is_taken[old] = true;
            pairing->partners[i] = json_array_get(pairing->old, old);
        }
    }
    map_clear(&waiting, NULL);
    arena_free(&keys);
}

static const char *text_or_empty(const json_t *object, const char *key)
{
    const char *text = json_text_at(object, key);
    return text ? text : "";
}

static const char *owner_of(struct arena *arena, const json_t *finding)
{
    const char *kernel = json_text_at(finding, "kernel");
    return fingerprint_name(
        arena, kernel ? kernel : text_or_empty(json_object_get(finding, "location"), "function"));
}

static const char *by_surroundings(struct arena *arena, const json_t *finding)
{
    const json_t *lines = json_object_get(finding, "excerpt");
    const char *key =
        arena_format(arena, "%s %s", json_text_at(finding, "rule"),
                     basename(text_or_empty(json_object_get(finding, "location"), "file")));
    for (size_t i = 0; i < json_array_size(lines) && i <= 2 * (size_t)EXCERPT_CONTEXT; i++)
        key =
            arena_format(arena, "%s\n%s", key,
                         fingerprint_code(arena, text_or_empty(json_array_get(lines, i), "text")));
    return json_array_size(lines) ? key : NULL;
}

static const char *by_owner_and_surroundings(struct arena *arena, const json_t *finding)
{
    const char *key = by_surroundings(arena, finding);
    return key ? arena_format(arena, "%s\n%s", key, owner_of(arena, finding)) : NULL;
}

static const char *by_fingerprint(struct arena *arena, const json_t *finding)
{
    return arena_format(arena, "%s %s", json_text_at(finding, "rule"),
                        json_text_at(finding, "fingerprint"));
}

static const char *by_owner(struct arena *arena, const json_t *finding)
{
    return arena_format(arena, "%s %s %s", json_text_at(finding, "rule"), owner_of(arena, finding),
                        text_or_empty(json_object_get(finding, "evidence"), "call"));
}

static const char *by_owner_without_source(struct arena *arena, const json_t *finding)
{
    return json_object_get(finding, "excerpt") ? NULL : by_owner(arena, finding);
}

/* Fingerprints number equal lines by their order, so the surroundings decide first. They also
 * follow a function that was renamed. */
static void pair_findings(struct pairing *pairing)
{
    pair_by(pairing, by_owner_and_surroundings, by_owner_and_surroundings);
    pair_by(pairing, by_fingerprint, by_fingerprint);
    pair_by(pairing, by_surroundings, by_surroundings);
    pair_by(pairing, by_owner_without_source, by_owner);
    pair_by(pairing, by_owner, by_owner_without_source);
}

static bool has_worsened(const json_t *old, const struct finding *finding)
{
    enum severity was = severity_named(text_or_empty(old, "severity"));
    return was && finding->severity > was;
}

/* Whether this run would have met the finding again, as far as a report can tell. `counted` has the
 * plain names of the kernels that it looked into. */
static bool was_sought(struct arena *arena, const struct report *report, struct map *counted,
                       const json_t *finding)
{
    const struct rule *rule = rule_find(json_text_at(finding, "rule"));
    if (!rule || !(report->checked & rule_bit(rule)))
        return false;
    bool needs_kernel = rule->judge_kernel || rule->needs & EVIDENCE_CPU_DEVICE;
    const char *name = needs_kernel ? json_text_at(finding, "kernel") : NULL;
    return !name || cache_by_text(counted, fingerprint_name(arena, name))->number;
}

static struct map counted_kernels(struct arena *arena, const struct report *report)
{
    struct map names = {0};
    for (size_t i = 0; i < report->kernels.values.count; i++) {
        const struct kernel *kernel = report->kernels.values.items[i];
        if (kernel->source != SOURCE_NONE)
            cache_by_text(&names, fingerprint_name(arena, kernel->name))->number = true;
    }
    return names;
}

static bool ran_to_the_end(const struct report *report)
{
    bool is_whole = !report->refused_calls && !report->exit_status && !report->missing_ranks.count;
    for (size_t i = 0; i < report->processes.count; i++)
        is_whole &= report->processes.items[i].exited;
    return is_whole;
}

static json_t *outline_of(const json_t *finding)
{
    json_t *outline = must(json_object());
    static const char *const keys[] = {"rule", "severity", "message", "kernel", "fingerprint"};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        json_put_text(outline, keys[i], json_text_at(finding, keys[i]));
    const json_t *from = json_object_get(finding, "location");
    json_t *to = json_put_object(outline, "location");
    json_put_text(to, "file", json_text_at(from, "file"));
    json_put_text(to, "function", json_text_at(from, "function"));
    if (json_is_integer(json_object_get(from, "line")))
        json_put(to, "line", json_incref(json_object_get(from, "line")));
    return outline;
}

/* Those still shown come first. A suppression may have split a finding in two, and the baseline
 * holds only the part that it left. */
static struct finding **in_pairing_order(struct arena *arena, const struct report *report)
{
    struct finding **ordered = arena_array(arena, report->findings.count, sizeof(struct finding *));
    size_t count = 0;
    for (size_t i = 0; i < report->findings.count; i++)
        if (!report->findings.items[i]->hidden)
            ordered[count++] = report->findings.items[i];
    for (size_t i = 0; i < report->findings.count; i++)
        if (report->findings.items[i]->hidden)
            ordered[count++] = report->findings.items[i];
    return ordered;
}

static void compare_findings(struct arena *arena, json_t *old, struct report *report)
{
    struct finding **findings = in_pairing_order(arena, report);
    json_t *new = must(json_array());
    for (size_t i = 0; i < report->findings.count; i++)
        json_add(new, finding_as_json(findings[i]));
    struct pairing pairing = pairing_of(arena, old, new);
    pair_findings(&pairing);
    for (size_t i = 0; i < report->findings.count; i++) {
        const json_t *known = pairing.partners[i];
        if (!findings[i]->hidden && known && !has_worsened(known, findings[i]))
            findings[i]->hidden = HIDDEN_BY_BASELINE;
    }
    json_t *fixed = json_put_array(report->comparison, "fixed");
    json_t *unknown = json_put_array(report->comparison, "not_rechecked");
    bool is_whole = ran_to_the_end(report);
    struct map counted = counted_kernels(arena, report);
    for (size_t i = 0; i < json_array_size(old); i++) {
        const json_t *finding = json_array_get(old, i);
        if (!pairing.is_taken[i])
            json_add(is_whole && was_sought(arena, report, &counted, finding) ? fixed : unknown,
                     outline_of(finding));
    }
    map_clear(&counted, NULL);
    json_decref(new);
}

/* Counts from different sources or devices do not compare. */
static const char *kernel_key(struct arena *arena, const json_t *kernel, const char *name)
{
    return arena_format(arena, "%s %s %s %s", text_or_empty(kernel, name),
                        text_or_empty(kernel, "source"), text_or_empty(kernel, "measure"),
                        text_or_empty(json_object_get(kernel, "device"), "name"));
}

static const char *by_mangled_name(struct arena *arena, const json_t *kernel)
{
    return kernel_key(arena, kernel, "mangled_name");
}

static const char *by_name(struct arena *arena, const json_t *kernel)
{
    return kernel_key(arena, kernel, "name");
}

/* Not finite if it was not measured. */
static double for_each_launch(const json_t *kernel, const char *metric)
{
    const json_t *value = json_object_get(json_object_get(kernel, "metrics"), metric);
    double launches = json_number_value(json_object_get(kernel, "measured_launches"));
    return json_is_number(value) && launches > 0 ? json_number_value(value) / launches : NAN;
}

static void add_moves(json_t *moves, const json_t *old, json_t *new, const char *provenance)
{
    json_t *all = json_object_get(new, "metrics");
    json_t *moved = NULL;
    for (void *at = json_object_iter(all); at; at = json_object_iter_next(all, at)) {
        const char *metric = json_object_iter_key(at);
        double before = for_each_launch(old, metric);
        double after = for_each_launch(new, metric);
        if (!isfinite(before) || !isfinite(after) || before < 0 || before == after)
            continue;
        if (!moved) {
            json_t *kernel = json_add_object(moves);
            json_put_text(kernel, "name", json_text_at(new, "name"));
            json_put_text(kernel, "provenance", provenance);
            moved = json_put_object(kernel, "metrics");
        }
        json_put(moved, metric, json_pack("{sfsf}", "before", before, "after", after));
    }
}

static void compare_kernels(struct arena *arena, json_t *old, struct report *report)
{
    json_t *new = kernels_as_json(report);
    struct pairing pairing = pairing_of(arena, old, new);
    pair_by(&pairing, by_mangled_name, by_mangled_name);
    pair_by(&pairing, by_name, by_name);
    json_t *moves = json_put_array(report->comparison, "kernels");
    for (size_t i = 0; i < json_array_size(new); i++)
        add_moves(moves, pairing.partners[i], json_array_get(new, i),
                  kernel_provenance(report, report->kernels.values.items[i]));
    json_decref(new);
}

void baseline_compare(const struct baseline *baseline, struct report *report)
{
    struct arena arena = {0};
    report->comparison = must(json_object());
    json_put_text(report->comparison, "file", baseline->path);
    compare_findings(&arena, baseline->findings, report);
    compare_kernels(&arena, baseline->kernels, report);
    arena_free(&arena);
}
