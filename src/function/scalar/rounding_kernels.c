#include "function/scalar/rounding_kernels.h"

#include <math.h>
#include <string.h>

#ifdef __AVX2__
#include <immintrin.h>
#endif

// From here on every double is whole, so adding it to a smaller size rounds that to even.
#define ALL_WHOLE 0x1p52

// Compilers keep a conditional on doubles as a branch, in case an operand traps.
SCORP_INLINE double choose(bool first, double a, double b) {
    uint64_t x, y, mask = -(uint64_t)first;
    memcpy(&x, &a, sizeof x);
    memcpy(&y, &b, sizeof y);
    x = (x & mask) | (y & ~mask);
    memcpy(&a, &x, sizeof a);
    return a;
}

SCORP_INLINE double round_one(ScorpRounding rounding, double x) {
    double size = fabs(x), even = choose(size < ALL_WHOLE, size + ALL_WHOLE - ALL_WHOLE, size);
    double whole = even - choose(even > size, 1, 0);
    bool away = rounding == SCORP_ROUND_DOWN ? -whole > x
                : rounding == SCORP_ROUND_UP
                    ? whole < x
                    : rounding == SCORP_ROUND_NEAREST && size - whole >= 0.5;
    return copysign(rounding == SCORP_ROUND_NEAREST_EVEN ? even : whole + choose(away, 1, 0), x);
}

SCORP_INLINE void round_body(ScorpRounding rounding, double scale, const double *restrict values,
                             size_t count, double *restrict out) {
    for (size_t i = 0; scale == 1 && i < count; i++)
        out[i] = round_one(rounding, values[i]);
    for (size_t i = 0; scale != 1 && i < count; i++) {
        double rounded = round_one(rounding, values[i] * scale) / scale;
        out[i] = choose(fabs(rounded) < INFINITY, rounded, values[i]);
    }
}

#define CASE(name, body, ...)                                                                      \
    case SCORP_ROUND_##name:                                                                       \
        return body(SCORP_ROUND_##name, __VA_ARGS__)
#define BY_ROUNDING(...)                                                                           \
    switch (rounding) {                                                                            \
        CASE(DOWN, __VA_ARGS__);                                                                   \
        CASE(UP, __VA_ARGS__);                                                                     \
        CASE(TO_ZERO, __VA_ARGS__);                                                                \
        CASE(NEAREST, __VA_ARGS__);                                                                \
    default:                                                                                       \
        CASE(NEAREST_EVEN, __VA_ARGS__);                                                           \
    }

static void round_all(ScorpRounding rounding, double scale, const double *values, size_t count,
                      double *out) {
    BY_ROUNDING(round_body, scale, values, count, out);
}

#ifdef __AVX2__
#define ROUND_REGISTERS(name, mode)                                                                \
    case SCORP_ROUND_##name:                                                                       \
        for (size_t at = 0; at < count * width; at += sizeof(__m256)) {                            \
            __m256 some = _mm256_loadu_ps((const float *)((const char *)values + at));             \
            some = width == sizeof(float) ? _mm256_round_ps(some, mode)                            \
                                          : (__m256)_mm256_round_pd((__m256d)some, mode);          \
            _mm256_storeu_ps((float *)((char *)out + at), some);                                   \
        }                                                                                          \
        return true

static bool to_whole(ScorpRounding rounding, size_t width, const void *values, size_t count,
                     void *out) {
    switch (rounding) {
        ROUND_REGISTERS(DOWN, _MM_FROUND_FLOOR);
        ROUND_REGISTERS(UP, _MM_FROUND_CEIL);
        ROUND_REGISTERS(TO_ZERO, _MM_FROUND_TRUNC);
    default:
        return false;
    }
}
#else
#define to_whole NULL
#endif

SCORP_INLINE bool integers_body(ScorpRounding rounding, double scale, double most,
                                const double *restrict values, size_t count, size_t width,
                                void *restrict out) {
    uint64_t misfits = 0;
    for (size_t i = 0; i < count; i++) {
        double rounded = round_one(rounding, values[i] * scale);
        bool fits = fabs(rounded) <= most;
        misfits |= !fits;
        if (width == sizeof(int32_t))
            ((int32_t *)out)[i] = (int32_t)choose(fits, rounded, 0);
        else
            ((int64_t *)out)[i] = (int64_t)choose(fits, rounded, 0);
    }
    return !misfits;
}

static bool to_integers(ScorpRounding rounding, double scale, double most, const double *values,
                        size_t count, size_t width, void *out) {
#define INTEGERS(how, bytes) integers_body(how, scale, most, values, count, bytes, out)
    if (rounding == SCORP_ROUND_NEAREST)
        return width == 4 ? INTEGERS(SCORP_ROUND_NEAREST, 4) : INTEGERS(SCORP_ROUND_NEAREST, 8);
    return width == 4 ? INTEGERS(SCORP_ROUND_NEAREST_EVEN, 4)
                      : INTEGERS(SCORP_ROUND_NEAREST_EVEN, 8);
}

// A quotient of such integers that is not whole or a half is too far from one to be rounded to it.
SCORP_INLINE bool quotients_body(ScorpRounding rounding, int64_t unit,
                                 const int64_t *restrict values, size_t count,
                                 int64_t *restrict out) {
    uint64_t misfits = 0;
    for (size_t i = 0; i < count; i++) {
        bool fits = fabs((double)values[i]) < ALL_WHOLE;
        misfits |= !fits;
        out[i] = (int64_t)round_one(rounding, choose(fits, (double)values[i], 0) / (double)unit);
    }
    return !misfits;
}

static bool quotients(ScorpRounding rounding, int64_t unit, const int64_t *values, size_t count,
                      int64_t *out) {
    BY_ROUNDING(quotients_body, unit, values, count, out);
}

static bool to_floats(const double *restrict values, size_t count, float *restrict out) {
    uint32_t infinities = 0;
    for (size_t i = 0; i < count; i++)
        infinities |= fabsf(out[i] = (float)values[i]) == INFINITY;
    return !infinities;
}

static void classify(ScorpRealClass question, const double *restrict values, size_t count,
                     int8_t *restrict out) {
#define ANSWER(asked, answer)                                                                      \
    for (size_t i = 0; question == (asked) && i < count; i++)                                      \
    out[i] = (int8_t)(answer)
    ANSWER(SCORP_SIGN, (values[i] > 0) - (values[i] < 0));
    ANSWER(SCORP_IS_NAN, values[i] != values[i]);
    ANSWER(SCORP_IS_INFINITE, fabs(values[i]) == INFINITY);
    ANSWER(SCORP_IS_FINITE, fabs(values[i]) < INFINITY);
    ANSWER(SCORP_HAS_SIGN_BIT, ((const uint64_t *)values)[i] >> 63);
}

static void square_root(const double *restrict values, size_t count, double *restrict out) {
    for (size_t i = 0; i < count; i++)
        out[i] = sqrt(values[i]);
}

#define ABSOLUTE(name, Word, Signed)                                                               \
    static bool name(bool floats, const Word *restrict values, size_t count, Word *restrict out) { \
        Word bits = 0, sizes = (Word)-1 >> 1;                                                      \
        for (size_t i = 0; i < count; i++)                                                         \
            bits |= out[i] = floats                  ? values[i] & sizes                           \
                             : (Signed)values[i] < 0 ? -values[i]                                  \
                                                     : values[i];                                  \
        return bits <= sizes;                                                                      \
    }
ABSOLUTE(absolute_32, uint32_t, int32_t)
ABSOLUTE(absolute_64, uint64_t, int64_t)

static bool absolute(bool floats, size_t width, const void *values, size_t count, void *out) {
    return width == 4 ? absolute_32(floats, values, count, out)
                      : absolute_64(floats, values, count, out);
}

const ScorpRoundingKernels SCORP_PER_LEVEL(scorp_rounding_kernels) = {
    to_whole, round_all, to_integers, quotients, to_floats, classify, square_root, absolute};
