#include <errno.h>
#include <limits.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "trace/encoding.h"
#include "trace/reader.h"
#include "trace/writer.h"

#include <cmocka.h>

static char path[PATH_MAX + 16], error[256];

static struct trace_writer *create(void)
{
    char folder[PATH_MAX];
    assert_non_null(getcwd(folder, sizeof folder));
    snprintf(path, sizeof path, "%s/test.wct", folder);
    unlink(path);
    struct trace_writer *writer = trace_writer_create(path);
    assert_non_null(writer);
    return writer;
}

static struct trace_call scrambled_call(unsigned *seed)
{
    struct trace_record record = {.call.stack = (uint64_t)rand_r(seed) % 700};
    for (size_t i = 1; i < sizeof record.call / sizeof(uint64_t); i++)
        if (rand_r(seed) % 3 == 0)
            record.fields[i] = UINT64_MAX / (uint64_t)(rand_r(seed) % 5 + 1) >> rand_r(seed) % 64;
    return record.call;
}

/* Returns how many fitted. */
static int write_calls(struct trace_writer *writer, int count)
{
    unsigned seed = 1;
    for (int i = 0; i < count; i++) {
        struct trace_call call = scrambled_call(&seed);
        if (!trace_write(writer, TRACE_CALL, &call, sizeof call, NULL, 0))
            return i;
    }
    return count;
}

/* Returns how many there are. */
static int read_calls(enum trace_step *last, int write_error)
{
    struct trace_reader *reader = trace_reader_open(path, error, sizeof error);
    assert_non_null(reader);
    assert_int_equal(trace_reader_write_error(reader), write_error);
    const struct trace_record *record;
    unsigned seed = 1;
    int count = 0;
    for (; (*last = trace_reader_next(reader, &record)) == TRACE_STEP_RECORD; count++) {
        struct trace_call expected = scrambled_call(&seed);
        assert_memory_equal(&record->call, &expected, sizeof expected);
    }
    trace_reader_close(reader);
    return count;
}

static off_t file_size(void)
{
    struct stat status;
    assert_int_equal(stat(path, &status), 0);
    return status.st_size;
}

static void overwrite(long offset, const void *bytes, size_t size)
{
    FILE *file = fopen(path, "r+b");
    assert_true(file && fseek(file, offset, SEEK_SET) == 0 && fwrite(bytes, size, 1, file) == 1);
    fclose(file);
}

static void records_are_readable_without_a_close(void **state)
{
    (void)state;
    enum trace_step last;
    struct trace_writer *writer = create();
    write_calls(writer, 20000);
    assert_int_equal(read_calls(&last, 0), 20000);
    assert_int_equal(last, TRACE_STEP_END);
    trace_writer_close(writer);
    assert_int_equal(read_calls(&last, 0), 20000);
}

static void a_cut_anywhere_gives_the_records_before_it(void **state)
{
    (void)state;
    enum trace_step last;
    struct trace_writer *writer = create();
    write_calls(writer, 5);
    trace_writer_close(writer);
    int whole = 5, clean_ends = 0;
    for (off_t size = file_size() - 1; size >= (off_t)sizeof(struct trace_header); size--) {
        assert_int_equal(truncate(path, size), 0);
        int count = read_calls(&last, 0);
        assert_in_range(whole - count, 0, 1);
        assert_true(last == TRACE_STEP_END || last == TRACE_STEP_TRUNCATED);
        clean_ends += last == TRACE_STEP_END;
        whole = count;
    }
    assert_int_equal(clean_ends, 5);
}

static void a_file_that_cannot_grow_keeps_its_records_and_says_why(void **state)
{
    (void)state;
    enum trace_step last;
    struct rlimit before;
    getrlimit(RLIMIT_FSIZE, &before);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){200000, before.rlim_max});
    struct trace_writer *writer = create();
    int fitted = write_calls(writer, 20000);
    setrlimit(RLIMIT_FSIZE, &before);
    trace_writer_close(writer);
    assert_in_range(fitted, 100, 19999);
    assert_int_equal(read_calls(&last, EFBIG), fitted);
}

static void a_steady_loop_takes_few_bytes(void **state)
{
    (void)state;
    struct trace_writer *writer = create();
    for (uint64_t i = 0; i < 10000; i++) {
        struct trace_call call = {.stack = 1 + i % 3,
                                  .start_ns = i * 7001,
                                  .duration_ns = 2000 + i % 97,
                                  .correlation = i,
                                  .object = 0x7f0000000000 + i % 3 * 4096};
        trace_write(writer, TRACE_CALL, &call, sizeof call, NULL, 0);
    }
    trace_writer_close(writer);
    assert_in_range(file_size(), 10000, 12 * 10000);
}

static void other_releases_kinds_and_fields_are_tolerated(void **state)
{
    (void)state;
    const uint64_t longer[] = {7, 8, 9}, shorter[] = {TRACE_DEVICE_CPU};
    struct trace_writer *writer = create();
    assert_int_equal(trace_write_text(writer, "a"), 1);
    assert_int_equal(trace_write_text(writer, "b"), 2);
    assert_int_equal(trace_write_text(writer, "a"), 1);
    trace_write(writer, (enum trace_kind)200, longer, sizeof longer, "tail", 4);
    trace_write(writer, TRACE_EXIT, longer, sizeof longer, "tail", 4);
    trace_write(writer, TRACE_DEVICE, shorter, sizeof shorter, NULL, 0);
    trace_writer_close(writer);
    struct trace_reader *reader = trace_reader_open(path, error, sizeof error);
    const struct trace_record *record;
    for (int pass = 0; pass < 2; pass++, trace_reader_rewind(reader)) {
        assert_int_equal(trace_reader_next(reader, &record), TRACE_STEP_RECORD);
        assert_true(record->kind == TRACE_EXIT && record->exit.status == 7 &&
                    record->tail_size == 4);
        assert_memory_equal(record->tail, "tail", 4);
        assert_int_equal(trace_reader_next(reader, &record), TRACE_STEP_RECORD);
        assert_true(record->device.kind == TRACE_DEVICE_CPU && record->device.name == 0);
        assert_string_equal(trace_reader_text(reader, 2), "b");
        assert_null(trace_reader_text(reader, 3));
    }
    trace_reader_close(reader);
}

static void bad_files_are_refused_by_name(void **state)
{
    (void)state;
    enum trace_step last;
    struct trace_writer *writer = create();
    write_calls(writer, 1);
    trace_writer_close(writer);
    assert_null(trace_writer_create(path));
    overwrite(sizeof(struct trace_header), (const unsigned char[]){TRACE_CALL, 2, 0x80, 0x80}, 4);
    assert_int_equal(read_calls(&last, 0), 0);
    assert_int_equal(last, TRACE_STEP_CORRUPT);
    overwrite(offsetof(struct trace_header, version), &(uint32_t){TRACE_VERSION + 1}, 4);
    assert_null(trace_reader_open(path, error, sizeof error));
    assert_non_null(strstr(error, "is newer than this warpcheck"));
    overwrite(0, "other", 5);
    assert_null(trace_reader_open(path, error, sizeof error));
    assert_string_equal(error, "not a warpcheck trace");
    assert_null(trace_reader_open(".", error, sizeof error));
    assert_string_equal(error, "not a regular file");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(records_are_readable_without_a_close),
        cmocka_unit_test(a_cut_anywhere_gives_the_records_before_it),
        cmocka_unit_test(a_file_that_cannot_grow_keeps_its_records_and_says_why),
        cmocka_unit_test(a_steady_loop_takes_few_bytes),
        cmocka_unit_test(other_releases_kinds_and_fields_are_tolerated),
        cmocka_unit_test(bad_files_are_refused_by_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
