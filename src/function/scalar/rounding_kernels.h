// Rounding and other one-argument functions of doubles, for whole vectors.
#pragma once
#include "base/context.h"
#include "base/cpu.h"

typedef enum ScorpRounding {
    SCORP_ROUND_DOWN,
    SCORP_ROUND_UP,
    SCORP_ROUND_TO_ZERO,
    SCORP_ROUND_NEAREST, // a half goes away from zero
    SCORP_ROUND_NEAREST_EVEN,
} ScorpRounding;

typedef enum ScorpRealClass {
    SCORP_SIGN,
    SCORP_IS_NAN,
    SCORP_IS_INFINITE,
    SCORP_IS_FINITE,
    SCORP_HAS_SIGN_BIT,
} ScorpRealClass;

typedef struct ScorpRoundingKernels {
    // For floats of 4 or 8 bytes, by the CPU's own instruction. It is absent if there is none, and
    // false for the NEAREST ways.
    bool (*to_whole)(ScorpRounding rounding, size_t width, const void *values, size_t count,
                     void *out);
    // To a multiple of 1 / `scale`. A value too large to be scaled stays as it is.
    void (*round)(ScorpRounding rounding, double scale, const double *values, size_t count,
                  double *out);
    // Scales, and rounds in one of the NEAREST ways, to integers of 4 or 8 bytes. False if some
    // result is above `most` in size.
    bool (*to_integers)(ScorpRounding rounding, double scale, double most, const double *values,
                        size_t count, size_t width, void *out);
    // Divides by a `unit` below 2^52, and rounds. False if some value is as large as that.
    bool (*quotients)(ScorpRounding rounding, int64_t unit, const int64_t *values, size_t count,
                      int64_t *out);
    // False if some result is infinite.
    bool (*to_floats)(const double *values, size_t count, float *out);
    void (*classify)(ScorpRealClass question, const double *values, size_t count, int8_t *out);
    void (*square_root)(const double *values, size_t count, double *out);
    // For signed integers or floats of 4 or 8 bytes. False if the least integer is among them.
    bool (*absolute)(bool floats, size_t width, const void *values, size_t count, void *out);
} ScorpRoundingKernels;
SCORP_DECLARE_KERNELS(ScorpRoundingKernels, scorp_rounding_kernels);
