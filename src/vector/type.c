#include "vector/type.h"

#include <pthread.h>

#define KIND(kind, storage, width, name)                                                           \
    [SCORP_##kind] = {{SCORP_##kind, SCORP_STORE_##storage, width}, name}

static const struct {
    ScorpType type;
    const char *name;
} kinds[] = {
    KIND(NO_KIND, U8, 1, "?"),
    KIND(NULL, U8, 1, "NULL"),
    KIND(BOOL, U8, 1, "BOOLEAN"),
    KIND(I8, I8, 1, "TINYINT"),
    KIND(I16, I16, 2, "SMALLINT"),
    KIND(I32, I32, 4, "INTEGER"),
    KIND(I64, I64, 8, "BIGINT"),
    KIND(I128, I128, 16, "HUGEINT"),
    KIND(U8, U8, 1, "UTINYINT"),
    KIND(U16, U16, 2, "USMALLINT"),
    KIND(U32, U32, 4, "UINTEGER"),
    KIND(U64, U64, 8, "UBIGINT"),
    KIND(F32, F32, 4, "FLOAT"),
    KIND(F64, F64, 8, "DOUBLE"),
    KIND(DECIMAL, I64, 8, "DECIMAL"),
    KIND(TEXT, STRING, 16, "VARCHAR"),
    KIND(JSON, STRING, 16, "JSON"),
    KIND(BLOB, STRING, 16, "BLOB"),
    KIND(UUID, I128, 16, "UUID"),
    KIND(DATE, I32, 4, "DATE"),
    KIND(TIME, I64, 8, "TIME"),
    KIND(TIMESTAMP, I64, 8, "TIMESTAMP"),
    KIND(TIMESTAMPTZ, I64, 8, "TIMESTAMP WITH TIME ZONE"),
    KIND(TIMESTAMP_NS, I64, 8, "TIMESTAMP_NS"),
    KIND(TIMESTAMPTZ_NS, I64, 8, "TIMESTAMPTZ_NS"),
    KIND(INTERVAL, INTERVAL, 16, "INTERVAL"),
    KIND(VARIANT, STRING, 16, "VARIANT"),
    KIND(STRUCT, STRUCT, 0, "STRUCT"),
    KIND(LIST, LIST, 0, "LIST"),
    KIND(MAP, LIST, 0, "MAP"),
    KIND(ANY, U8, 1, "ANY"),
};

const ScorpType *scorp_type(ScorpKind kind) {
    return &kinds[kind].type;
}

static ScorpType decimals[SCORP_MAX_DECIMAL_DIGITS + 1][SCORP_MAX_DECIMAL_DIGITS + 1];

static void fill_decimals(void) {
    for (int precision = 0; precision <= SCORP_MAX_DECIMAL_DIGITS; precision++) {
        const ScorpType *unscaled = scorp_type(precision <= 18 ? SCORP_I64 : SCORP_I128);
        for (int scale = 0; scale <= SCORP_MAX_DECIMAL_DIGITS; scale++)
            decimals[precision][scale] =
                (ScorpType){SCORP_DECIMAL, unscaled->storage, unscaled->width, precision, scale};
    }
}

const ScorpType *scorp_type_decimal(uint32_t precision, uint32_t scale) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, fill_decimals);
    return &decimals[precision][scale];
}

// Types share their parts, so a short statement can describe a huge one.
enum { MOST_FIELDS = 1000000 };

static uint32_t count_fields(const ScorpType *type) {
    uint32_t count = type->field_count;
    for (uint32_t i = 0; type->depth > 1 && i < type->field_count && count <= MOST_FIELDS; i++)
        count += count_fields(type->fields[i].type);
    return count;
}

static const ScorpType *nested_type(ScorpContext *cx, ScorpKind kind, const ScorpField *fields,
                                    uint32_t count) {
    ScorpType *type = NEW(cx, ScorpType);
    *type = kinds[kind].type;
    type->depth = 1;
    for (uint32_t i = 0; i < count; i++)
        type->depth = MAX(type->depth, fields[i].type->depth + 1);
    if (type->depth > SCORP_MAX_TYPE_DEPTH)
        FAIL(cx, SCORP_ERR_LIMIT, "a type is nested more than %d levels deep",
             SCORP_MAX_TYPE_DEPTH);
    type->field_count = count;
    type->fields = TRY(scorp_copy(cx, fields, count * sizeof *fields));
    if (count > 1 && count_fields(type) > MOST_FIELDS)
        FAIL(cx, SCORP_ERR_LIMIT, "a type has more than %d fields in all", MOST_FIELDS);
    return type;
}

const ScorpType *scorp_type_struct(ScorpContext *cx, const ScorpField *fields, uint32_t count) {
    return nested_type(cx, SCORP_STRUCT, fields, count);
}

const ScorpType *scorp_type_list(ScorpContext *cx, const ScorpType *element) {
    return nested_type(cx, SCORP_LIST, &(ScorpField){"element", element}, 1);
}

const ScorpType *scorp_type_map(ScorpContext *cx, const ScorpType *key, const ScorpType *value) {
    const ScorpField parts[] = {{"key", key}, {"value", value}};
    const ScorpType *entry = TRY(scorp_type_struct(cx, parts, 2));
    return nested_type(cx, SCORP_MAP, &(ScorpField){"entries", entry}, 1);
}

const ScorpType *scorp_type_copy(ScorpContext *cx, const ScorpType *type) {
    if (type->kind == SCORP_DECIMAL)
        return scorp_type_decimal(type->precision, type->scale);
    if (!scorp_type_is_nested(type))
        return scorp_type(type->kind);
    ScorpField *fields = NEW_ARRAY(cx, ScorpField, type->field_count);
    for (uint32_t i = 0; i < type->field_count; i++) {
        const ScorpField *field = &type->fields[i];
        fields[i].name = TRY(scorp_copy(cx, field->name, strlen(field->name)));
        fields[i].type = TRY(scorp_type_copy(cx, field->type));
    }
    ScorpType *copy = TRY(scorp_copy(cx, type, sizeof *type));
    copy->fields = fields;
    return copy;
}

bool scorp_type_equal(const ScorpType *a, const ScorpType *b) {
    if (a == b)
        return true;
    if (a->kind != b->kind || a->precision != b->precision || a->scale != b->scale ||
        a->field_count != b->field_count)
        return false;
    for (uint32_t i = 0; i < a->field_count; i++)
        if ((a->kind == SCORP_STRUCT && strcmp(a->fields[i].name, b->fields[i].name) != 0) ||
            !scorp_type_equal(a->fields[i].type, b->fields[i].type))
            return false;
    return true;
}

static bool write_field_name(ScorpContext *cx, ScorpBuffer *out, const char *name) {
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789";
    if (!name[0])
        return true;
    if (!name[strspn(name, plain)] && name[0] > '9')
        return scorp_buffer_format(cx, out, "%s ", name);
    TRY(scorp_buffer_append(cx, out, "\"", 1));
    for (; *name; name++)
        TRY(scorp_buffer_format(cx, out, *name == '"' ? "%c\"" : "%c", *name));
    return scorp_buffer_append(cx, out, "\" ", 2);
}

static bool write_type(ScorpContext *cx, ScorpBuffer *out, const ScorpType *type) {
    if (type->kind == SCORP_LIST && type->fields)
        return write_type(cx, out, scorp_type_element(type)) &&
               scorp_buffer_append(cx, out, "[]", 2);
    TRY(scorp_buffer_format(cx, out, "%s", kinds[type->kind].name));
    if (type->precision)
        return scorp_buffer_format(cx, out, "(%d,%d)", type->precision, type->scale);
    if (!type->fields)
        return true;
    const ScorpType *parts = type->kind == SCORP_MAP ? scorp_type_element(type) : type;
    TRY(scorp_buffer_append(cx, out, "(", 1));
    for (uint32_t i = 0; i < parts->field_count; i++) {
        TRY(scorp_buffer_append(cx, out, ", ", i ? 2 : 0));
        if (type->kind == SCORP_STRUCT)
            TRY(write_field_name(cx, out, parts->fields[i].name));
        TRY(write_type(cx, out, parts->fields[i].type));
    }
    return scorp_buffer_append(cx, out, ")", 1);
}

const char *scorp_type_spelling(ScorpContext *cx, const ScorpType *type) {
    if (!type->fields && !type->precision)
        return kinds[type->kind].name;
    ScorpBuffer out = {0};
    return write_type(cx, &out, type) ? scorp_buffer_finish(cx, &out) : NULL;
}

const char *scorp_type_name(ScorpContext *cx, const ScorpType *type) {
    ScorpError ignored;
    return scorp_type_spelling(&(ScorpContext){cx->run, cx->arena, &ignored}, type) ?: "?";
}

int32_t scorp_type_find_field(const ScorpType *type, const char *name) {
    int32_t found = SCORP_NO_FIELD;
    for (uint32_t i = 0; i < type->field_count; i++) {
        if (!scorp_names_match(type->fields[i].name, name))
            continue;
        if (strcmp(type->fields[i].name, name) == 0)
            return (int32_t)i;
        found = found == SCORP_NO_FIELD ? (int32_t)i : SCORP_AMBIGUOUS_FIELD;
    }
    return found;
}
