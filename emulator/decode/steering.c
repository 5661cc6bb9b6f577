/* Finds the registers that steer a function's loops: those from which a branch, an address or a
 * stored value inside one can be reached. A thread that comes back to the same point with the same
 * values in these will do so for ever, whatever it counts or sums on the side. */
#include "emulator/decode/steering.h"

static bool only_computes(const struct instruction *instruction)
{
    return instruction->form < FORM_CARRIER && instruction->out[0] && !instruction->site;
}

static bool feeds(const struct instruction *instruction, const bool *steers)
{
    for (size_t i = 0; i < MAX_OUTPUTS; i++)
        if (instruction->out[i] > 0 && steers[instruction->out[i]])
            return true;
    return !only_computes(instruction);
}

static size_t earliest_successor(const struct decoder *decoder, const struct stretch *stretch)
{
    size_t earliest = stretch->next ? (size_t)(stretch->next - decoder->stretches) : SIZE_MAX;
    for (size_t i = 0; i < stretch->target_count; i++)
        earliest = smaller(earliest, stretch->targets[i] - decoder->stretches);
    return earliest;
}

/* Returns whether it found any more. All of a device function may lie in its caller's loop. */
static bool sweep(const struct decoder *decoder, bool *steers)
{
    bool has_found = false;
    size_t loop_start = decoder->source->is_kernel ? SIZE_MAX : 0;
    for (size_t index = decoder->stretch_count; index-- > 0;) {
        const struct stretch *stretch = &decoder->stretches[index];
        loop_start = smaller(loop_start, earliest_successor(decoder, stretch));
        for (const struct instruction *at = stretch->end;
             loop_start <= index && at > stretch->first;) {
            bool is_needed = feeds(--at, steers);
            for (size_t i = 0; is_needed && i < MAX_INPUTS; i++) {
                if (at->in[i] > 0 && !steers[at->in[i]])
                    has_found = steers[at->in[i]] = true;
            }
        }
    }
    return has_found;
}

const bool *find_steering_registers(struct decoder *decoder)
{
    bool *steers = arena_allocate(&decoder->scratch, decoder->register_count);
    while (sweep(decoder, steers))
        ;
    return steers;
}
