#include "emulator/probes/defects.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "emulator/probes/places.h"
#include "trace/kernel_defects.h"

struct key {
    uint64_t kind;
    const struct ptx_statement *at;
    const struct ptx_statement *other;
    const struct ptx_statement *calls[TRACE_DEFECT_CALLS];
    uint64_t stack; /* 0 unless the launch is at fault */
};

struct noted {
    struct key key;
    struct defect example;
    char *text;
    uint32_t grid[3], block[3];
    uint64_t stack;
    uint64_t unwritten_count;
    bool is_written;
    struct noted *next;
};

struct defect_log {
    struct map by_key;
    struct noted *sorted; /* by key, so that the trace is the same in every run */
    bool has_new;
    bool has_lost_some;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

enum trace_access access_made_by(const struct site *site)
{
    return site->kind == SITE_LOAD    ? TRACE_ACCESS_READ
           : site->kind == SITE_STORE ? TRACE_ACCESS_WRITE
                                      : TRACE_ACCESS_ATOMIC;
}

struct party party_accessing(const struct warp *warp, unsigned lane, const struct site *site)
{
    struct party party = party_at(warp, lane, site->statement);
    party.access = access_made_by(site);
    party.bytes = site->bytes;
    return party;
}

static uint64_t number_of(const struct ptx_statement *statement)
{
    return statement ? statement->number + 1 : 0;
}

static bool is_less(const uint64_t (*pairs)[2], size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (pairs[i][0] != pairs[i][1])
            return pairs[i][0] < pairs[i][1];
    return false;
}

static bool key_goes_before(const struct key *a, const struct key *b)
{
    const uint64_t pairs[][2] = {{number_of(a->at), number_of(b->at)},
                                 {number_of(a->other), number_of(b->other)},
                                 {number_of(a->calls[0]), number_of(b->calls[0])},
                                 {a->kind, b->kind}};
    return is_less(pairs, sizeof pairs / sizeof *pairs);
}

static bool is_better_example(const struct defect *a, const struct defect *b)
{
    const uint64_t pairs[][2] = {
        {b->ends_launch, a->ends_launch},   {a->at.block, b->at.block},
        {a->at.thread, b->at.thread},       {a->other.block, b->other.block},
        {a->other.thread, b->other.thread}, {a->address, b->address}};
    return is_less(pairs, sizeof pairs / sizeof *pairs);
}

static void take_example(struct noted *noted, const struct launch *launch,
                         const struct defect *defect)
{
    noted->example = *defect;
    if (defect->space && !defect->object.start && !defect->object.bytes)
        noted->example.object = object_holding(launch, defect->space, defect->address);
    free(noted->text);
    noted->text = defect->text ? strdup(defect->text) : NULL;
    memcpy(noted->grid, launch->request->grid, sizeof noted->grid);
    memcpy(noted->block, launch->request->block, sizeof noted->block);
    noted->stack = launch->request->stack;
}

/* NULL when out of memory. */
static struct noted *find_or_add(struct defect_log *log, const struct key *key)
{
    struct map_entry *entry = map_add(&log->by_key, key, sizeof *key);
    if (!entry || entry->pointer)
        return entry ? entry->pointer : NULL;
    struct noted *noted = calloc(1, sizeof *noted), **link = &log->sorted;
    if (!noted)
        return NULL;
    while (*link && key_goes_before(&(*link)->key, key))
        link = &(*link)->next;
    noted->key = *key;
    noted->next = *link;
    return entry->pointer = *link = noted;
}

void defect_note(const struct launch *launch, const struct defect *defect)
{
    struct key key = {.kind = defect->kind,
                      .at = defect->at.statement,
                      .other = defect->other.statement,
                      .stack =
                          trace_defect_is_of_launch(defect->kind) ? launch->request->stack : 0};
    size_t depth = 0;
    for (const struct frame *frame = defect->frame; frame && depth < TRACE_DEFECT_CALLS;
         frame = frame->caller)
        key.calls[depth++] = frame->called_at;

    struct engine_kernel *kernel = launch->kernel;
    pthread_mutex_lock(&lock);
    if (!kernel->defects)
        kernel->defects = calloc(1, sizeof *kernel->defects);
    struct noted *noted = kernel->defects ? find_or_add(kernel->defects, &key) : NULL;
    if (noted) {
        bool is_open = !noted->is_written || defect->ends_launch;
        if (is_open && (!noted->unwritten_count || is_better_example(defect, &noted->example)))
            take_example(noted, launch, defect);
        kernel->defects->has_new |= is_open;
        noted->unwritten_count += defect->count ? defect->count : 1;
    } else if (kernel->defects) {
        kernel->defects->has_new = kernel->defects->has_lost_some = true;
    }
    pthread_mutex_unlock(&lock);
}

bool defects_explain_fault(const struct block *block)
{
    bool is_explained = false;
    pthread_mutex_lock(&lock);
    const struct defect_log *log = block->launch->kernel->defects;
    for (const struct noted *noted = log ? log->sorted : NULL; noted; noted = noted->next)
        is_explained |= noted->unwritten_count && noted->example.ends_launch &&
                        noted->example.at.block <= block->number;
    pthread_mutex_unlock(&lock);
    return is_explained;
}

static void split_number(uint64_t number, const uint32_t size[3], uint64_t index[3])
{
    index[0] = number % size[0];
    index[1] = number / size[0] % size[1];
    index[2] = number / size[0] / size[1];
}

static uint64_t place_of(const struct ptx_statement *statement, const struct recorder *recorder)
{
    return statement ? place_write(statement->place, recorder) : 0;
}

static struct trace_party party_record(const struct noted *noted, const struct party *party,
                                       const struct recorder *recorder)
{
    struct trace_party record = {.instruction = number_of(party->statement),
                                 .place = place_of(party->statement, recorder),
                                 .access = party->access,
                                 .bytes = party->bytes};
    split_number(party->thread, noted->block, record.thread);
    split_number(party->block, noted->grid, record.block);
    return record;
}

static void write_defect(struct noted *noted, const struct engine_kernel *kernel,
                         const struct recorder *recorder)
{
    const struct defect *example = &noted->example;
    struct trace_defect record = {
        .kind = example->kind,
        .kernel = recorder->text(kernel->symbol->name),
        .stack = noted->stack,
        .count = noted->unwritten_count,
        .ended_launch = example->ends_launch,
        .at = party_record(noted, &example->at, recorder),
        .other = party_record(noted, &example->other, recorder),
        .space = example->space,
        .address = example->address,
        .object_start = example->object.start,
        .object_bytes = example->object.bytes,
        .object_name = recorder->text(example->object.name),
        .text = recorder->text(noted->text),
    };
    for (size_t axis = 0; axis < 3; axis++) {
        record.grid[axis] = noted->grid[axis];
        record.block[axis] = noted->block[axis];
    }
    for (size_t i = 0; i < TRACE_DEFECT_CALLS; i++)
        record.calls[i] = place_of(noted->key.calls[i], recorder);
    memcpy(record.values, example->values, sizeof record.values);
    recorder->write(TRACE_DEFECT, &record, sizeof record, NULL, 0);
    noted->unwritten_count = 0;
    noted->is_written = true;
}

void defects_write_rest(struct engine_kernel *kernel, const struct recorder *recorder)
{
    struct defect_log *log = kernel->defects;
    if (!log)
        return;
    for (struct noted *noted = log->sorted; noted; noted = noted->next)
        if (noted->unwritten_count)
            write_defect(noted, kernel, recorder);
    if (log->has_lost_some)
        recorder->gap(TRACE_GAP_KERNELS, "some defects of kernels",
                      "the CPU device ran out of host memory", "run a smaller input");
    log->has_new = false;
}

void defects_write_new(const struct launch *launch)
{
    struct defect_log *log = launch->kernel->defects;
    if (!log || !log->has_new)
        return;
    /* Which blocks beyond a failing one have run is up to the workers' pace. */
    for (struct noted *noted = log->sorted; noted; noted = noted->next)
        if (!noted->is_written && noted->example.at.block > launch->last_block)
            noted->unwritten_count = 0;
    defects_write_rest(launch->kernel, launch->recorder);
}

static void free_noted(void *noted)
{
    if (noted)
        free(((struct noted *)noted)->text);
    free(noted);
}

void defects_free(struct engine_kernel *kernel)
{
    if (kernel->defects)
        map_clear(&kernel->defects->by_key, free_noted);
    free(kernel->defects);
}
