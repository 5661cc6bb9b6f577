/* Two treaps, ordered by start, in which each node knows the furthest end below it. */
#include "report/model/touches.h"

#include <stdlib.h>

/* Links are positions plus 1. */
struct touch_node {
    uint32_t children[2];
    uint64_t furthest_end;
    uint64_t end;
    struct touch touch;
};

struct search {
    uint64_t start, end;
    touch_visitor *visit;
    void *context;
};

static struct touch_node *node_at(const struct touches *touches, uint32_t link)
{
    return &touches->nodes.items[link - 1];
}

/* As good as random, and the same in every run. */
static uint32_t priority_of(uint32_t link)
{
    link = (link ^ link >> 16) * 0x7feb352dU;
    link = (link ^ link >> 15) * 0x846ca68bU;
    return link ^ link >> 16;
}

static int compare(const struct touch *a, const struct touch *b)
{
    if (a->range.start != b->range.start)
        return COMPARE(a->range.start, b->range.start);
    return a->lane != b->lane ? COMPARE(a->lane, b->lane)
                              : memcmp(&a->range, &b->range, sizeof a->range);
}

static void refresh(const struct touches *touches, struct touch_node *node)
{
    node->furthest_end = node->end;
    for (size_t side = 0; side < 2; side++) {
        uint64_t end =
            node->children[side] ? node_at(touches, node->children[side])->furthest_end : 0;
        node->furthest_end = end > node->furthest_end ? end : node->furthest_end;
    }
}

/* Links in the last node, or merges it into an equal one and drops it. Returns the new root. */
static uint32_t insert(struct touches *touches, uint32_t root)
{
    uint32_t added = (uint32_t)touches->nodes.count;
    if (!root)
        return added;
    struct touch_node *node = node_at(touches, root), *new = node_at(touches, added);
    int order = compare(&new->touch, &node->touch);
    if (order == 0) {
        node->touch = new->touch;
        touches->nodes.count--;
        return root;
    }
    if (new->end > node->furthest_end)
        node->furthest_end = new->end;
    size_t side = order > 0;
    node->children[side] = insert(touches, node->children[side]);
    if (node->children[side] != added || priority_of(added) <= priority_of(root))
        return root;
    node->children[side] = new->children[!side];
    new->children[!side] = root;
    refresh(touches, node);
    refresh(touches, new);
    return added;
}

void touches_add(struct touches *touches, const struct touch *touch)
{
    uint64_t end = trace_range_end(&touch->range);
    LIST_ADD(touches->nodes, (struct touch_node){.furthest_end = end, .end = end, .touch = *touch});
    uint32_t *root = &touches->roots[trace_use_may_write(touch->range.use)];
    *root = insert(touches, *root);
}

static void search_below(struct touches *touches, uint32_t link, const struct search *search)
{
    while (link && node_at(touches, link)->furthest_end > search->start) {
        const struct touch_node *node = node_at(touches, link);
        touches->steps++;
        search_below(touches, node->children[0], search);
        if (node->touch.range.start >= search->end)
            return;
        if (node->end > search->start)
            search->visit(search->context, &node->touch);
        link = node->children[1];
    }
}

void touches_search(struct touches *touches, const struct trace_range *range, touch_visitor *visit,
                    void *context)
{
    const struct search search = {range->start, trace_range_end(range), visit, context};
    search_below(touches, touches->roots[true], &search);
    if (trace_use_may_write(range->use))
        search_below(touches, touches->roots[false], &search);
}

void touches_clear(struct touches *touches)
{
    touches->nodes.count = touches->roots[0] = touches->roots[1] = 0;
}

void touches_keep(struct touches *touches, touch_filter *keep, void *context)
{
    size_t kept = 0;
    for (size_t i = 0; i < touches->nodes.count; i++)
        if (keep(context, &touches->nodes.items[i].touch))
            touches->nodes.items[kept++] = touches->nodes.items[i];
    touches->nodes.count = kept;
}

void touches_index(struct touches *touches)
{
    size_t count = touches->nodes.count;
    touches_clear(touches);
    for (size_t i = 0; i < count; i++) {
        struct touch touch = touches->nodes.items[i].touch;
        touches_add(touches, &touch);
    }
}

void touches_free(struct touches *touches)
{
    free(touches->nodes.items);
}
