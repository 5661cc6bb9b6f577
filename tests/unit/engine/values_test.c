/* Results of single instructions at their edges, worked out from the PTX ISA's definitions. */
#include <fenv.h>
#include <string.h>

#include "tests/unit/engine/device.h"

/* The code leaves its result in r0, h0, d0 or p0, whichever it names first. */
struct example {
    const char *code;
    uint64_t expected;
};

static const char *widening_for(const char *code)
{
    for (const char *at = strstr(code, "0"); at; at = strstr(at + 1, "0")) {
        if (at - code < 2 || !strchr(" {|", at[-2]))
            continue;
        if (at[-1] == 'r')
            return "cvt.u64.u32 d0, r0;";
        if (at[-1] == 'h')
            return "cvt.u64.u16 d0, h0;";
        if (at[-1] == 'p')
            return "selp.u64 d0, 1, 0, p0;";
    }
    return "";
}

/* A full warp and a partial one take different routes through every handler. */
static void check(const struct example *examples, size_t count)
{
    size_t failures = 0;
    for (const struct example *example = examples; example < examples + count; example++) {
        load_kernel("", text_of("%s; %s mad.wide.u32 d9, t, 8, base; st.u64 [d9+1024], d0;",
                                example->code, widening_for(example->code)));
        const uint64_t *results = device_bytes(device.address + 1024);
        bool ran = launch(1, 35);
        if (ran && results[7] == example->expected && results[34] == example->expected)
            continue;
        print_error("%s: 0x%llx, not 0x%llx %s\n", example->code, (unsigned long long)results[7],
                    (unsigned long long)example->expected, ran ? "" : device.error.message);
        failures++;
    }
    assert_int_equal(failures, 0);
}

static void integer_arithmetic(void **state)
{
    (void)state;
    static const struct example examples[] = {
        {"add.s32 r0, 0x7fffffff, 1", 0x80000000},
        {"add.sat.s32 r0, 0x7fffffff, 1", 0x7fffffff},
        {"sub.sat.s32 r0, -0x7fffffff, 5", 0x80000000},
        {"sub.u16 h0, 1, 2", 0xffff},
        {"sub.s64 d0, 1, 0x100000000", 0xffffffff00000001},
        {"mul.hi.s32 r0, -2, 3", 0xffffffff},
        {"mul.hi.u32 r0, -2, 3", 2},
        {"mul.hi.s16 h0, -300, 300", 0xfffe},
        {"mul.hi.u64 d0, -1, -1", 0xfffffffffffffffe},
        {"mul.hi.s64 d0, -1, -1", 0},
        {"mul.wide.s16 r0, -300, 300", (uint32_t)-90000},
        {"mul.wide.u16 r0, 0xffff, 0xffff", 0xfffe0001},
        {"mul.wide.s32 d0, -2, 0x7fffffff", 0xffffffff00000002},
        {"mad.lo.s64 d0, 0x100000000, 3, -1", 0x2ffffffff},
        {"mad.hi.u32 r0, 0x80000000, 6, 1", 4},
        {"mad.hi.sat.s32 r0, 0x7fffffff, 0x7fffffff, 0x7fffffff", 0x7fffffff},
        {"mul24.lo.s32 r0, 0x1ffffff, 5", (uint32_t)-5},
        {"mad24.hi.u32 r0, 0xffffff, 0xffffff, 1", 0xfffffe01},
        {"div.s32 r0, -7, 2", (uint32_t)-3},
        {"div.s16 h0, -7, 2", 0xfffd},
        {"div.s32 r0, 0x80000000, -1", 0x80000000},
        {"div.s64 d0, 0x8000000000000000, -1", 0x8000000000000000},
        {"div.u32 r0, 5, 0", 0xffffffff},
        {"rem.s32 r0, -7, 2", 0xffffffff},
        {"rem.s32 r0, 0x80000000, -1", 0},
        {"rem.u64 d0, -1, 10", 5},
        {"abs.s32 r0, 0x80000000", 0x80000000},
        {"abs.s16 h0, -5", 5},
        {"neg.s64 d0, 1", UINT64_MAX},
        {"min.s16 h0, -1, 1", 0xffff},
        {"min.u32 r0, -1, 1", 1},
        {"max.s64 d0, -1, 1", 1},
        {"max.relu.s32 r0, -1, -5", 0},
        {"sad.s32 r0, -3, 4, 10", 17},
        {"dp4a.s32.u32 r0, 0x01ff0203, 0x04ff0506, 100", (uint32_t)(100 + 18 + 10 - 255 + 4)},
        {"dp2a.hi.u32.s32 r0, 0x00020003, 0xff050000, 0", 13},
        {"add.cc.u32 r1, -1, 1; addc.u32 r0, 5, 0", 6},
        {"add.cc.u64 d1, -1, 1; addc.cc.u64 d1, -1, 0; addc.u64 d0, 0, 0", 1},
        {"sub.cc.u32 r1, 0, 1; subc.u32 r0, 5, 0", 4},
        {"sub.cc.u32 r1, 1, 1; subc.u32 r0, 5, 0", 5},
        {"mad.lo.cc.u32 r1, -1, -1, -1; madc.hi.u32 r0, -1, -1, 0", 0xffffffff},
    };
    check(examples, COUNT_OF(examples));
}

static void constant_expressions(void **state)
{
    (void)state;
    static const struct example examples[] = {
        {"add.s32 r0, (1 << 4) | 3, -(8 / 2) * 0b10 + 010", 19},
        {"mov.u64 d0, -16 >> 2", (uint64_t)-4},
        {"mov.u64 d0, 0xffffffffffffffff >> 60", 15},
        {"mov.u64 d0, ~0 >> 60", 15},
        {"mov.u64 d0, (.u64)-1 >> 60", 15},
        {"mov.u64 d0, (.s64)~0 >> 60", UINT64_MAX},
        {"mov.u64 d0, -16 / 2U", 0x7ffffffffffffff8},
        {"mov.u64 d0, -7 % 4", 1},
        {"mov.u64 d0, -1 < 1 && -1 > 1U", 1},
        {"mov.u64 d0, 2 <= 1 || 1 >= 2 || 1 != 1", 0},
        {"mov.u64 d0, !1 ? 5 : 2 == 2 ? 6 : 7", 6},
    };
    check(examples, COUNT_OF(examples));
}

static void forms_of_inline_assembly(void **state)
{
    (void)state;
    static const struct example examples[] = {
        {"mul .hi .u32 r0, -2, 3", 2},
        {".global .u32 cell = 5; ld.global .L2::128B.u32 r0, [cell]", 5},
        {"{ .const .u32 cell = 6; } { .const .u32 cell = 7; ld.const.u32 r0, [cell]; }", 7},
    };
    check(examples, COUNT_OF(examples));
}

static void bit_operations(void **state)
{
    (void)state;
    static const struct example examples[] = {
        {"shl.b32 r0, 1, 32", 0},
        {"shl.b16 h0, 1, 16", 0},
        {"shl.b64 d0, 1, 63", 0x8000000000000000},
        {"shr.s32 r0, 0x80000000, 100", 0xffffffff},
        {"shr.u32 r0, -1, 32", 0},
        {"shr.s16 h0, 0x8000, 4", 0xf800},
        {"mov.u32 r1, 64; shr.s64 d0, -5, r1", UINT64_MAX},
        {"add.u16 h1, 0xffff, 3; shr.b16 h0, h1, 1", 1},
        {"shf.l.wrap.b32 r0, 0x80000000, 1, 33", 3},
        {"shf.r.clamp.b32 r0, 1, 7, 40", 7},
        {"popc.b64 r0, -1", 64},
        {"clz.b32 r0, 0", 32},
        {"clz.b64 r0, 1", 63},
        {"bfind.s32 r0, -1", 0xffffffff},
        {"bfind.s32 r0, -9", 3},
        {"bfind.shiftamt.u64 r0, 2", 62},
        {"brev.b32 r0, 6", 0x60000000},
        {"bfe.s32 r0, 0xf0, 4, 4", 0xffffffff},
        {"bfe.u32 r0, 0xf0000000, 28, 10", 15},
        {"bfe.s32 r0, 0x80000000, 40, 1", 0xffffffff},
        {"bfe.s64 d0, -1, 3, 0", 0},
        {"bfi.b32 r0, 0xff, 0x12345678, 28, 8", 0xf2345678},
        {"bfi.b64 d0, 7, 5, 32, 32", 0x700000005},
        {"bmsk.clamp.b32 r0, 4, 40", 0xfffffff0},
        {"bmsk.wrap.b32 r0, 33, 2", 6},
        {"szext.wrap.s32 r0, 0x1f8, 8", 0xfffffff8},
        {"fns.b32 r0, 0xaaaaaaaa, 3, 2", 5},
        {"fns.b32 r0, 0xaaaaaaaa, 2, -1", 1},
        {"prmt.b32 r0, 0x33221100, 0xf7665544, 0xf470", 0xff44f700},
        {"prmt.b32.b4e r0, 0x33221100, 0x77665544, 1", 0x66770011},
        {"lop3.b32 r0, 0xf0, 0xcc, 0xaa, 0x96", 0x96},
        {"cnot.b32 r0, 0", 1},
        {"mov.pred p1, 1; xor.pred p0, p1, 0", 1},
        {"mov.u16 h1, 1; add.u16 h2, 0xffff, 3; mov.b64 d0, {h2, h1, h2, h1}", 0x0001000200010002},
        {"mov.b64 {_, r0}, 0x1234567800000000", 0x12345678},
        {"mov.b32 {h1, h0}, 0x12345678", 0x1234},
    };
    check(examples, COUNT_OF(examples));
}

static void float_arithmetic(void **state)
{
    (void)state;
    static const struct example examples[] = {
        {"add.rn.f32 r0, 1.0, 0f33800000", 0x3f800000},
        {"add.rp.f32 r0, 1.0, 0f00000001", 0x3f800001},
        {"add.rz.f32 r0, 1.0, 0f80000001", 0x3f7fffff},
        {"add.rm.f32 r0, 1.0, -1.0", 0x80000000},
        {"add.rp.f32 r1, 1.0, 1.0; add.f32 r0, 1.0, 0f00000001", 0x3f800000},
        {"add.ftz.f32 r0, 0f00400000, 0f00400000", 0},
        {"mul.ftz.f32 r0, 0f80800000, 0.5", 0x80000000},
        {"mul.f32 r0, 0f00800000, 0.5", 0x00400000},
        {"mul.rz.f32 r0, 1e30, 1e30", 0x7f7fffff},
        {"mul.f32 r0, 0f7f800000, 0.0", 0x7fffffff},
        {"add.sat.f32 r0, 0f7fc00000, 1.0", 0},
        {"add.sat.f32 r0, 0.75, 0.75", 0x3f800000},
        {"fma.rn.f32 r0, 0f3f800001, 0f3f800001, 0fbf800002", 0x28800000},
        {"fma.rm.f64 d0, 0d3ff0000000000001, -0d3ff0000000000001, 0.0", 0xbff0000000000003},
        {"div.rn.f32 r0, 1.0, 3.0", 0x3eaaaaab},
        {"div.rz.f32 r0, 1.0, 3.0", 0x3eaaaaaa},
        {"div.approx.f32 r0, 1e38, 1e38", 0},
        {"div.full.f32 r0, 1e38, 1e38", 0x3f800000},
        {"rcp.rp.f64 d0, 3.0", 0x3fd5555555555556},
        {"rcp.approx.ftz.f64 d0, 3.0", 0x3fd5555500000000},
        {"sqrt.rp.f32 r0, 2.0", 0x3fb504f4},
        {"sqrt.rn.f32 r0, -1.0", 0x7fffffff},
        {"sqrt.rn.f64 d0, 2.0", 0x3ff6a09e667f3bcd},
        {"rsqrt.approx.f32 r0, 0f80000000", 0xff800000},
        {"ex2.approx.f32 r0, -140.0", 0x200},
        {"ex2.approx.ftz.f32 r0, -140.0", 0},
        {"lg2.approx.f32 r0, 0.0", 0xff800000},
        {"min.f32 r0, 0.0, 0f80000000", 0x80000000},
        {"max.f32 r0, 0f80000000, 0.0", 0},
        {"max.f32 r0, 0f7fc00000, 2.0", 0x40000000},
        {"min.f32 r0, 2.0, 0f7fc00000", 0x40000000},
        {"max.NaN.f32 r0, 0f7fc00000, 2.0", 0x7fffffff},
        {"max.f64 d0, 0d7ff8000000000000, -2.0", 0xc000000000000000},
        {"copysign.f32 r0, -1.0, 2.0", 0xc0000000},
    };
    check(examples, COUNT_OF(examples));
}

static void half_arithmetic(void **state)
{
    (void)state;
    static const struct example examples[] = {
        {"add.f16 h0, 0x3c00, 0x1000", 0x3c00},
        {"add.f16 h0, 0x3c01, 0x1000", 0x3c02},
        {"add.f16x2 r0, 0x7bff0001, 0x7bff0001", 0x7c000002},
        {"add.ftz.f16 h0, 0x0001, 0x0001", 0},
        {"sub.f16 h0, 0x7c00, 0x7c00", 0x7fff},
        {"mul.sat.f16 h0, 0x4000, 0x4000", 0x3c00},
        {"fma.rn.relu.f16 h0, 0x4000, 0xc000, 0x3c00", 0},
        {"fma.rn.bf16 h0, 0x3f88, 0x3f88, 0x0001", 0x3f91},
        {"fma.rn.bf16 h0, 0x3f88, 0x3f88, 0", 0x3f90},
        {"min.f16x2 r0, 0x7e000000, 0x3c008000", 0x3c008000},
        {"max.NaN.bf16 h0, 0x7fc0, 0x3f80", 0x7fff},
        {"neg.bf16x2 r0, 0x3f80bf80", 0xbf803f80},
        {"set.lt.f16x2.f16x2 r0, 0x3c004000, 0x40003c00", 0x3c000000},
        {"set.eq.u32.f16x2 r0, 0x7e003c00, 0x7e003c00", 0x0000ffff},
        {"setp.gt.f16x2 p1|p0, 0x40000000, 0x3c003c00", 1},
    };
    check(examples, COUNT_OF(examples));
}

static void comparisons(void **state)
{
    (void)state;
    static const struct example examples[] = {
        {"setp.lt.s16 p0, -1, 1", 1},
        {"setp.lt.u64 p0, -1, 1", 0},
        {"setp.hs.u32 p0, 1, 1", 1},
        {"setp.le.s32 p0, 2, 1", 0},
        {"add.u16 h1, 0xffff, 1; setp.eq.b16 p0, h1, 0", 1},
        {"setp.ne.f32 p0, 0f7fc00000, 1.0", 0},
        {"setp.neu.f32 p0, 0f7fc00000, 1.0", 1},
        {"setp.equ.f64 p0, 1.0, 2.0", 0},
        {"setp.ge.f32 p0, 0f7fc00000, 1.0", 0},
        {"setp.geu.f32 p0, 0f7fc00000, 1.0", 1},
        {"setp.ltu.f32 p0, 1.0, 1.0", 0},
        {"setp.leu.f32 p0, 1.0, 1.0", 1},
        {"setp.gtu.f64 p0, 2.0, 1.0", 1},
        {"setp.num.f32 p0, 0f7fc00000, 1.0", 0},
        {"setp.eq.ftz.f32 p0, 0f00000001, 0.0", 1},
        {"mov.pred p1, 0; setp.eq.and.s32 p1|p0, 1, 2, !p1", 1},
        {"set.gt.f32.s32 r0, 2, 1", 0x3f800000},
        {"slct.u32.f32 r0, 1, 2, 0f80000000", 1},
        {"slct.u64.s32 d0, 1, 2, -1", 2},
        {"testp.subnormal.f32 p0, 0f00000001", 1},
        {"testp.finite.f64 p0, 0d7ff0000000000000", 0},
    };
    check(examples, COUNT_OF(examples));
}

static void conversions(void **state)
{
    (void)state;
    static const struct example examples[] = {
        {"cvt.s64.s8 d0, 0x180", 0xffffffffffffff80},
        {"cvt.s8.u32 r0, 0x180", 0xffffff80},
        {"cvt.u64.s32 d0, -1", UINT64_MAX},
        {"cvt.s64.u32 d0, -1", 0xffffffff},
        {"mov.u64 d1, 0x1ffffffff; cvt.s64.s32 d0, d1", UINT64_MAX},
        {"cvt.sat.u8.s32 r0, -5", 0},
        {"cvt.sat.s16.u32 h0, -5", 0x7fff},
        {"cvt.sat.s32.s64 r0, -0x100000000", 0x80000000},
        {"cvt.rni.s32.f32 r0, 2.5", 2},
        {"cvt.rmi.s32.f32 r0, -0.5", 0xffffffff},
        {"cvt.rpi.u32.f64 r0, 0.1", 1},
        {"cvt.rzi.s32.f32 r0, 3e9", 0x7fffffff},
        {"cvt.rzi.s32.f32 r0, -3e9", 0x80000000},
        {"cvt.rzi.u32.f32 r0, -1.5", 0},
        {"cvt.rzi.s8.f32 r0, -1000.0", 0xffffff80},
        {"cvt.rzi.u64.f64 d0, 1e30", UINT64_MAX},
        {"cvt.rzi.u64.f32 d0, 0f5f000000", 0x8000000000000000},
        {"cvt.rzi.s32.f32 r0, 0f7fc00000", 0},
        {"cvt.rzi.s32.f64 r0, 0d7ff8000000000000", 0x80000000},
        {"cvt.rzi.u64.f32 d0, 0f7fc00000", 0x8000000000000000},
        {"cvt.rn.f32.u32 r0, -1", 0x4f800000},
        {"cvt.rz.f32.u32 r0, -1", 0x4f7fffff},
        {"cvt.rm.f32.u32 r0, 0", 0},
        {"cvt.rm.f64.u32 d0, 0", 0},
        {"cvt.rm.f64.u64 d0, 0", 0},
        {"cvt.rm.f32.s32 r0, -16777217", 0xcb800001},
        {"cvt.rz.f64.u64 d0, -1", 0x43efffffffffffff},
        {"cvt.rp.f32.u64 r0, 0x8000000000000001", 0x5f000001},
        {"cvt.rz.f32.f64 r0, 1e300", 0x7f7fffff},
        {"cvt.rn.ftz.f32.f64 r0, 1e-40", 0},
        {"cvt.rni.f32.f32 r0, -0.5", 0x80000000},
        {"cvt.sat.f32.f32 r0, 7.0", 0x3f800000},
        {"cvt.f32.f16 r0, 0x0001", 0x33800000},
        {"cvt.rn.f16.f32 h0, 65520.0", 0x7c00},
        {"cvt.rz.f16.f32 h0, 1e10", 0x7bff},
        {"cvt.rm.f16.f64 h0, -1e-30", 0x8001},
        {"cvt.rn.f16.f64 h0, 1e300", 0x7c00},
        {"cvt.rn.satfinite.f16.f32 h0, -1e10", 0xfbff},
        {"cvt.rn.bf16.u64 h0, 0x8080000000000001", 0x5f01},
        {"cvt.rn.f16x2.f32 r0, 1.0, 2.0", 0x3c004000},
        {"cvt.rn.relu.bf16x2.f32 r0, -1.0, 1.0", 0x00003f80},
        {"cvt.rni.f16.f16 h0, 0x3e00", 0x4000},
        {"cvt.rna.tf32.f32 r0, 0f3f801000", 0x3f802000},
    };
    check(examples, COUNT_OF(examples));
}

static void packed_integers(void **state)
{
    (void)state;
    static const struct example examples[] = {
        {"vadd4.u32.u32.u32 r0, 0xff017f80, 0x02010180, 0", 0x01028000},
        {"vadd4.s32.s32.s32.sat r0, 0xff017f80, 0x02010180, 0", 0x01027f80},
        {"vsub2.u32.u32.u32.sat r0, 0x00010005, 0x00020003, 0", 2},
        {"vavrg2.s32.s32.s32 r0, 0xfffe0001, 0xffff0002, 0", 0xfffe0002},
        {"vabsdiff4.u32.u32.u32.add r0, 0xff000102, 0x00ff0201, 1000", 1512},
        {"vabsdiff2.s32.s32.s32 r0, 0x80000001, 0x7fffffff, 0", 0xffff0002},
        {"vset4.s32.u32.lt r0, 0xff000102, 0x00000201, 0", 0x01000100},
        {"vmax4.u32.u32.u32 r0, r9.b0123, 0x01020304, 0", 0x01020304},
        {"mov.b32 r1, 0x04030201; vmin4.u32.u32.u32 r0.b20, r1.b0123, r1.b3210, -1", 0xff02ff01},
        {"mov.b32 r1, 0x80ff0000; vadd.s32.s32.u32 r0, r1.b3, r1.b2", 127},
        {"vadd.u32.u32.u32.sat r0, -1, 5", 0xffffffff},
        {"vsub.s32.s32.s32.sat r0.b1, -200, 100, 0x11223344", 0x11228044},
        {"vabsdiff.s32.s32.s32.max r0, 3, -4, -9", 7},
        {"vshl.u32.u32.u32.clamp.add r0, 3, 4, 1", 49},
        {"vshr.s32.s32.u32.clamp r0, -8, 40", 0xffffffff},
        {"vshr.u32.u32.u32.wrap r0, 8, 33", 4},
        {"add.u16x2 r0, 0x0001ffff, 0x00010002", 0x00020001},
        {"min.s16x2 r0, 0x0001ffff, 0x80000002", 0x8000ffff},
        {"max.s16x2.relu r0, 0x0001ffff, 0x8000fffe", 0x00010000},
        {"cvt.pack.sat.s16.s32 r0, 40000, -3", 0x7ffffffd},
        {"cvt.pack.sat.u8.s32.b32 r0, 300, -3, 0xabcd1234", 0x1234ff00},
    };
    check(examples, COUNT_OF(examples));
}

static void memory_and_atomics(void **state)
{
    (void)state;
#define CELL ".local .align 16 .b8 cell[16]; "
#define OWN_CELL "mad.wide.u32 d1, t, 8, base; "
    static const struct example examples[] = {
        {CELL "st.local.u32 [cell], 0x1280; ld.local.s8 d0, [cell]", 0xffffffffffffff80},
        {CELL "st.local.v4.u8 [cell+4], {1, 2, 3, 4}; ld.local.u32 r0, [cell+4]", 0x04030201},
        {CELL "st.local.v2.u64 [cell], {1, -2}; ld.local.v4.s32 {_, r1, d0, r2}, [cell]",
         (uint64_t)-2},
        {CELL "cvta.local.u64 d1, cell; st.u16 [d1+2], 9; ld.local.u16 h0, [cell+2]", 9},
        {CELL "cvta.local.u64 d1, cell; isspacep.local p0, d1", 1},
        {"isspacep.shared p0, base", 0},
        {OWN_CELL "st.u32 [d1+512], 5; atom.inc.u32 r1, [d1+512], 5; ld.u32 r0, [d1+512]", 0},
        {OWN_CELL "atom.dec.u32 r1, [d1+512], 7; ld.u32 r0, [d1+512]", 7},
        {OWN_CELL "red.min.s32 [d1+512], -1; red.max.u32 [d1+512], 3; ld.u32 r0, [d1+512]",
         0xffffffff},
        {OWN_CELL "atom.cas.b64 d2, [d1+512], 0, -3; atom.cas.b64 d0, [d1+512], 0, 4",
         (uint64_t)-3},
        {OWN_CELL "red.global.add.f32 [d1+512], 0f00000001; ld.u32 r0, [d1+512]", 0},
        {OWN_CELL "red.add.f64 [d1+512], 1.5; atom.exch.b64 d0, [d1+512], 0", 0x3ff8000000000000},
        {OWN_CELL "red.add.noftz.f16 [d1+514], 0x3c00; ld.u32 r0, [d1+512]", 0x3c000000},
    };
    check(examples, COUNT_OF(examples));
}

static void the_programs_rounding_mode_is_neither_used_nor_changed(void **state)
{
    (void)state;
    load_kernel("", "add.f32 r9, 1.0, 0f00000001;");
    fesetround(FE_UPWARD);
    run(1, 1);
    assert_int_equal(fegetround(), FE_UPWARD);
    fesetround(FE_TONEAREST);
    assert_int_equal(device.words[0], 0x3f800000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        DEVICE_TEST(integer_arithmetic),
        DEVICE_TEST(constant_expressions),
        DEVICE_TEST(forms_of_inline_assembly),
        DEVICE_TEST(bit_operations),
        DEVICE_TEST(float_arithmetic),
        DEVICE_TEST(half_arithmetic),
        DEVICE_TEST(comparisons),
        DEVICE_TEST(conversions),
        DEVICE_TEST(packed_integers),
        DEVICE_TEST(memory_and_atomics),
        DEVICE_TEST(the_programs_rounding_mode_is_neither_used_nor_changed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
