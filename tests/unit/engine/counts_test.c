/* What the probes write. tests/test_engine.py compares whole kernels with hardware figures. */
#include "tests/unit/engine/device.h"

#define TILE ".shared .align 4 .b8 s[16384]; mov.u32 r8, s;"

static void expect_cost(const struct trace_site_counts *site, uint64_t actual, uint64_t ideal,
                        const char *what)
{
    if (site->actual != actual || site->ideal != ideal)
        fail_msg("%s: %d of an ideal %d, not %d of %d", what, (int)site->actual, (int)site->ideal,
                 (int)actual, (int)ideal);
}

static void sectors_and_strides(void **state)
{
    (void)state;
    static const struct {
        const char *offset; /* leaves the lane's in r1 */
        const char *load;
        uint64_t actual, ideal;
        int64_t stride;
    } examples[] = {
        {"mul.lo.u32 r1, t, 4;", "u32 r2", 4, 4, 4},
        {"mad.lo.u32 r1, t, 4, 4;", "u32 r2", 5, 4, 4},
        {"mad.lo.u32 r1, t, -128, 4096;", "u32 r2", 32, 4, -128},
        {"mov.u32 r1, 8;", "u64 d2", 1, 1, 0},
        {"mul.lo.u32 r1, t, 20; and.b32 r1, r1, 127;", "u32 r2", 4, 4, 20},
        {"mul.lo.u32 r1, t, t; shl.b32 r1, r1, 5;", "u8 r2", 32, 1, 0},
        {"mul.lo.u32 r1, t, 32;", "v4.u32 {r2, r3, r4, r5}", 32, 16, 32},
        {"and.b32 r1, t, 15; shr.u32 r2, t, 4; mad.lo.u32 r1, r1, 64, r2; shl.b32 r1, r1, 2;",
         "u32 r2", 16, 4, 256},
        {"and.b32 r1, t, 3; setp.ne.u32 p1, r1, 0; @p1 ret; mul.lo.u32 r1, t, 4;", "u32 r2", 4, 1,
         4},
    };
    for (size_t i = 0; i < COUNT_OF(examples); i++) {
        load_kernel("", text_of("%s mad.wide.u32 d1, r1, 1, base; ld.global.%s, [d1];",
                                examples[i].offset, examples[i].load));
        run(1, 32);
        const struct trace_site_counts *site = site_of(TRACE_SITE_GLOBAL_LOAD, 0);
        expect_cost(site, examples[i].actual, examples[i].ideal, examples[i].offset);
        assert_int_equal(site->stride, examples[i].stride);
        assert_int_equal(site->worst, examples[i].actual);
        assert_int_equal(device.metrics[TRACE_GLOBAL_LOAD_SECTORS], examples[i].actual);
        assert_int_equal(device.metrics[TRACE_GLOBAL_LOAD_BYTES], site->threads * site->lane_bytes);
    }
}

static void a_moving_pattern_is_measured_at_each_alignment(void **state)
{
    (void)state;
    load_kernel("", "mov.u64 d1, own; L: ld.u32 r1, [d1]; add.u64 d1, d1, 4; add.u32 r9, r9, 1;"
                    "setp.lt.u32 p1, r9, 16; @p1 bra L;");
    run(1, 32);
    expect_cost(site_of(TRACE_SITE_GLOBAL_LOAD, 0), 2 * 4 + 14 * 5, 16 * 4, "sliding");
}

static void an_atomics_lanes_do_not_share_an_address(void **state)
{
    (void)state;
    load_kernel("", "red.add.f32 [base], 1.0; red.add.f32 [own], 1.0;");
    run(1, 32);
    assert_int_equal(site_of(TRACE_SITE_GLOBAL_ATOMIC, 0)->actual, 32);
    assert_int_equal(site_of(TRACE_SITE_GLOBAL_ATOMIC, 1)->actual, 4);
    assert_int_equal(device.metrics[TRACE_GLOBAL_STORE_REQUESTS], 1);
}

static uint64_t reused_by_loads(const char *loads, unsigned stride)
{
    load_kernel("", text_of("mad.wide.u32 d1, t, %u, base; %s", stride, loads));
    run(3, 64);
    uint64_t reused = 0;
    for (size_t i = 0; i < device.site_count; i++)
        reused += device.sites[i].reused;
    return reused / 6;
}

static void excess_is_reused_only_if_other_bytes_are_read(void **state)
{
    (void)state;
    assert_int_equal(reused_by_loads("ld.u64 d2, [d1]; ld.u64 d2, [d1+8]; ld.u64 d2, [d1+16];", 24),
                     3 * 16);
    assert_int_equal(reused_by_loads("ld.u32 r1, [d1]; ld.u32 r1, [d1+4];", 1024), 2 * 28);
    assert_int_equal(reused_by_loads("ld.u32 r1, [d1]; ld.u32 r1, [d1];", 1024), 0);
    assert_int_equal(reused_by_loads("ld.u32 r1, [d1]; ld.u32 r1, [d1+32];", 1024), 0);
    assert_int_equal(reused_by_loads("ld.u32 r1, [d1]; st.u32 [d1+4], r1;", 1024), 0);
}

static void wavefronts(void **state)
{
    (void)state;
    static const struct {
        const char *offset;
        const char *access;
        uint64_t actual, ideal;
    } examples[] = {
        {"mul.lo.u32 r1, t, 1;", "ld.shared.u8 r2, [r1]", 1, 1},
        {"mul.lo.u32 r1, t, 8;", "ld.shared.u16 r2, [r1]", 2, 1},
        {"mul.lo.u32 r1, t, 128;", "st.shared.u32 [r1], 0", 32, 1},
        {"mul.lo.u32 r1, t, 132;", "st.shared.u32 [r1], 0", 1, 1},
        {"and.b32 r1, t, 16; shl.b32 r1, r1, 3;", "ld.shared.u32 r2, [r1]", 2, 1},
        {"mov.u32 r1, 0;", "ld.shared.u64 d2, [r1]", 1, 1},
        {"mov.u32 r1, 0;", "st.shared.u64 [r1], 0", 2, 2},
        {"mov.u32 r1, 0;", "ld.shared.v2.u64 {d2, d3}, [r1]", 2, 2},
        {"mul.lo.u32 r1, t, 32;", "ld.shared.v2.u64 {d2, d3}, [r1]", 8, 4},
        {"mul.lo.u32 r1, t, 128;",
         "cvta.shared.u64 d1, s; mad.wide.u32 d1, t, 128, d1; ld.u32 r2, [d1]", 32, 1},
    };
    for (size_t i = 0; i < COUNT_OF(examples); i++) {
        load_kernel(
            "", text_of(TILE "%s add.u32 r1, r1, r8; %s;", examples[i].offset, examples[i].access));
        run(1, 32);
        expect_cost(&device.sites[0], examples[i].actual, examples[i].ideal, examples[i].access);
    }
}

#define LOAD(offset) "ld.shared.u32 r2, [r1+" #offset "];"
#define STORE(offset) "st.shared.u32 [r1+" #offset "], 0;"
#define IF_BELOW(bound, code) "{ setp.ge.u32 p1, t, " #bound "; @p1 bra SKIP;" code "SKIP: }"

/* The requests are the LDS and STS instructions that ptxas 13.0 makes of such code for sm_90. */
static void neighbours_merge_as_in_ptxas(void **state)
{
    (void)state;
    static const struct {
        unsigned stride;
        const char *code;
        uint64_t requests, wavefronts;
    } examples[] = {
        {16, LOAD(4) LOAD(0) LOAD(12) LOAD(8), 1, 4},
        {48, LOAD(0) LOAD(4) LOAD(8) LOAD(12), 1, 4},
        {16, LOAD(4) LOAD(8) LOAD(12), 1, 4},
        {16, LOAD(4) LOAD(8), 2, 8},
        {16, LOAD(0) LOAD(12), 2, 8},
        {8, LOAD(0) LOAD(4) LOAD(8), 2, 4},
        {4, LOAD(0) LOAD(4) LOAD(8) LOAD(12), 4, 4},
        {16, LOAD(12) LOAD(16) LOAD(20) LOAD(24) LOAD(28) LOAD(32), 3, 12},
        {16, STORE(0) STORE(4) STORE(8) STORE(12), 1, 4},
        {16, STORE(0) STORE(4) STORE(8), 2, 8},
        {16, LOAD(0) LOAD(4) "st.shared.u32 [s], 0;" LOAD(8) LOAD(12), 3, 9},
        {16, LOAD(0) STORE(0) LOAD(4) STORE(4), 4, 16},
        {16, LOAD(0) LOAD(4) "st.global.u32 [own], 0;" LOAD(8) LOAD(12), 1, 4},
        {16, LOAD(0) LOAD(4) "shfl.sync.bfly.b32 r3, t, 1, 31, -1;" LOAD(8) LOAD(12), 1, 4},
        {16, LOAD(0) LOAD(4) "bar.warp.sync -1;" LOAD(8) LOAD(12), 2, 8},
        {16, LOAD(0) "add.u32 r1, r1, 1024;" LOAD(4), 2, 8},
        {16,
         "add.u32 r3, r1, 4; ld.shared.v2.u32 {r4, r5}, [r3+-4]; ld.shared.v2.u32 {r4, r5}, "
         "[r3+4];",
         1, 4},
        {16, LOAD(0) LOAD(4) IF_BELOW(8, "st.global.u32 [own], 0;") LOAD(8) LOAD(12), 1, 4},
        {16, LOAD(0) IF_BELOW(8, LOAD(4) LOAD(8) LOAD(12)), 1, 4},
        {16, IF_BELOW(8, LOAD(0) LOAD(4)) IF_BELOW(8, LOAD(8) LOAD(12)), 2, 2},
        {8, IF_BELOW(16, LOAD(0)) IF_BELOW(16, LOAD(4)), 2, 2},
        {8, LOAD(0) IF_BELOW(8, "st.shared.u32 [s], 0;") LOAD(4), 3, 5},
        {8, STORE(0) IF_BELOW(8, "st.global.u32 [own], 0;") STORE(4), 2, 4},
        {8, LOAD(0) "AGAIN: add.u32 r9, r9, 1; setp.lt.u32 p1, r9, t; @p1 bra AGAIN;" LOAD(4), 2,
         4},
        {8, "ld.volatile.shared.u32 r2, [r1]; ld.volatile.shared.u32 r2, [r1+4];", 2, 4},
        {4, "ld.shared.u16 r2, [r1]; ld.shared.u16 r2, [r1+2];", 1, 1},
        {4, "ld.shared.u8 r2, [r1]; ld.shared.u8 r2, [r1+1];", 2, 2},
    };
    for (size_t i = 0; i < COUNT_OF(examples); i++) {
        load_kernel(
            "", text_of(TILE "mad.lo.u32 r1, t, %u, r8; %s", examples[i].stride, examples[i].code));
        run(1, 32);
        const uint64_t *metrics = device.metrics;
        uint64_t requests =
            metrics[TRACE_SHARED_LOAD_REQUESTS] + metrics[TRACE_SHARED_STORE_REQUESTS];
        uint64_t passes =
            metrics[TRACE_SHARED_LOAD_WAVEFRONTS] + metrics[TRACE_SHARED_STORE_WAVEFRONTS];
        if (requests != examples[i].requests || passes != examples[i].wavefronts)
            fail_msg("%s: %d requests, %d wavefronts", examples[i].code, (int)requests,
                     (int)passes);
    }
}

static void a_generic_access_counts_in_each_space_that_it_reaches(void **state)
{
    (void)state;
    load_kernel("", TILE "cvta.shared.u64 d1, s; setp.lt.u32 p1, t, 8; selp.u64 d1, d1, own, p1;"
                         "ld.u32 r1, [d1]; red.add.u32 [d1], 1;"
                         ".local .b32 l; st.local.u32 [l], 1; .param .b32 a; st.param.b32 [a], 1;");
    run(1, 32);
    assert_int_equal(site_of(TRACE_SITE_SHARED_LOAD, 0)->threads, 8);
    assert_int_equal(site_of(TRACE_SITE_GLOBAL_LOAD, 0)->threads, 24);
    assert_int_equal(device.metrics[TRACE_GLOBAL_LOAD_SECTORS], 3);
    assert_int_equal(device.metrics[TRACE_GLOBAL_ATOMIC_REQUESTS], 1);
    assert_int_equal(device.metrics[TRACE_SHARED_ATOMIC_REQUESTS], 1);
    assert_int_equal(device.metrics[TRACE_LOCAL_STORE_REQUESTS], 1);
}

#define WORK "add.f64 d2, d2, d2;"

static void idle_lanes_are_charged_to_the_branch_that_parted_them(void **state)
{
    (void)state;
    load_kernel("", "setp.lt.u32 p1, t, 8; setp.lt.u32 p2, t, 2; @p2 add.u32 r1, r1, 1;"
                    "@!p1 bra OTHERS; @!p2 bra DONE;" WORK WORK
                    "bra DONE; OTHERS:" WORK WORK WORK WORK WORK);
    run(1, 64);
    const struct trace_site_counts *outer = site_of(TRACE_SITE_BRANCH, 0),
                                   *inner = site_of(TRACE_SITE_BRANCH, 1);
    assert_int_equal(outer->requests, 2);
    assert_int_equal(outer->divergent, 1);
    assert_int_equal(outer->idle_lanes, 4 * 24 + 5 * 8);
    assert_int_equal(inner->threads, 8);
    assert_int_equal(inner->idle_lanes, 3 * 6);

    const uint64_t *metrics = device.metrics;
    assert_int_equal(metrics[TRACE_BRANCHES], 3);
    assert_int_equal(metrics[TRACE_DIVERGENT_BRANCHES], 2);
    assert_int_equal(metrics[TRACE_WARP_INSTRUCTIONS], 2 * 15 + 4);
    assert_int_equal(metrics[TRACE_THREAD_INSTRUCTIONS],
                     34 * 32 - outer->idle_lanes - inner->idle_lanes);
    assert_int_equal(metrics[TRACE_THREAD_INSTRUCTIONS] -
                         metrics[TRACE_THREAD_INSTRUCTIONS_PREDICATED_ON],
                     62 + 8 + 2);
    assert_int_equal(metrics[TRACE_FP64_THREAD_INSTRUCTIONS], 2 * 2 + 5 * 56);
}

static void lanes_that_left_a_loop_are_idle_and_missing_ones_are_not(void **state)
{
    (void)state;
    load_kernel("", "L: setp.lt.u32 p1, r9, t; add.u32 r9, r9, 1; @p1 bra L;");
    run(1, 20);
    assert_int_equal(site_of(TRACE_SITE_BRANCH, 0)->divergent, 19);
    assert_int_equal(site_of(TRACE_SITE_BRANCH, 0)->idle_lanes, 3 * (19 * 20 / 2));
}

static void counts_are_written_at_doubling_intervals_and_add_up(void **state)
{
    (void)state;
    load_kernel("", "");
    for (int i = 0; i < 7; i++)
        run(1, 32);
    assert_true(launch_as((struct engine_launch){.count = false}));
    assert_int_equal(device.kernel_records, 3);
    assert_int_equal(device.launches, 4);
    engine_module_write_counts(device.module, &device_recorder);
    engine_module_write_counts(device.module, &device_recorder);
    assert_int_equal(device.kernel_records, 4);
    assert_int_equal(device.metrics[TRACE_GLOBAL_STORE_SECTORS], 7 * 4);
    assert_int_equal(site_of(TRACE_SITE_GLOBAL_STORE, 3)->requests, 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        DEVICE_TEST(sectors_and_strides),
        DEVICE_TEST(a_moving_pattern_is_measured_at_each_alignment),
        DEVICE_TEST(excess_is_reused_only_if_other_bytes_are_read),
        DEVICE_TEST(an_atomics_lanes_do_not_share_an_address),
        DEVICE_TEST(wavefronts),
        DEVICE_TEST(neighbours_merge_as_in_ptxas),
        DEVICE_TEST(a_generic_access_counts_in_each_space_that_it_reaches),
        DEVICE_TEST(idle_lanes_are_charged_to_the_branch_that_parted_them),
        DEVICE_TEST(lanes_that_left_a_loop_are_idle_and_missing_ones_are_not),
        DEVICE_TEST(counts_are_written_at_doubling_intervals_and_add_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
