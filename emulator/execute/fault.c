/* Ends a launch: words its error, and notes the defect unless a probe has said more. */
#include <stdarg.h>
#include <stdio.h>

#include "emulator/probes/absence.h"
#include "trace/kernel_defects.h"
#include "trace/kernel_names.h"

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

/* 0 if the fault is the CPU device's own. */
static uint32_t defect_kind(enum engine_status status)
{
    switch (status) {
    case ENGINE_ILLEGAL_ADDRESS:
    case ENGINE_MISALIGNED_ADDRESS:
        return TRACE_DEFECT_ILLEGAL_OPERATION;
    case ENGINE_ASSERTION:
        return TRACE_DEFECT_ASSERTION;
    case ENGINE_TRAP:
        return TRACE_DEFECT_TRAP;
    default:
        return 0;
    }
}

static void note_fault(const struct warp *warp, struct defect defect)
{
    defect.ends_launch = true;
    if (defect.kind && !defects_explain_fault(warp->block))
        defect_note(warp->launch, &defect);
}

void warp_fault(struct warp *warp, const struct ptx_statement *statement, unsigned lane,
                enum engine_status status, const char *format, ...)
{
    char cause[256], where[400], kernel[200];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    note_fault(warp, (struct defect){.kind = defect_kind(status),
                                     .at = party_at(warp, lane, statement),
                                     .frame = warp->path ? warp->path->frame : NULL,
                                     .text = cause});
    describe(where, sizeof where, statement);
    kernel_plain_name(warp->launch->kernel->symbol->name, kernel, sizeof kernel);
    const uint32_t *block = warp->block->index;
    escape_with(warp->worker->escape, status,
                "%s: %s, in thread (%u,%u,%u) of block (%u,%u,%u) of %s", cause, where,
                warp->thread_index[0][lane], warp->thread_index[1][lane],
                warp->thread_index[2][lane], block[0], block[1], block[2], kernel);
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

static _Noreturn void fault_at_collective(struct warp *warp, const struct path *path)
{
    unsigned lane = first_lane(path->lanes);
    uint32_t mask = warp->meeting.members[lane], absent = 0;
    FOR_EACH_LANE_IN (other, mask & warp->live_lanes)
        if (!(warp->waiting_lanes >> other & 1) || warp->meeting.members[other] != mask)
            absent |= 1U << other;
    note_fault(warp, defect_of_mask(warp, TRACE_DEFECT_MASK_UNMET, lane,
                                    absent ? (int)first_lane(absent) : -1));
    warp_fault(warp, path->waits_at->statement, lane, ENGINE_DEADLOCK,
               "deadlock: not every lane of the mask 0x%08x comes with the same mask", mask);
}

/* A thread that waits at a barrier other than this one; nobody if there is none. */
static struct party party_at_barrier(const struct block *block, uint32_t except)
{
    FOR_EACH_LANE_IN (index, block->live_warps) {
        const struct warp *warp = &block->warps[index];
        for (const struct path *path = warp->paths; path < warp->paths + warp->path_count; path++)
            if (path->state == PATH_AT_BARRIER && path->barrier != except)
                return party_at(warp, first_lane(path->lanes), path->waits_at->statement);
    }
    return (struct party){0};
}

static _Noreturn void fault_without_progress(struct warp *warp, const struct path *path,
                                             const struct ptx_statement *statement,
                                             const char *cause, bool is_certain)
{
    unsigned lane = first_lane(path->lanes);
    uint32_t own_barrier = path->state == PATH_AT_BARRIER ? path->barrier : BARRIER_COUNT;
    note_fault(warp, (struct defect){.kind = TRACE_DEFECT_NO_PROGRESS,
                                     .at = party_at(warp, lane, statement),
                                     .other = party_at_barrier(warp->block, own_barrier),
                                     .frame = path->frame,
                                     .text = cause,
                                     .values = {!is_certain}});
    warp_fault(warp, statement, lane, ENGINE_DEADLOCK, "deadlock: %s", cause);
}

void warp_fault_endless(struct warp *warp, const struct path *path)
{
    fault_without_progress(warp, path, warp_statement(warp),
                           "the thread loops for ever, as the compiled loop has no way out", true);
}

/* A wrong member mask also leaves the other threads at their barrier, so it is named first. */
void block_fault_waiting(struct block *block)
{
    struct warp *warp = NULL;
    const struct path *path = find_path(block, PATH_AT_COLLECTIVE, &warp);
    if (path)
        fault_at_collective(warp, path);
    path = find_path(block, PATH_AT_BARRIER, &warp);
    if (!path)
        escape_with(block->worker->escape, ENGINE_DEADLOCK, "deadlock: no thread can run");
    char cause[64];
    snprintf(cause, sizeof cause, "barrier %u waits for threads that never come", path->barrier);
    fault_without_progress(warp, path, path->waits_at->statement, cause, true);
}

void block_fault_looping(struct block *block, bool is_stuck)
{
    struct warp *warp = NULL;
    const struct path *path = find_path(block, PATH_READY, &warp);
    if (!path)
        block_fault_waiting(block);
    const struct stretch *stretch = path->at;
    while (stretch->first == stretch->end)
        stretch = stretch->next;
    const struct instruction *at = stretch->first;
    while (at + 1 < stretch->end && !(at->statement && statement_has_line(at->statement)))
        at++;
    const char *cause = is_stuck
                            ? "every running thread waits or loops for ever"
                            : "gave up on threads that keep polling memory which no thread writes";
    fault_without_progress(warp, path, at->statement, cause, is_stuck);
}
