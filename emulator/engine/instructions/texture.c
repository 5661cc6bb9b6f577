/* tex, tld4, suld and sust. The probes hear of each texel as a global access that is not counted:
 * the texture cache has a layout of its own, for which sectors say nothing. */
#include "emulator/engine/execute/access.h"
#include "emulator/engine/instructions/sampling.h"
#include "emulator/engine/instructions/wide.h"

enum {
    TEXEL_SIZES = 5, /* 1 to 16 bytes */
    CHANNELS = 4,
};

enum boundary {
    BOUNDARY_TRAP,
    BOUNDARY_CLAMP,
    BOUNDARY_ZERO,
};

/* The inputs are the object, the layer if there is one, the coordinates, and then the rest. */
struct texture_operation {
    struct geometry geometry;
    enum fetch_kind kind;
    bool has_offsets;
    unsigned gathered_channel;
    const struct probe_site *sites[TEXEL_SIZES];
};

struct surface_operation {
    struct geometry geometry;
    enum boundary boundary;
    size_t count, element_bytes;
    const struct probe_site *site;
};

static uint32_t lane_input(const struct warp *warp, const struct instruction *instruction,
                           size_t index, unsigned lane)
{
    return ((const uint32_t *)input(warp, wide_input(instruction, index)))[lane];
}

/* Reads the object of the first of these lanes, and returns those that share it. */
static uint32_t read_object(struct warp *warp, const struct instruction *instruction,
                            uint32_t lanes, uint64_t signature, struct texture *texture)
{
    const uint64_t *objects = input(warp, wide_input(instruction, 0));
    unsigned first = first_lane(lanes);
    const void *bytes = access_generic(warp, first, objects[first], sizeof *texture);
    if (!bytes || !texture_is_sound(memcpy(texture, bytes, sizeof *texture), signature))
        warp_fault(warp, instruction->statement, first, ENGINE_ILLEGAL_ADDRESS,
                   "0x%llx is not a live %s object", (unsigned long long)objects[first],
                   signature == TEXTURE_SIGNATURE ? "texture" : "surface");
    uint32_t alike = 0;
    FOR_EACH_LANE_IN (lane, lanes)
        alike |= (uint32_t)(objects[lane] == objects[first]) << lane;
    return alike;
}

/* Sets the same fields for every lane. */
static void read_operands(const struct warp *warp, const struct instruction *instruction,
                          unsigned lane, struct fetch *fetch)
{
    const struct texture_operation *operation = instruction->detail;
    size_t next = 1, axes = fetch->geometry.axes;
    if (fetch->geometry.is_layered)
        fetch->layer = lane_input(warp, instruction, next++, lane);
    for (size_t axis = 0; axis < axes; axis++)
        fetch->coordinates[axis] = lane_input(warp, instruction, next++, lane);
    if (fetch->kind == FETCH_AT_LEVEL)
        fetch->level = float_of_bits(lane_input(warp, instruction, next++, lane));
    for (size_t i = 0; fetch->kind == FETCH_BY_GRADIENTS && i < 2 * axes; i++)
        fetch->gradients[i / axes][i % axes] =
            float_of_bits(lane_input(warp, instruction, next++, lane));
    for (size_t axis = 0; operation->has_offsets && axis < axes; axis++)
        fetch->offsets[axis] = (int32_t)lane_input(warp, instruction, next++, lane);
}

static void add_texel(const struct texture_operation *operation, const struct taps *taps,
                      size_t tap, const uint32_t texel[CHANNELS], uint32_t result[CHANNELS])
{
    /* A gather goes anticlockwise from the texel below. */
    static const size_t gathered[] = {3, 2, 0, 1};
    if (operation->kind == FETCH_GATHER)
        result[gathered[tap % 4]] = texel[operation->gathered_channel];
    else
        for (size_t i = 0; i < CHANNELS; i++)
            result[i] = single_result(float_of_bits(result[i]) +
                                      taps->weights[tap] * float_of_bits(texel[i]));
}

static void sample_texture(struct warp *warp, const struct instruction *instruction,
                           const struct texture *texture, uint32_t lanes,
                           uint32_t fetched[WARP_SIZE][CHANNELS])
{
    const struct texture_operation *operation = instruction->detail;
    const struct probe_site *site =
        operation->sites[__builtin_ctz(texture->channels * texture->channel_bytes)];
    struct taps taps[WARP_SIZE];
    struct fetch fetch = {.geometry = operation->geometry, .kind = operation->kind};
    FOR_EACH_LANE_IN (lane, lanes) {
        read_operands(warp, instruction, lane, &fetch);
        choose_taps(texture, &fetch, &taps[lane]);
    }
    for (size_t tap = 0; lanes; tap++) {
        uint64_t addresses[WARP_SIZE] = {0};
        uint32_t inside = 0;
        FOR_EACH_LANE_IN (lane, lanes) {
            addresses[lane] = taps[lane].addresses[tap];
            inside |= (uint32_t)(addresses[lane] != 0) << lane;
        }
        struct host_bytes host = {0};
        if (inside)
            access_locate_at(warp, instruction, site, addresses, inside, &host);
        FOR_EACH_LANE_IN (lane, lanes) {
            bool is_alone = taps[lane].count == 1;
            uint32_t part[CHANNELS], *texel = is_alone ? fetched[lane] : part;
            if (host.places && addresses[lane])
                read_texel(texture, lane_bytes(&host, lane), texel);
            else
                memcpy(texel, texture->border, sizeof part);
            if (!is_alone)
                add_texel(operation, &taps[lane], tap, texel, fetched[lane]);
            lanes &= ~((uint32_t)(tap + 1 == taps[lane].count) << lane);
        }
    }
}

static void fetch_texels(struct warp *warp, const struct instruction *instruction)
{
    uint32_t fetched[WARP_SIZE][CHANNELS] = {0};
    for (uint32_t rest = warp->lanes, alike; rest; rest &= ~alike) {
        struct texture texture;
        alike = read_object(warp, instruction, rest, TEXTURE_SIGNATURE, &texture);
        sample_texture(warp, instruction, &texture, alike, fetched);
    }
    for (size_t i = 0; i < CHANNELS; i++)
        WRITE_LANES(32, uint32_t, wide_output(instruction, i), fetched[lane][i]);
}

/* 0 if the lane is outside the surface, and reads zeros or writes nothing. */
static uint64_t surface_address(struct warp *warp, const struct instruction *instruction,
                                const struct texture *surface, unsigned lane)
{
    const struct surface_operation *operation = instruction->detail;
    const struct texture_level *level = surface->levels;
    int64_t at[3] = {0}, bytes = operation->site->bytes;
    size_t next = 1;
    if (operation->geometry.is_layered)
        at[2] = lane_input(warp, instruction, next++, lane);
    for (size_t axis = 0; axis < operation->geometry.axes; axis++)
        at[axis] = (int32_t)lane_input(warp, instruction, next++, lane);
    int64_t row_bytes = (int64_t)level->size[0] * surface->channels * surface->channel_bytes;
    const int64_t last[3] = {row_bytes - bytes, level->size[1] - 1, level->size[2] - 1};
    for (size_t axis = 0; axis < 3; axis++) {
        if (at[axis] >= 0 && at[axis] <= last[axis])
            continue;
        if (operation->boundary == BOUNDARY_TRAP)
            warp_fault(warp, instruction->statement, lane, ENGINE_ILLEGAL_ADDRESS,
                       "byte %lld of row %lld of slice %lld is outside a surface of %lld bytes by "
                       "%u by %u",
                       (long long)at[0], (long long)at[1], (long long)at[2], (long long)row_bytes,
                       level->size[1], level->size[2]);
        if (operation->boundary == BOUNDARY_ZERO)
            return 0;
        at[axis] = at[axis] < 0 ? 0 : last[axis];
    }
    return texel_address(level, at[0], at[1], at[2]);
}

static void access_surface(struct warp *warp, const struct instruction *instruction)
{
    const struct surface_operation *operation = instruction->detail;
    uint64_t addresses[WARP_SIZE] = {0};
    uint32_t inside = 0;
    for (uint32_t rest = warp->lanes, alike; rest; rest &= ~alike) {
        struct texture surface;
        alike = read_object(warp, instruction, rest, SURFACE_SIGNATURE, &surface);
        FOR_EACH_LANE_IN (lane, alike) {
            addresses[lane] = surface_address(warp, instruction, &surface, lane);
            inside |= (uint32_t)(addresses[lane] != 0) << lane;
        }
    }
    struct host_bytes host = {0};
    if (inside)
        access_locate_at(warp, instruction, operation->site, addresses, inside, &host);
    size_t size = operation->element_bytes, lane_size = size == 8 ? 8 : 4;
    size_t first_value = 1 + operation->geometry.is_layered + operation->geometry.axes;
    for (size_t i = 0; i < operation->count; i++) {
        if (operation->site->kind == SITE_STORE) {
            const unsigned char *values = input(warp, wide_input(instruction, first_value + i));
            FOR_EACH_LANE_IN (lane, inside)
                memcpy(lane_bytes(&host, lane) + i * size, values + lane * lane_size, size);
            warp_changed_memory(warp);
            continue;
        }
        unsigned char *values = output(warp, wide_output(instruction, i));
        FOR_EACH_LANE_IN (lane, warp->lanes)
            memset(values + lane * lane_size, 0, lane_size);
        FOR_EACH_LANE_IN (lane, inside)
            memcpy(values + lane * lane_size, lane_bytes(&host, lane) + i * size, size);
    }
}

static struct probe_site *texel_site(struct decoder *decoder, enum site_kind kind, unsigned bytes)
{
    struct probe_site *site = new_site(decoder, kind);
    site->space = PTX_GLOBAL;
    site->bytes = bytes;
    return site;
}

/* A vector of coordinates has one, two or four items, of which the last may be padding. */
static void read_coordinates(struct decoder *decoder, const struct ptx_operand *vector,
                             size_t count, struct slots *inputs)
{
    size_t padding = count == 3 && vector->count == 4;
    read_vector(decoder, vector, count + padding, PTX_B32, inputs);
    inputs->count -= padding;
}

static struct geometry read_place(struct decoder *decoder, size_t index, struct slots *inputs)
{
    static const struct geometry geometries[] = {
        {1, false, false}, {2, false, false}, {3, false, false}, {1, true, false},
        {2, true, false},  {3, false, true},  {3, true, true}};
    int choice = take_choice(decoder, "1d 2d 3d a1d a2d cube acube");
    const struct ptx_operand *place = operand_at(decoder, index);
    if (choice < 0 || place->kind != PTX_ADDRESS || place->count != 2)
        decode_unsupported(decoder, "this kind of texture or surface");
    struct geometry geometry = geometries[choice];
    read_vector(decoder, &place->items[0], 1, PTX_B64, inputs);
    read_coordinates(decoder, &place->items[1], geometry.axes + geometry.is_layered, inputs);
    return geometry;
}

/* The row's mode is 1 for tld4. */
static void decode_fetch(struct decoder *decoder, const struct opcode *opcode)
{
    struct texture_operation *operation = arena_allocate(decoder->lasting, sizeof *operation);
    struct slots inputs = {0};
    operation->geometry = read_place(decoder, 1, &inputs);
    if (!take_modifier(decoder, "v4") || ptx_type_bytes(take_type(decoder)) != 4)
        decode_unsupported(decoder, "this instruction with this type");
    int level = take_choice(decoder, "base level grad");
    operation->kind =
        take_type(decoder) == PTX_F32 ? FETCH_AT_BASE + (level < 0 ? 0 : level) : FETCH_AT_INTEGERS;
    if (opcode->mode) {
        operation->kind = FETCH_GATHER;
        operation->gathered_channel = (unsigned)take_choice(decoder, "r g b a") % CHANNELS;
    }
    size_t next = 2, axes = operation->geometry.axes;
    if (operation->kind == FETCH_AT_LEVEL)
        read_vector(decoder, operand_at(decoder, next++), 1, PTX_F32, &inputs);
    for (size_t i = 0; operation->kind == FETCH_BY_GRADIENTS && i < 2; i++)
        read_coordinates(decoder, operand_at(decoder, next++), axes, &inputs);
    operation->has_offsets =
        next < decoder->statement->operand_count && operand_at(decoder, next)->kind == PTX_VECTOR;
    if (operation->has_offsets)
        read_coordinates(decoder, operand_at(decoder, next++), axes, &inputs);
    if (next < decoder->statement->operand_count || operand_at(decoder, 0)->kind == PTX_PAIR)
        decode_unsupported(decoder, "sparse textures and depth comparisons");
    for (size_t i = 0; i < TEXEL_SIZES; i++) {
        struct probe_site *site = texel_site(decoder, SITE_LOAD, 1U << i);
        site->is_read_only = true;
        operation->sites[i] = site;
    }
    struct slots outputs =
        emit_wide(decoder, fetch_texels, FORM_OTHER, operation, &inputs, CHANNELS, KIND_32);
    assign_vector(decoder, operand_at(decoder, 0), CHANNELS, PTX_B32, &outputs);
}

/* The row's mode is the kind of site. */
static void decode_surface(struct decoder *decoder, const struct opcode *opcode)
{
    bool stores = opcode->mode == SITE_STORE;
    struct surface_operation *operation = arena_allocate(decoder->lasting, sizeof *operation);
    struct slots inputs = {0};
    operation->geometry = read_place(decoder, !stores, &inputs);
    enum ptx_type type = take_integer_type(decoder);
    int boundary = take_choice(decoder, "trap clamp zero");
    operation->boundary = boundary < 0 ? BOUNDARY_TRAP : boundary;
    operation->count = 1U << (take_choice(decoder, "v2 v4") + 1);
    operation->element_bytes = ptx_type_bytes(type);
    operation->site = texel_site(decoder, opcode->mode, operation->count * ptx_type_bytes(type));
    take_choice(decoder, "ca cg cs cv wb wt");
    if (stores)
        read_vector(decoder, operand_at(decoder, 1), operation->count, type, &inputs);
    struct slots outputs = emit_wide(decoder, access_surface, FORM_OTHER, operation, &inputs,
                                     stores ? 0 : operation->count, kind_of(type));
    if (!stores)
        assign_vector(decoder, operand_at(decoder, 0), operation->count, type, &outputs);
}

const struct opcode texture_opcodes[] = {
    {"tex", .decode = decode_fetch},
    {"tld4", .decode = decode_fetch, .mode = 1},
    {"suld.b", .decode = decode_surface, .mode = SITE_LOAD},
    {"sust.b", .decode = decode_surface, .mode = SITE_STORE},
    {0},
};
