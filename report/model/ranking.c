/* The last steps for findings: words, source, fingerprint and rank. */
#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "report/model/finding.h"
#include "report/rules/rule.h"

#define FNV_OFFSET UINT64_C(0xcbf29ce484222325)
#define FNV_PRIME UINT64_C(0x100000001b3)

static const char debug_hint[] = "for source lines, build with `nvcc -g -lineinfo`; in CMake, "
                                 "-DCMAKE_BUILD_TYPE=RelWithDebInfo -DCMAKE_CUDA_FLAGS=-lineinfo";

static void fetch_excerpt(struct finding *finding)
{
    const struct blame *blame = &finding->blame;
    const struct location *location = blame->location;
    for (unsigned i = 0; location->file && i < COUNT_OF(finding->excerpt); i++)
        if (location->line + i > EXCERPT_CONTEXT)
            finding->excerpt[i] =
                symbols_source_line(blame->symbols, location->file,
                                    location->line + i - EXCERPT_CONTEXT, blame->built_ns);
}

static uint64_t hash_without_spaces(uint64_t hash, const char *text)
{
    for (; text && *text; text++)
        if (!isspace((unsigned char)*text))
            hash = (hash ^ (unsigned char)*text) * FNV_PRIME;
    return hash * FNV_PRIME;
}

/* Leaves out folders, line numbers and addresses, which a move, an edit or a rebuild changes.
 * Findings that are otherwise alike are numbered in the order of their lines. */
static void set_fingerprint(struct finding *finding, struct map *seen)
{
    const struct location *location = finding->blame.location;
    const char *path = location->file ? location->file : location->module;
    const char *parts[] = {finding->rule->id, path ? basename(path) : NULL, location->function,
                           finding->excerpt[EXCERPT_CONTEXT]};
    uint64_t hash = FNV_OFFSET;
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        hash = hash_without_spaces(hash, parts[i]);
    struct map_entry *alike = must(map_add(seen, &hash, sizeof hash));
    hash = (hash ^ alike->number++) * FNV_PRIME;
    snprintf(finding->fingerprint, sizeof finding->fingerprint, "%016" PRIx64, hash);
}

static int compare_texts(const char *a, const char *b)
{
    return strcmp(a ? a : "", b ? b : "");
}

static int by_place(const void *left, const void *right)
{
    const struct finding *a = *(struct finding *const *)left;
    const struct finding *b = *(struct finding *const *)right;
    const struct location *here = a->blame.location;
    const struct location *there = b->blame.location;
    int order = compare_texts(here->file, there->file);
    order = order ? order : COMPARE(here->line, there->line);
    order = order ? order : compare_texts(here->module, there->module);
    order = order ? order : COMPARE(here->offset, there->offset);
    return order ? order : compare_texts(a->kernel, b->kernel);
}

static int by_rank(const void *left, const void *right)
{
    const struct finding *a = *(struct finding *const *)left;
    const struct finding *b = *(struct finding *const *)right;
    int order = COMPARE(b->severity, a->severity);
    order = order ? order : COMPARE(a->blame.library, b->blame.library);
    order = order ? order : COMPARE(b->cost_ns, a->cost_ns);
    order = order ? order : COMPARE(rule_bit(a->rule), rule_bit(b->rule));
    order = order ? order : COMPARE(b->weight, a->weight);
    return order ? order : by_place(left, right);
}

/* Whole-kernel counters give no line however the program was built. */
static bool lacks_debug_information(const struct finding *finding)
{
    bool lacks_device_line = finding->rule->judge_kernel && !finding->device_stack.count &&
                             !json_object_get(finding->evidence, "whole_kernel");
    return !finding->blame.library && (!finding->blame.location->file || lacks_device_line);
}

void findings_finish(struct report *report)
{
    struct map fingerprints = {0};
    findings_mark_superseded(report);
    LIST_SORT(report->findings_by_place.values, by_place);
    for (size_t i = 0; i < report->findings_by_place.values.count; i++) {
        struct finding *finding = report->findings_by_place.values.items[i];
        if (finding->rule->describe)
            finding->rule->describe(report, finding);
        /* For a hidden finding too, so that the seal has it when a later report shows it. */
        fetch_excerpt(finding);
        set_fingerprint(finding, &fingerprints);
        if (finding->is_superseded)
            continue;
        if (report->disabled & rule_bit(finding->rule)) {
            report->hidden++;
            continue;
        }
        LIST_ADD(report->findings, finding);
        if (lacks_debug_information(finding))
            report->hint = debug_hint;
    }
    map_clear(&fingerprints, NULL);
    LIST_SORT(report->findings, by_rank);
}
