/* Comparing one node of work with earlier touches, and the nodes of a graph with each other. */
#include <stdlib.h>

#include "report/model/conflicts.h"
#include "report/model/process.h"

/* Their ancestors take 32 MiB. */
#define MOST_BRANCHING_NODES 16384
#define MOST_STEPS_IN_A_GRAPH 50000000
#define WORD_BITS 64

struct hunt {
    const struct work_node *node;
    struct trace_range range;
    touch_filter *is_ordered;
    void *context;
    struct clash best;
};

static bool is_exact(enum trace_use use)
{
    return use != TRACE_USE_UNKNOWN && use != TRACE_USE_SOME_READ;
}

static void consider(void *context, const struct touch *earlier)
{
    struct hunt *hunt = context;
    struct clash clash;
    /* Two kernels that both use fences may be handing data over, which is their business. */
    if (hunt->is_ordered(hunt->context, earlier) ||
        (earlier->range.use == TRACE_USE_ATOMIC && hunt->range.use == TRACE_USE_ATOMIC) ||
        earlier->flags & hunt->node->flags & TRACE_FOOTPRINT_SIGNALS ||
        !trace_ranges_meet(&earlier->range, &hunt->range, &clash.address))
        return;
    clash.earlier = *earlier;
    clash.range = hunt->range;
    clash.is_certain = is_exact(earlier->range.use) && is_exact(hunt->range.use);
    const struct clash *best = &hunt->best;
    if (clash.is_certain != best->is_certain ? clash.is_certain
                                             : earlier->number > best->earlier.number)
        hunt->best = clash;
}

struct clash clash_find(struct touches *touches, const struct work_node *node,
                        touch_filter *is_ordered, void *context)
{
    struct hunt hunt = {.node = node, .is_ordered = is_ordered, .context = context};
    for (size_t i = 0; i < node->range_count; i++) {
        hunt.range = work_range(node, i);
        touches_search(touches, &hunt.range, consider, &hunt);
    }
    return hunt.best;
}

struct conflict *clash_note(struct process *process, const struct clash *clash,
                            const struct work_node *node)
{
    uintptr_t a = (uintptr_t)clash->earlier.site->loop, b = (uintptr_t)node->site->loop;
    const uintptr_t key[] = {a < b ? a : b, a < b ? b : a, clash->is_certain};
    struct conflict *conflict =
        table_at(&conflicts_of(process)->pairs, key, sizeof key, sizeof *conflict);
    if (conflict->count++ > 0)
        return NULL;
    conflict->earlier = (struct conflict_side){clash->earlier.site, clash->earlier.range.use,
                                               .is_in_graph = clash->earlier.is_in_graph};
    conflict->later = (struct conflict_side){node->site, .use = clash->range.use};
    conflict->is_certain = clash->is_certain;
    const struct object *object = objects_live_memory_at(&process->objects, clash->address);
    if (object) {
        conflict->allocated_by = object->site;
        conflict->memory = object->memory;
        conflict->offset = clash->address - object->handle;
        conflict->object_bytes = object->bytes;
    }
    return conflict;
}

void clash_remember(struct touches *touches, const struct work_node *node, struct touch model)
{
    model.site = node->site;
    model.flags = node->flags;
    for (size_t i = 0; i < node->range_count; i++) {
        model.range = work_range(node, i);
        touches_add(touches, &model);
    }
}

/* A touch's number is its node's index plus 1. */
static bool is_ancestor(void *ancestors, const struct touch *touch)
{
    uint64_t index = touch->number - 1;
    return ((const uint64_t *)ancestors)[index / WORD_BITS] >> index % WORD_BITS & 1;
}

static void inherit(uint64_t *ancestors, size_t words, size_t node, size_t from)
{
    for (size_t word = 0; word <= from / WORD_BITS; word++)
        ancestors[node * words + word] |= ancestors[from * words + word];
    ancestors[node * words + from / WORD_BITS] |= 1ULL << from % WORD_BITS;
}

static bool follows_previous(struct work graph, size_t index)
{
    for (size_t i = 0; i < graph.nodes[index].dependency_count; i++)
        if (work_dependency(&graph.nodes[index], i) + 1 == index)
            return true;
    return false;
}

static bool is_a_chain(struct work graph)
{
    for (size_t index = 1; index < graph.count; index++)
        if (!follows_previous(graph, index))
            return false;
    return true;
}

void conflicts_find_in_graph(struct process *process, struct work graph)
{
    if (is_a_chain(graph))
        return;
    size_t count = graph.count < MOST_BRANCHING_NODES ? graph.count : MOST_BRANCHING_NODES;
    size_t words = count / WORD_BITS + 1, index = 0;
    uint64_t *ancestors = must(calloc(count * words + 1, sizeof *ancestors));
    /* A node goes on in the lane of a dependency, if no other has. 0: another has. */
    uintptr_t *lanes = must(calloc(count + 1, sizeof *lanes));
    struct touches touches = {0};
    for (; index < count && touches.steps < MOST_STEPS_IN_A_GRAPH; index++) {
        const struct work_node *node = &graph.nodes[index];
        for (size_t i = 0; i < node->dependency_count; i++) {
            size_t dependency = work_dependency(node, i);
            inherit(ancestors, words, index, dependency);
            if (!lanes[index]) {
                lanes[index] = lanes[dependency];
                lanes[dependency] = 0;
            }
        }
        lanes[index] = lanes[index] ? lanes[index] : index + 1;
        struct clash clash = clash_find(&touches, node, is_ancestor, ancestors + index * words);
        struct conflict *conflict = clash.earlier.site ? clash_note(process, &clash, node) : NULL;
        if (conflict)
            conflict->is_within_graph = conflict->later.is_in_graph = true;
        if (clash.is_certain)
            inherit(ancestors, words, index, clash.earlier.number - 1);
        clash_remember(&touches, node,
                       (struct touch){.lane = lanes[index], index + 1, .is_in_graph = true});
    }
    conflicts_of(process)->skipped_graph |= index < graph.count;
    touches_free(&touches);
    free(lanes);
    free(ancestors);
}
