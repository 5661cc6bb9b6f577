#include "emulator/runtime/transfers.h"

#include <stdlib.h>
#include <string.h>

#include "emulator/hazards/definedness.h"
#include "emulator/runtime/allocations.h"
#include "emulator/runtime/capture.h"
#include "emulator/runtime/devices.h"

/* An async upload from pageable memory up to this size is staged, and so does not wait. */
#define MOST_STAGED_BYTES ((size_t)64 << 10)

struct side {
    enum memory_kind kind;
    int device;
    unsigned char *bytes; /* NULL while a graph's memory is not allocated */
    size_t size;          /* from its first byte to its last */
    struct definedness *definedness;
    size_t offset; /* in its allocation */
};

struct staged {
    struct shared shared;
    unsigned char bytes[];
};

static bool locate(struct region region, struct cudaExtent extent, struct side *side)
{
    uint64_t size = extent.width;
    struct allocation *found;
    if (!advance(&size, extent.height - 1, region.row_pitch) ||
        !advance(&size, extent.depth - 1, region.slice_pitch) ||
        !memory_locate(region.address, size, &found))
        return false;
    *side = (struct side){MEMORY_PAGEABLE, .bytes = (unsigned char *)region.address, .size = size};
    if (found) {
        side->kind = found->kind;
        side->device = found->device;
        side->offset = region.address - found->span.start;
        side->bytes = found->span.bytes ? found->span.bytes + side->offset : NULL;
        side->definedness = found->notes.definedness;
    }
    return true;
}

static bool locate_sides(const struct transfer *transfer, struct side *to, struct side *from)
{
    if (!locate(transfer->to, transfer->extent, to))
        return false;
    *from = (struct side){.kind = MEMORY_DEVICE, .device = to->device, .bytes = to->bytes};
    return transfer->fill_bytes || locate(transfer->from, transfer->extent, from);
}

static void fill_row(const struct transfer *transfer, unsigned char *row)
{
    if (transfer->fill_bytes == 1) {
        memset(row, (int)transfer->fill_value, transfer->extent.width);
        return;
    }
    for (size_t x = 0; x < transfer->extent.width; x++)
        row[x] = (unsigned char)(transfer->fill_value >> x % transfer->fill_bytes * 8);
}

static void add_region(struct footprint *footprint, struct region region, struct cudaExtent extent,
                       enum trace_use use)
{
    if (extent.depth > 1 && region.slice_pitch == extent.height * region.row_pitch)
        extent = (struct cudaExtent){extent.width, extent.height * extent.depth, 1};
    for (size_t z = 0; z < extent.depth; z++) {
        uint64_t start = region.address + z * region.slice_pitch;
        if (extent.height == 1 || region.row_pitch == extent.width)
            footprint_add(footprint, range_of_bytes(start, extent.width * extent.height, use));
        else if (extent.height <= UINT32_MAX)
            footprint_add(footprint, (struct trace_range){start, extent.width, region.row_pitch,
                                                          (uint32_t)extent.height, use});
    }
}

/* The memory is looked up again, because it may have been freed while the transfer waited. */
cudaError_t transfer_run(const struct transfer *transfer, struct footprint *footprint)
{
    struct side to, from;
    if (extent_is_empty(transfer->extent))
        return cudaSuccess;
    if (!locate_sides(transfer, &to, &from) || !to.bytes || !from.bytes)
        return cudaErrorIllegalAddress;
    size_t width = transfer->extent.width;
    for (size_t z = 0; z < transfer->extent.depth; z++) {
        for (size_t y = 0; y < transfer->extent.height; y++) {
            size_t to_offset = z * transfer->to.slice_pitch + y * transfer->to.row_pitch;
            size_t from_offset = z * transfer->from.slice_pitch + y * transfer->from.row_pitch;
            if (transfer->fill_bytes) {
                definedness_fill(to.definedness, to.offset + to_offset, width);
                fill_row(transfer, to.bytes + to_offset);
            } else {
                definedness_copy(to.definedness, to.offset + to_offset, from.definedness,
                                 from.offset + from_offset, width);
                memmove(to.bytes + to_offset, from.bytes + from_offset, width);
            }
        }
    }
    if (!transfer->fill_bytes && from.kind != MEMORY_PAGEABLE)
        add_region(footprint, transfer->from, transfer->extent, TRACE_USE_READ);
    if (to.kind != MEMORY_PAGEABLE)
        add_region(footprint, transfer->to, transfer->extent, TRACE_USE_WRITE);
    return cudaSuccess;
}

/* With unified addressing the stated direction matters in one way only: a side that it places on
 * the device must be memory that the device knows. */
static bool suits_direction(const struct transfer *transfer, enum memory_kind to,
                            enum memory_kind from)
{
    enum cudaMemcpyKind kind = transfer->fill_bytes ? cudaMemcpyDeviceToDevice : transfer->kind;
    bool to_device = kind == cudaMemcpyHostToDevice || kind == cudaMemcpyDeviceToDevice;
    bool from_device = kind == cudaMemcpyDeviceToHost || kind == cudaMemcpyDeviceToDevice;
    return !(to_device && to == MEMORY_PAGEABLE) && !(from_device && from == MEMORY_PAGEABLE);
}

static cudaError_t check(const struct transfer *transfer, struct side *to, struct side *from)
{
    if ((unsigned)transfer->kind > cudaMemcpyDefault)
        return cudaErrorInvalidMemcpyDirection;
    bool is_sound =
        extent_is_empty(transfer->extent) ||
        (locate_sides(transfer, to, from) && suits_direction(transfer, to->kind, from->kind));
    return is_sound ? cudaSuccess : cudaErrorInvalidValue;
}

cudaError_t transfer_check(const struct transfer *transfer)
{
    struct side to, from;
    return check(transfer, &to, &from);
}

static bool on_host(enum memory_kind kind)
{
    return kind != MEMORY_DEVICE && kind != MEMORY_MANAGED;
}

static bool blocks_host(const struct transfer *transfer, const struct side *to,
                        const struct side *from)
{
    if (!transfer->async)
        return to->kind != MEMORY_DEVICE || from->kind != MEMORY_DEVICE;
    if (to->kind == MEMORY_PAGEABLE || (on_host(to->kind) && on_host(from->kind)))
        return true;
    return from->kind == MEMORY_PAGEABLE && from->size > MOST_STAGED_BYTES;
}

static bool is_on_other_device(const struct side *side)
{
    return side->kind == MEMORY_DEVICE && side->device != device_current();
}

static cudaError_t stage(struct operation *operation, const struct side *from)
{
    struct staged *staged = malloc(sizeof *staged + from->size);
    if (!staged)
        return cudaErrorMemoryAllocation;
    staged->shared = (struct shared){.references = 1};
    operation->shared = &staged->shared;
    operation->transfer.from.address = (uintptr_t)memcpy(staged->bytes, from->bytes, from->size);
    return cudaSuccess;
}

cudaError_t transfer_start(struct transfer transfer)
{
    struct stream *stream;
    struct side to = {0}, from = {0};
    cudaError_t error = stream_use(transfer.stream, &stream);
    if (!error)
        error = check(&transfer, &to, &from);
    if (!error && !transfer.async)
        error = capture_forbid(stream->captured, cudaErrorStreamCaptureUnsupported);
    if (error || extent_is_empty(transfer.extent))
        return error;
    struct operation operation =
        operation_new(transfer.fill_bytes ? cudaGraphNodeTypeMemset : cudaGraphNodeTypeMemcpy);
    operation.transfer = transfer;
    if (capture_is_open(stream->captured))
        return capture_add(stream, operation);
    if (!to.bytes || !from.bytes)
        return cudaErrorInvalidValue;

    bool spans_devices = !transfer.async && (is_on_other_device(&to) || is_on_other_device(&from));
    if (spans_devices || blocks_host(&transfer, &to, &from)) {
        error = spans_devices ? streams_wait_for_all() : stream_wait_for_turn(stream);
        return error ? error : operation_run_in_call(&operation);
    }
    error = from.kind == MEMORY_PAGEABLE ? stage(&operation, &from) : cudaSuccess;
    return error ? error : operation_queue(stream, operation, 0, NULL);
}
