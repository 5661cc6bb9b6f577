/* Seeded kernels, each run with every fast path on, with each one off, and with all off. What they
 * compute, the defects, the counts and the footprint must be the same. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "emulator/checks/footprints/footprint.h"
#include "emulator/engine/module/module.h"
#include "tests/unit/engine/device.h"
#include "trace/kernel_defects.h"
#include "trace/sharing_defects.h"

static uint64_t seed;
static char body[12 << 10];
static size_t body_length;

static uint32_t below(uint32_t limit)
{
    seed = seed * 6364136223846793005U + 1442695040888963407U;
    return (seed >> 33) % limit;
}

#define ONE_OF(...)                                                                                \
    (const char *[]){__VA_ARGS__}[below(sizeof(const char *[]){__VA_ARGS__} / sizeof(char *))]
#define ADD(...)                                                                                   \
    (body_length += snprintf(body + body_length, sizeof body - body_length, __VA_ARGS__))

struct outcome {
    struct device device;
    uint32_t words[BUFFER_BYTES / 4];
    struct footprint footprint;
    bool has_ended_well, saturates;
};

static struct engine_launch shape;

static void run_without(unsigned paths, unsigned threads, struct outcome *outcome)
{
    assert_true(body_length < sizeof body);
    load_kernel(".file 1 \"k.cu\"\n.shared .align 16 .b8 few[256], s[16384]; .global .align 64 .b8 "
                "other[65536];",
                body);
    device.module->disabled_fast_paths = paths;
    free(outcome->footprint.ranges);
    outcome->footprint = (struct footprint){0};
    struct settings settings = {.cpu_threads = threads, .skips_bad_accesses = true};
    struct engine_launch launch = shape;
    launch.settings = &settings;
    launch.footprint = &outcome->footprint;
    launch.count = true;
    outcome->saturates = !(paths & FAST_SATURATION);
    outcome->has_ended_well = launch_as(launch);
    /* These are only the numbers of other records. */
    for (size_t i = 0; i < device.site_count; i++)
        device.sites[i].place = device.sites[i].kernel = 0;
    outcome->device = device;
    memcpy(outcome->words, device.words, sizeof outcome->words);
}

static bool is_race(const struct trace_defect *defect)
{
    return defect->kind >= TRACE_DEFECT_RACE &&
           defect->kind < TRACE_DEFECT_HARMLESS_RACE + TRACE_DISTANCES;
}

/* Races are judged and counted by pairs of records, and a record may stand for any number of
 * threads. So beside stores of unequal values, those of equal ones may not show. */
static bool is_covered(const struct trace_defect *defect, const struct device *by)
{
    bool is_harmless = is_race(defect) && defect->kind >= TRACE_DEFECT_HARMLESS_RACE;
    uint64_t harmful =
        defect->kind - is_harmless * (TRACE_DEFECT_HARMLESS_RACE - TRACE_DEFECT_RACE);
    for (const struct trace_defect *at = by->defects; at < by->defects + by->defect_count; at++)
        if ((at->kind == defect->kind || at->kind == harmful) &&
            at->at.instruction == defect->at.instruction &&
            at->other.instruction == defect->other.instruction &&
            (is_race(at) || (at->count == defect->count && at->address == defect->address)))
            return true;
    return false;
}

static bool races_at(const struct device *in, uint64_t instruction)
{
    for (const struct trace_defect *at = in->defects; at < in->defects + in->defect_count; at++)
        if (is_race(at) &&
            (at->at.instruction == instruction || at->other.instruction == instruction))
            return true;
    return false;
}

/* Saturation changes which of a byte's many readers or atomics stand for the rest, and so one side
 * of a race. */
static bool are_covered(const struct outcome *of, const struct outcome *by)
{
    const struct trace_defect *at = of->device.defects, *end = at + of->device.defect_count;
    for (; at < end; at++) {
        bool keeps_a_side = races_at(&by->device, at->at.instruction) ||
                            races_at(&by->device, at->other.instruction);
        if (is_race(at) && (of->saturates || by->saturates) ? !keeps_a_side
                                                            : !is_covered(at, &by->device))
            return false;
    }
    return true;
}

static const char *difference(const struct outcome *a, const struct outcome *b)
{
    if (a->has_ended_well != b->has_ended_well || memcmp(a->words, b->words, sizeof a->words) != 0)
        return "results";
    if (memcmp(a->device.metrics, b->device.metrics, sizeof device.metrics) != 0 ||
        memcmp(a->device.sites, b->device.sites, sizeof device.sites) != 0)
        return "counts";
    if (a->footprint.count != b->footprint.count ||
        (a->footprint.count && memcmp(a->footprint.ranges, b->footprint.ranges,
                                      a->footprint.count * sizeof *a->footprint.ranges) != 0))
        return "footprints";
    return are_covered(a, b) && are_covered(b, a) ? NULL : "defects";
}

static struct outcome fast, slow;

static void print_defects(const char *title, const struct device *of)
{
    for (const struct trace_defect *at = of->defects; at < of->defects + of->defect_count; at++)
        fprintf(stderr, "%s: kind %lu, instructions %lu and %lu, address %lx, %lu times\n", title,
                at->kind, at->at.instruction, at->other.instruction, at->address, at->count);
}

static void expect_alike(unsigned paths, unsigned threads)
{
    run_without(paths, threads, &slow);
    const char *what = difference(&fast, &slow);
    if (!what)
        return;
    fprintf(stderr, "%s\n", body);
    print_defects("with", &fast.device);
    print_defects("without", &slow.device);
    fail_msg("The %s differ without paths %#x, on %u threads, for %u blocks of %u", what, paths,
             threads, shape.grid[0], shape.block[0]);
}

static void expect_alike_without_each(unsigned paths)
{
    run_without(FAST_SATURATION, 1, &fast);
    expect_alike(0, 1);
    expect_alike(UINT32_MAX, 1);
    for (; paths; paths &= paths - 1)
        expect_alike((paths & -paths) | FAST_SATURATION, 1);
}

/* r1 is the thread's number in the grid. The statement leaves an index in r2. */
static void add_index(bool is_shared, unsigned style)
{
    const char *own = is_shared ? "t" : "r1";
    if (style == 0)
        ADD("mov.u32 r2, %s;", own);
    else if (style == 1)
        ADD("mul.lo.u32 r2, %s, 197; and.b32 r2, r2, 511;", own);
    else if (style == 2)
        ADD("add.u32 r2, %s, %u;", own, 1 + below(40));
    else if (style == 3)
        ADD("mul.lo.u32 r2, %s, %s; and.b32 r2, r2, 1023;", own, ONE_OF("2", "3", "16"));
    else if (style == 4)
        ADD("mul.lo.u32 r2, %s, 2654435761; shr.u32 r2, r2, %u;", own, 22 + below(8));
    else if (style == 5)
        ADD("xor.b32 r2, %s, %u;", own, 1U << below(7));
    else if (style == 6)
        ADD("shr.u32 r2, %s, %u;", own, 1 + below(8));
    else
        ADD("add.u32 r2, %s, %u;", own, is_shared ? 4050 : 65500);
}

struct habits {
    unsigned style, size, operation;
};

/* Most accesses of a kernel are alike, or nearly every kernel would race at once. */
static void add_access(bool is_shared, struct habits usual)
{
    static const char *const types[] = {"u8", "u16", "u32", "v2.u32", "v4.u32"};
    static const char *const values[] = {"r9", "r9", "r9", "{r9, r3}", "{r9, r3, r4, r5}"};
    unsigned operation = below(2) ? usual.operation : below(7);
    unsigned size = operation >= 4 ? 2 : below(5) ? usual.size : below(5);
    const char *space = is_shared ? "shared" : "global";
    add_index(is_shared, below(4) ? usual.style : below(8));
    if (is_shared)
        ADD("mad.lo.u32 r2, r2, %u, %s; cvt.u64.u32 d1, r2;", 1U << size, below(8) ? "s" : "few");
    else
        ADD("mad.wide.u32 d1, r2, %u, %s;", 1U << size, below(6) ? "base" : "d2");
    const char *guard = below(3) ? "" : ONE_OF("@p1", "@!p1", "@p2", "@p3");
    ADD(".loc 1 %zu 1\n", body_length);
    if (operation < 2)
        ADD("%s ld.%s.%s %s, [d1];", guard, space, types[size], values[size]);
    else if (operation < 4)
        ADD("%s st.%s.%s [d1], %s;", guard, space, types[size], values[size]);
    else if (operation == 4)
        ADD("%s red.%s.add.u32 [d1], 1;", guard, space);
    else if (operation == 5)
        ADD("%s atom.%s.%s.u32 r9, [d1], t;", guard, space, ONE_OF("add", "max", "cta.add"));
    else
        ADD("%s %s;", guard, ONE_OF("ld.volatile.u32 r9, [own]", "add.u32 r9, r9, r1"));
    ADD("\n");
}

static void make_accesses(bool is_shared)
{
    struct habits usual = {below(2) ? below(2) : below(7), below(2) ? 2 : below(5), below(6)};
    shape = (struct engine_launch){.grid = {1 + below(4)}, .block = {24 + 8 * below(14)}};
    body_length = 0;
    ADD("mad.lo.u32 r1, %%ctaid.x, %%ntid.x, t; mad.wide.u32 own, r1, 4, base;"
        "add.u64 own, own, 131072; mov.u64 d2, other; mov.u32 r3, 0; mov.u32 r4, 0; mov.u32 r5, t;"
        "setp.lt.u32 p1, t, %u; and.b32 r2, t, 1; setp.eq.u32 p2, r2, 0;"
        "setp.eq.u32 p3, %%ctaid.x, 0; mov.u32 r8, %u; AGAIN:\n",
        below(70), 1 + below(2));
    for (unsigned count = 2 + below(5); count > 0; count--) {
        add_access(is_shared, usual);
        if (below(3) == 0)
            ADD("%s;", ONE_OF("bar.sync 0", "bar.sync 0", "bar.sync 0", "bar.warp.sync -1",
                              "membar.gl", "@p2 bar.warp.sync 0x55555555"));
    }
    ADD("sub.u32 r8, r8, 1; setp.ne.u32 p4, r8, 0; @p4 bra AGAIN;");
}

static unsigned rounds(void)
{
    const char *text = getenv("FAST_PATH_ROUNDS");
    return text ? strtoul(text, NULL, 10) : 600;
}

static void compare_accesses(bool is_shared, unsigned paths)
{
    unsigned racing = 0, overrunning = 0;
    for (unsigned round = 0; round < rounds(); round++) {
        seed = round;
        make_accesses(is_shared);
        expect_alike_without_each(paths);
        assert_true(fast.has_ended_well);
        bool races = false, overruns = false;
        for (size_t i = 0; i < fast.device.defect_count; i++) {
            races |= is_race(&fast.device.defects[i]);
            overruns |= fast.device.defects[i].kind == TRACE_DEFECT_OUTSIDE;
        }
        racing += races;
        overrunning += overruns;
    }
    assert_in_range(racing, rounds() / 5, rounds() * 4 / 5);
    assert_in_range(overrunning, rounds() / 50, rounds() / 2);
}

static void global_accesses_give_the_same_findings(void **state)
{
    (void)state;
    compare_accesses(false, FAST_CELLS | FAST_MUTING | FAST_FOOTPRINTS | FAST_LONE_ACCESSES);
}

static void shared_accesses_give_the_same_findings(void **state)
{
    (void)state;
    compare_accesses(true, FAST_OWNERS | FAST_MUTING | FAST_DEFERRAL | FAST_LOAD_GROUPS);
}

/* Two warps meet, or one waits for the other, or some of a warp's lanes meet. */
static void add_meeting(unsigned id)
{
    unsigned first = below(4), second = (first + 1 + below(3)) % 4;
    const char *lanes = ONE_OF("0x0000ffff", "0x00ffff00", "0xffff0000", "0xffffffff");
    ADD("setp.eq.u32 p1, r4, %u; setp.eq.u32 p2, r4, %u;", first, second);
    if (below(4))
        ADD("@p1 bar.%s %u, 64; @p2 bar.sync %u, 64;\n", ONE_OF("arrive", "sync"), id, id);
    else
        ADD("and.b32 r2, %%lanemask_eq, %s; setp.ne.and.u32 p1, r2, 0, p1; @p1 bar.warp.sync %s;\n",
            lanes, lanes);
}

/* A few threads read or add to one word, and a last one writes it. */
static void partial_barriers_leave_the_same_races(void **state)
{
    (void)state;
    shape = (struct engine_launch){.grid = {1}, .block = {128}};
    unsigned racing = 0;
    for (unsigned round = 0; round < 4 * rounds(); round++) {
        seed = round;
        body_length = 0;
        ADD("shr.u32 r4, t, 5; st.shared.u32 [few], 0; bar.sync 0;\n");
        const char *use =
            ONE_OF("ld.shared.u32 r3, [few]; add.u32 r9, r9, r3", "red.shared.add.u32 [few], 1");
        for (unsigned id = 1, left = 3 + below(2); left > 0; left--) {
            ADD(".loc 1 %zu 1\nsetp.eq.u32 p3, t, %u; @p3 %s;\n", body_length, 4 + 8 * below(16),
                left > 1 ? use : "st.shared.u32 [few], t");
            for (unsigned count = left == 2 ? 2 + below(7) : below(2); count > 0; count--)
                add_meeting(id++);
        }
        expect_alike_without_each(FAST_DEFERRAL);
        assert_true(fast.has_ended_well);
        bool races = false;
        for (size_t i = 0; i < fast.device.defect_count; i++)
            races |= is_race(&fast.device.defects[i]) &&
                     fast.device.defects[i].kind < TRACE_DEFECT_HARMLESS_RACE;
        racing += races;
    }
    assert_in_range(racing, rounds(), 7 * rounds() / 2);
}

/* On r1 to r6, d1 to d3 and p1 to p3; r7 and d4 live within a few statements. */
static void add_arithmetic(void)
{
    unsigned r = 1 + below(6), a = 1 + below(6), b = 1 + below(6);
    unsigned d = 1 + below(3), e = 1 + below(3), p = 1 + below(3), q = 1 + below(3);
    const char *rounding = ONE_OF("rn", "rn", "rm", "rz");
    switch (below(14)) {
    case 0:
        ADD("%s r%u, r%u, r%u;",
            ONE_OF("add.u32", "sub.u32", "mul.lo.u32", "min.s32", "max.s32", "and.b32", "or.b32",
                   "xor.b32", "shl.b32", "shr.u32", "shr.s32"),
            r, a, b);
        break;
    case 1:
        ADD("and.b32 r7, r%u, 127; %s d%u, d%u, r7;", a, ONE_OF("shl.b64", "shr.u64"), d, e);
        break;
    case 2:
        ADD("%s d4, d%u, d%u; add.u64 d%u, d4, 77;",
            ONE_OF("add.u64", "sub.u64", "and.b64", "or.b64", "xor.b64"), d, e, q);
        break;
    case 3:
        ADD("mul.wide.%s d%u, r%u, r%u;", ONE_OF("u32", "s32"), d, a, b);
        break;
    case 4:
        ADD("%s d%u, r%u;", ONE_OF("cvt.u64.u32", "cvt.s64.s32"), d, a);
        break;
    case 5:
        ADD("%s.%s.f32 r%u, r%u, r%u;", ONE_OF("add", "sub", "mul"), rounding, r, a, b);
        break;
    case 6:
        ADD("and.b32 r7, r%u, 0xbfffffff; fma.%s.f32 r%u, r7, r7, r%u;", a, rounding, r, b);
        break;
    case 7:
        ADD("cvt.rn.f64.s32 d4, r%u; %s.%s.f64 d4, d4, d%u; fma.rn.f64 d%u, d4, d%u, 0.5;", a,
            ONE_OF("add", "sub", "mul"), rounding, e, d, q);
        ADD("setp.nan.f64 p0, d%u, d%u; selp.b64 d%u, 5, d%u, p0;", d, d, d, d);
        break;
    case 8:
        ADD("setp.%s p%u, r%u, r%u;",
            ONE_OF("eq.u32", "ne.u32", "lt.s32", "ge.s32", "lt.u32", "le.u32", "eq.f32", "neu.f32",
                   "lt.f32", "geu.f32", "le.f32"),
            p, a, b);
        break;
    case 9:
        ADD("%s.pred p%u, p%u, p%u;", ONE_OF("and", "or", "xor"), p, q, e);
        break;
    case 10:
        ADD("selp.b32 r%u, r%u, r%u, p%u; selp.b64 d%u, d%u, -3, p%u;", r, a, b, p, d, e, q);
        break;
    case 11:
        ADD("mov.b32 r%u, r%u; mov.b64 d%u, d%u;", r, a, d, e);
        break;
    case 12:
        ADD("mov.b32 r%u, %s;", r, ONE_OF("0x7f800000", "0x7fc00001", "1", "33", "0x80000000"));
        break;
    default:
        ADD("mad.lo.u32 r%u, r%u, 1664525, r%u;", r, a, b);
    }
}

static void arithmetic_gives_the_same_results(void **state)
{
    (void)state;
    shape = (struct engine_launch){.grid = {1}, .block = {45}};
    for (unsigned round = 0; round < rounds(); round++) {
        seed = round;
        body_length = 0;
        for (unsigned i = 1; i <= 6; i++)
            ADD("mad.lo.u32 r%u, t, %u, %u;", i, below(UINT32_MAX) >> below(30), below(UINT32_MAX));
        for (unsigned i = 1; i <= 3; i++)
            ADD("mul.wide.s32 d%u, r%u, r4; setp.lt.u32 p%u, r%u, r5;", i, i, i, i);
        ADD("and.b32 r8, t, %u; AGAIN:\n", below(4));
        for (unsigned part = 0; part < 5; part++) {
            if (below(2))
                ADD("@p%u bra SKIP%u;", 1 + below(3), part);
            for (unsigned count = below(8); count > 0; count--)
                add_arithmetic();
            ADD("SKIP%u:\n", part);
        }
        ADD("sub.u32 r8, r8, 1; setp.ge.s32 p4, r8, 0; @p4 bra AGAIN; mad.wide.u32 d5, t, 64, base;"
            "selp.u32 r8, 1, 0, p1; selp.u32 r0, 2, 0, p2; selp.u32 r9, 4, 0, p3;"
            "st.v4.u32 [d5+256], {r1, r2, r3, r4}; st.v4.u32 [d5+272], {r5, r6, r8, r0};"
            "st.v2.u64 [d5+288], {d1, d2}; st.u64 [d5+304], d3;");
        expect_alike_without_each(FAST_COPIES | FAST_COMPILED_CODE);
        assert_true(fast.has_ended_well);
    }
    load_kernel("", body);
    run(1, 1);
    assert_non_null(engine_module_kernel(device.module, "k")->compiled.run);
}

/* Leaves a number in r2 that a block's threads, a warp's or none need agree on. */
static void add_choice(unsigned limit)
{
    ADD("shr.u32 r2, %s; mad.lo.u32 r2, r2, %u, r3; rem.u32 r2, r2, %u;",
        ONE_OF("r1, 0", "r1, 3", "t, 5", "t, 5", "t, 10", "t, 10", "r9, 7"), 1 + below(9), limit);
}

static void add_action(void)
{
    ADD(".loc 1 %zu 1\n", body_length);
    /* The first two put the lanes' company and the warps' order in the result. */
    ADD("%s; mad.lo.u32 r9, r9, 31, r2;\n",
        ONE_OF("activemask.b32 r2", "atom.shared.add.u32 r2, [few], 1", "bar.sync 0",
               "xor.b32 r2, r9, t", "xor.b32 r2, r9, r1", "add.u32 r2, r2, r3",
               "mad.lo.u32 r2, t, 4, s; st.shared.u32 [r2], r9",
               "mad.lo.u32 r2, t, 4, s; ld.shared.u32 r2, [r2+4]"));
}

/* A loop's trips are counted down in r5, r6 or r7, by its depth, and those of all in r3. */
static void add_control(unsigned depth)
{
    for (unsigned count = 1 + below(2); count > 0; count--) {
        size_t label = body_length;
        unsigned kind = depth < 3 ? below(8) : 0;
        if (kind < 2) {
            add_action();
            continue;
        }
        add_choice(kind < 5 || below(4) || depth ? 2 + below(3) : 400);
        ADD("setp.eq.u32 p1, r2, 0; .loc 1 %zu 1\n", label);
        if (kind == 2 && depth) {
            ADD("@p1 bra DONE;");
        } else if (kind < 5) {
            ADD("@%sp1 bra ELSE%zu;", ONE_OF("", "!"), label);
            add_control(depth + 1);
            ADD("bra END%zu; ELSE%zu:\n", label, label);
            if (below(2))
                add_control(depth + 1);
            ADD("END%zu:\n", label);
        } else {
            ADD("mov.u32 r%u, r2; LOOP%zu:\n", 5 + depth, label);
            add_control(depth + 1);
            ADD("add.u32 r3, r3, 1; sub.u32 r%u, r%u, 1; setp.ge.s32 p1, r%u, 0; @p1 bra LOOP%zu;",
                5 + depth, 5 + depth, 5 + depth, label);
        }
    }
}

static void control_flow_gives_the_same_order_and_counts(void **state)
{
    (void)state;
    unsigned ended_well = 0;
    for (unsigned round = 0; round < rounds(); round++) {
        seed = round;
        shape = (struct engine_launch){.grid = {1 + below(2)}, .block = {16 + 16 * below(7)}};
        body_length = 0;
        ADD("mad.lo.u32 r1, %%ctaid.x, %%ntid.x, t; mad.wide.u32 own, r1, 4, base; mov.u32 r3, 0;"
            "mov.u32 r2, 0; st.shared.u32 [few], 0; bar.sync 0;");
        add_control(0);
        expect_alike_without_each(FAST_COMPILED_CODE | FAST_OWNERS | FAST_MUTING);
        ended_well += fast.has_ended_well;
    }
    assert_in_range(ended_well, rounds() * 3 / 4, rounds());
}

/* Enough requests for the maps, with gaps, in several chunks and sheets. */
static void long_walks_leave_the_same_footprint(void **state)
{
    (void)state;
    for (unsigned round = 0; round < rounds() / 4; round++) {
        seed = round;
        shape = (struct engine_launch){.grid = {1 + below(12)}, .block = {32 + 8 * below(9)}};
        body_length = 0;
        ADD("mad.lo.u32 r1, %%ctaid.x, %%ntid.x, t; mov.u32 r8, %u; AGAIN:\n", 1 + below(12));
        for (unsigned count = 1 + below(3); count > 0; count--) {
            static const char *const loads[] = {"u8 r3", "u16 r3", "u32 r3", "u64 d3",
                                                "v2.u64 {d3, d4}"};
            unsigned shift = below(COUNT_OF(loads));
            ADD("mad.lo.u32 r2, r1, %s, %u; rem.u32 r2, r2, %u; mad.wide.u32 d1, r2, %u, base;"
                "ld.global.%s, [d1];\n",
                ONE_OF("1", "1", "1", "2", "0", "7919"), below(9000),
                (BUFFER_BYTES >> shift) - below(2) * below(9000), 1U << shift, loads[shift]);
        }
        ADD("add.u32 r1, r1, %u; sub.u32 r8, r8, 1; setp.ne.u32 p4, r8, 0; @p4 bra AGAIN; ret;",
            shape.grid[0] * shape.block[0] + below(2) * below(5000));
        run_without(0, 1, &fast);
        expect_alike(FAST_FOOTPRINTS, 1);
        assert_true(fast.has_ended_well && fast.footprint.count > 0);
    }
}

/* Sums of floats show any change in the order. Some kernels also read what they add to, or stop for
 * an atomic in the middle of the others. */
static void late_atomics_keep_the_order_of_blocks(void **state)
{
    (void)state;
    shape = (struct engine_launch){.grid = {400}, .block = {64}};
    for (unsigned round = 0; round < rounds() / 25; round++) {
        seed = round;
        body_length = 0;
        ADD("mad.lo.u32 r1, %%ctaid.x, %%ntid.x, t; mov.u64 own, other; mov.u32 r8, 3;"
            "rem.u32 r6, %%ctaid.x, %u; setp.eq.u32 p3, r6, 0; AGAIN:\n",
            2 + below(40));
        for (unsigned count = 1 + below(3); count > 0; count--) {
            ADD("mad.lo.u32 r2, r1, 2654435761, r8; cvt.rn.f32.u32 r3, r2; shr.u32 r2, r2, %u;"
                "mad.wide.u32 d1, r2, 8, base; cvt.f64.f32 d3, r3;",
                19 + below(12)); /* clear of the words at 150000 */
            ADD("%s;\n", ONE_OF("red.global.add.f32 [d1], r3", "atom.add.f32 r4, [d1], r3",
                                "red.add.f64 [d1+131072], d3", "red.global.xor.b32 [d1+4], r1",
                                "red.global.inc.u32 [d1], 77",
                                "selp.b32 r3, 0x7e000000, r3, p3; red.add.f32 [d1], r3"));
        }
        ADD("sub.u32 r8, r8, 1; setp.ne.u32 p4, r8, 0; @p4 bra AGAIN; mad.wide.u32 d2, r1, 4, "
            "base;");
        ADD("mul.lo.u32 r2, r1, %s; rem.u32 r2, r2, 25600; mad.wide.u32 d4, r2, 2, own;"
            "st.u16 [d4], r1; ld.u16 r5, [d4];",
            ONE_OF("1", "9973", "17011"));
        if (round % 3 == 0)
            ADD("setp.lt.u32 p1, %%ctaid.x, 350; @p1 ret; red.add.u32 [d2+150000], r1;"
                "ld.u32 r4, [d2+150000]; add.u32 r4, r4, 1; st.u32 [d2+150000], r4;");
        ADD("ret;");
        run_without(0, 1, &fast);
        for (unsigned threads = 2; threads <= 5; threads += 3) {
            run_without(0, threads, &slow);
            assert_memory_equal(fast.words, slow.words, sizeof fast.words);
            assert_memory_equal(fast.device.metrics, slow.device.metrics, sizeof device.metrics);
            for (size_t i = 0; i < slow.device.defect_count; i++)
                assert_true(!is_race(&slow.device.defects[i]));
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        DEVICE_TEST(global_accesses_give_the_same_findings),
        DEVICE_TEST(shared_accesses_give_the_same_findings),
        DEVICE_TEST(partial_barriers_leave_the_same_races),
        DEVICE_TEST(arithmetic_gives_the_same_results),
        DEVICE_TEST(control_flow_gives_the_same_order_and_counts),
        DEVICE_TEST(long_walks_leave_the_same_footprint),
        DEVICE_TEST(late_atomics_keep_the_order_of_blocks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
