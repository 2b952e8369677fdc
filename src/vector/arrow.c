#include "vector/arrow.h"
#include "vector/mask_kernels.h"
#include "vector/string_bytes.h"

// The memory of one export, or of several in a row. Each node holds a reference, since a consumer
// may move a child out and release it after its parent.
typedef struct Owner {
    ScorpArena *arena;
    atomic_size_t references;
} Owner;

typedef struct Export {
    ScorpContext owned, *scratch;
    Owner *owner;
    size_t references; // that it has added
} Export;

static bool begin_export(ScorpContext *cx, Export *export) {
    *export = (Export){{cx->run, TRY(scorp_arena_create(cx)), cx->err}, cx};
    export->owner = NEW(&export->owned, Owner);
    export->owner->arena = export->owned.arena;
    return true;
}

static Owner *add_reference(Export *export) {
    export->owner->references++;
    export->references++;
    return export->owner;
}

static void drop_reference(Owner *owner) {
    if (--owner->references == 0)
        scorp_arena_destroy(owner->arena);
}

static void release_schema(struct ArrowSchema *schema) {
    for (int64_t i = 0; i < schema->n_children; i++)
        if (schema->children[i]->release)
            schema->children[i]->release(schema->children[i]);
    schema->release = NULL;
    drop_reference(schema->private_data);
}

static void release_array(struct ArrowArray *array) {
    for (int64_t i = 0; i < array->n_children; i++)
        if (array->children[i]->release)
            array->children[i]->release(array->children[i]);
    array->release = NULL;
    drop_reference(array->private_data);
}

static const char *format_of(ScorpContext *cx, const ScorpType *type) {
    static const char *const formats[SCORP_ANY + 1] = {
        [SCORP_NULL] = "n",
        [SCORP_BOOL] = "b",
        [SCORP_I8] = "c",
        [SCORP_I16] = "s",
        [SCORP_I32] = "i",
        [SCORP_I64] = "l",
        [SCORP_I128] = "d:38,0",
        [SCORP_U8] = "C",
        [SCORP_U16] = "S",
        [SCORP_U32] = "I",
        [SCORP_U64] = "L",
        [SCORP_F32] = "f",
        [SCORP_F64] = "g",
        [SCORP_TEXT] = "u",
        [SCORP_JSON] = "u",
        [SCORP_BLOB] = "z",
        [SCORP_UUID] = "w:16",
        [SCORP_DATE] = "tdD",
        [SCORP_TIME] = "ttn",
        [SCORP_TIMESTAMP] = "tsu:",
        [SCORP_TIMESTAMPTZ] = "tsu:",
        [SCORP_TIMESTAMP_NS] = "tsn:",
        [SCORP_TIMESTAMPTZ_NS] = "tsn:",
        [SCORP_INTERVAL] = "tin",
        [SCORP_STRUCT] = "+s",
        [SCORP_LIST] = "+l",
        [SCORP_MAP] = "+m",
    };
    const char *format = formats[type->kind], *zone = cx->run->time_zone;
    if (type->kind == SCORP_DECIMAL)
        return scorp_format(cx, "d:%d,%d", type->precision, type->scale);
    if (type->kind == SCORP_TIMESTAMPTZ || type->kind == SCORP_TIMESTAMPTZ_NS)
        return scorp_format(cx, "%s%s", format, zone && *zone ? zone : "UTC");
    if (!format)
        FAIL(cx, SCORP_ERR_UNSUPPORTED, "Arrow has no type for %s", scorp_type_name(cx, type));
    return format;
}

// A count of pairs, then each key and value after its length; all little-endian.
#define EXTENSION(four_letters)                                                                    \
    "\2\0\0\0\24\0\0\0ARROW:extension:name\12\0\0\0arrow." four_letters                            \
    "\30\0\0\0ARROW:extension:metadata\0\0\0\0"

#define TUPLE_MARK "\1\0\0\0\13\0\0\0scorp:tuple\0\0\0\0"

static bool export_field(Export *export, ScorpField field, struct ArrowSchema *out) {
    ScorpContext *cx = &export->owned;
    const ScorpType *type = field.type;
    bool is_tuple = type->kind == SCORP_STRUCT && type->field_count && !type->fields[0].name[0];
    *out = (struct ArrowSchema){
        .format = TRY(format_of(cx, type)),
        .name = TRY(scorp_copy(cx, field.name, strlen(field.name))),
        .metadata = type->kind == SCORP_UUID   ? EXTENSION("uuid")
                    : type->kind == SCORP_JSON ? EXTENSION("json")
                    : is_tuple                 ? TUPLE_MARK
                                               : NULL,
        .flags = ARROW_FLAG_NULLABLE,
        .n_children = type->field_count,
        .children = NEW_ARRAY(cx, struct ArrowSchema *, type->field_count),
        .release = release_schema,
        .private_data = add_reference(export),
    };
    for (uint32_t i = 0; i < type->field_count; i++) {
        ScorpField child = type->fields[i];
        if (type->kind == SCORP_LIST)
            child.name = "item";
        else if (is_tuple) // readers drop or refuse fields that share a name
            child.name = TRY(scorp_format(cx, "element%u", i + 1));
        out->children[i] = NEW(cx, struct ArrowSchema);
        TRY(export_field(export, child, out->children[i]));
    }
    if (type->kind == SCORP_MAP)
        out->children[0]->flags = out->children[0]->children[0]->flags = 0;
    return true;
}

bool scorp_arrow_export_schema(ScorpContext *cx, const ScorpType *record, struct ArrowSchema *out) {
    Export export = {0};
    if (begin_export(cx, &export) && export_field(&export, (ScorpField){"", record}, out)) {
        out->flags = 0;
        return true;
    }
    scorp_arena_destroy(export.owned.arena);
    out->release = NULL;
    return false;
}

static const void *pack_bits(ScorpContext *cx, const uint8_t *bytes, uint32_t count) {
    uint8_t *bits = NEW_BUFFER(cx, uint8_t, count / 8 + 1);
    SCORP_KERNELS(scorp_mask_kernels)->pack(bits, bytes, count);
    return bits;
}

static bool export_strings(ScorpContext *cx, const ScorpVector *vector, struct ArrowArray *out) {
    size_t size = scorp_strings_size(vector->strings, vector->valid, vector->count);
    if (size > INT32_MAX)
        FAIL(cx, SCORP_ERR_LIMIT, "one batch of a result column holds more than 2 GB of text");
    uint32_t *offsets = NEW_BUFFER(cx, uint32_t, (size_t)vector->count + 1);
    char *bytes = NEW_BUFFER(cx, char, size);
    scorp_strings_pack(vector->strings, vector->valid, vector->count, size, offsets, bytes);
    out->n_buffers = 3;
    out->buffers[1] = offsets;
    out->buffers[2] = bytes;
    return true;
}

static const void *export_intervals(ScorpContext *cx, const ScorpVector *vector) {
    const ScorpInterval *intervals = vector->values;
    ScorpInterval *out = NEW_BUFFER(cx, ScorpInterval, vector->count);
    for (uint32_t i = 0, count = vector->count; i < count; i++) {
        ScorpInterval interval = intervals[i];
        if (__builtin_mul_overflow(interval.micros, 1000, &interval.micros) &&
            !scorp_is_null(vector, i))
            FAIL(cx, SCORP_ERR_VALUE, "an interval has more hours than Arrow's nanoseconds hold");
        out[i] = interval;
    }
    return out;
}

static const void *export_uuids(ScorpContext *cx, const ScorpVector *vector) {
    const uint64_t *halves = vector->values;
    uint64_t *out = NEW_BUFFER(cx, uint64_t, (size_t)vector->count * 2);
    for (size_t i = 0; i < (size_t)vector->count * 2; i += 2) {
        out[i] = __builtin_bswap64(halves[i + 1] ^ (uint64_t)1 << 63);
        out[i + 1] = __builtin_bswap64(halves[i]);
    }
    return out;
}

static const void *export_values(ScorpContext *cx, const ScorpVector *vector) {
    const ScorpType *type = vector->type;
    size_t count = vector->count;
    if (type->kind == SCORP_BOOL)
        return pack_bits(cx, vector->bools, vector->count);
    if (type->kind == SCORP_INTERVAL)
        return export_intervals(cx, vector);
    if (type->kind == SCORP_UUID)
        return export_uuids(cx, vector);
    if (type->storage == SCORP_STORE_LIST)
        return scorp_copy(cx, vector->offsets, (count + 1) * sizeof *vector->offsets);
    if (type->kind != SCORP_DECIMAL || type->storage == SCORP_STORE_I128)
        return scorp_copy(cx, vector->values, count * type->width);
    ScorpI128 *wide = NEW_BUFFER(cx, ScorpI128, count);
    for (size_t i = 0; i < count; i++)
        wide[i] = ((const int64_t *)vector->values)[i];
    return wide;
}

static bool export_vector(Export *export, const ScorpVector *vector, struct ArrowArray *out) {
    ScorpContext *cx = &export->owned;
    const ScorpType *type = vector->type;
    vector = TRY(scorp_vector_flatten(export->scratch, vector));
    *out = (struct ArrowArray){
        .length = vector->count,
        .null_count = vector->count - scorp_mask_count(vector->valid, vector->count),
        .n_buffers = type->kind == SCORP_NULL     ? 0
                     : type->kind == SCORP_STRUCT ? 1
                                                  : 2,
        .n_children = type->field_count,
        .buffers = NEW_ARRAY(cx, const void *, 3),
        .children = NEW_ARRAY(cx, struct ArrowArray *, type->field_count),
        .release = release_array,
        .private_data = add_reference(export),
    };
    if (type->kind == SCORP_NULL)
        out->null_count = vector->count;
    else if (out->null_count)
        out->buffers[0] = TRY(pack_bits(cx, vector->valid, vector->count));
    if (type->storage == SCORP_STORE_STRING)
        TRY(export_strings(cx, vector, out));
    else if (out->n_buffers == 2)
        out->buffers[1] = TRY(export_values(cx, vector));
    for (uint32_t i = 0; i < type->field_count; i++) {
        out->children[i] = NEW(cx, struct ArrowArray);
        TRY(export_vector(export, vector->children[i], out->children[i]));
    }
    if (type->kind == SCORP_MAP && out->children[0]->children[0]->null_count)
        FAIL(cx, SCORP_ERR_VALUE, "a map has a NULL key, which Arrow cannot hold");
    return true;
}

// It holds a reference to each of the two.
struct ScorpExporter {
    Owner *first, *latest;
    size_t bytes; // so far
};

static void release_exporter(void *data) {
    ScorpExporter *exporter = data;
    if (exporter->first)
        drop_reference(exporter->first);
    if (exporter->latest)
        drop_reference(exporter->latest);
}

ScorpExporter *scorp_exporter_create(ScorpContext *cx) {
    ScorpExporter *exporter = NEW(cx, ScorpExporter);
    TRY(scorp_defer(cx, release_exporter, exporter));
    return exporter;
}

// How much memory consecutive batches may share.
static size_t shared_bytes(const ScorpContext *cx, const ScorpExporter *exporter) {
    enum { LEAST_KEPT = 8 << 20, MOST_SHARED = 64 << 20 };
    if (exporter->bytes < LEAST_KEPT || exporter->first->references == 1)
        return 0;
    size_t share = scorp_budget_limit(cx->run->budget) / 32 / MAX(cx->run->threads, 1);
    return MIN(MIN(exporter->bytes, share), MOST_SHARED);
}

static bool begin_batch(ScorpContext *cx, ScorpExporter *exporter, Export *export) {
    Owner *latest = exporter->latest;
    if (latest && scorp_arena_bytes(latest->arena) < shared_bytes(cx, exporter)) {
        *export = (Export){{cx->run, latest->arena, cx->err}, cx, latest};
        return true;
    }
    if (latest)
        drop_reference(latest);
    exporter->latest = NULL;
    if (!begin_export(cx, export)) {
        scorp_arena_destroy(export->owned.arena);
        return false;
    }
    exporter->latest = export->owner;
    exporter->first = exporter->first ? exporter->first : export->owner;
    export->owner->references = 1 + (exporter->first == export->owner);
    return true;
}

bool scorp_arrow_export_batch(ScorpContext *cx, ScorpExporter *exporter,
                              const ScorpVector *const *columns, uint32_t column_count,
                              uint32_t count, struct ArrowArray *out, size_t *bytes) {
    ScorpType type = {SCORP_STRUCT, SCORP_STORE_STRUCT, .field_count = column_count};
    ScorpVector rows = {&type, SCORP_FLAT, count, .children = (const ScorpVector **)columns};
    Export export = {0};
    out->release = NULL;
    TRY(begin_batch(cx, exporter, &export));
    size_t before = scorp_arena_bytes(export.owned.arena);
    if (!export_vector(&export, &rows, out)) {
        export.owner->references -= export.references;
        out->release = NULL;
        return false;
    }
    exporter->bytes += *bytes = scorp_arena_bytes(export.owned.arena) - before;
    return true;
}
