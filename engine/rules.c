/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * An operator that is not listed is SHAPE_WHOLE, which is never wrong, only coarse.
 */
#include "rules.h"

#include <valgrind.h>

#define ROW(op, shape, ...) [Iop_##op - Iop_INVALID] = {SHAPE_##shape, __VA_ARGS__}
#define SIGNED .is_signed = true

#define INTEGERS(op, ...)                                                                          \
    ROW(op##8, __VA_ARGS__), ROW(op##16, __VA_ARGS__), ROW(op##32, __VA_ARGS__),                   \
        ROW(op##64, __VA_ARGS__)
#define BITWISE(op, shape) INTEGERS(op, shape, 0), ROW(op##V128, shape, 0), ROW(op##V256, shape, 0)

/* The operators on lanes of one size, in 64, 128 and 256 bits. kind is S, U, F or nothing. */
#define BYTES(op, kind, shape, ...)                                                                \
    ROW(op##8##kind##x8, shape, 1, __VA_ARGS__), ROW(op##8##kind##x16, shape, 1, __VA_ARGS__),     \
        ROW(op##8##kind##x32, shape, 1, __VA_ARGS__)
#define SHORTS(op, kind, shape, ...)                                                               \
    ROW(op##16##kind##x4, shape, 2, __VA_ARGS__), ROW(op##16##kind##x8, shape, 2, __VA_ARGS__),    \
        ROW(op##16##kind##x16, shape, 2, __VA_ARGS__)
#define INTS(op, kind, shape, ...)                                                                 \
    ROW(op##32##kind##x2, shape, 4, __VA_ARGS__), ROW(op##32##kind##x4, shape, 4, __VA_ARGS__),    \
        ROW(op##32##kind##x8, shape, 4, __VA_ARGS__)
#define LONGS(op, kind, shape, ...)                                                                \
    ROW(op##64##kind##x2, shape, 8, __VA_ARGS__), ROW(op##64##kind##x4, shape, 8, __VA_ARGS__)
#define UP_TO_SHORTS(...) BYTES(__VA_ARGS__), SHORTS(__VA_ARGS__)
#define UP_TO_INTS(...) UP_TO_SHORTS(__VA_ARGS__), INTS(__VA_ARGS__)
#define ALL_LANES(...) UP_TO_INTS(__VA_ARGS__), LONGS(__VA_ARGS__)

#define FLOATS_128(op)                                                                             \
    ROW(op##32Fx4, LANES, 4), ROW(op##64Fx2, LANES, 8), ROW(op##32F0x4, LOW_LANE, 4),              \
        ROW(op##64F0x2, LOW_LANE, 8)
#define FLOATS(op) FLOATS_128(op), ROW(op##32Fx8, LANES, 4), ROW(op##64Fx4, LANES, 8)
#define ESTIMATES(op)                                                                              \
    ROW(op##32Fx4, LANES, 4), ROW(op##32Fx8, LANES, 4), ROW(op##32F0x4, LOW_LANE, 4)

#define INTERLEAVES(half, offset)                                                                  \
    ROW(Interleave##half##8x8, INTERLEAVE, 1, offset),                                             \
        ROW(Interleave##half##16x4, INTERLEAVE, 2, offset),                                        \
        ROW(Interleave##half##32x2, INTERLEAVE, 4, offset),                                        \
        ROW(Interleave##half##8x16, INTERLEAVE, 1, offset),                                        \
        ROW(Interleave##half##16x8, INTERLEAVE, 2, offset),                                        \
        ROW(Interleave##half##32x4, INTERLEAVE, 4, offset),                                        \
        ROW(Interleave##half##64x2, INTERLEAVE, 8, offset)
#define ALTERNATES(which, offset)                                                                  \
    ROW(Cat##which##Lanes16x4, ALTERNATE, 2, offset),                                              \
        ROW(Cat##which##Lanes8x16, ALTERNATE, 1, offset),                                          \
        ROW(Cat##which##Lanes16x8, ALTERNATE, 2, offset),                                          \
        ROW(Cat##which##Lanes32x4, ALTERNATE, 4, offset)

/* clang-format off */
static const Rule RULES[Iop_LAST - Iop_INVALID] = {
    BITWISE(Not, SAME), ROW(Not1, SAME, 0),
    ROW(ReinterpF64asI64, SAME, 0), ROW(ReinterpI64asF64, SAME, 0),
    ROW(ReinterpF32asI32, SAME, 0), ROW(ReinterpI32asF32, SAME, 0),
    ROW(NegF64, SAME, 0), ROW(AbsF64, SAME, 0),

    ROW(1Uto8, PART, 1), ROW(1Uto32, PART, 1), ROW(1Uto64, PART, 1),
    ROW(8Uto16, PART, 1), ROW(8Uto32, PART, 1), ROW(8Uto64, PART, 1),
    ROW(16Uto32, PART, 2), ROW(16Uto64, PART, 2), ROW(32Uto64, PART, 4),
    ROW(32UtoV128, PART, 4), ROW(64UtoV128, PART, 8),
    ROW(32to1, PART, 1), ROW(64to1, PART, 1),
    ROW(16to8, PART, 1), ROW(32to8, PART, 1), ROW(64to8, PART, 1),
    ROW(32to16, PART, 2), ROW(64to16, PART, 2), ROW(64to32, PART, 4), ROW(128to64, PART, 8),
    ROW(16HIto8, PART, 1, 1), ROW(32HIto16, PART, 2, 2), ROW(64HIto32, PART, 4, 4),
    ROW(128HIto64, PART, 8, 8),
    ROW(V128to32, PART, 4), ROW(V128to64, PART, 8), ROW(V128HIto64, PART, 8, 8),
    ROW(V256to64_0, PART, 8), ROW(V256to64_1, PART, 8, 8),
    ROW(V256to64_2, PART, 8, 16), ROW(V256to64_3, PART, 8, 24),
    ROW(V256toV128_0, PART, 16), ROW(V256toV128_1, PART, 16, 16),
    ROW(ZeroHI64ofV128, PART, 8), ROW(ZeroHI96ofV128, PART, 4),

    ROW(1Sto8, SIGN_EXTEND, 0), ROW(1Sto16, SIGN_EXTEND, 0),
    ROW(1Sto32, SIGN_EXTEND, 0), ROW(1Sto64, SIGN_EXTEND, 0),
    ROW(8Sto16, SIGN_EXTEND, 0), ROW(8Sto32, SIGN_EXTEND, 0), ROW(8Sto64, SIGN_EXTEND, 0),
    ROW(16Sto32, SIGN_EXTEND, 0), ROW(16Sto64, SIGN_EXTEND, 0), ROW(32Sto64, SIGN_EXTEND, 0),

    ROW(8HLto16, JOIN, 0), ROW(16HLto32, JOIN, 0), ROW(32HLto64, JOIN, 0), ROW(64HLto128, JOIN, 0),
    ROW(64HLtoV128, JOIN, 0), ROW(V128HLtoV256, JOIN, 0), ROW(64x4toV256, JOIN, 0),
    ROW(SetV128lo32, SET_LOW, 4), ROW(SetV128lo64, SET_LOW, 8),
    INTERLEAVES(LO, 0), INTERLEAVES(HI, 1), ALTERNATES(Even, 0), ALTERNATES(Odd, 1),
    ROW(GetMSBs8x8, TOP_BITS, 0), ROW(GetMSBs8x16, TOP_BITS, 0),
    ROW(Perm8x8, PERMUTE, 1), ROW(Perm8x16, PERMUTE, 1),
    ROW(PermOrZero8x8, PERMUTE, 1), ROW(PermOrZero8x16, PERMUTE, 1),
    ROW(Perm32x4, PERMUTE, 4), ROW(Perm32x8, PERMUTE, 4),

    INTEGERS(Shl, SHIFT_LEFT, 0), ROW(ShlV128, SHIFT_LEFT, 16), ROW(ShlN8x8, SHIFT_LEFT, 1),
    SHORTS(ShlN, , SHIFT_LEFT, 0), INTS(ShlN, , SHIFT_LEFT, 0), LONGS(ShlN, , SHIFT_LEFT, 0),
    INTEGERS(Shr, SHIFT_RIGHT, 0), ROW(ShrV128, SHIFT_RIGHT, 16),
    SHORTS(ShrN, , SHIFT_RIGHT, 0), INTS(ShrN, , SHIFT_RIGHT, 0), LONGS(ShrN, , SHIFT_RIGHT, 0),
    INTEGERS(Sar, SHIFT_RIGHT, SIGNED),
    ROW(SarN8x8, SHIFT_RIGHT, 1, SIGNED), ROW(SarN8x16, SHIFT_RIGHT, 1, SIGNED),
    SHORTS(SarN, , SHIFT_RIGHT, SIGNED), INTS(SarN, , SHIFT_RIGHT, SIGNED),
    ROW(SarN64x2, SHIFT_RIGHT, 8, SIGNED),

    BITWISE(And, AND), ROW(And1, AND, 0), BITWISE(Or, OR), ROW(Or1, OR, 0), BITWISE(Xor, XOR),
    INTEGERS(Add, ADD, 0), ALL_LANES(Add, , ADD, 0),
    INTEGERS(Sub, SUBTRACT, 0), ALL_LANES(Sub, , SUBTRACT, 0),
    INTEGERS(Mul, MULTIPLY, 0),

    INTEGERS(CmpEQ, EQUAL, 0), INTEGERS(CasCmpEQ, EQUAL, 0), ALL_LANES(CmpEQ, , EQUAL, 0),
    INTEGERS(CmpNE, EQUAL, 0), INTEGERS(CasCmpNE, EQUAL, 0), INTEGERS(ExpCmpNE, EQUAL, 0),
    ROW(CmpLT32U, ORDER, 0), ROW(CmpLT64U, ORDER, 0),
    ROW(CmpLE32U, ORDER, 0), ROW(CmpLE64U, ORDER, 0),
    ROW(CmpLT32S, ORDER, SIGNED), ROW(CmpLT64S, ORDER, SIGNED),
    ROW(CmpLE32S, ORDER, SIGNED), ROW(CmpLE64S, ORDER, SIGNED),
    ALL_LANES(CmpGT, S, ORDER, SIGNED),

    UP_TO_INTS(Min, U, RISING, 0), UP_TO_INTS(Min, S, RISING, SIGNED),
    UP_TO_INTS(Max, U, RISING, 0), UP_TO_INTS(Max, S, RISING, SIGNED),
    UP_TO_SHORTS(QAdd, U, RISING, 0), UP_TO_SHORTS(QAdd, S, RISING, SIGNED),
    UP_TO_SHORTS(QSub, U, OPPOSING, 0), UP_TO_SHORTS(QSub, S, OPPOSING, SIGNED),
    UP_TO_SHORTS(Avg, U, RISING, 0),
    ROW(QNarrowBin16Sto8Ux8, SATURATE, 2), ROW(QNarrowBin16Sto8Ux16, SATURATE, 2),
    ROW(QNarrowBin32Sto16Ux8, SATURATE, 4),
    ROW(QNarrowBin16Sto8Sx8, SATURATE, 2, SIGNED), ROW(QNarrowBin16Sto8Sx16, SATURATE, 2, SIGNED),
    ROW(QNarrowBin32Sto16Sx4, SATURATE, 4, SIGNED), ROW(QNarrowBin32Sto16Sx8, SATURATE, 4, SIGNED),

#if __VALGRIND_MINOR__ < 26
    ROW(Clz32, LEADING_ZEROS, 0), ROW(Clz64, LEADING_ZEROS, 0),
    ROW(Ctz32, TRAILING_ZEROS, 0), ROW(Ctz64, TRAILING_ZEROS, 0),
#endif
    ROW(ClzNat32, LEADING_ZEROS, 0), ROW(ClzNat64, LEADING_ZEROS, 0),
    ROW(CtzNat32, TRAILING_ZEROS, 0), ROW(CtzNat64, TRAILING_ZEROS, 0),
    ROW(PopCount32, COUNT_ONES, 0), ROW(PopCount64, COUNT_ONES, 0),

    SHORTS(Mul, , LANES, 0), INTS(Mul, , LANES, 0),
    SHORTS(MulHi, U, LANES, 0), SHORTS(MulHi, S, LANES, 0), ROW(PwExtUSMulQAdd8x16, LANES, 2),
    FLOATS(Add), FLOATS(Sub), FLOATS(Mul), FLOATS(Div), FLOATS(Min), FLOATS(Max), FLOATS(Sqrt),
    FLOATS_128(CmpEQ), FLOATS_128(CmpLT), FLOATS_128(CmpLE), FLOATS_128(CmpUN),
    ESTIMATES(RecipEst), ESTIMATES(RSqrtEst),
    ROW(I32StoF32x4, LANES, 4), ROW(I32StoF32x8, LANES, 4),
    ROW(F32toI32Sx4, LANES, 4), ROW(F32toI32Sx8, LANES, 4),
};
/* clang-format on */

Rule rule_of(IROp op)
{
    return RULES[op - Iop_INVALID];
}
