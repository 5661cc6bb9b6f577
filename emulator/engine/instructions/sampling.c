/* The formulas are those of the CUDA Programming Guide's appendix on texture fetching. */
#include "emulator/engine/instructions/sampling.h"

#include <math.h>

#include "emulator/engine/base/processor.h"
#include "emulator/engine/ptx/numbers.h"

enum {
    WEIGHT_STEPS = 256, /* the hardware keeps eight bits of a filter's weight */
    OUTSIDE = -1,
};

static bool is_one_two_or_four(uint32_t value)
{
    return value == 1 || value == 2 || value == 4;
}

bool texture_is_sound(const struct texture *texture, uint64_t signature)
{
    bool is_sound = texture->signature == signature && is_one_two_or_four(texture->channels) &&
                    is_one_two_or_four(texture->channel_bytes) &&
                    texture->level_count - 1 < MAX_TEXTURE_LEVELS;
    for (size_t i = 0; is_sound && i < texture->level_count; i++)
        for (size_t axis = 0; axis < 3; axis++)
            is_sound &= texture->levels[i].size[axis] > 0;
    return is_sound;
}

uint64_t texel_address(const struct texture_level *level, uint64_t byte, uint64_t row,
                       uint64_t slice)
{
    return level->address + (slice * level->size[1] + row) * level->row_pitch + byte;
}

static INLINED int64_t addressed(int64_t index, int64_t size, enum addressing addressing)
{
    if (index >= 0 && index < size)
        return index;
    if (addressing == ADDRESSING_CLAMP)
        return index < 0 ? 0 : size - 1;
    if (addressing == ADDRESSING_BORDER)
        return OUTSIDE;
    int64_t period = addressing == ADDRESSING_MIRROR ? 2 * size : size;
    index = (index % period + period) % period;
    return index < size ? index : period - 1 - index;
}

/* A fetch, with a cube's direction turned into a face and a place on it. */
struct sample {
    const struct texture *texture;
    const struct fetch *fetch;
    unsigned axes;
    uint64_t slice;
    double place[3];
    bool is_normalised;
};

static void aim_at_face(struct sample *sample)
{
    double x = sample->place[0], y = sample->place[1], z = sample->place[2];
    unsigned axis = fabs(z) >= fmax(fabs(x), fabs(y)) ? 2 : fabs(y) >= fabs(x);
    unsigned face = 2 * axis + (sample->place[axis] < 0);
    const double across[CUBE_FACES][2] = {{-z, -y}, {z, -y}, {x, z}, {x, -z}, {x, -y}, {-x, -y}};
    double major = fabs(sample->place[axis]);
    for (size_t i = 0; i < 2; i++)
        sample->place[i] = (across[face][i] / major + 1) / 2;
    sample->axes = 2;
    sample->slice = sample->slice * CUBE_FACES + face;
    sample->is_normalised = true;
}

/* Along one axis: two texels, and the weight of the second. */
struct neighbours {
    int64_t indices[2];
    float share;
};

static INLINED struct neighbours neighbours_of(const struct sample *sample, unsigned axis,
                                               int64_t size)
{
    const struct fetch *fetch = sample->fetch;
    bool filters = fetch->kind == FETCH_GATHER ||
                   (sample->texture->flags & TEXTURE_FILTERED && fetch->kind != FETCH_AT_INTEGERS);
    double place = sample->place[axis] * (sample->is_normalised ? (double)size : 1);
    if (!(fabs(place) < 0x1p40))
        place = isnan(place) ? 0 : copysign(0x1p40, place);
    int64_t steps = filters ? (int64_t)floor((place - 0.5) * WEIGHT_STEPS + 0.5)
                            : (int64_t)floor(place) * WEIGHT_STEPS;
    int64_t rest = steps & (WEIGHT_STEPS - 1);
    int64_t index = (steps - rest) / WEIGHT_STEPS + fetch->offsets[axis];
    enum addressing addressing = sample->texture->addressing[axis];
    if (fetch->geometry.is_cube || (!sample->is_normalised && addressing != ADDRESSING_BORDER))
        addressing = ADDRESSING_CLAMP;
    return (struct neighbours){
        {addressed(index, size, addressing), addressed(index + 1, size, addressing)},
        (float)rest / WEIGHT_STEPS};
}

/* A texel of no weight is not read, since it may never have been written. */
static void add_taps(const struct sample *sample, size_t level_index, float weight,
                     struct taps *taps)
{
    const struct texture *texture = sample->texture;
    const struct texture_level *level = &texture->levels[level_index];
    struct neighbours along[3] = {[2].indices = {(int64_t)sample->slice}};
    unsigned filtered_axes = sample->fetch->kind == FETCH_GATHER ? 3 : 0;
    for (unsigned axis = 0; axis < sample->axes; axis++) {
        along[axis] = neighbours_of(sample, axis, level->size[axis]);
        filtered_axes |= (unsigned)(along[axis].share != 0) << axis;
    }
    for (unsigned corner = 0; corner <= filtered_axes; corner++) {
        if (corner & ~filtered_axes)
            continue;
        int64_t at[3];
        taps->weights[taps->count] = weight;
        for (unsigned axis = 0; axis < 3; axis++) {
            bool is_second = corner >> axis & 1;
            at[axis] = along[axis].indices[is_second];
            taps->weights[taps->count] *= is_second ? along[axis].share : 1 - along[axis].share;
        }
        uint64_t byte = at[0] * texture->channels * texture->channel_bytes;
        taps->addresses[taps->count++] =
            (at[0] | at[1] | at[2]) < 0 ? 0 : texel_address(level, byte, at[1], at[2]);
    }
}

static float level_of(const struct sample *sample)
{
    const struct texture *texture = sample->texture;
    const struct fetch *fetch = sample->fetch;
    float level = fetch->level, steepest = 0;
    for (size_t i = 0; fetch->kind == FETCH_BY_GRADIENTS && i < 2; i++) {
        float length = 0;
        for (size_t axis = 0; axis < sample->axes; axis++)
            length = hypotf(length, fetch->gradients[i][axis] * (float)texture->levels->size[axis]);
        steepest = fmaxf(steepest, length);
        level = log2f(steepest);
    }
    level =
        fminf(fmaxf(level + texture->level_bias, texture->least_level), texture->greatest_level);
    return fminf(fmaxf(level, 0), (float)(texture->level_count - 1));
}

void choose_taps(const struct texture *texture, const struct fetch *fetch, struct taps *taps)
{
    bool at_integers = fetch->kind == FETCH_AT_INTEGERS;
    struct sample sample = {.texture = texture,
                            .fetch = fetch,
                            .axes = fetch->geometry.axes,
                            .is_normalised =
                                texture->flags & TEXTURE_NORMALISED_COORDINATES && !at_integers};
    for (size_t axis = 0; axis < sample.axes; axis++)
        sample.place[axis] = at_integers ? (double)(int32_t)fetch->coordinates[axis]
                                         : float_of_bits(fetch->coordinates[axis]);
    uint32_t layers = texture->levels->size[2] / (fetch->geometry.is_cube ? CUBE_FACES : 1);
    sample.slice = fetch->layer < layers || layers == 0 ? fetch->layer : layers - 1;
    if (fetch->geometry.is_cube)
        aim_at_face(&sample);

    taps->count = 0;
    float level = texture->level_count > 1 ? level_of(&sample) : 0;
    size_t lower = (size_t)(texture->flags & TEXTURE_FILTERED_LEVELS ? level : level + 0.5F);
    float share = texture->flags & TEXTURE_FILTERED_LEVELS ? level - (float)lower : 0;
    add_taps(&sample, lower, 1 - share, taps);
    if (share > 0)
        add_taps(&sample, lower + 1, share, taps);
}

static uint32_t channel_value(const struct texture *texture, uint32_t bits, bool is_colour)
{
    unsigned unused = 32 - 8 * texture->channel_bytes;
    bool is_signed = texture->kind == CHANNEL_SIGNED;
    if (texture->kind == CHANNEL_FLOAT)
        return unused ? bits_of_float(f16_value(bits)) : bits;
    int32_t value = is_signed ? (int32_t)(bits << unused) >> unused : (int32_t)bits;
    if (!(texture->flags & TEXTURE_NORMALISED_VALUES))
        return value;
    float share = fmaxf((float)value / (float)(UINT32_MAX >> unused >> is_signed), -1);
    if (texture->flags & TEXTURE_SRGB && is_colour)
        share = share <= 0.04045F ? share / 12.92F : powf((share + 0.055F) / 1.055F, 2.4F);
    return bits_of_float(share);
}

void read_texel(const struct texture *texture, const unsigned char *bytes, uint32_t channels[4])
{
    memset(channels, 0, 4 * sizeof *channels);
    for (size_t i = 0; i < texture->channels; i++) {
        uint32_t bits = 0;
        if (texture->channel_bytes == sizeof bits)
            memcpy(&bits, bytes + i * sizeof bits, sizeof bits);
        else
            memcpy(&bits, bytes + i * texture->channel_bytes, texture->channel_bytes);
        channels[i] = channel_value(texture, bits, i < 3);
    }
}
