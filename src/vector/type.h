// SQL types. A type is immutable, and is either static or lives in an arena.
#pragma once
#include "base/text.h"

typedef __int128 ScorpI128;
typedef unsigned __int128 ScorpU128;

typedef enum ScorpKind {
    SCORP_NO_KIND, // ends a function's parameters
    SCORP_NULL,    // the type of the literal NULL; stored like BOOL
    SCORP_BOOL,    // a byte, 0 or 1
    SCORP_I8,
    SCORP_I16,
    SCORP_I32,
    SCORP_I64,
    SCORP_I128,
    SCORP_U8,
    SCORP_U16,
    SCORP_U32,
    SCORP_U64,
    SCORP_F32,
    SCORP_F64,
    SCORP_DECIMAL, // the unscaled value: 64 bits up to 18 digits, else 128
    SCORP_TEXT,    // valid UTF-8
    SCORP_JSON,    // text that holds one JSON value
    SCORP_BLOB,
    SCORP_UUID,           // its big-endian 128 bits with the top one flipped, so it sorts as text
    SCORP_DATE,           // 32-bit days since 1970
    SCORP_TIME,           // 64-bit nanoseconds since midnight
    SCORP_TIMESTAMP,      // 64-bit microseconds since 1970, on the wall clock
    SCORP_TIMESTAMPTZ,    // the same, as an instant
    SCORP_TIMESTAMP_NS,   // nanoseconds
    SCORP_TIMESTAMPTZ_NS, // nanoseconds
    SCORP_INTERVAL,
    SCORP_VARIANT, // a self-contained encoding of a value of any type
    SCORP_STRUCT,
    SCORP_LIST,
    SCORP_MAP, // stored as a list of STRUCT(key, value)
    SCORP_ANY, // only in functions' signatures
} ScorpKind;

// How values lie in memory: all that most kernels need to know.
typedef enum ScorpStorage {
    SCORP_STORE_I8,
    SCORP_STORE_I16,
    SCORP_STORE_I32,
    SCORP_STORE_I64,
    SCORP_STORE_I128,
    SCORP_STORE_U8,
    SCORP_STORE_U16,
    SCORP_STORE_U32,
    SCORP_STORE_U64,
    SCORP_STORE_F32,
    SCORP_STORE_F64,
    SCORP_STORE_INTERVAL,
    SCORP_STORE_STRING,
    SCORP_STORE_STRUCT,
    SCORP_STORE_LIST,
    SCORP_STORAGE_COUNT,
} ScorpStorage;

typedef struct ScorpInterval {
    int32_t months, days;
    int64_t micros;
} ScorpInterval;

enum { SCORP_MAX_DECIMAL_DIGITS = 38, SCORP_MAX_TYPE_DEPTH = 200 };

typedef struct ScorpType ScorpType;
typedef struct ScorpField {
    const char *name;
    const ScorpType *type;
} ScorpField;

struct ScorpType {
    ScorpKind kind;
    ScorpStorage storage;
    uint8_t width; // bytes per value; 0 for structs and lists
    uint8_t precision, scale;
    uint8_t depth;            // 0 for a scalar
    uint32_t field_count;     // 1 for a list or a map
    const ScorpField *fields; // a struct's fields, or a list's element
};

// The static type of a kind that has no parameters.
const ScorpType *scorp_type(ScorpKind kind);
const ScorpType *scorp_type_decimal(uint32_t precision, uint32_t scale); // static too
// These copy the array of fields, not the names or types, and refuse to nest too deep.
const ScorpType *scorp_type_struct(ScorpContext *cx, const ScorpField *fields, uint32_t count);
const ScorpType *scorp_type_list(ScorpContext *cx, const ScorpType *element);
const ScorpType *scorp_type_map(ScorpContext *cx, const ScorpType *key, const ScorpType *value);
const ScorpType *scorp_type_copy(ScorpContext *cx, const ScorpType *type); // deep

bool scorp_type_equal(const ScorpType *a, const ScorpType *b);
// As SQL spells it, such as "STRUCT(a BIGINT)[]".
const char *scorp_type_spelling(ScorpContext *cx, const ScorpType *type);
// The same for messages only. It never fails: "?" when memory has run out.
const char *scorp_type_name(ScorpContext *cx, const ScorpType *type);

enum { SCORP_NO_FIELD = -1, SCORP_AMBIGUOUS_FIELD = -2 };
// An exact match, or else the one field that matches in another case.
int32_t scorp_type_find_field(const ScorpType *type, const char *name);

static inline const ScorpType *scorp_type_element(const ScorpType *list) {
    return list->fields[0].type;
}
static inline bool scorp_type_is_integer(const ScorpType *type) {
    return type->kind >= SCORP_I8 && type->kind <= SCORP_U64;
}
static inline bool scorp_type_is_numeric(const ScorpType *type) {
    return type->kind >= SCORP_I8 && type->kind <= SCORP_DECIMAL;
}
static inline bool scorp_type_is_float(const ScorpType *type) {
    return type->kind == SCORP_F32 || type->kind == SCORP_F64;
}
static inline bool scorp_type_is_nested(const ScorpType *type) {
    return type->storage >= SCORP_STORE_STRUCT;
}
