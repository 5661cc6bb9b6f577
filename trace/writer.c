#include "trace/writer.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "trace/caller_state.h"
#include "trace/encoding.h"
#include "trace/map.h"

enum {
    FIRST_WINDOW = 64 << 10,
    LARGEST_WINDOW = 4 << 20,
    LONGEST_VARINT = 10,
    OFTEN_CHANGED = 4, /* in a loop, calls differ only in their first fields: the times and id */
};

struct trace_writer {
    char *path;
    struct trace_header *header; /* mapped apart, to take an error when nothing else can be */
    unsigned char *window;
    size_t window_start;
    size_t window_size;
    size_t position;
    struct map texts;
    uint64_t history[TRACE_HISTORY_SLOTS][TRACE_MAX_FIELDS];
};

/* Disk blocks are claimed first: a store into a hole on a full disk is a SIGBUS. */
static void *map_range(const char *path, size_t start, size_t size)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && start + size > limit.rlim_cur) {
        errno = EFBIG; /* growing past the limit would raise SIGXFSZ in the program */
        return NULL;
    }
    int file = open(path, O_RDWR | O_CLOEXEC);
    if (file < 0)
        return NULL;
    void *range = MAP_FAILED;
    int error;
    while ((error = posix_fallocate(file, (off_t)start, (off_t)size)) == EINTR)
        continue;
    if (!error) {
        range = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, (off_t)start);
        error = errno;
    }
    close(file);
    errno = error;
    return range == MAP_FAILED ? NULL : range;
}

static unsigned char *reserve(struct trace_writer *writer, size_t size)
{
    if (writer->position + size > writer->window_start + writer->window_size) {
        size_t start = writer->position - writer->position % FIRST_WINDOW;
        size_t spare = start < LARGEST_WINDOW ? start : LARGEST_WINDOW;
        size_t needed = writer->position - start + size + spare;
        size_t window_size = needed - needed % FIRST_WINDOW + FIRST_WINDOW;
        struct caller_state caller = caller_state_save();
        unsigned char *window = map_range(writer->path, start, window_size);
        if (!window)
            writer->header->write_error = (uint32_t)errno;
        caller_state_restore(caller);
        if (!window)
            return NULL;
        if (writer->window)
            munmap(writer->window, writer->window_size);
        writer->window = window;
        writer->window_start = start;
        writer->window_size = window_size;
    }
    return writer->window + (writer->position - writer->window_start);
}

struct trace_writer *trace_writer_create(const char *path)
{
    int file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (file < 0)
        return NULL;
    close(file);
    struct trace_writer *writer = calloc(1, sizeof *writer);
    if (writer && (writer->path = strdup(path)) &&
        (writer->header = map_range(path, 0, sizeof *writer->header))) {
        *writer->header = (struct trace_header){.magic = TRACE_MAGIC, .version = TRACE_VERSION};
        writer->position = sizeof *writer->header;
        return writer;
    }
    int error = errno;
    unlink(path);
    if (writer)
        free(writer->path);
    free(writer);
    errno = error;
    return NULL;
}

static unsigned char *put_varint(unsigned char *out, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        *out++ = (unsigned char)(value | 0x80);
    *out++ = (unsigned char)value;
    return out;
}

static size_t encode_fields(unsigned char *start, uint64_t *previous, const uint64_t *fields,
                            size_t count)
{
    /* Bit 0 of the mask stays free, as the first field is stored whole. */
    uint64_t changed = 0;
    if (count > OFTEN_CHANGED && memcmp(fields + OFTEN_CHANGED, previous + OFTEN_CHANGED,
                                        (count - OFTEN_CHANGED) * sizeof *fields) == 0)
        count = OFTEN_CHANGED;
    for (size_t i = count - 1; i > 0; i--)
        changed = (changed + (fields[i] != previous[i])) * 2;
    unsigned char *out = put_varint(put_varint(start, fields[0]), changed);
    for (; changed; changed &= changed - 1) {
        int i = __builtin_ctzll(changed);
        uint64_t difference = fields[i] - previous[i];
        out = put_varint(out, difference << 1 ^ (0 - (difference >> 63)));
        previous[i] = fields[i];
    }
    return (size_t)(out - start);
}

bool trace_write(struct trace_writer *writer, enum trace_kind kind, const void *fields,
                 size_t fields_size, const void *tail, size_t tail_size)
{
    if (writer->header->write_error)
        return false;
    unsigned char encoded[(TRACE_MAX_FIELDS + 1) * LONGEST_VARINT];
    const uint64_t *values = fields;
    size_t encoded_size =
        encode_fields(encoded, writer->history[trace_history_slot(kind, values[0])], values,
                      fields_size / sizeof *values);
    unsigned char *record = reserve(writer, 1 + LONGEST_VARINT + encoded_size + tail_size);
    if (!record)
        return false;
    unsigned char *out = put_varint(record + 1, encoded_size + tail_size);
    out = mempcpy(out, encoded, encoded_size);
    if (tail_size)
        out = mempcpy(out, tail, tail_size);
    /* The kind goes in last. Until then it is 0, which marks the end, so no record is ever torn. */
    __atomic_store_n(record, (unsigned char)kind, __ATOMIC_RELEASE);
    writer->position += (size_t)(out - record);
    return true;
}

uint64_t trace_write_text(struct trace_writer *writer, const char *text)
{
    struct map_entry *entry = text ? map_add(&writer->texts, text, strlen(text)) : NULL;
    if (!entry)
        return 0;
    if (!entry->number) {
        entry->number = writer->texts.count;
        trace_write(writer, TRACE_TEXT, &entry->number, sizeof(struct trace_text), text,
                    entry->key_size);
    }
    return entry->number;
}

size_t trace_writer_size(const struct trace_writer *writer)
{
    return writer->position;
}

int trace_writer_error(const struct trace_writer *writer)
{
    return (int)writer->header->write_error;
}

void trace_writer_close(struct trace_writer *writer)
{
    /* If this fails the file merely keeps its padding of zeros. */
    (void)!truncate(writer->path, (off_t)writer->position);
    trace_writer_abandon(writer);
}

void trace_writer_abandon(struct trace_writer *writer)
{
    if (writer->window)
        munmap(writer->window, writer->window_size);
    munmap(writer->header, sizeof *writer->header);
    map_clear(&writer->texts, NULL);
    free(writer->path);
    free(writer);
}
