#include "base/hash.h"
#include "function/number.h"
#include "function/scalar/number_kernels.h"

#include <math.h>

typedef void (*Body)(ScorpRelation relation, bool constant, uint8_t negate,
                     const ScorpOperands *operands);

SCORP_INLINE void by_shape(Body body, ScorpRelation relation, bool negate,
                           const ScorpOperands *operands) {
    if (operands->shape == SCORP_VECTOR_CONSTANT)
        body(relation, true, negate, operands);
    else
        body(relation, false, negate, operands);
}

// `holds` is an expression of x, y and the relation.
#define RELATE(name, Type, holds)                                                                  \
    SCORP_INLINE void body_##name(ScorpRelation relation, bool constant, uint8_t negate,           \
                                  const ScorpOperands *operands) {                                 \
        const Type *a = operands->a, *b = operands->b, first_b = *b;                               \
        uint8_t *out = operands->out;                                                              \
        size_t count = operands->count;                                                            \
        _Pragma("GCC ivdep") for (size_t i = 0; i < count; i++) {                                  \
            Type x = a[i], y = constant ? first_b : b[i];                                          \
            out[i] = (holds) ? negate ^ 1 : negate;                                                \
        }                                                                                          \
    }                                                                                              \
    static void relate_##name(ScorpRelation relation, bool negate,                                 \
                              const ScorpOperands *operands) {                                     \
        if (relation == SCORP_EQUAL)                                                               \
            by_shape(body_##name, SCORP_EQUAL, negate, operands);                                  \
        else if (relation == SCORP_LESS)                                                           \
            by_shape(body_##name, SCORP_LESS, negate, operands);                                   \
        else                                                                                       \
            by_shape(body_##name, SCORP_LESS_OR_EQUAL, negate, operands);                          \
    }

#define RELATE_INTEGERS(name, Type)                                                                \
    RELATE(name, Type, relation == SCORP_EQUAL ? x == y : relation == SCORP_LESS ? x < y : x <= y)
RELATE_INTEGERS(I8, int8_t)
RELATE_INTEGERS(I16, int16_t)
RELATE_INTEGERS(I32, int32_t)
RELATE_INTEGERS(I64, int64_t)
RELATE_INTEGERS(U8, uint8_t)
RELATE_INTEGERS(U16, uint16_t)
RELATE_INTEGERS(U32, uint32_t)
RELATE_INTEGERS(U64, uint64_t)

// As halves, which SIMD can compare.
typedef struct __attribute__((may_alias)) Wide {
    uint64_t low;
    int64_t high;
} Wide;
RELATE(I128, Wide,
       relation == SCORP_EQUAL
           ? (x.high == y.high) & (x.low == y.low)
           : (x.high < y.high) |
                 ((x.high == y.high) & (relation == SCORP_LESS ? x.low < y.low : x.low <= y.low)))

// NaN equals itself and is above all else.
#define RELATE_FLOATS(name, Type)                                                                  \
    RELATE(name, Type,                                                                             \
           relation == SCORP_EQUAL  ? (x == y) | ((x != x) & (y != y))                             \
           : relation == SCORP_LESS ? (x < y) | ((x == x) & (y != y))                              \
                                    : (x <= y) | (y != y))
RELATE_FLOATS(F32, float)
RELATE_FLOATS(F64, double)

// Most strings differ in size or in their first 16 bytes, which are compared without a branch.
SCORP_INLINE bool strings_relate(ScorpRelation relation, ScorpString x, ScorpString y) {
    uint64_t a[2], b[2];
    scorp_string_head(x, a);
    scorp_string_head(y, b);
    bool same_head = ((a[0] ^ b[0]) | (a[1] ^ b[1])) == 0;
    if (relation == SCORP_EQUAL) {
        bool equal = same_head & (x.size == y.size);
        return y.size > 16 && equal ? memcmp(x.data + 16, y.data + 16, y.size - 16) == 0 : equal;
    }
    if (!same_head) {
        int word = a[0] == b[0];
        return __builtin_bswap64(a[word]) < __builtin_bswap64(b[word]);
    }
    int order = memcmp(x.data, y.data, MIN(x.size, y.size));
    return order ? order < 0 : x.size < y.size + (relation == SCORP_LESS_OR_EQUAL);
}
RELATE(TEXT, ScorpString, strings_relate(relation, x, y))

// Equality with a constant of at most 8 bytes is one masked load; with '' not even that.
SCORP_INLINE void equal_short(const ScorpString *restrict strings, size_t count, ScorpString wanted,
                              bool empty, uint8_t negate, uint8_t *restrict out) {
    uint64_t head[2], mask = empty ? 0 : UINT64_MAX >> (64 - 8 * wanted.size);
    scorp_string_head(wanted, head);
    for (size_t i = 0; i < count; i++) {
        uint64_t word = 0;
        if (!empty)
            memcpy(&word, strings[i].data, sizeof word);
        out[i] = ((((word ^ head[0]) & mask) | (strings[i].size ^ wanted.size)) == 0) ^ negate;
    }
}

static void relate_STRING(ScorpRelation relation, bool negate, const ScorpOperands *operands) {
    ScorpString wanted = *(const ScorpString *)operands->b;
    if (relation != SCORP_EQUAL || operands->shape != SCORP_VECTOR_CONSTANT || wanted.size > 8)
        relate_TEXT(relation, negate, operands);
    else if (wanted.size == 0)
        equal_short(operands->a, operands->count, wanted, true, negate, operands->out);
    else
        equal_short(operands->a, operands->count, wanted, false, negate, operands->out);
}

static void invert(const uint8_t *restrict bools, size_t count, uint8_t *restrict out) {
    for (size_t i = 0; i < count; i++)
        out[i] = bools[i] == 0;
}

#define ENTRY(name, Type) [SCORP_STORE_##name] = relate_##name,
const ScorpRelationKernels SCORP_PER_LEVEL(scorp_relation_kernels) = {
    {SCORP_NUMBER_STORAGES(ENTRY) ENTRY(STRING, ScorpString)},
    invert,
};
