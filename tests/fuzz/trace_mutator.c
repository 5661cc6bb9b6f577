/* Changes a trace record by record. Its fields are stored as differences and its lengths come
 * first, so nearly every change of a byte would only make the reader give up. */
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/fuzz/fuzz.h"
#include "trace/reader.h"
#include "trace/writer.h"

#define BEFORE "before.wct"
#define AFTER "after.wct"

enum {
    MOST_RECORDS = 2048,
    LONGEST_TAIL = 1024,
    MOST_CHANGES = 4,
};

static struct trace_record records[MOST_RECORDS];
static size_t record_count;
static unsigned char tails[MOST_CHANGES][LONGEST_TAIL];
static unsigned random_state;

static size_t random_below(size_t limit)
{
    return (size_t)rand_r(&random_state) % limit;
}

static uint64_t odd_value(size_t field, uint64_t old)
{
    uint64_t power = UINT64_C(1) << random_below(64);
    uint64_t anothers = records[random_below(record_count)].fields[field];
    const uint64_t choices[] = {0,         old + 1,     old - 1,    random_below(32), power,
                                power - 1, old ^ power, UINT64_MAX, anothers};
    return choices[random_below(sizeof choices / sizeof *choices)];
}

static void change_field(struct trace_record *record)
{
    const size_t spare_fields = 4;
    size_t used = TRACE_MAX_FIELDS - spare_fields;
    while (used && !record->fields[used - 1])
        used--;
    size_t field = random_below(used + spare_fields);
    record->fields[field] = odd_value(field, record->fields[field]);
}

static void change_record(unsigned char tail[LONGEST_TAIL])
{
    struct trace_record *record = &records[random_below(record_count)];
    struct trace_record *other = &records[random_below(record_count)], old = *record;
    size_t choice = random_below(8);
    if (choice == 0) {
        *record = *other;
    } else if (choice == 1) {
        *record = *other;
        *other = old;
    } else if (choice < 4 && old.tail_size && old.tail_size <= LONGEST_TAIL) {
        record->tail = memcpy(tail, old.tail, old.tail_size);
        record->tail_size = LLVMFuzzerMutate(tail, old.tail_size, old.tail_size);
    } else {
        change_field(record);
    }
}

static void read_records(struct trace_reader *reader)
{
    for (record_count = 0; record_count < MOST_RECORDS; record_count++) {
        const struct trace_record *record;
        if (trace_reader_next(reader, &record) != TRACE_STEP_RECORD)
            return;
        records[record_count] = *record;
    }
}

static void write_records(const struct trace_reader *reader)
{
    unlink(AFTER);
    struct trace_writer *writer = trace_writer_create(AFTER);
    if (!writer)
        abort();
    const char *text;
    for (uint64_t id = 1; (text = trace_reader_text(reader, id)); id++)
        trace_write(writer, TRACE_TEXT, &id, sizeof id, text, strlen(text));
    for (const struct trace_record *record = records; record < records + record_count; record++)
        trace_write(writer, record->kind, record->fields, sizeof record->fields, record->tail,
                    record->tail_size);
    trace_writer_close(writer);
}

/* False if the bytes hold no record. */
static bool change_trace(const uint8_t *bytes, size_t size)
{
    char error[256];
    fuzz_write_file(BEFORE, bytes, size);
    struct trace_reader *reader = trace_reader_open(BEFORE, error, sizeof error);
    if (!reader)
        return false;
    read_records(reader);
    if (record_count) {
        for (size_t left = 1 + random_below(MOST_CHANGES); left; left--)
            change_record(tails[left - 1]);
        write_records(reader);
    }
    trace_reader_close(reader);
    return record_count;
}

size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t capacity, unsigned seed)
{
    random_state = seed;
    if (random_below(8) == 0 || !change_trace(bytes, size))
        return LLVMFuzzerMutate(bytes, size, capacity);
    FILE *file = fopen(AFTER, "r");
    if (!file)
        abort();
    size = fread(bytes, 1, capacity, file);
    fclose(file);
    return size;
}
