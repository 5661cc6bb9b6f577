/* Reconvergence, waiting, and kernels that go wrong. */
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "tests/unit/engine/device.h"

#define ODD "and.b32 r1, t, 1; setp.eq.u32 p1, r1, 1;"

static void expect_words(size_t count, uint32_t for_even, uint32_t for_odd)
{
    for (size_t i = 0; i < count; i++)
        assert_int_equal(device.words[i], i % 2 ? for_odd : for_even);
}

static void lanes_meet_again_wherever_the_code_lies(void **state)
{
    (void)state;
    static const char *const bodies[] = {
        /* A branch placed after the point where it joins. */
        ODD "@p1 bra COLD; JOIN: activemask.b32 r9; bra DONE; COLD: add.u32 r2, r2, 1; bra JOIN;",
        /* A loop's exit placed inside the loop. */
        "mov.u32 r1, 0; LOOP: setp.lt.u32 p1, r1, t; @p1 bra MORE; activemask.b32 r9; bra DONE;"
        "MORE: add.u32 r1, r1, 1; bra LOOP;",
        /* An early continue: every trip starts with the whole warp. */
        ODD "mov.u32 r9, -1; mov.u32 r2, 0; LOOP: activemask.b32 r3; and.b32 r9, r9, r3;"
            "add.u32 r2, r2, 1; setp.eq.u32 p2, r2, 5; @p2 bra DONE; @p1 bra LOOP; not.b32 r4, r4; "
            "bra LOOP;",
        /* A loop with two entrances. */
        ODD "mov.u32 r2, 0; @p1 bra B; A: add.u32 r2, r2, 1; B: add.u32 r2, r2, 2;"
            "setp.lt.u32 p2, r2, t; @p2 bra A; activemask.b32 r9;",
        ODD "@p1 call f; activemask.b32 r9;",
        "rem.u32 r1, t, 3; T: .branchtargets A, B, A; brx.idx r1, T; B: not.b32 r2, r2; A: "
        "activemask.b32 r9;",
    };
    for (size_t i = 0; i < COUNT_OF(bodies); i++) {
        load_kernel(".func f() { ret; }", bodies[i]);
        run(1, 32);
        expect_words(32, 0xffffffff, 0xffffffff);
    }
}

static void an_early_return_does_not_keep_the_rest_apart(void **state)
{
    (void)state;
    load_kernel("", ODD "@!p1 bra JOIN; setp.eq.u32 p2, t, 31; @p2 ret; JOIN: activemask.b32 r9;");
    run(1, 32);
    expect_words(31, 0x7fffffff, 0x7fffffff);
}

static void collectives_meet_across_branches(void **state)
{
    (void)state;
    load_kernel("", ODD "@p1 bra B; shfl.sync.bfly.b32 r9, 10, 1, 31, -1; bra DONE;"
                        "B: shfl.sync.bfly.b32 r9, 20, 1, 31, -1;");
    run(1, 32);
    expect_words(32, 20, 10);
}

static void collectives_do_not_wait_for_the_exited(void **state)
{
    (void)state;
    load_kernel("", ODD
                "@p1 bra LATE; vote.sync.ballot.b32 r9, 1, -1; bar.sync 0; bra DONE; LATE: exit;");
    run(2, 64);
    expect_words(64, 0x55555555, 0);
}

static void each_member_mask_is_its_own_group(void **state)
{
    (void)state;
    static const struct {
        const char *code;
        uint32_t for_even, for_odd;
    } examples[] = {
        {"redux.sync.add.u32 r9, t, r2", 240, 256},
        {"sub.u32 r3, t, 4; redux.sync.min.s32 r9, r3, r2", (uint32_t)-4, (uint32_t)-3},
        {"sub.u32 r3, t, 4; redux.sync.min.u32 r9, r3, r2", 0, 1},
        {"redux.sync.or.b32 r9, t, r2", 30, 31},
        {"vote.sync.uni.pred p2, !p1, r2; selp.u32 r9, 1, 0, p2", 1, 1},
        {"min.u32 r3, t, 30; and.b32 r3, r3, 1; match.all.sync.b32 r9|p2, r3, r2", 0x55555555, 0},
    };
    for (size_t i = 0; i < COUNT_OF(examples); i++) {
        load_kernel("", text_of(ODD "shl.b32 r2, 0x55555555, r1; %s;", examples[i].code));
        run(1, 32);
        expect_words(32, examples[i].for_even, examples[i].for_odd);
    }
}

/* Thread 0 waits, in several ways, for the last thread of the last block. */
static void waits_make_progress(void **state)
{
    (void)state;
    static const char *const waits[] = {
        "ld.volatile.u32 r9, [base+4096];",
        "atom.or.b32 r9, [base+4096], 0;",
        "red.add.u32 [base+4100], 1; ld.acquire.gpu.u32 r9, [base+4096];",
        "ld.u32 r9, [base+4096];",
        "add.u32 r5, r5, 1; ld.u32 r9, [base+4096];",
    };
    static const uint32_t shapes[][2] = {{1, 2}, {1, 96}, {7, 1}};
    for (size_t i = 0; i < COUNT_OF(waits) * COUNT_OF(shapes); i++) {
        const uint32_t *shape = shapes[i % COUNT_OF(shapes)];
        load_kernel(
            "",
            text_of("mad.lo.u32 r1, %%ctaid.x, %%ntid.x, t; setp.ne.u32 p1, r1, 0; @p1 bra REST;"
                    "WAIT: %s setp.eq.u32 p2, r9, 0; @p2 bra WAIT;"
                    "REST: setp.eq.u32 p3, r1, %u; @p3 st.volatile.u32 [base+4096], 6; @p1 ret;",
                    waits[i / COUNT_OF(shapes)], shape[0] * shape[1] - 1));
        run(shape[0], shape[1]);
        assert_int_equal(device.words[0], 6);
    }
}

static void a_long_loop_is_not_a_deadlock(void **state)
{
    (void)state;
    load_kernel("", "LOOP: ld.volatile.u32 r1, [base+4096]; add.u32 r9, r9, 1; setp.lt.u32 p1, r9, "
                    "20000; @p1 bra LOOP;");
    run(2, 33);
    expect_words(33, 20000, 20000);
}

static void deadlocks_are_reported(void **state)
{
    (void)state;
    static const char *const examples[][2] = {
        {"setp.lt.u32 p1, t, 32; @p1 bar.sync 1; @!p1 bar.sync 2;", "barrier 1 waits for threads"},
        {"bar.sync 1, 96;", "barrier 1 waits for threads"},
        {ODD "@p1 bar.warp.sync -1; bar.sync 0;", "mask 0xffffffff comes"},
        {"L: bra L;", "loops for ever"},
        {"L: bar.sync 0; xor.b32 r1, r1, 1; bra L;", "loops for ever"},
        {"L: atom.exch.b32 r1, [base], 1; setp.ne.u32 p1, r1, 0; @p1 bra L;", "loops for ever"},
        {"L: st.volatile.u32 [base], 1; ld.volatile.u32 r1, [base]; setp.ne.u32 p1, r1, 0; @p1 bra "
         "L;",
         "loops for ever"},
    };
    for (size_t i = 0; i < COUNT_OF(examples); i++) {
        load_kernel("", examples[i][0]);
        expect_failure(3, 64, ENGINE_DEADLOCK, examples[i][1]);
    }
}

static void a_wait_that_counts_its_tries_is_given_up(void **state)
{
    (void)state;
    load_kernel(
        "", "L: add.u32 r9, r9, 1; ld.volatile.u32 r1, [base]; setp.eq.u32 p1, r1, 0; @p1 bra L;");
    expect_failure(1, 1, ENGINE_DEADLOCK, "loops for ever");
    /* Here the count could end the wait. */
    load_kernel("", "L: add.u64 d1, d1, 1; ld.volatile.u64 d2, [base]; sub.u64 d2, d2, 1; "
                    "setp.ne.u64 p1, d1, d2; @p1 bra L;");
    assert_false(launch_as((struct engine_launch){.spin_limit = 1000}));
    assert_int_equal(device.error.status, ENGINE_DEADLOCK);
    expect_message("keep polling");
}

static void waiting_for_a_block_that_cannot_be_resident_is_a_deadlock(void **state)
{
    (void)state;
    load_kernel("", "red.add.u32 [base+64], 1; L: ld.volatile.u32 r9, [base+64];"
                    "setp.lt.u32 p1, r9, %nctaid.x; @p1 bra L;");
    struct engine_launch one_a_multiprocessor = {.grid = {132}, .dynamic_shared_bytes = 200 << 10};
    assert_true(launch_as(one_a_multiprocessor));
    device.words[16] = 0;
    one_a_multiprocessor.grid[0]++;
    assert_false(launch_as(one_a_multiprocessor));
    assert_int_equal(device.error.status, ENGINE_DEADLOCK);
}

static void bad_accesses_end_the_launch(void **state)
{
    (void)state;
    static const struct {
        const char *code;
        enum engine_status status;
        const char *words;
    } examples[] = {
        {"st.u32 [own+262020], 1;", ENGINE_ILLEGAL_ADDRESS,
         "illegal write of 4 bytes at global address 0x100040000: st.u32 at PTX line 7, in thread "
         "(31,0,0) of block (0,0,0) of k"},
        {"ld.global.u32 r1, [own+-4];", ENGINE_ILLEGAL_ADDRESS, "thread (0,0,0)"},
        {"ld.global.u8 r1, [-1];", ENGINE_ILLEGAL_ADDRESS, "0xffffffffffffffff"},
        {"atom.add.u32 r1, [0], 1;", ENGINE_ILLEGAL_ADDRESS, "atomic access"},
        {"ld.u64 d1, [own];", ENGINE_MISALIGNED_ADDRESS, "thread (1,0,0)"},
        {"ld.v4.u32 {r1, r2, r3, r4}, [base+8];", ENGINE_MISALIGNED_ADDRESS, "16 bytes"},
        {".shared .b32 s[32]; st.shared.u32 [s+128], 1;", ENGINE_ILLEGAL_ADDRESS, "shared address"},
        {"cvta.shared.u64 d1, 0x100000; st.u32 [d1], 1;", ENGINE_ILLEGAL_ADDRESS, "shared address"},
        {".local .b32 l; st.local.u32 [l+4096], 1;", ENGINE_ILLEGAL_ADDRESS, "local address"},
        {"st.local.u32 [0], 1;", ENGINE_ILLEGAL_ADDRESS, "local address"},
        {"ld.param.u32 r1, [buffer+8];", ENGINE_ILLEGAL_ADDRESS, "param address"},
        {"P: .callprototype _ (); call base, (), P;", ENGINE_ILLEGAL_ADDRESS,
         "not a device function"},
        {"T: .branchtargets DONE; brx.idx t, T;", ENGINE_ILLEGAL_ADDRESS,
         "entry 1 of a table of 1"},
        {"call endless;", ENGINE_ILLEGAL_ADDRESS, "stack overflow"},
        {".param .b64 a; st.param.b64 [a], base; call free, (a);", ENGINE_ILLEGAL_ADDRESS,
         "not a live result of malloc"},
        {".param .b64 a; st.param.b64 [a], 8; call vprintf, (a, a);", ENGINE_ILLEGAL_ADDRESS,
         "printf"},
        {"trap;", ENGINE_TRAP, "trapped"},
    };
    for (size_t i = 0; i < COUNT_OF(examples); i++) {
        load_kernel(".func endless() { call endless; } .extern .func free(.param .b64 p);"
                    ".extern .func vprintf(.param .b64 f, .param .b64 a);",
                    examples[i].code);
        expect_failure(1, 32, examples[i].status, examples[i].words);
    }
}

static void an_inactive_lanes_address_does_not_matter(void **state)
{
    (void)state;
    load_kernel(".global .u32 other = 9;",
                ODD "selp.u64 d1, own, 1, p1; @p1 ld.u32 r9, [d1];"
                    "selp.u64 d1, other, own, p1; ld.u32 r2, [d1]; add.u32 r9, r9, r2;");
    for (size_t i = 0; i < 32; i++)
        device.words[i] = 100;
    run(1, 32);
    expect_words(32, 100, 109);
}

static void the_heap_runs_out_and_recovers(void **state)
{
    (void)state;
    load_kernel(
        ".extern .func (.param .b64 r) malloc(.param .b64 n); .extern .func free(.param .b64 p);",
        ".param .b64 a, r; st.param.b64 [a], 30; call (r), malloc, (a); ld.param.u64 d1, [r];"
        "setp.ne.u64 p1, d1, 0; vote.sync.ballot.b32 r9, p1, -1;" ODD
        "@p1 call free, (r); @!p1 call free, (r);"
        "st.param.b64 [a], 368; call (r), malloc, (a); ld.param.u64 d1, [r];"
        "setp.ne.u64 p1, d1, 0; vote.sync.ballot.b32 r2, p1, -1; mad.lo.u32 r9, r2, 256, r9;");
    assert_true(launch_as((struct engine_launch){.block = {32}, .heap_bytes = 8 * 48}));
    assert_int_equal(device.words[0], 0x1ff);
}

static void printf_never_hands_a_kernels_format_to_the_host(void **state)
{
    (void)state;
    load_kernel(".extern .func (.param .b32 r) vprintf(.param .b64 f, .param .b64 a);",
                ".param .b64 f, a; .param .b32 r; add.u64 d1, base, 64; st.param.b64 [f], d1;"
                "st.param.b64 [a], base; call (r), vprintf, (f, a); ld.param.u32 r9, [r];");
    memcpy(device.words, (uint32_t[]){4, 7}, 8);
    snprintf(device_bytes(device.address + 64), 64, "%s", "%n %2$d %*d %s %");
    FILE *capture = tmpfile();
    assert_non_null(capture);
    fflush(stdout);
    int saved = dup(STDOUT_FILENO);
    dup2(fileno(capture), STDOUT_FILENO);
    bool ran = launch(1, 1);
    fflush(stdout);
    dup2(saved, STDOUT_FILENO);
    close(saved);
    char printed[64] = {0};
    assert_true(pread(fileno(capture), printed, sizeof printed - 1, 0) > 0 && ran);
    fclose(capture);
    assert_string_equal(printed, "%n %2$d    7 (null) %");
    assert_int_equal(device.words[0], 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        DEVICE_TEST(lanes_meet_again_wherever_the_code_lies),
        DEVICE_TEST(an_early_return_does_not_keep_the_rest_apart),
        DEVICE_TEST(collectives_meet_across_branches),
        DEVICE_TEST(collectives_do_not_wait_for_the_exited),
        DEVICE_TEST(each_member_mask_is_its_own_group),
        DEVICE_TEST(waits_make_progress),
        DEVICE_TEST(a_long_loop_is_not_a_deadlock),
        DEVICE_TEST(deadlocks_are_reported),
        DEVICE_TEST(a_wait_that_counts_its_tries_is_given_up),
        DEVICE_TEST(waiting_for_a_block_that_cannot_be_resident_is_a_deadlock),
        DEVICE_TEST(bad_accesses_end_the_launch),
        DEVICE_TEST(an_inactive_lanes_address_does_not_matter),
        DEVICE_TEST(the_heap_runs_out_and_recovers),
        DEVICE_TEST(printf_never_hands_a_kernels_format_to_the_host),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
