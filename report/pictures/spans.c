#include "report/pictures/spans.h"

#include <sys/param.h>

#include "report/base/json_values.h"
#include "report/pictures/parts.h"

#define MOST_SPANS 4096
#define MOST_SUBJECTS 400

static bool belong_together(const struct spans *spans, const struct span *a, const struct span *b)
{
    return a->row == b->row && a->kind == b->kind &&
           a->start >> spans->shift == b->start >> spans->shift;
}

/* Boyer and Moore's vote finds the majority without counting each. */
static void merge(struct span *into, const struct span *from)
{
    if (into->site == from->site && into->label == from->label) {
        into->lead += from->lead;
    } else if (into->lead >= from->lead) {
        into->lead -= from->lead;
    } else {
        into->lead = from->lead - into->lead;
        into->site = from->site;
        into->label = from->label;
    }
    into->start = MIN(into->start, from->start);
    into->end = MAX(into->end, from->end);
    into->count += from->count;
    into->busy += from->busy;
}

static int by_track(const void *left, const void *right)
{
    const struct span *a = left;
    const struct span *b = right;
    int order = COMPARE(a->row, b->row);
    order = order ? order : COMPARE(a->kind, b->kind);
    return order ? order : COMPARE(a->start, b->start);
}

static void coarsen(struct spans *spans)
{
    LIST_SORT(spans->list, by_track);
    struct span *items = spans->list.items;
    while (spans->list.count > MOST_SPANS / 2) {
        spans->shift++;
        size_t kept = 1;
        for (size_t i = 1; i < spans->list.count; i++) {
            if (belong_together(spans, &items[kept - 1], &items[i]))
                merge(&items[kept - 1], &items[i]);
            else
                items[kept++] = items[i];
        }
        spans->list.count = kept;
    }
    for (size_t i = 0; i < spans->list.count; i++)
        spans->latest[items[i].row][items[i].kind] = i + 1;
}

void spans_add(struct spans *spans, struct span span)
{
    if (span.end < span.start || span.end > INT64_MAX)
        return;
    span.count = span.lead = 1;
    span.busy = span.end - span.start;
    size_t *latest = &spans->latest[span.row][span.kind];
    if (*latest && belong_together(spans, &spans->list.items[*latest - 1], &span)) {
        merge(&spans->list.items[*latest - 1], &span);
        return;
    }
    LIST_ADD(spans->list, span);
    *latest = spans->list.count;
    if (spans->list.count == MOST_SPANS)
        coarsen(spans);
}

/* Its index among the subjects; one beyond them if there is no room. */
static size_t subject_of(const struct span *span, json_t *subjects, struct map *known)
{
    const struct site *site = span->site;
    struct map_entry *entry =
        cache_by_number(known, site ? (uintptr_t)site : (uintptr_t)span->label);
    if (!entry->number && json_array_size(subjects) < MOST_SUBJECTS) {
        json_t *subject = json_add_object(subjects);
        entry->number = json_array_size(subjects);
        put_cut_text(subject, "name",
                     !site          ? span->label
                     : site->kernel ? symbols_short_name(site->caller.symbols, site->kernel)
                                    : site->name);
        json_put(subject, "location", site ? place_as_json(site) : NULL);
    }
    return entry->number ? entry->number - 1 : MOST_SUBJECTS;
}

void spans_put(const struct spans *spans, bool is_timed, json_t *object)
{
    uint64_t origin = is_timed ? UINT64_MAX : 0;
    uint64_t end = 0;
    for (size_t i = 0; i < spans->list.count; i++) {
        origin = MIN(origin, spans->list.items[i].start);
        end = MAX(end, spans->list.items[i].end);
    }
    json_put(object, "extent", json_count(end > origin ? end - origin : 0));
    json_t *subjects = json_put_array(object, "subjects");
    json_t *list = json_put_array(object, "spans");
    struct map known = {0};
    for (size_t i = 0; i < spans->list.count; i++) {
        const struct span *span = &spans->list.items[i];
        const uint64_t fields[] = {span->row,
                                   span->kind,
                                   span->start - origin,
                                   span->end - span->start,
                                   span->busy,
                                   span->count,
                                   subject_of(span, subjects, &known)};
        json_t *row = json_add(list, must(json_array()));
        for (size_t j = 0; j < COUNT_OF(fields); j++)
            json_add(row, json_count(fields[j]));
    }
    map_clear(&known, NULL);
}
