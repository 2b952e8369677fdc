// Functions on numbers. As in DuckDB, those on floats follow IEEE 754 and never fail.
#include "function/cast.h"
#include "function/number.h"
#include "function/scalar/arithmetic.h"
#include "function/scalar/elementary_kernels.h"

#include <math.h>

typedef double (*Unary)(double);
typedef double (*Binary)(double, double);

// The variant of these two is the C function.
ROW_FUNCTION(unary) {
    return RESULT(double, ((Unary)ROW_VARIANT)(ARG_F64(0)));
}

ROW_FUNCTION(binary) {
    return RESULT(double, ((Binary)ROW_VARIANT)(ARG_F64(0), ARG_F64(1)));
}

static double cotangent(double x) {
    return 1 / tan(x);
}

static const ScorpVector *elementary(ScorpContext *cx, const ScorpInput *input) {
#define IN_LIBRARY(name, function) (intptr_t)(function),
    static const intptr_t in_library[] = {SCORP_ELEMENTARY_FUNCTIONS(IN_LIBRARY)};
    ScorpElementary function = (ScorpElementary)input->call->function->variant;
    bool of_two = input->call->arg_count == 2;
    ScorpVector *result = TRY(scorp_vector_new(cx, input->call->type, input->count));
    double *x = TRY(scorp_vector_flatten(cx, input->args[0]))->values,
           *y = TRY(scorp_vector_flatten(cx, input->args[of_two]))->values, *out = result->values;
    if (!SCORP_KERNELS(scorp_elementary_kernels)->apply(function, x, y, input->count, out))
        for (uint32_t slot = 0; slot < input->count; slot++)
            if (isnan(out[slot]))
                out[slot] = of_two ? ((Binary)in_library[function])(x[slot], y[slot])
                                   : ((Unary)in_library[function])(x[slot]);
    return result;
}

static const ScorpVector *combine(ScorpContext *cx, ScorpArithmetic operation, const ScorpVector *a,
                                  const ScorpVector *b, uint32_t count) {
    ScorpVector *result = TRY(scorp_vector_new(cx, a->type, count));
    ScorpOperands operands = scorp_operands(a, b, result);
    SCORP_KERNELS(scorp_number_kernels)->arithmetic[SCORP_STORE_F64](operation, &operands);
    return result;
}

static const ScorpVector *log_in_base(ScorpContext *cx, const ScorpInput *input) {
    static const ScorpFunction common = {"log", .run = elementary, .variant = SCORP_LOG10};
    ScorpCall call = {&common, input->call->type, 1};
    return combine(cx, SCORP_DIVIDE,
                   TRY(scorp_function_run(cx, &call, input->args + 1, input->count)),
                   TRY(scorp_function_run(cx, &call, input->args, input->count)), input->count);
}

// The variant says whether it is to degrees.
static const ScorpVector *convert_angle(ScorpContext *cx, const ScorpInput *input) {
    double factor = input->call->function->variant ? 180 / M_PI : M_PI / 180;
    return combine(cx, SCORP_MULTIPLY, input->args[0],
                   TRY(scorp_vector_constant(cx, input->call->type, &factor, input->count)),
                   input->count);
}

static const ScorpVector *power(ScorpContext *cx, const ScorpInput *input) {
    const ScorpVector *base = input->args[0], *exponent = input->args[1];
    if (exponent->form == SCORP_CONSTANT && SCORP_VALUE(double, exponent, 0) == 2)
        return combine(cx, SCORP_MULTIPLY, base, base, input->count);
    return elementary(cx, input);
}

static double log_gamma(double x) {
    int sign; // lgamma would write it to a global
    return lgamma_r(x, &sign);
}

static double away_to_even(double x) {
    return copysign(ceil(fabs(x) / 2) * 2, x);
}

static double floored_quotient(double x, double y) {
    return floor(x / y);
}

static double floored_remainder(double x, double y) {
    double rest = scorp_remainder(x, y);
    return rest != 0 && (rest < 0) != (y < 0) ? rest + y : rest;
}

static const ScorpVector *classify(ScorpContext *cx, const ScorpInput *input) {
    ScorpVector *result = TRY(scorp_vector_new(cx, input->call->type, input->count));
    SCORP_KERNELS(scorp_rounding_kernels)
        ->classify((ScorpRealClass)input->call->function->variant, input->args[0]->values,
                   input->count, result->values);
    return result;
}

ROW_FUNCTION(pi) {
    return RESULT(double, M_PI);
}

static const ScorpVector *square_root(ScorpContext *cx, const ScorpInput *input) {
    ScorpVector *result = TRY(scorp_vector_new(cx, input->call->type, input->count));
    SCORP_KERNELS(scorp_rounding_kernels)
        ->square_root(input->args[0]->values, input->count, result->values);
    return result;
}

ROW_FUNCTION(absolute_exact) {
    ScorpI128 value = scorp_row_exact(row, 0);
    return value == SCORP_I128_MIN ? scorp_row_overflow(cx, row)
                                   : scorp_row_set_exact(cx, row, value < 0 ? -value : value);
}

static const ScorpVector *absolute(ScorpContext *cx, const ScorpInput *input) {
    const ScorpType *type = input->call->type;
    bool floats = scorp_type_is_float(type);
    if (!floats && type->storage != SCORP_STORE_I32 && type->storage != SCORP_STORE_I64)
        return absolute_exact(cx, input);
    ScorpVector *result = TRY(scorp_vector_new(cx, type, input->count));
    bool fits =
        SCORP_KERNELS(scorp_rounding_kernels)
            ->absolute(floats, type->width, input->args[0]->values, input->count, result->values);
    return fits ? result : absolute_exact(cx, input);
}

// Only the least of a type of signed integers has no absolute value.
static bool bind_absolute(ScorpContext *cx, ScorpCall *call, const ScorpArgument *args) {
    static const ScorpFunction safe = {"abs", .run = absolute, INFALLIBLE};
    if (!scorp_type_is_integer(call->arg_types[0]))
        call->function = &safe;
    return scorp_bind_like_first(cx, call, args);
}

// Every number keeps its sign as a DOUBLE, and the scale of a decimal makes no difference.
static const ScorpVector *sign(ScorpContext *cx, const ScorpInput *input) {
    const ScorpVector *numbers = input->args[0];
    ScorpVector *reals = TRY(scorp_vector_new(cx, scorp_type(SCORP_F64), input->count));
    SCORP_KERNELS(scorp_number_kernels)
        ->convert[numbers->type->storage](numbers->values, input->count, SCORP_STORE_F64,
                                          reals->values);
    return classify(cx, &(ScorpInput){input->call, (const ScorpVector *[]){reals}, input->count});
}

// A decimal keeps its precision and loses scale. As in DuckDB, floor and ceil make integers DOUBLE.
static bool bind_rounding(ScorpContext *cx, ScorpCall *call, const ScorpArgument *args) {
    if (scorp_type_is_integer(call->arg_types[0]) && call->function->variant <= SCORP_ROUND_UP)
        call->arg_types[0] = scorp_type(SCORP_F64);
    const ScorpType *type = call->type = call->arg_types[0];
    const ScorpVector *digits = NULL;
    if (type->kind != SCORP_DECIMAL)
        return true;
    if (call->arg_count > 1)
        TRY(scorp_bound_constant(cx, call, args, 1, &digits));
    int64_t scale = digits                ? SCORP_VALUE(int64_t, digits, 0)
                    : call->arg_count > 1 ? type->scale
                                          : 0;
    call->type = scorp_type_decimal(type->precision, (uint32_t)MAX(MIN(scale, type->scale), 0));
    return true;
}

static double power_of_ten(int64_t exponent) {
    return exponent <= 22 ? (double)scorp_powers_of_ten[exponent] : pow(10, (double)exponent);
}

ROW_FUNCTION(round_real) {
    double x = scorp_row_real(row, 0), rounded;
    int64_t digits = ARG_COUNT > 1 ? MAX(ARG_I64(1), -INT32_MAX) : 0;
    bool to_tens = digits < 0 && isfinite(x);
    double unit = to_tens ? power_of_ten(-digits) : 1;
    SCORP_KERNELS(scorp_rounding_kernels)
        ->round(ROW_VARIANT, power_of_ten(MAX(digits, 0)), &(double){x / unit}, 1, &rounded);
    rounded *= unit;
    return scorp_row_set_real(row, to_tens && !isfinite(rounded) ? 0 : rounded);
}

static ScorpI128 round_quotient(ScorpRounding rounding, ScorpI128 value, ScorpI128 unit) {
    ScorpI128 quotient = value / unit, rest = value - quotient * unit,
              size = rest < 0 ? -rest : rest;
    bool away = rounding == SCORP_ROUND_DOWN      ? rest < 0
                : rounding == SCORP_ROUND_UP      ? rest > 0
                : rounding == SCORP_ROUND_TO_ZERO ? false
                : size == unit - size             ? rounding == SCORP_ROUND_NEAREST || quotient % 2
                                                  : size > unit - size;
    return away ? quotient + (rest < 0 ? -1 : 1) : quotient;
}

ROW_FUNCTION(round_exact) {
    int64_t scale = ARG_TYPE(0)->scale, digits = ARG_COUNT > 1 ? MIN(ARG_I64(1), scale) : 0;
    if (digits < scale - SCORP_MAX_DECIMAL_DIGITS)
        return scorp_row_set_exact(cx, row, 0);
    ScorpI128 value =
        round_quotient(ROW_VARIANT, scorp_row_exact(row, 0), scorp_powers_of_ten[scale - digits]);
    if (__builtin_mul_overflow(value, scorp_powers_of_ten[row->result->type->scale - digits],
                               &value))
        return scorp_row_overflow(cx, row);
    return scorp_row_set_exact(cx, row, value);
}

static const ScorpVector *round_numbers(ScorpContext *cx, const ScorpInput *input) {
    const ScorpType *type = input->call->type;
    int64_t digits = 0;
    if (input->call->arg_count > 1)
        digits =
            input->args[1]->form == SCORP_CONSTANT ? SCORP_VALUE(int64_t, input->args[1], 0) : -1;
    if (scorp_type_is_exact(type) && digits >= 0) {
        const ScorpVector *rounded = input->args[0];
        uint32_t dropped = rounded->type->scale - type->scale;
        if (dropped)
            TRY(scorp_drop_digits(cx, rounded, dropped, input->call->function->variant, type,
                                  &rounded));
        if (rounded)
            return rounded;
    }
    if (!scorp_type_is_float(type))
        return round_exact(cx, input);
    if (digits < 0)
        return round_real(cx, input);
    const ScorpRoundingKernels *kernels = SCORP_KERNELS(scorp_rounding_kernels);
    ScorpRounding rounding = (ScorpRounding)input->call->function->variant;
    if (!digits && kernels->to_whole) {
        ScorpVector *whole = TRY(scorp_vector_new(cx, type, input->count));
        if (kernels->to_whole(rounding, type->width, input->args[0]->values, input->count,
                              whole->values))
            return whole;
    }
    const ScorpVector *wide = TRY(scorp_cast(cx, input->args[0], scorp_type(SCORP_F64), false));
    ScorpVector *result = TRY(scorp_vector_new(cx, wide->type, input->count));
    kernels->round(rounding, power_of_ten(digits), wide->values, input->count, result->values);
    return scorp_cast(cx, result, type, false);
}

ROW_FUNCTION(factorial) {
    ScorpI128 product = 1;
    if (ARG_I64(0) < 0)
        FAIL(cx, SCORP_ERR_VALUE, "factorial cannot take a negative number");
    for (int64_t factor = ARG_I64(0); factor > 1; factor--)
        if (__builtin_mul_overflow(product, factor, &product))
            return scorp_row_overflow(cx, row);
    return RESULT(ScorpI128, product);
}

static ScorpU128 size_of(ScorpI128 value) {
    return value < 0 ? -(ScorpU128)value : (ScorpU128)value;
}

// Euclid's algorithm until both fit in a word and are alike in size, and then Stein's, which does
// not divide.
static ScorpU128 greatest_divisor(ScorpU128 a, ScorpU128 b) {
    for (ScorpU128 rest; b && ((a | b) > INT64_MAX || (a >> 4 > b) | (b >> 4 > a)); a = b, b = rest)
        rest = (a | b) >> 64 ? a % b : (uint64_t)a % (uint64_t)b;
    if (!a || !b)
        return a | b;
    int64_t x = (int64_t)a, y = (int64_t)b >> __builtin_ctzll((uint64_t)b);
    for (int zeros = __builtin_ctzll((uint64_t)x); (x >>= zeros) != y;) {
        int64_t difference = x - y;
        zeros = __builtin_ctzll((uint64_t)difference);
        y = MIN(x, y);
        x = MAX(difference, -difference);
    }
    return (uint64_t)y << __builtin_ctzll((uint64_t)(a | b));
}

// The greatest common divisor or, by the variant, the least common multiple.
ROW_FUNCTION(common_factor) {
    ScorpU128 a = size_of(scorp_row_exact(row, 0)), b = size_of(scorp_row_exact(row, 1)),
              divisor = greatest_divisor(a, b);
    ScorpI128 result;
    bool multiple = ROW_VARIANT && divisor;
    if (__builtin_mul_overflow(multiple ? a / divisor : divisor, multiple ? b : 1, &result))
        return scorp_row_overflow(cx, row);
    return scorp_row_set_exact(cx, row, result);
}

ROW_FUNCTION(bit_count) {
    ScorpU128 bits = (ScorpU128)scorp_row_exact(row, 0) << (128 - 8 * ARG_TYPE(0)->width);
    int count = __builtin_popcountll((uint64_t)(bits >> 64));
    count += (uint64_t)bits ? __builtin_popcountll((uint64_t)bits) : 0;
    return count <= INT8_MAX ? RESULT(int8_t, (int8_t)count) : scorp_row_overflow(cx, row);
}

#define UNARY(name, function)                                                                      \
    name, TAKES(SCORP_F64), SCORP_F64, unary, INFALLIBLE, .variant = (intptr_t)(function)
#define BINARY(name, function)                                                                     \
    name, TAKES(SCORP_F64, SCORP_F64), SCORP_F64, binary, INFALLIBLE,                              \
        .variant = (intptr_t)(function)
#define ELEMENTARY(name, which)                                                                    \
    name, TAKES(SCORP_F64), SCORP_F64, elementary, INFALLIBLE, .variant = SCORP_##which
#define OF_TWO(name, run) name, TAKES(SCORP_F64, SCORP_F64), SCORP_F64, run, INFALLIBLE
#define TEST(name, which)                                                                          \
    name, TAKES(SCORP_F64), SCORP_BOOL, classify, INFALLIBLE, .variant = (which)
#define TO_WHOLE(name, how)                                                                        \
    name, TAKES(SCORP_ANY_NUMBER), SCORP_ANY, round_numbers, bind_rounding, INFALLIBLE,            \
        .variant = (how)
#define TO_DIGITS(name, how)                                                                       \
    name, TAKES(SCORP_ANY_NUMBER, SCORP_I64), SCORP_ANY, round_numbers, bind_rounding,             \
        .variant = (how)
#define FACTOR(name, kind, multiple)                                                               \
    name, TAKES(kind, kind), kind, common_factor, .variant = (multiple)

const ScorpFunction scorp_math_functions[] = {
    {"abs", TAKES(SCORP_ANY_NUMBER), SCORP_ANY, absolute, bind_absolute,
     DOC("The absolute value.", "abs(-1.5)", "1.5")},
    {"sign", TAKES(SCORP_ANY_NUMBER), SCORP_I8, sign, INFALLIBLE, .variant = SCORP_SIGN,
     DOC("-1, 0 or 1.", "sign(-1.5)", "-1")},
    {TO_WHOLE("floor", SCORP_ROUND_DOWN), DOC("Rounds down.", "floor(-1.5)", "-2")},
    {TO_WHOLE("ceil", SCORP_ROUND_UP), .aliases = "ceiling", DOC("Rounds up.", "ceil(-1.5)", "-1")},
    {TO_WHOLE("trunc", SCORP_ROUND_TO_ZERO),
     DOC("Rounds toward zero, to any number of digits.", "trunc(-1.59, 1)", "-1.5")},
    {TO_DIGITS("trunc", SCORP_ROUND_TO_ZERO)},
    {TO_WHOLE("round", SCORP_ROUND_NEAREST),
     DOC("Rounds to any number of digits; a half goes away from zero.", "round(1.25, 1)", "1.3")},
    {TO_DIGITS("round", SCORP_ROUND_NEAREST)},
    {TO_DIGITS("round_even", SCORP_ROUND_NEAREST_EVEN), .aliases = "roundbankers",
     DOC("Rounds a half to the even digit.", "round_even(1.25, 1)", "1.2")},
    {UNARY("even", away_to_even),
     DOC("Rounds away from zero to an even number.", "even(2.1)", "4.0")},
    {OF_TWO("pow", power), .variant = SCORP_POW, .aliases = "power",
     DOC("A power; also `x ^ y` and `x ** y`.", "pow(2, 10)", "1024.0")},
    {"sqrt", TAKES(SCORP_F64), SCORP_F64, square_root, INFALLIBLE,
     DOC("The square root.", "sqrt(9)", "3.0")},
    {ELEMENTARY("cbrt", CBRT), DOC("The cube root.", "cbrt(8)", "2.0")},
    {ELEMENTARY("exp", EXP), DOC("A power of e.", "exp(0)", "1.0")},
    {ELEMENTARY("ln", LN), DOC("The natural logarithm.", "ln(1)", "0.0")},
    {ELEMENTARY("log", LOG10), .aliases = "log10",
     DOC("The logarithm in base 10, or in the base given first.", "log(1000)", "3.0")},
    {OF_TWO("log", log_in_base)},
    {ELEMENTARY("log2", LOG2), DOC("The logarithm in base 2.", "log2(8)", "3.0")},
    {BINARY("fdiv", floored_quotient), DOC("The quotient, rounded down.", "fdiv(-7, 2)", "-4.0")},
    {BINARY("fmod", floored_remainder),
     DOC("The remainder, with the sign of the divisor.", "fmod(-7, 2)", "1.0")},
    {"pi", TAKES(0), SCORP_F64, pi, INFALLIBLE, DOC("The number π.", "pi()", "3.141592653589793")},
    {"degrees", TAKES(SCORP_F64), SCORP_F64, convert_angle, INFALLIBLE, .variant = true,
     DOC("Radians as degrees.", "degrees(pi())", "180.0")},
    {"radians", TAKES(SCORP_F64), SCORP_F64, convert_angle, INFALLIBLE,
     DOC("Degrees as radians.", "radians(180) = pi()", "true")},
    {ELEMENTARY("sin", SIN), DOC("The sine.", "sin(pi() / 2)", "1.0")},
    {ELEMENTARY("cos", COS), DOC("The cosine.", "cos(pi())", "-1.0")},
    {ELEMENTARY("tan", TAN), DOC("The tangent.", "round(tan(pi() / 4), 6)", "1.0")},
    {ELEMENTARY("cot", COT), DOC("The cotangent.", "round(cot(pi() / 4), 6)", "1.0")},
    {ELEMENTARY("asin", ASIN), DOC("The inverse sine.", "degrees(asin(1))", "90.0")},
    {ELEMENTARY("acos", ACOS), DOC("The inverse cosine.", "acos(1)", "0.0")},
    {ELEMENTARY("atan", ATAN), DOC("The inverse tangent.", "degrees(atan(1))", "45.0")},
    {OF_TWO("atan2", elementary), .variant = SCORP_ATAN2,
     DOC("The angle of a point, given as y and x.", "degrees(atan2(1, 0))", "90.0")},
    {ELEMENTARY("sinh", SINH), DOC("The hyperbolic sine.", "sinh(0)", "0.0")},
    {ELEMENTARY("cosh", COSH), DOC("The hyperbolic cosine.", "cosh(0)", "1.0")},
    {ELEMENTARY("tanh", TANH), DOC("The hyperbolic tangent.", "tanh(100)", "1.0")},
    {ELEMENTARY("asinh", ASINH), DOC("The inverse hyperbolic sine.", "asinh(0)", "0.0")},
    {ELEMENTARY("acosh", ACOSH), DOC("The inverse hyperbolic cosine.", "acosh(1)", "0.0")},
    {ELEMENTARY("atanh", ATANH), DOC("The inverse hyperbolic tangent.", "atanh(1)", "inf")},
    {UNARY("gamma", tgamma), DOC("The gamma function.", "gamma(5)", "24.0")},
    {UNARY("lgamma", log_gamma), DOC("The logarithm of the gamma function.", "lgamma(2)", "0.0")},
    {BINARY("nextafter", nextafter),
     DOC("The next DOUBLE in the direction of another.", "nextafter(1, 2)", "1.0000000000000002")},
    {TEST("isnan", SCORP_IS_NAN), DOC("Whether it is NaN.", "isnan(0 / 0)", "true")},
    {TEST("isinf", SCORP_IS_INFINITE), DOC("Whether it is infinite.", "isinf(1 / 0)", "true")},
    {TEST("isfinite", SCORP_IS_FINITE),
     DOC("Whether it is neither NaN nor infinite.", "isfinite(1e308)", "true")},
    {TEST("signbit", SCORP_HAS_SIGN_BIT),
     DOC("Whether the sign bit is set.", "signbit(-1)", "true")},
    {"factorial", TAKES(SCORP_I64), SCORP_I128, factorial,
     DOC("The product of the integers up to n.", "factorial(5)", "120")},
    {FACTOR("gcd", SCORP_I64, false), .aliases = "greatest_common_divisor",
     DOC("The greatest common divisor.", "gcd(12, 18)", "6")},
    {FACTOR("gcd", SCORP_I128, false)},
    {FACTOR("lcm", SCORP_I64, true), .aliases = "least_common_multiple",
     DOC("The least common multiple.", "lcm(12, 18)", "36")},
    {FACTOR("lcm", SCORP_I128, true)},
    {"bit_count", TAKES(SCORP_ANY_INTEGER), SCORP_I8, bit_count,
     DOC("Counts the bits that are set.", "bit_count(7)", "3")},
    {0},
};
