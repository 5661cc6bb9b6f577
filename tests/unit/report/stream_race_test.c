/* stream-race on a GPU's traces, against a plain model of CUDA's order, and at its limits. */
#include <stdlib.h>
#include <string.h>

#include "report/model/streams.h"
#include "tests/unit/report/fixture.h"
#include "trace/footprints.h"

#define LEGACY TRACE_STREAM_LEGACY
#define MEMORY 0x7f0000000000
#define PAGEABLE 0x550000000000
#define ASYNC .flags = TRACE_CALL_ASYNC
#define FILL(line, on, address, size)                                                              \
    CALL(line, TRACE_OP_FILL, ASYNC, .stream = (on), .object = (address), .bytes = (size))

enum {
    STREAMS = 5, /* the legacy stream, two blocking and two non-blocking ones */
    EVENTS = 2,
    STEPS = 40,
    TRIALS = 600,
};

static uint64_t handle_of(unsigned stream)
{
    return stream ? 0x5000 + stream : LEGACY;
}

static void begin_with_streams(void)
{
    begin_trace(TRACE_MEASURE_NONE);
    for (unsigned stream = 1; stream < STREAMS; stream++)
        CALL(1, TRACE_OP_STREAM_CREATE, .object = handle_of(stream), .value = stream > 2);
}

/* Sets of steps, and of the 64 bytes that they touch. */
struct oracle {
    uint64_t streams[STREAMS], events[EVENTS], host;
    uint64_t reads[STEPS], writes[STEPS];
    unsigned short seed[3];
};

static unsigned draw(struct oracle *oracle, unsigned below)
{
    return (unsigned)nrand48(oracle->seed) % below;
}

static uint64_t before(const struct oracle *oracle, unsigned stream)
{
    uint64_t steps = oracle->streams[stream] | oracle->host;
    if (stream == 0)
        steps |= oracle->streams[1] | oracle->streams[2];
    return stream <= 2 ? steps | oracle->streams[0] : steps;
}

/* Returns whether it wrote a copy that races, which it does only if that is allowed. */
static bool try_copy(struct oracle *oracle, struct trace_call call, unsigned step, unsigned stream,
                     bool may_race)
{
    unsigned width = 1 + draw(oracle, 3), rows = 1 + draw(oracle, 3);
    unsigned to = draw(oracle, 40), from = draw(oracle, 40);
    call.object_pitch = width + draw(oracle, 7);
    call.source_pitch = width + draw(oracle, 7);
    uint64_t reads = 0, writes = 0, row_bits = (1U << width) - 1;
    for (unsigned row = 0; row < rows; row++) {
        reads |= row_bits << (from + row * call.source_pitch);
        writes |= row_bits << (to + row * call.object_pitch);
    }
    bool races = false;
    for (unsigned other = 0; other < step; other++)
        races |= !(before(oracle, stream) >> other & 1) &&
                 (oracle->writes[other] & (reads | writes) || oracle->reads[other] & writes);
    if (races && !may_race)
        return false;
    oracle->reads[step] = reads;
    oracle->writes[step] = writes;
    oracle->streams[stream] = before(oracle, stream) | 1ULL << step;
    call.operation = TRACE_OP_COPY;
    call.flags = TRACE_CALL_ASYNC;
    call.direction = TRACE_DEVICE_TO_DEVICE;
    call.object = MEMORY + to;
    call.source = MEMORY + from;
    call.rows = rows;
    call.bytes = (uint64_t)width * rows;
    write_call(call);
    return races;
}

static void order_somehow(struct oracle *oracle, struct trace_call call, unsigned stream)
{
    unsigned event = draw(oracle, EVENTS), choice = draw(oracle, 12);
    call.object = 0xe000 + event;
    if (choice == 0) {
        call.operation = TRACE_OP_EVENT_WAIT;
        call.stream = 0;
        oracle->host |= oracle->events[event];
    } else if (choice == 1) {
        call.operation = TRACE_OP_STREAM_WAIT;
        oracle->host = before(oracle, stream);
    } else if (choice % 2) {
        call.operation = TRACE_OP_EVENT_RECORD;
        oracle->events[event] = oracle->streams[stream] = before(oracle, stream);
    } else {
        call.operation = TRACE_OP_STREAM_AWAIT;
        oracle->streams[stream] = before(oracle, stream) | oracle->events[event];
    }
    write_call(call);
}

/* Each trial has a line of its own, and at most one race. */
static void random_programs_get_the_oracles_verdicts(void **state)
{
    (void)state;
    begin_with_streams();
    bool races[TRIALS] = {0};
    size_t racing = 0;
    for (unsigned trial = 0; trial < TRIALS; trial++) {
        struct oracle oracle = {.seed = {7, (unsigned short)trial, 11}};
        uint64_t stack = stack_at(trial + 2);
        for (unsigned step = 0; step < STEPS && !races[trial]; step++) {
            unsigned stream = draw(&oracle, STREAMS);
            struct trace_call call = {.stack = stack, .stream = handle_of(stream)};
            if (draw(&oracle, 2))
                races[trial] = try_copy(&oracle, call, step, stream, trial % 2 && step > STEPS / 2);
            else
                order_somehow(&oracle, call, stream);
        }
        racing += races[trial];
        write_call((struct trace_call){.stack = stack, .operation = TRACE_OP_DEVICE_WAIT});
    }
    make_report();
    assert_in_range(racing, TRIALS / 4, TRIALS / 2);
    json_t *findings = at(fixture.json, "findings");
    for (size_t i = 0; i < json_array_size(findings); i++) {
        json_t *finding = json_array_get(findings, i);
        if (strcmp(text_at(finding, "rule"), "stream-race") != 0)
            continue;
        assert_true(races[number_at(finding, "location.line") - 2]);
        racing--;
    }
    assert_int_equal(racing, 0);
}

static void an_address_that_is_given_out_again_starts_afresh(void **state)
{
    (void)state;
    begin_with_streams();
    for (unsigned stream = 3; stream <= 4; stream++) {
        CALL(2, TRACE_OP_ALLOCATE, ASYNC, .stream = handle_of(stream), .object = MEMORY,
             .bytes = 64, .memory = TRACE_MEMORY_DEVICE);
        FILL(3, handle_of(stream), MEMORY, 64);
        CALL(4, TRACE_OP_FREE, ASYNC, .stream = handle_of(stream), .object = MEMORY);
    }
    CALL(5, TRACE_OP_ALLOCATE, .object = MEMORY, .bytes = 64, .memory = TRACE_MEMORY_DEVICE);
    FILL(6, handle_of(3), MEMORY, 64);
    CALL(7, TRACE_OP_FREE, ASYNC, .stream = handle_of(4), .object = MEMORY);
    make_report();
    assert_string_equal(verdicts("stream-race"), "error:7");
}

static void what_a_gpu_hides_raises_no_alarm(void **state)
{
    (void)state;
    begin_with_streams();
    FILL(2, handle_of(3), MEMORY, 64);
    CALL(3, TRACE_OP_GRAPH_LAUNCH, .stream = handle_of(4), .object = 0x9000);
    FILL(4, handle_of(4), MEMORY, 64);
    CALL(5, TRACE_OP_OTHER, .name = text("cuStreamWaitValue32"));
    FILL(6, handle_of(3), MEMORY, 64);
    CALL(7, TRACE_OP_COPY, ASYNC, .stream = handle_of(3), .object = PAGEABLE, .source = MEMORY,
         .bytes = 4, .direction = TRACE_DEVICE_TO_HOST);
    FILL(8, handle_of(4), MEMORY, 64);
    for (uint64_t device = 0; device < 2; device++)
        CALL(9, TRACE_OP_COPY, .flags = TRACE_CALL_ASYNC | TRACE_CALL_SYMBOL, .stream = LEGACY,
             .device = device, .object = 0x404000, .source = PAGEABLE, .bytes = 4,
             .direction = TRACE_HOST_TO_DEVICE);
    make_report();
    assert_string_equal(verdicts("stream-race"), "");
    assert_non_null(gap_about("stream-race for kernels and graphs"));
}

static void fill_many(uint64_t stream)
{
    uint64_t stack = stack_at(2);
    for (uint64_t i = 0; i < 30000; i++)
        write_call((struct trace_call){.stack = stack,
                                       .operation = TRACE_OP_FILL,
                                       ASYNC,
                                       .stream = stream,
                                       .object = MEMORY + 8 * i,
                                       .bytes = 4});
}

static void work_that_is_forgotten_is_listed(void **state)
{
    (void)state;
    begin_with_streams();
    fill_many(handle_of(3));
    FILL(3, handle_of(4), MEMORY + 8 * 29999L, 1);
    make_report();
    assert_string_equal(verdicts("stream-race"), "error:3");
    assert_non_null(gap_about("stream-race against old work"));
}

static void work_that_is_forgotten_but_ordered_is_not(void **state)
{
    (void)state;
    begin_with_streams();
    fill_many(handle_of(3));
    CALL(3, TRACE_OP_EVENT_RECORD, .stream = handle_of(3), .object = 0xe000);
    CALL(4, TRACE_OP_STREAM_AWAIT, .stream = handle_of(4), .object = 0xe000);
    fill_many(handle_of(4));
    make_report();
    assert_string_equal(verdicts("stream-race"), "");
    assert_null(gap_about("stream-race"));
}

static void a_wait_for_one_device_covers_what_it_awaited_on_another(void **state)
{
    (void)state;
    begin_with_streams();
    CALL(1, TRACE_OP_STREAM_CREATE, .object = 0x6000, .device = 1);
    FILL(2, handle_of(3), MEMORY, 64);
    CALL(3, TRACE_OP_EVENT_RECORD, .stream = handle_of(3), .object = 0xe000);
    FILL(4, handle_of(3), MEMORY + 64, 64);
    CALL(5, TRACE_OP_STREAM_AWAIT, .stream = 0x6000, .object = 0xe000, .device = 1);
    CALL(6, TRACE_OP_DEVICE_WAIT, .device = 1);
    FILL(7, handle_of(4), MEMORY, 64);
    FILL(8, handle_of(4), MEMORY + 64, 64);
    make_report();
    assert_string_equal(verdicts("stream-race"), "error:8");
}

/* Each new stream follows the one before, and nothing is waited for. */
static void write_chain(uint64_t streams, bool destroys)
{
    begin_trace(TRACE_MEASURE_NONE);
    for (uint64_t stream = 0x5000; stream < 0x5000 + streams; stream++) {
        CALL(1, TRACE_OP_STREAM_CREATE, .object = stream, .value = 1);
        CALL(2, TRACE_OP_STREAM_AWAIT, .stream = stream, .object = 0xe000);
        FILL(3, stream, MEMORY, 64);
        CALL(4, TRACE_OP_EVENT_RECORD, .stream = stream, .object = 0xe000);
        if (destroys)
            CALL(5, TRACE_OP_STREAM_DESTROY, .object = stream);
    }
    make_report();
    assert_string_equal(verdicts("stream-race"), "");
}

static void streams_up_to_the_limit_are_followed(void **state)
{
    (void)state;
    write_chain(MOST_STREAMS_AWAITED, false);
    assert_null(gap_about("stream-race"));
}

static void streams_past_the_limit_are_listed(void **state)
{
    (void)state;
    write_chain(3L * MOST_STREAMS_AWAITED, false);
    assert_non_null(gap_about("stream-race against old work"));
}

static void forgotten_work_of_destroyed_streams_is_listed(void **state)
{
    (void)state;
    write_chain(RETIRED_STREAMS + 1, true);
    assert_non_null(gap_about("stream-race against old work"));
}

static void processes_that_race_alike_relate_the_other_side_once(void **state)
{
    (void)state;
    for (int process = 0; process < 3; process++) {
        begin_with_streams();
        FILL(2, handle_of(3), MEMORY, 64);
        FILL(3, handle_of(4), MEMORY, 64);
        end_trace(0);
    }
    make_report();
    assert_int_equal(number_at(first_finding("stream-race"), "count"), 3);
    assert_int_equal(json_array_size(at(first_finding("stream-race"), "related")), 1);
}

static void impossible_ranges_are_refused(void **state)
{
    (void)state;
    const struct trace_range impossible[] = {
        {MEMORY, 0, 0, 1, TRACE_USE_READ},         {MEMORY, 4, 8, 0, TRACE_USE_READ},
        {MEMORY, 4, 0, 2, TRACE_USE_READ},         {MEMORY, 4, 0, 1, 99},
        {UINT64_MAX - 2, 4, 0, 1, TRACE_USE_READ}, {MEMORY, 4, UINT64_MAX / 2, 4, TRACE_USE_READ},
    };
    for (size_t i = 0; i < COUNT_OF(impossible); i++)
        assert_false(trace_range_is_sound(&impossible[i]));
    assert_true(trace_range_is_sound(&(struct trace_range){MEMORY, 4, 4, 2, TRACE_USE_WRITE}));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(random_programs_get_the_oracles_verdicts),
        TEST(an_address_that_is_given_out_again_starts_afresh),
        TEST(what_a_gpu_hides_raises_no_alarm),
        TEST(work_that_is_forgotten_is_listed),
        TEST(work_that_is_forgotten_but_ordered_is_not),
        TEST(a_wait_for_one_device_covers_what_it_awaited_on_another),
        TEST(streams_up_to_the_limit_are_followed),
        TEST(streams_past_the_limit_are_listed),
        TEST(forgotten_work_of_destroyed_streams_is_listed),
        TEST(processes_that_race_alike_relate_the_other_side_once),
        cmocka_unit_test(impossible_ranges_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
