/* Blocks on several threads, loads in groups, rest, and launches that never end. */
#include <string.h>

#include "tests/unit/engine/device.h"

/* Long enough that helpers join in, and of a length that differs from block to block. */
#define WORK                                                                                       \
    "mul.lo.u32 r1, %ctaid.x, 37; rem.u32 r1, r1, 400; WORK: sub.u32 r1, r1, 1;"                   \
    "setp.gt.s32 p1, r1, -200; @p1 bra WORK;"
#define OWN_BLOCK "mad.lo.u32 r2, %ctaid.x, %ntid.x, t; mad.wide.u32 own, r2, 4, base;"

enum {
    BLOCKS = 600,
    COUNTER = BUFFER_BYTES / 4 - 1,
};

static bool launch_on(unsigned threads, uint32_t block_size)
{
    struct settings settings = {.cpu_threads = threads};
    return launch_as((struct engine_launch){
        .grid = {BLOCKS}, .block = {block_size}, .count = true, .settings = &settings});
}

static void atomics_keep_the_order_of_blocks(void **state)
{
    (void)state;
    for (unsigned threads = 1; threads <= 7; threads += 3) {
        load_kernel("", WORK OWN_BLOCK "atom.add.u32 r9, [base+262140], 1;");
        assert_true(launch_on(threads, 40));
        for (uint32_t i = 0; i < BLOCKS * 40; i++)
            assert_int_equal(device.words[i], i);
    }
}

static void counts_do_not_depend_on_the_threads(void **state)
{
    (void)state;
    static struct device counted[2];
    for (size_t i = 0; i < 2; i++) {
        load_kernel(".shared .b32 s[4096];", WORK OWN_BLOCK
                    "rem.u32 r3, %ctaid.x, 9; mul.lo.u32 r3, r3, t; mad.wide.u32 d1, r3, 4, base;"
                    "ld.global.u32 r4, [d1+200000]; ld.global.u32 r5, [d1+200004];"
                    "mad.lo.u32 r6, r3, 4, s; st.shared.u32 [r6], 1;"
                    "setp.lt.u32 p2, t, r3; @p2 bra DONE; membar.gl;");
        assert_true(launch_on(i ? 5 : 1, 64));
        counted[i] = device;
    }
    assert_memory_equal(counted[0].metrics, counted[1].metrics, sizeof device.metrics);
    assert_true(counted[0].site_count >= 6);
    for (size_t i = 0; i < counted[0].site_count; i++)
        counted[1].sites[i].kernel = counted[0].sites[i].kernel;
    assert_memory_equal(counted[0].sites, counted[1].sites, sizeof device.sites);
}

static void the_earliest_fault_ends_the_launch(void **state)
{
    (void)state;
    load_kernel("", WORK OWN_BLOCK "setp.ge.u32 p2, %ctaid.x, 300; @p2 trap; mov.u32 r9, 5;");
    assert_false(launch_on(6, 32));
    expect_message("of block (300,0,0)");
    for (size_t i = 0; i < (size_t)300 * 32; i++)
        assert_int_equal(device.words[i], 5);
}

static void blocks_that_wait_for_later_ones_go_on_after_helpers_began(void **state)
{
    (void)state;
    load_kernel(
        "", WORK OWN_BLOCK
        "add.u32 r9, r2, 1; setp.eq.u32 p2, %ctaid.x, 590; @p2 red.add.u32 [base+262140], 1;"
        "rem.u32 r3, %ctaid.x, 200; setp.ne.u32 p3, r3, 150; @p3 bra DONE;"
        "L: ld.acquire.gpu.u32 r4, [base+262140]; setp.eq.u32 p4, r4, 0; @p4 bra L;");
    assert_true(launch_on(4, 32));
    for (uint32_t i = 0; i < BLOCKS * 32; i++)
        assert_int_equal(device.words[i], i + 1);
    assert_int_equal(device.words[COUNTER], 32);
}

static void a_deadlock_is_found_on_several_threads(void **state)
{
    (void)state;
    load_kernel("", WORK "setp.ne.u32 p3, %ctaid.x, 333; @p3 ret;"
                         "L: ld.volatile.u32 r4, [base]; setp.eq.u32 p4, r4, 0; @p4 bra L;");
    assert_false(launch_on(4, 32));
    assert_int_equal(device.error.status, ENGINE_DEADLOCK);
    expect_message("of block (333,0,0)");
}

static void endless_loops_are_told_from_long_ones(void **state)
{
    (void)state;
    load_kernel("", "L: add.u64 d1, d1, 1; st.u64 [base], d1; bra L;");
    expect_failure(1, 1, ENGINE_DEADLOCK, "no way out");
    load_kernel("", "L: st.u32 [own], 3; setp.lt.u32 p1, t, 99; @p1 bra L;");
    expect_failure(1, 32, ENGINE_DEADLOCK, "loops for ever");
    load_kernel("", "L: ld.u32 r1, [own]; add.u32 r9, r9, 7; setp.lt.u32 p1, r1, 99; @p1 bra L;");
    expect_failure(1, 32, ENGINE_DEADLOCK, "loops for ever");
    load_kernel("", "mov.u64 d1, %globaltimer; add.u64 d1, d1, 20000000;"
                    "L: mov.u64 d2, %globaltimer; setp.lt.u64 p1, d2, d1; @p1 bra L;");
    run(1, 1);
    load_kernel(".func f(.param .b32 n) { .reg .b32 v; .reg .pred q; ld.param.u32 v, [n];"
                "setp.eq.u32 q, v, 5000; @q exit; ret; }",
                ".param .b32 a; mov.u32 r1, 0; L: add.u32 r1, r1, 1; st.u32 [own], r1;"
                "st.param.u32 [a], r1; call f, (a); bra L;");
    run(1, 1);
    assert_int_equal(device.words[0], 5000);
}

static void a_timeout_ends_what_cannot_be_proved_endless(void **state)
{
    (void)state;
    load_kernel("", "mov.u64 d1, 0; L: add.u64 d1, d1, 2; setp.ne.u64 p1, d1, 1; @p1 bra L;");
    struct settings settings = {.cpu_threads = 3, .launch_timeout = 0.01};
    assert_false(launch_as((struct engine_launch){.grid = {9}, .settings = &settings}));
    expect_message("--launch-timeout");
}

#define TILE                                                                                       \
    ".shared .align 16 .b32 s[256]; mad.lo.u32 r1, t, 4, s; st.shared.u32 [r1], t; bar.sync 0;"

static void grouped_loads_read_what_single_ones_would(void **state)
{
    (void)state;
    static const struct {
        const char *loads;
        uint32_t for_thread_17;
    } examples[] = {
        {"ld.shared.u32 r2, [r1+8]; ld.shared.u32 r3, [r1]; ld.shared.u32 r4, [r1+64];", 69},
        /* The base changes on the way, by arithmetic or by a load. */
        {"ld.shared.u32 r2, [r1]; ld.shared.u32 r3, [r1+4]; add.u32 r1, r1, 40;"
         "ld.shared.u32 r4, [r1+8];",
         64},
        {"ld.shared.u32 r2, [r1]; ld.shared.u32 r3, [r1+4]; ld.shared.u32 r1, [r1+8];"
         "mad.lo.u32 r1, r1, 8, s; ld.shared.u32 r4, [r1];",
         73},
        /* Each half of the warp reads one address. */
        {"and.b32 r1, r1, -64; ld.shared.u32 r2, [r1]; ld.shared.u32 r3, [r1+4];"
         "ld.shared.u32 r4, [r1+12];",
         52},
        {"and.b32 r1, r1, -8; ld.shared.v2.u32 {r2, r5}, [r1]; ld.shared.v2.u32 {r5, r3}, [r1+8];"
         "ld.shared.v2.u32 {r4, r5}, [r1+16];",
         55},
    };
    for (size_t i = 0; i < COUNT_OF(examples); i++) {
        load_kernel("", text_of(TILE "setp.gt.u32 p1, t, 99; @p1 ret; %s add.u32 r9, r2, r3;"
                                     "add.u32 r9, r9, r4;",
                                examples[i].loads));
        run(2, 256);
        assert_int_equal(device.words[17], examples[i].for_thread_17);
    }
}

static void grouped_loads_are_counted_and_checked_one_by_one(void **state)
{
    (void)state;
    load_kernel("", TILE "and.b32 r2, t, 31; shr.u32 r5, t, 7; shl.b32 r2, r2, r5;"
                         "mad.lo.u32 r1, r2, 4, s; ld.shared.u32 r2, [r1];"
                         "ld.shared.u32 r3, [r1+128]; ld.shared.u32 r4, [r1+256];");
    run(3, 256);
    for (size_t i = 0; i < 3; i++) {
        assert_int_equal(site_of(TRACE_SITE_SHARED_LOAD, i)->requests, 3 * 8);
        assert_int_equal(site_of(TRACE_SITE_SHARED_LOAD, i)->actual, 3 * (4 + 4 * 2));
    }
    load_kernel("", TILE "ld.shared.u32 r2, [r1]; ld.shared.u32 r3, [r1+4];"
                         "ld.shared.u32 r4, [r1+65536];");
    expect_failure(1, 32, ENGINE_ILLEGAL_ADDRESS, "shared address 0x10400");
}

static unsigned gaps;

static void count_gap(enum trace_gap_scope scope, const char *what, const char *why,
                      const char *remedy)
{
    (void)scope, (void)what, (void)why;
    gaps += strstr(remedy, "--rest-after never") != NULL;
}

/* Of 20 launches of a kernel with so many statements, with so many different arguments. */
static uint64_t watched_launches(unsigned rest_after, uint32_t trips, unsigned arguments)
{
    load_kernel("", text_of("mov.u32 r1, %u; L: add.u32 r9, r9, 1; setp.lt.u32 p1, r9, r1;"
                            "@p1 bra L;",
                            trips));
    struct recorder recorder = device_recorder;
    recorder.gap = count_gap;
    gaps = 0;
    struct settings settings = {.cpu_threads = 1, .rest_after = rest_after};
    for (unsigned i = 0; i < 20; i++) {
        uint64_t address = device.address + 4ULL * (i % arguments);
        struct engine_launch request = {.grid = {1, 1, 1},
                                        .block = {32, 1, 1},
                                        .arguments = (void *[]){&address},
                                        .count = true,
                                        .settings = &settings};
        device.words[i % arguments] = 0;
        assert_true(engine_run(engine_module_kernel(device.module, "k"), &request, &recorder,
                               &device.error));
        assert_int_equal(device.words[i % arguments], trips);
    }
    engine_module_write_counts(device.module, &recorder);
    return device.launches;
}

static void probes_rest_only_in_costly_repeats(void **state)
{
    (void)state;
    assert_int_equal(watched_launches(5, 300000, 1), 5 + 2);
    assert_int_equal(gaps, 1);
    assert_int_equal(watched_launches(5, 300000, 4), 20);
    assert_int_equal(watched_launches(0, 300000, 1), 20);
    assert_int_equal(watched_launches(5, 1000, 1), 20);
    assert_int_equal(gaps, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        DEVICE_TEST(atomics_keep_the_order_of_blocks),
        DEVICE_TEST(counts_do_not_depend_on_the_threads),
        DEVICE_TEST(the_earliest_fault_ends_the_launch),
        DEVICE_TEST(blocks_that_wait_for_later_ones_go_on_after_helpers_began),
        DEVICE_TEST(a_deadlock_is_found_on_several_threads),
        DEVICE_TEST(endless_loops_are_told_from_long_ones),
        DEVICE_TEST(a_timeout_ends_what_cannot_be_proved_endless),
        DEVICE_TEST(grouped_loads_read_what_single_ones_would),
        DEVICE_TEST(grouped_loads_are_counted_and_checked_one_by_one),
        DEVICE_TEST(probes_rest_only_in_costly_repeats),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
