#include "trace/reader.h"

#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "trace/encoding.h"

enum {
    RELEASE_STEP = 8 << 20
};

struct trace_reader {
    unsigned char *bytes;
    size_t size;
    size_t position;
    size_t released;
    struct trace_header header;
    char **texts;
    size_t text_count;
    size_t text_capacity;
    struct trace_record history[TRACE_HISTORY_SLOTS]; /* decoded in place, and lent to callers */
};

/* Returns NULL, or why it failed. */
static const char *map_file(struct trace_reader *reader, const char *path)
{
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return strerror(errno);
    struct stat status;
    const char *problem = NULL;
    if (fstat(file, &status) != 0 || !S_ISREG(status.st_mode)) {
        problem = "not a regular file";
    } else if ((size_t)status.st_size < sizeof reader->header) {
        problem = "too short to be a warpcheck trace";
    } else {
        void *bytes = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, file, 0);
        if (bytes == MAP_FAILED) {
            problem = strerror(errno);
        } else {
            reader->bytes = bytes;
            reader->size = (size_t)status.st_size;
            memcpy(&reader->header, bytes, sizeof reader->header);
        }
    }
    close(file);
    return problem;
}

struct trace_reader *trace_reader_open(const char *path, char *error, size_t error_size)
{
    struct trace_reader *reader = calloc(1, sizeof *reader);
    if (!reader) {
        snprintf(error, error_size, "out of memory");
        return NULL;
    }
    const char *problem = map_file(reader, path);
    const struct trace_header *header = &reader->header;
    if (problem) {
        snprintf(error, error_size, "%s", problem);
    } else if (memcmp(header->magic, TRACE_MAGIC, sizeof header->magic) != 0 || !header->version) {
        snprintf(error, error_size, "not a warpcheck trace");
    } else if (header->version > TRACE_VERSION) {
        snprintf(error, error_size,
                 "trace format %u is newer than this warpcheck, which reads up to %d; upgrade it",
                 header->version, TRACE_VERSION);
    } else {
        reader->position = sizeof *header;
        return reader;
    }
    trace_reader_close(reader);
    return NULL;
}

static inline bool get_varint(const unsigned char **in, const unsigned char *end, uint64_t *value)
{
    *value = 0;
#pragma GCC unroll 10
    for (unsigned shift = 0; shift < 64; shift += 7) {
        if (*in == end)
            break;
        unsigned char byte = *(*in)++;
        *value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return true;
    }
    return false;
}

/* NULL if it is corrupt. */
static const struct trace_record *decode(struct trace_reader *reader, unsigned kind,
                                         const unsigned char *in, const unsigned char *end)
{
    uint64_t first;
    uint64_t changed;
    if (!get_varint(&in, end, &first) || !get_varint(&in, end, &changed) || changed & 1)
        return NULL;
    struct trace_record *record = &reader->history[trace_history_slot(kind, first)];
    record->fields[0] = first;
    for (; changed; changed &= changed - 1) {
        uint64_t zigzag;
        if (!get_varint(&in, end, &zigzag))
            return NULL;
        record->fields[__builtin_ctzll(changed)] += zigzag >> 1 ^ (0 - (zigzag & 1));
    }
    record->kind = (enum trace_kind)kind;
    record->tail = in;
    record->tail_size = (size_t)(end - in);
    return record;
}

static bool keep_text(struct trace_reader *reader, const struct trace_record *record)
{
    if (record->text.id != reader->text_count + 1)
        return record->text.id && record->text.id <= reader->text_count; /* seen before a rewind */
    if (reader->text_count == reader->text_capacity) {
        size_t capacity = reader->text_capacity * 2 + 64;
        char **texts = reallocarray(reader->texts, capacity, sizeof *texts);
        if (!texts)
            return false;
        reader->texts = texts;
        reader->text_capacity = capacity;
    }
    char *text = strndup((const char *)record->tail, record->tail_size);
    if (text)
        reader->texts[reader->text_count++] = text;
    return text != NULL;
}

/* Pages that have been read would count as our memory. A tail among them is just read again. */
static void release_what_is_read(struct trace_reader *reader)
{
    for (; reader->position - reader->released >= RELEASE_STEP; reader->released += RELEASE_STEP)
        madvise(reader->bytes + reader->released, RELEASE_STEP, MADV_DONTNEED);
}

enum trace_step trace_reader_next(struct trace_reader *reader, const struct trace_record **record)
{
    const unsigned char *end = reader->bytes + reader->size;
    release_what_is_read(reader);
    for (;;) {
        const unsigned char *in = reader->bytes + reader->position;
        if (in == end || *in == 0)
            return TRACE_STEP_END;
        unsigned kind = *in++;
        uint64_t length;
        if (!get_varint(&in, end, &length))
            return in == end ? TRACE_STEP_TRUNCATED : TRACE_STEP_CORRUPT;
        if (length > (size_t)(end - in))
            return TRACE_STEP_TRUNCATED;
        *record = decode(reader, kind, in, in + length);
        if (!*record || (kind == TRACE_TEXT && !keep_text(reader, *record)))
            return TRACE_STEP_CORRUPT;
        reader->position = (size_t)(in + length - reader->bytes);
        if (kind != TRACE_TEXT && kind < TRACE_KIND_END)
            return TRACE_STEP_RECORD;
    }
}

void trace_reader_rewind(struct trace_reader *reader)
{
    reader->position = sizeof reader->header;
    reader->released = 0;
    memset(reader->history, 0, sizeof reader->history);
}

const char *trace_reader_text(const struct trace_reader *reader, uint64_t id)
{
    return id && id <= reader->text_count ? reader->texts[id - 1] : NULL;
}

size_t trace_reader_position(const struct trace_reader *reader)
{
    return reader->position;
}

int trace_reader_write_error(const struct trace_reader *reader)
{
    return (int)reader->header.write_error;
}

void trace_reader_close(struct trace_reader *reader)
{
    if (!reader)
        return;
    if (reader->bytes)
        munmap(reader->bytes, reader->size);
    for (size_t i = 0; i < reader->text_count; i++)
        free(reader->texts[i]);
    free(reader->texts);
    free(reader);
}
