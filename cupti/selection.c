#include "cupti/selection.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "cupti/run.h"
#include "trace/kernel_names.h"
#include "trace/map.h"

/* A solver whose grid shrinks at every step would otherwise use up the time alone. */
enum {
    MOST_SHAPES = 16
};

struct kernel {
    const char *name;
    bool is_selected, has_more_shapes;
    char *why, *remedy; /* of its last miss, until that is recorded */
    unsigned shape_count;
    struct candidate {
        struct kernel *kernel;
        uint64_t grid[3], block[3];
        unsigned turns;
        bool was_measured;
    } shapes[MOST_SHAPES];
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct map kernels;

/* Called with the lock, which it drops for a while: matching a name may load a library. */
static struct kernel *kernel_named(const char *name)
{
    struct map_entry *entry = map_find(&kernels, name, strlen(name));
    if (entry)
        return entry->pointer;
    pthread_mutex_unlock(&lock);
    bool is_selected = kernel_is_selected(run.settings, name);
    pthread_mutex_lock(&lock);
    entry = map_add(&kernels, name, strlen(name));
    if (entry && !entry->pointer && (entry->pointer = malloc(sizeof(struct kernel))))
        *(struct kernel *)entry->pointer =
            (struct kernel){.name = (const char *)entry->key, .is_selected = is_selected};
    return entry ? entry->pointer : NULL;
}

static struct candidate *shape_of(struct kernel *kernel, const struct trace_call *call)
{
    struct candidate *shape = kernel->shapes;
    for (; shape < kernel->shapes + kernel->shape_count; shape++)
        if (!memcmp(shape->grid, call->grid, sizeof shape->grid) &&
            !memcmp(shape->block, call->block, sizeof shape->block))
            return shape;
    if (kernel->shape_count == MOST_SHAPES) {
        kernel->has_more_shapes = true;
        return NULL;
    }
    kernel->shape_count++;
    shape->kernel = kernel;
    memcpy(shape->grid, call->grid, sizeof shape->grid);
    memcpy(shape->block, call->block, sizeof shape->block);
    return shape;
}

struct candidate *selection_find(struct launch *launch, const char *name)
{
    pthread_mutex_lock(&lock);
    struct kernel *kernel = kernel_named(name);
    struct candidate *shape = kernel && kernel->is_selected ? shape_of(kernel, launch->call) : NULL;
    bool is_wanted = shape && shape->turns < run.settings->measure_launches;
    pthread_mutex_unlock(&lock);
    launch->kernel = is_wanted ? kernel->name : NULL;
    return is_wanted ? shape : NULL;
}

static void note_miss(struct kernel *kernel, const char *why, const char *remedy)
{
    if (kernel->why && strcmp(kernel->why, why) == 0)
        return;
    free(kernel->why);
    free(kernel->remedy);
    kernel->why = strdup(why);
    kernel->remedy = strdup(remedy);
}

void selection_settle(struct candidate *candidate, const char *why, const char *remedy)
{
    pthread_mutex_lock(&lock);
    candidate->turns++;
    if (why)
        note_miss(candidate->kernel, why, remedy);
    else
        candidate->was_measured = true;
    pthread_mutex_unlock(&lock);
}

void selection_postpone(struct candidate *candidate, const char *why, const char *remedy)
{
    pthread_mutex_lock(&lock);
    note_miss(candidate->kernel, why, remedy);
    pthread_mutex_unlock(&lock);
}

static void record_gap(enum trace_gap_scope scope, const char *part, const struct kernel *kernel,
                       const char *why, const char *remedy)
{
    char name[200], what[256];
    kernel_plain_name(kernel->name, name, sizeof name);
    snprintf(what, sizeof what, "%sthe kernel %s", part, name);
    run.recorder->gap(scope, what, why, remedy);
}

static void record_gaps_of(const struct kernel *kernel)
{
    unsigned measured = 0;
    for (unsigned i = 0; i < kernel->shape_count; i++)
        measured += kernel->shapes[i].was_measured;
    if (kernel->why && !measured)
        record_gap(TRACE_GAP_KERNELS, "", kernel, kernel->why, kernel->remedy);
    else if (kernel->why && measured < kernel->shape_count)
        record_gap(TRACE_GAP_DETAIL, "some launch shapes of ", kernel, kernel->why, kernel->remedy);
    if (kernel->has_more_shapes && measured) {
        char why[64];
        snprintf(why, sizeof why, "only the first %d are measured", MOST_SHAPES);
        record_gap(TRACE_GAP_DETAIL, "the later launch shapes of ", kernel, why,
                   "run an input that comes to them sooner");
    }
}

void selection_record_gaps(void)
{
    pthread_mutex_lock(&lock);
    for (struct map_entry *entry = NULL; (entry = map_next(&kernels, entry));)
        if (entry->pointer)
            record_gaps_of(entry->pointer);
    pthread_mutex_unlock(&lock);
}
