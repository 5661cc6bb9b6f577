#include "emulator/checks/costs/layouts.h"

#include <stdlib.h>
#include <sys/param.h>

#include "emulator/checks/common/defects.h"
#include "emulator/checks/costs/profiles.h"
#include "emulator/checks/costs/tally.h"

enum {
    KEPT_REQUESTS = 1024, /* of a kernel */
    LEAST_OF_A_SITE = 4,
    MOST_OF_A_SITE = 64,
    MOST_IN_A_TURN = 16, /* so that one warp's loop leaves room for other warps */
    WORD_BYTES = 4,
    MATRIX_UNIT_BYTES = 16,
    BANK_ROW_BYTES = 128,
    SHORTEST_ROW_BYTES = 32,
    MOST_PADDING_UNITS = 8,
    MOST_SHIFT = 3,
};

struct kept_request {
    uint32_t lanes;
    uint32_t addresses[WARP_SIZE];
};

struct kept_site {
    const struct warp *last_warp;
    uint32_t in_this_turn;
    uint32_t count;
    uint32_t low_inverted, high;
    bool is_in_array, is_done;
    struct kept_request *requests;
};

struct shared_requests {
    uint32_t room; /* of each site */
    struct kept_site sites[];
};

struct shared_array {
    const struct engine_kernel *kernel;
    struct kept_site *sites;
    struct memory_object object;
    uint32_t unit_bytes, element_bytes;
    bool has_fixed_order; /* wmma reads whole rows, so no swizzle is possible */
};

struct array_layout {
    uint32_t row_bytes, padding_bytes, shift, mask;
};

static bool may_be_shared(const struct probe_site *site)
{
    return site->kind != SITE_BRANCH && site->merged_bytes &&
           (site->space == PTX_SHARED || site->space == PTX_GENERIC);
}

struct shared_requests *shared_requests_make(struct launch *launch)
{
    const struct engine_kernel *kernel = launch->kernel;
    size_t count = 0;
    for (size_t i = 0; kernel->shared_count && i < kernel->site_count; i++)
        count += may_be_shared(kernel->sites[i]);
    if (!count)
        return NULL;
    struct shared_requests *all =
        arena_allocate(&launch->arena, sizeof *all + kernel->site_count * sizeof *all->sites);
    all->room = MIN(MOST_OF_A_SITE, MAX(LEAST_OF_A_SITE, KEPT_REQUESTS / count));
    for (size_t i = 0; i < kernel->site_count; i++)
        if (may_be_shared(kernel->sites[i]))
            all->sites[i].requests =
                arena_allocate(&launch->arena, all->room * sizeof(struct kept_request));
    return all;
}

void shared_requests_add(struct shared_requests *all, const struct warp *warp,
                         const struct access *access)
{
    struct kept_site *site = &all->sites[access->site->index];
    if (!site->requests || site->count == all->room || access_owner(access) != warp->block)
        return;
    site->in_this_turn = site->last_warp == warp ? site->in_this_turn + 1 : 0;
    site->last_warp = warp;
    if (site->in_this_turn >= MOST_IN_A_TURN)
        return;
    struct kept_request *request = &site->requests[site->count++];
    request->lanes = access->lanes;
    FOR_EACH_LANE_IN (lane, access->lanes) {
        uint32_t address = request->addresses[lane] = offset_in_block(access_address(access, lane));
        site->low_inverted = MAX(site->low_inverted, ~address);
        site->high = MAX(site->high, address + access->site->bytes);
    }
}

static const struct site_counts *counts_at(const struct shared_array *array, size_t site)
{
    return counts_of_site(array->kernel, array->kernel->sites[site], PTX_SHARED);
}

static uint64_t excess_at(const struct shared_array *array, size_t site)
{
    return array->sites[site].count ? counts_at(array, site)->actual - counts_at(array, site)->ideal
                                    : 0;
}

static uint32_t address_in(const struct shared_array *array, struct array_layout layout,
                           uint32_t address)
{
    uint32_t offset = address - array->object.start, row = offset / layout.row_bytes;
    offset ^= (row >> layout.shift & layout.mask) * array->unit_bytes;
    return array->object.start + offset + row * layout.padding_bytes;
}

/* The wavefronts of all the array's accesses. It stops once they reach `enough`. */
static uint64_t replay(const struct shared_array *array, struct array_layout layout,
                       uint64_t enough, uint64_t *ideal)
{
    struct pattern pattern = {0};
    uint64_t actual = 0;
    for (size_t i = 0; i < array->kernel->site_count && actual < enough; i++) {
        const struct kept_site *site = &array->sites[i];
        if (!site->is_in_array)
            continue;
        struct access access = {.site = array->kernel->sites[i], .pattern = &pattern};
        struct cost sum = {0};
        for (const struct kept_request *kept = site->requests; kept < site->requests + site->count;
             kept++) {
            access.lanes = kept->lanes;
            FOR_EACH_LANE_IN (lane, kept->lanes)
                pattern.distances[lane] = address_in(array, layout, kept->addresses[lane]);
            struct cost cost = measure_wavefronts(&access);
            sum.actual += cost.actual;
            sum.ideal += cost.ideal;
        }
        actual += sum.actual * counts_at(array, i)->requests / site->count;
        if (ideal)
            *ideal += sum.ideal * counts_at(array, i)->requests / site->count;
    }
    return actual;
}

static bool add_overlapping_sites(struct shared_array *array)
{
    struct memory_object *object = &array->object;
    bool has_added = false;
    for (size_t i = 0; i < array->kernel->site_count; i++) {
        struct kept_site *kept = &array->sites[i];
        const struct probe_site *site = array->kernel->sites[i];
        uint64_t low = (uint32_t)~kept->low_inverted, end = object->start + object->bytes;
        if (!kept->count || kept->is_in_array || low >= end || kept->high <= object->start)
            continue;
        has_added = kept->is_in_array = kept->is_done = true;
        object->start = MIN(object->start, low - low % site->merged_bytes);
        object->bytes = MAX(end, kept->high) - object->start;
        bool is_wmma = ptx_starts_with(site->statement->mnemonic->text, "wmma");
        uint32_t element = ptx_type_bytes(site->statement->mnemonic->source_type);
        array->has_fixed_order |= is_wmma;
        array->unit_bytes =
            MAX(array->unit_bytes, is_wmma ? MATRIX_UNIT_BYTES : site->merged_bytes);
        array->element_bytes = MIN(array->element_bytes, element ? element : site->bytes);
    }
    return has_added;
}

/* Dynamic shared memory is often cut into several arrays, which only the accesses show. */
static struct shared_array array_around(struct shared_requests *all, const struct launch *launch,
                                        size_t site)
{
    struct shared_array array = {launch->kernel, all->sites, .unit_bytes = WORD_BYTES,
                                 .element_bytes = MAX_ACCESS_BYTES};
    uint32_t low = ~all->sites[site].low_inverted;
    array.object = object_holding(launch, TRACE_SPACE_SHARED, low);
    if (!array.object.bytes || low >= launch->kernel->dynamic_shared_address)
        array.object = (struct memory_object){low, all->sites[site].high - low, NULL};
    for (size_t i = 0; i < launch->kernel->site_count; i++)
        all->sites[i].is_in_array = false;
    while (add_overlapping_sites(&array))
        continue;
    return array;
}

/* The least distance between lanes that queue for a bank; 0 if there is none. */
static uint32_t distance_between_rows(const struct kept_site *site, uint32_t lane_bytes)
{
    uint32_t least = 0;
    for (const struct kept_request *kept = site->requests; kept < site->requests + site->count;
         kept++)
        FOR_EACH_LANE_IN (lane, kept->lanes & kept->lanes >> 1) {
            uint32_t a = kept->addresses[lane], b = kept->addresses[lane + 1];
            uint32_t distance = MAX(a, b) - MIN(a, b);
            /* Where a warp goes on to its next row, it also goes back to that row's start. */
            uint32_t from_first = b - kept->addresses[first_lane(kept->lanes)];
            if (distance > lane_bytes && distance % SHORTEST_ROW_BYTES)
                distance = from_first;
            if (distance > lane_bytes && distance % SHORTEST_ROW_BYTES == 0 && distance < INT32_MAX)
                least = least ? MIN(least, distance) : distance;
        }
    return least;
}

/* PTX gives an array no shape. Lanes that go down a column are some rows apart, and so are the
 * copies of an unrolled access. */
static uint32_t row_bytes_of(const struct shared_array *array, size_t worst)
{
    struct probe_site *const *sites = array->kernel->sites;
    uint32_t row = distance_between_rows(&array->sites[worst], sites[worst]->merged_bytes);
    for (size_t i = 0; i < array->kernel->site_count; i++) {
        int32_t pitch = array->sites[i].is_in_array ? sites[i]->rows[0].pitch : 0;
        if (pitch >= SHORTEST_ROW_BYTES && (row <= SHORTEST_ROW_BYTES || (uint32_t)pitch < row))
            row = pitch;
    }
    const struct kept_request *first = array->sites[worst].requests;
    /* Lanes that also go along the rows may skip those that the copies take. */
    uint32_t extent = first->addresses[WARP_SIZE - 1] - first->addresses[0];
    bool may_skip_rows = first->lanes == ALL_LANES && extent < (uint64_t)row * (HALF_WARP - 1);
    for (size_t i = 0; may_skip_rows && i < array->kernel->site_count; i++) {
        const struct kept_site *other = &array->sites[i];
        if (!other->is_in_array || !excess_at(array, i) || sites[i]->kind != sites[worst]->kind)
            continue;
        const struct kept_request *copy = &other->requests[i == worst && other->count > 1];
        uint64_t apart = llabs((int64_t)copy->addresses[first_lane(copy->lanes)] -
                               first->addresses[first_lane(first->lanes)]);
        if (apart >= BANK_ROW_BYTES && row % apart == 0)
            row = apart;
    }
    return row > SHORTEST_ROW_BYTES ? row : BANK_ROW_BYTES;
}

static union trace_profile_details best_layouts(const struct shared_array *array, uint32_t row)
{
    uint32_t unit = array->unit_bytes;
    union trace_profile_details best = {.layout = {.array_bytes = array->object.bytes,
                                                   .row_bytes = row,
                                                   .unit_bytes = unit,
                                                   .element_bytes = array->element_bytes}};
    uint64_t *ideal = &best.layout.ideal_wavefronts;
    uint64_t *padded = &best.layout.padded_wavefronts, *swizzled = &best.layout.swizzled_wavefronts;
    *padded = *swizzled = best.layout.wavefronts =
        replay(array, (struct array_layout){.row_bytes = row}, UINT64_MAX, ideal);
    if (row % unit)
        return best;
    for (uint32_t units = 1; units <= MOST_PADDING_UNITS && *padded > *ideal; units++) {
        uint64_t tried =
            replay(array, (struct array_layout){row, units * unit, 0, 0}, *padded, NULL);
        /* More padding must be clearly better. */
        if (tried < *padded && (tried <= *ideal || tried < *padded - *padded / 8)) {
            *padded = tried;
            best.layout.padding_bytes = (uint64_t)units * unit;
        }
    }
    uint32_t mask = MIN(row & -row, BANK_ROW_BYTES) / unit - 1;
    if (array->has_fixed_order || array->object.bytes % ((uint64_t)(mask + 1) * unit))
        return best;
    for (uint32_t shift = 0; shift <= MOST_SHIFT && MIN(*padded, *swizzled) > *ideal; shift++) {
        uint64_t tried = replay(array, (struct array_layout){row, 0, shift, mask}, *swizzled, NULL);
        if (tried < *swizzled) {
            *swizzled = tried;
            best.layout.swizzle_shift = shift;
            best.layout.swizzle_mask = mask;
        }
    }
    return best;
}

/* The hardware fixes the layout of what bulk copies and wgmma touch. */
static bool has_bulk_accesses(const struct engine_kernel *kernel)
{
    for (size_t i = 0; i < kernel->site_count; i++)
        if (kernel->sites[i]->async)
            return true;
    return false;
}

bool layouts_try(struct shared_requests *all, struct launch *launch)
{
    const struct engine_kernel *kernel = launch->kernel;
    struct shared_array array = {kernel, .sites = all->sites};
    for (bool has_tried = false; !has_bulk_accesses(kernel); has_tried = true) {
        uint64_t most = 0;
        size_t worst = 0;
        for (size_t i = 0; i < kernel->site_count; i++) {
            if (!all->sites[i].is_done && excess_at(&array, i) > most) {
                most = excess_at(&array, i);
                worst = i;
            }
        }
        if (!most)
            return has_tried;
        array = array_around(all, launch, worst);
        union trace_profile_details best = best_layouts(&array, row_bytes_of(&array, worst));
        best.layout.name = array.object.name ? launch->recorder->text(array.object.name) : 0;
        for (size_t i = 0; i < kernel->site_count; i++)
            if (all->sites[i].is_in_array && excess_at(&array, i))
                profile_write(&(struct trace_site_profile){.kind = TRACE_PROFILE_LAYOUT,
                                                           .requests = 1,
                                                           .details = best},
                              kernel, kernel->sites[i]->statement, launch->recorder);
    }
    return true;
}
