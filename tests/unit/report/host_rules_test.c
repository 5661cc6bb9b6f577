/* The host rules on what is hard to get from a program without a GPU: the driver API, libraries,
 * Python frames, races between threads, captures and times. */
#include <link.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "tests/unit/report/fixture.h"

#define LEGACY TRACE_STREAM_LEGACY
#define STREAM 0x5100
#define OTHER_STREAM 0x5200
#define EVENT 0xe100
#define MEMORY 0x7f0000000000
#define FROM_DRIVER (TRACE_CALL_DRIVER | TRACE_CALL_FROM_CUPTI)

static int note_load_bias(struct dl_phdr_info *program, size_t size, void *bias)
{
    (void)size;
    *(uintptr_t *)bias = program->dlpi_addr;
    return 1;
}

/* Stands in for a CUDA function, so that this program's own machine code is judged. */
__attribute__((noinline)) static int call_natively(const char *name, uint64_t flags, int result)
{
    char *path = must(realpath("/proc/self/exe", NULL));
    struct stat file;
    uintptr_t bias;
    stat(path, &file);
    dl_iterate_phdr(note_load_bias, &bias);
    WRITE(TRACE_MODULE, trace_module, .id = ++fixture.last_id, .path = text(path), .is_program = 1,
          .file_size = (uint64_t)file.st_size,
          .modified_ns =
              (uint64_t)file.st_mtim.tv_sec * 1000000000 + (uint64_t)file.st_mtim.tv_nsec);
    free(path);
    const struct trace_frame frame = {(uintptr_t)__builtin_return_address(0) - bias,
                                      .module = (uint32_t)fixture.last_id};
    write_call((struct trace_call){.stack = write_stack(&frame, 1),
                                   .name = text(name),
                                   .flags = flags,
                                   .result = (uint64_t)result});
    return result;
}

/* Through a pointer, the compiler cannot tell what it returns. */
static int (*volatile cuda)(const char *, uint64_t, int) = call_natively;

static uint64_t library_stack(unsigned own_line)
{
    const struct trace_frame frames[] = {
        {.file = text("/venv/lib/python3/site-packages/arrays/sync.py"), .line = 400},
        {.file = text(SCRIPT), .line = own_line},
    };
    return write_stack(frames, own_line ? 2 : 1);
}

static void a_driver_error_has_its_own_name_and_no_last_error(void **state)
{
    (void)state;
    begin_trace(TRACE_MEASURE_NONE);
    cuda("cuMemAlloc", FROM_DRIVER, 2);
    CALL(3, TRACE_OP_LAST_ERROR, .result = 2);
    make_report();
    assert_string_equal(
        text_at(first_finding("ignored-error"), "message"),
        "cuMemAlloc failed with CUDA_ERROR_OUT_OF_MEMORY, and the error is never read");
}

static void not_ready_and_unloading_are_no_failures(void **state)
{
    (void)state;
    begin_trace(TRACE_MEASURE_NONE);
    cuda("cudaStreamQuery", 0, 600);
    cuda("cudaFree", 0, 4);
    cuda("cudaGetErrorString", TRACE_CALL_NO_STATUS, 77);
    make_report();
    assert_int_equal(json_array_size(at(fixture.json, "findings")), 0);
}

static void a_fault_on_a_gpu_is_one_finding(void **state)
{
    (void)state;
    begin_trace(TRACE_MEASURE_NONE);
    cuda("cudaDeviceSynchronize", 0, 700);
    cuda("cudaMalloc", 0, 700);
    make_report();
    assert_int_equal(json_array_size(at(fixture.json, "findings")), 1);
    assert_int_equal(number_at(first_finding("ignored-error"), "evidence.later_failures"), 1);
}

static void a_later_call_may_read_that_fault(void **state)
{
    (void)state;
    begin_trace(TRACE_MEASURE_NONE);
    cuda("cudaDeviceSynchronize", 0, 700);
    if (cuda("cudaMalloc", 0, 700) == 0)
        fail();
    make_report();
    assert_int_equal(json_array_size(at(fixture.json, "findings")), 1);
    assert_contains(text_at(first_finding("failed-call"), "message"), "read the error");
}

static void an_error_is_not_called_ignored_when_calls_are_missing(void **state)
{
    (void)state;
    begin_trace(TRACE_MEASURE_NONE);
    cuda("cudaMalloc", 0, 4711);
    CALL(3, TRACE_OP_ALLOCATE, .object = MEMORY, .bytes = 64);
    WRITE(TRACE_GAP, trace_gap, TRACE_GAP_CALLS, text("some calls"), text("a reason"),
          text("a remedy"));
    make_report();
    assert_string_equal(verdicts("ignored-error"), "");
    assert_contains(text_at(first_finding("failed-call"), "message"), "error 4711; whether");
    assert_string_equal(verdicts("memory-leak"), "");
    assert_non_null(gap_about("memory-leak"));
    assert_string_equal(text_at(gap_about("some calls"), "remedy"), "a remedy");
}

static void an_unknown_verdict_fires_nothing_and_is_listed(void **state)
{
    (void)state;
    begin_trace(TRACE_MEASURE_NONE);
    CALL(3, TRACE_OP_FILL, .stream = LEGACY);
    make_report();
    assert_string_equal(verdicts("unchecked-call"), "");
    assert_non_null(gap_about("whether the result is read at solver.py:3"));
}

static void a_librarys_leak_is_a_note_at_the_users_line(void **state)
{
    (void)state;
    begin_trace(TRACE_MEASURE_NONE);
    write_call((struct trace_call){.stack = library_stack(12),
                                   .name = text("cuMemAlloc"),
                                   .operation = TRACE_OP_ALLOCATE,
                                   .flags = FROM_DRIVER,
                                   .object = MEMORY,
                                   .bytes = 4096,
                                   .memory = TRACE_MEMORY_DEVICE});
    make_report();
    assert_string_equal(verdicts("memory-leak"), "note:12");
    assert_true(json_is_true(at(first_finding("memory-leak"), "library")));
    assert_contains(text_at(first_finding("memory-leak"), "fix"), "cuMemFree");
}

static void a_librarys_wait_warns_only_in_the_users_loop(void **state)
{
    (void)state;
    begin_trace(TRACE_MEASURE_NONE);
    for (unsigned i = 0; i < 40; i++)
        write_call((struct trace_call){.stack = library_stack(i % 2 * 12),
                                       .operation = TRACE_OP_DEVICE_WAIT,
                                       .flags = FROM_DRIVER});
    make_report();
    assert_string_equal(verdicts("sync-in-loop"), "warning:12 note:400");
}

static void one_wait_on_each_of_many_threads_is_no_loop(void **state)
{
    (void)state;
    begin_trace(TRACE_MEASURE_NONE);
    for (uint64_t thread = 1; thread <= 32; thread++)
        CALL(3, TRACE_OP_DEVICE_WAIT, .thread = thread);
    make_report();
    assert_string_equal(verdicts("sync-in-loop"), "");
}

static void eight_operations_between_waits_fire_and_nine_do_not(void **state)
{
    (void)state;
    begin_trace(TRACE_MEASURE_NONE);
    for (unsigned operations = 8; operations <= 9; operations++)
        for (unsigned i = 0; i < 16 * (operations + 1); i++)
            if (i % (operations + 1))
                CALL(1, TRACE_OP_FILL, .stream = LEGACY);
            else
                CALL(operations, TRACE_OP_DEVICE_WAIT, .thread = 1);
    make_report();
    assert_string_equal(verdicts("sync-in-loop"), "warning:8");
}

static void a_late_free_does_not_take_the_allocation_that_reused_its_address(void **state)
{
    (void)state;
    begin_trace(TRACE_MEASURE_NONE);
    CALL(3, TRACE_OP_ALLOCATE, .object = MEMORY, .bytes = 64, .start_ns = 10);
    CALL(5, TRACE_OP_ALLOCATE, .object = MEMORY, .bytes = 64, .start_ns = 20, .duration_ns = 20,
         .thread = 2);
    CALL(4, TRACE_OP_FREE, .object = MEMORY, .start_ns = 30, .duration_ns = 20);
    make_report();
    assert_string_equal(verdicts("memory-leak"), "warning:5");
}

static void leaks_are_notes_if_the_program_failed_or_reset_their_device(void **state)
{
    (void)state;
    begin_trace(TRACE_MEASURE_NONE);
    CALL(3, TRACE_OP_EVENT_CREATE, .object = EVENT);
    end_trace(1);
    begin_trace(TRACE_MEASURE_NONE);
    CALL(4, TRACE_OP_EVENT_CREATE, .object = EVENT, .device = 0);
    CALL(5, TRACE_OP_EVENT_CREATE, .object = EVENT + 1, .device = 1);
    CALL(6, TRACE_OP_EVENT_CREATE, .object = EVENT + 2, .device = 1);
    CALL(7, TRACE_OP_DEVICE_RESET, .device = 0);
    CALL(8, TRACE_OP_EVENT_DESTROY, .object = EVENT + 2, .result = 4);
    make_report();
    assert_string_equal(verdicts("event-leak"), "warning:5 note:3 note:4");
    assert_int_equal(number_at(fixture.json, "run.exit_status"), 1);
}

static void captured_work_is_not_pending(void **state)
{
    (void)state;
    begin_trace(TRACE_MEASURE_NONE);
    CALL(1, TRACE_OP_STREAM_CREATE, .object = STREAM);
    CALL(1, TRACE_OP_STREAM_CREATE, .object = OTHER_STREAM);
    CALL(2, TRACE_OP_CAPTURE_BEGIN, .stream = STREAM);
    CALL(3, TRACE_OP_ALLOCATE, .stream = STREAM, .object = MEMORY, .flags = TRACE_CALL_ASYNC);
    CALL(3, TRACE_OP_EVENT_RECORD, .stream = STREAM, .object = EVENT);
    CALL(4, TRACE_OP_STREAM_AWAIT, .stream = OTHER_STREAM, .object = EVENT);
    CALL(5, TRACE_OP_FILL, .stream = OTHER_STREAM);
    CALL(6, TRACE_OP_CAPTURE_END, .stream = STREAM);
    CALL(7, TRACE_OP_FILL, .stream = LEGACY);
    CALL(8, TRACE_OP_GRAPH_LAUNCH, .stream = OTHER_STREAM);
    CALL(9, TRACE_OP_FILL, .stream = LEGACY, .device = 1);
    CALL(10, TRACE_OP_FILL, .stream = LEGACY);
    make_report();
    assert_string_equal(verdicts("default-stream"), "warning:10");
    assert_int_equal(number_at(first_finding("default-stream"), "related.0.line"), 8);
    assert_string_equal(verdicts("memory-leak"), "");
}

static void a_wait_for_the_legacy_stream_covers_only_earlier_work(void **state)
{
    (void)state;
    begin_trace(TRACE_MEASURE_NONE);
    CALL(1, TRACE_OP_STREAM_CREATE, .object = STREAM);
    CALL(2, TRACE_OP_FILL, .stream = STREAM);
    CALL(3, TRACE_OP_EVENT_RECORD, .stream = LEGACY, .object = EVENT);
    CALL(4, TRACE_OP_EVENT_WAIT, .object = EVENT);
    CALL(5, TRACE_OP_FILL, .stream = LEGACY);
    CALL(6, TRACE_OP_EVENT_RECORD, .stream = LEGACY, .object = EVENT);
    CALL(7, TRACE_OP_FILL, .stream = STREAM);
    CALL(8, TRACE_OP_EVENT_WAIT, .object = EVENT);
    CALL(9, TRACE_OP_FILL, .stream = LEGACY);
    CALL(10, TRACE_OP_FILL, .stream = LEGACY);
    make_report();
    assert_string_equal(verdicts("default-stream"), "warning:9");
}

static void a_copy_within_the_device_does_not_wait(void **state)
{
    (void)state;
    begin_trace(TRACE_MEASURE_NONE);
    CALL(1, TRACE_OP_ALLOCATE, .object = MEMORY, .bytes = 64, .memory = TRACE_MEMORY_DEVICE);
    CALL(2, TRACE_OP_STREAM_CREATE, .object = STREAM);
    CALL(3, TRACE_OP_COPY, .stream = STREAM, .object = MEMORY, .source = MEMORY + 32,
         .direction = TRACE_DIRECTION_BY_ADDRESS);
    CALL(4, TRACE_OP_FILL, .stream = LEGACY);
    CALL(5, TRACE_OP_COPY, .stream = STREAM, .object = 0x1000, .source = MEMORY,
         .direction = TRACE_DIRECTION_BY_ADDRESS);
    CALL(6, TRACE_OP_FILL, .stream = LEGACY);
    make_report();
    assert_string_equal(verdicts("default-stream"), "warning:4");
}

/* Each turn takes 1,000 ns: the kernel runs from 100 to 700, and the wait from 50 to 750. */
static void write_timed_loop(uint64_t measured_turn)
{
    begin_trace(TRACE_MEASURE_TIMELINE);
    for (uint64_t turn = 1; turn <= 20; turn++) {
        CALL(3, TRACE_OP_LAUNCH, .stream = LEGACY, .start_ns = turn * 1000, .correlation = turn,
             .flags = turn == measured_turn ? TRACE_CALL_MEASURED : 0);
        CALL(4, TRACE_OP_DEVICE_WAIT, .start_ns = turn * 1000 + 50, .duration_ns = 700);
    }
    for (uint64_t turn = 20; turn >= 1; turn--)
        WRITE(TRACE_ACTIVITY, trace_activity, TRACE_ACTIVITY_KERNEL, turn * 1000 + 100, 600,
              .correlation = turn);
    make_report();
}

static void waits_cost_the_idle_time_between_them(void **state)
{
    (void)state;
    write_timed_loop(0);
    json_t *finding = first_finding("sync-in-loop");
    assert_int_equal(number_at(finding, "evidence.gpu_idle_ns"), 19 * 400);
    assert_int_equal(number_at(finding, "evidence.host_blocked_ns"), 20 * 700);
    assert_contains(text_at(finding, "detail"), "idle for 7.6 us");
    assert_contains(text_at(finding, "detail"), "measured on " GPU_NAME);
}

static void a_measured_launch_is_not_the_programs_time(void **state)
{
    (void)state;
    write_timed_loop(5);
    assert_int_equal(number_at(first_finding("sync-in-loop"), "evidence.gpu_idle_ns"), 17 * 400);
    assert_int_equal(number_at(first_finding("sync-in-loop"), "evidence.host_blocked_ns"),
                     19 * 700);
}

static void the_dearer_stray_launch_ranks_first(void **state)
{
    (void)state;
    begin_trace(TRACE_MEASURE_TIMELINE);
    CALL(1, TRACE_OP_STREAM_CREATE, .object = STREAM);
    for (unsigned line = 3; line <= 4; line++) {
        CALL(2, TRACE_OP_FILL, .stream = STREAM);
        CALL(line, TRACE_OP_LAUNCH, .stream = LEGACY, .correlation = line);
        WRITE(TRACE_ACTIVITY, trace_activity, TRACE_ACTIVITY_KERNEL, fixture.now_ns, line * 100,
              .correlation = line);
    }
    make_report();
    assert_string_equal(verdicts("default-stream"), "warning:4 warning:3");
    assert_int_equal(number_at(first_finding("default-stream"), "evidence.serialised_ns"), 400);
}

static void the_cpu_device_gives_no_time(void **state)
{
    (void)state;
    begin_trace(0);
    for (unsigned i = 0; i < 20; i++)
        CALL(4, TRACE_OP_DEVICE_WAIT, .duration_ns = 700);
    make_report();
    assert_null(at(first_finding("sync-in-loop"), "evidence.host_blocked_ns"));
    assert_null(at(fixture.json, "run.timeline"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_driver_error_has_its_own_name_and_no_last_error),
        TEST(not_ready_and_unloading_are_no_failures),
        TEST(a_fault_on_a_gpu_is_one_finding),
        TEST(a_later_call_may_read_that_fault),
        TEST(an_error_is_not_called_ignored_when_calls_are_missing),
        TEST(an_unknown_verdict_fires_nothing_and_is_listed),
        TEST(a_librarys_leak_is_a_note_at_the_users_line),
        TEST(a_librarys_wait_warns_only_in_the_users_loop),
        TEST(one_wait_on_each_of_many_threads_is_no_loop),
        TEST(eight_operations_between_waits_fire_and_nine_do_not),
        TEST(a_late_free_does_not_take_the_allocation_that_reused_its_address),
        TEST(leaks_are_notes_if_the_program_failed_or_reset_their_device),
        TEST(captured_work_is_not_pending),
        TEST(a_wait_for_the_legacy_stream_covers_only_earlier_work),
        TEST(a_copy_within_the_device_does_not_wait),
        TEST(waits_cost_the_idle_time_between_them),
        TEST(a_measured_launch_is_not_the_programs_time),
        TEST(the_dearer_stray_launch_ranks_first),
        TEST(the_cpu_device_gives_no_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
