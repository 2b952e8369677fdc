// Functions of any value, and of none.
#include "base/hash.h"
#include "function/number.h"
#include "function/row.h"
#include "function/scalar/digest_kernels.h"

static const ScorpVector *type_name(ScorpContext *cx, const ScorpInput *input) {
    ScorpString name = scorp_string(TRY(scorp_type_spelling(cx, input->args[0]->type)));
    return scorp_vector_constant(cx, input->call->type, &name, input->count);
}

static const ScorpVector *hash(ScorpContext *cx, const ScorpInput *input) {
    ScorpVector *hashes = NEW(cx, ScorpVector);
    *hashes = (ScorpVector){
        input->call->type, SCORP_FLAT, input->count,
        .values = TRY(scorp_hash_vectors(cx, input->args, input->call->arg_count, input->count))};
    return hashes;
}

ROW_FUNCTION(raise_error) {
    FAIL(cx, SCORP_ERR_VALUE, "%.*s", (int)MIN(ARG_TEXT(0).size, 900), ARG_TEXT(0).data);
}

static const ScorpVector *random_fractions(ScorpContext *cx, const ScorpInput *input) {
    ScorpVector *result = TRY(scorp_vector_new(cx, input->call->type, input->count));
    uint64_t state;
    TRY(scorp_random_bytes(cx, &state, sizeof state));
    for (uint32_t slot = 0; slot < input->count; slot++)
        ((double *)result->values)[slot] =
            (double)(int64_t)(scorp_hash_u64(state += SCORP_HASH_ODD_A) >> 11) * 0x1p-53;
    return result;
}

// RFC 9562's version 4.
static const ScorpVector *random_uuids(ScorpContext *cx, const ScorpInput *input) {
    const ScorpU128 fixed = (ScorpU128)0xf000c << 60,
                    version_and_variant = (ScorpU128)0x40008 << 60;
    ScorpVector *result = TRY(scorp_vector_new(cx, input->call->type, input->count));
    ScorpU128 *bits = result->values;
    uint32_t secret[8];
    TRY(scorp_random_bytes(cx, secret, sizeof secret));
    SCORP_KERNELS(scorp_digest_kernels)
        ->expand(secret, input->count * sizeof *bits, result->values);
    for (uint32_t slot = 0; slot < input->count; slot++)
        bits[slot] = (bits[slot] & ~fixed) | version_and_variant;
    return result;
}

// Version 7 starts with 48 bits of milliseconds. The top bit of a UUID is stored flipped.
enum { VERSION_SHIFT = 76, TIME_SHIFT = 80 };
#define FLIPPED_BIT ((ScorpU128)1 << 127)

static const ScorpVector *timed_uuids(ScorpContext *cx, const ScorpInput *input) {
    const ScorpVector *result = TRY(random_uuids(cx, input));
    ScorpU128 *bits = result->values, millis = (ScorpU128)(cx->run->started_micros / 1000);
    for (uint32_t slot = 0; slot < input->count; slot++)
        bits[slot] = (bits[slot] % ((ScorpU128)1 << VERSION_SHIFT) | (ScorpU128)7 << VERSION_SHIFT |
                      millis << TIME_SHIFT) ^
                     FLIPPED_BIT;
    return result;
}

ROW_FUNCTION(uuid_version) {
    return RESULT(uint32_t, (uint32_t)(ARG(ScorpU128, 0) >> VERSION_SHIFT) & 15);
}

ROW_FUNCTION(uuid_time) {
    ScorpU128 bits = ARG(ScorpU128, 0) ^ FLIPPED_BIT;
    if ((bits >> VERSION_SHIFT & 15) != 7)
        FAIL(cx, SCORP_ERR_VALUE, "only a UUID of version 7 holds a time");
    return RESULT(int64_t, (int64_t)(bits >> TIME_SHIFT) * 1000);
}

ROW_FUNCTION(version) {
    return scorp_row_append(cx, row, scorp_string(SCORP_VERSION)) && scorp_row_built(row);
}

const ScorpFunction scorp_general_functions[] = {
    {"typeof", TAKES(SCORP_ANY), SCORP_TEXT, type_name,
     .flags = SCORP_INFALLIBLE | SCORP_SEES_NULLS,
     DOC("The name of a value's type.", "typeof([1.5])", "DECIMAL(2,1)[]")},
    {"hash", TAKES(SCORP_ANY), SCORP_U64, hash,
     .flags = SCORP_INFALLIBLE | SCORP_SEES_NULLS | SCORP_VARIADIC,
     DOC("A fast hash of values. It is not DuckDB's, and may change between versions.",
         "hash('a') = hash('a')", "true")},
    {"error", TAKES(SCORP_TEXT), SCORP_NULL, raise_error, .flags = SCORP_VOLATILE,
     DOC("Fails the statement with a message.",
         "CASE WHEN 1 > 2 THEN error('impossible') ELSE 'fine' END", "fine")},
    // The evaluator catches the errors.
    {"try", TAKES(SCORP_ANY), SCORP_ANY, scorp_run_identity, scorp_bind_like_first, INFALLIBLE,
     DOC("An expression's value, or NULL where computing it overflows, divides by zero or meets a "
         "bad value.",
         "try(1 // 0)", "NULL")},
    {"random", TAKES(0), SCORP_F64, random_fractions, .flags = SCORP_VOLATILE,
     DOC("A random number, at least 0 and below 1.", "random() < 1", "true")},
    {"uuid", TAKES(0), SCORP_UUID, random_uuids, .flags = SCORP_VOLATILE,
     .aliases = "gen_random_uuid uuidv4",
     DOC("A random UUID.", "substring(uuid()::VARCHAR, 15, 1)", "4")},
    {"uuidv7", TAKES(0), SCORP_UUID, timed_uuids, .flags = SCORP_VOLATILE,
     DOC("A random UUID that starts with the statement's time.", "uuid_extract_version(uuidv7())",
         "7")},
    {"uuid_extract_version", TAKES(SCORP_UUID), SCORP_U32, uuid_version, INFALLIBLE,
     DOC("A UUID's version.", "uuid_extract_version(uuid())", "4")},
    {"uuid_extract_timestamp", TAKES(SCORP_UUID), SCORP_TIMESTAMPTZ, uuid_time,
     DOC("The time in a UUID of version 7.",
         "uuid_extract_timestamp('017f22e2-79b0-7cc3-98c4-dc0c0c07398f')",
         "2022-02-22 19:22:22+00")},
    {"version", TAKES(0), SCORP_TEXT, version, INFALLIBLE,
     DOC("The version of scorp.", "version() LIKE '%.%.%'", "true")},
    {0},
};
