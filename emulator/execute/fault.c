/* Words the errors that end a launch. */
#include <stdarg.h>
#include <stdio.h>

#include "emulator/execute/machine.h"

static void describe(char *text, size_t size, const struct ptx_statement *statement)
{
    if (!statement) {
        snprintf(text, size, "at the end of a function");
        return;
    }
    /* The outermost place is the one in the user's kernel, rather than in a header. */
    const struct ptx_place *place = statement->place;
    while (place && place->inlined_at)
        place = place->inlined_at;
    if (place && place->file)
        snprintf(text, size, "%.100s at %s:%u", statement->mnemonic, place->file, place->line);
    else
        snprintf(text, size, "%.100s at PTX line %u", statement->mnemonic, statement->line);
}

void warp_fault(struct warp *warp, const struct ptx_statement *statement, unsigned lane,
                enum engine_status status, const char *format, ...)
{
    char cause[256], where[400];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    describe(where, sizeof where, statement);
    const uint32_t *block = warp->block->index;
    escape_with(warp->worker->escape, status,
                "%s: %s, in thread (%u,%u,%u) of block (%u,%u,%u) of %s", cause, where,
                warp->thread_index[0][lane], warp->thread_index[1][lane],
                warp->thread_index[2][lane], block[0], block[1], block[2],
                warp->launch->kernel->symbol->name);
}

static struct path *find_path(struct block *block, enum path_state state, struct warp **owner)
{
    FOR_EACH_LANE_IN (index, block->live_warps) {
        struct warp *warp = *owner = &block->warps[index];
        for (uint32_t i = 0; i < warp->path_count; i++)
            if (warp->paths[i].state == state)
                return &warp->paths[i];
    }
    return NULL;
}

/* A wrong member mask also leaves the other threads at their barrier, so it is named first. */
void block_fault_waiting(struct block *block)
{
    struct warp *warp = NULL;
    const struct path *path = find_path(block, PATH_AT_COLLECTIVE, &warp);
    if (path) {
        unsigned lane = first_lane(path->lanes);
        warp_fault(warp, path->waits_at->statement, lane, ENGINE_DEADLOCK,
                   "deadlock: not every lane of the mask 0x%08x comes with the same mask",
                   warp->meeting.members[lane]);
    }
    path = find_path(block, PATH_AT_BARRIER, &warp);
    if (!path)
        escape_with(block->worker->escape, ENGINE_DEADLOCK, "deadlock: no thread can run");
    warp_fault(warp, path->waits_at->statement, first_lane(path->lanes), ENGINE_DEADLOCK,
               "deadlock: barrier %u waits for threads that never come", path->barrier);
}

void block_fault_looping(struct block *block, const char *cause)
{
    struct warp *warp = NULL;
    const struct path *path = find_path(block, PATH_READY, &warp);
    if (!path)
        block_fault_waiting(block);
    const struct stretch *stretch = path->at;
    while (stretch->first == stretch->end)
        stretch = stretch->next;
    warp_fault(warp, stretch->first->statement, first_lane(path->lanes), ENGINE_DEADLOCK,
               "deadlock: %s", cause);
}
