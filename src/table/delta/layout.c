#include "table/delta/layout.h"

#include "function/value_parse.h"
#include "vector/compare.h"

#include <inttypes.h>
#include <strings.h>
#include <xxhash.h>

const char *scorp_join_names(ScorpContext *cx, ScorpNames names, const char *separator) {
    ScorpBuffer text = {0};
    FOR_EACH (name, names)
        TRY(scorp_buffer_format(cx, &text, "%s%s", name == names.items ? "" : separator, *name));
    return scorp_buffer_finish(cx, &text);
}

static bool refuse_name(ScorpContext *cx, const DeltaKey *key, const DeltaField *parent,
                        const char *name) {
    ScorpNearest nearest = {name};
    FOR_EACH (child, parent->children)
        scorp_nearest_offer(&nearest, (*child)->name, (*child)->name);
    scorp_error_set(cx->err, SCORP_ERR_BIND, -1, "column \"%s\" does not exist",
                    TRY(scorp_join_names(cx, key->path, ".")));
    if (nearest.best)
        scorp_error_hint(cx->err, "Did you mean \"%s\"?", nearest.best);
    return false;
}

bool scorp_delta_resolve_key(ScorpContext *cx, const DeltaField *root, DeltaKey *key) {
    SCORP_ARRAY(uint32_t) steps = {0};
    const DeltaField *field = root;
    key->id = 0;
    FOR_EACH (name, key->path) {
        int32_t at = scorp_type_find_field(field->type, *name);
        if (at < 0)
            return refuse_name(cx, key, field, *name);
        PUSH(cx, steps, (uint32_t)at);
        field = field->children.items[at];
        *name = field->name;
        key->id = XXH64(field->physical_name, strlen(field->physical_name), key->id);
        for (; field->type->storage == SCORP_STORE_LIST; field = field->children.items[0]) {
            PUSH(cx, steps, 0);
            key->repeated = true;
        }
    }
    if (scorp_type_is_nested(field->type) || field->type->kind == SCORP_VARIANT)
        FAIL(cx, SCORP_ERR_BIND, "\"%s\" is %s, and a key must be a plain value",
             TRY(scorp_join_names(cx, key->path, ".")), scorp_type_name(cx, field->type));
    const char *type = TRY(scorp_type_spelling(cx, field->stored));
    key->id = XXH64(type, strlen(type), key->id);
    key->leaf = (ScorpPath){steps.items, steps.count};
    key->field = field;
    return true;
}

bool scorp_delta_store_keys(ScorpContext *cx, DeltaMetadata *metadata, const char *property,
                            DeltaKeys keys) {
    ScorpBuffer text = {0};
    TRY(scorp_delta_write(cx, &text, "["));
    FOR_EACH (key, keys) {
        TRY(scorp_delta_separate(cx, &text) &&
            scorp_delta_write(cx, &text, "{'path':$n", key->path));
        TRY(key->name
                ? scorp_delta_write(cx, &text, ",'name':$s,'bloom':$b}", key->name, key->bloom)
                : scorp_delta_write(cx, &text, ",'descending':$b}", key->descending));
    }
    TRY(scorp_delta_write(cx, &text, "]"));
    return scorp_delta_set(cx, &metadata->configuration, property,
                           keys.count ? TRY(scorp_buffer_finish(cx, &text)) : NULL);
}

// Keys only make a table faster, so what makes no sense in them is passed over.
static bool load_keys(ScorpContext *cx, const DeltaLayout *layout, const char *property,
                      DeltaKeys *out) {
    const char *text = scorp_delta_find(layout->metadata->configuration, property);
    DeltaJson list = {0};
    if (!text)
        return true;
    if (!scorp_delta_parse(cx, scorp_string(text), &list))
        return cx->err->status == SCORP_ERR_FORMAT;
    DELTA_EACH(item, list) {
        DeltaKey key = {.descending = scorp_delta_is(scorp_delta_member(item, "descending"), 't'),
                        .bloom = scorp_delta_is(scorp_delta_member(item, "bloom"), 't')};
        TRY(scorp_delta_optional_text(cx, item, "name", &key.name));
        TRY(scorp_delta_names(cx, scorp_delta_member(item, "path"), &key.path));
        if (!scorp_delta_resolve_key(cx, layout->root, &key))
            TRY(cx->err->status == SCORP_ERR_BIND);
        else if (out == &layout->indexes ? key.name != NULL : !key.repeated)
            PUSH(cx, *out, key);
    }
    return true;
}

static bool name_arrangement(ScorpContext *cx, DeltaLayout *layout) {
    uint64_t hash = 0;
    FOR_EACH (key, layout->sort_key)
        hash = XXH64(&key->id, sizeof key->id, hash + key->descending);
    FOR_EACH (key, layout->indexes)
        hash += key->bloom ? key->id : 0;
    if (hash)
        layout->arrangement = TRY(scorp_format(cx, "%016" PRIx64, hash));
    return true;
}

const DeltaLayout *scorp_delta_layout(ScorpContext *cx, const DeltaProtocol *protocol,
                                      const DeltaMetadata *metadata) {
    TRY(scorp_delta_check_readable(cx, protocol));
    DeltaLayout *layout = NEW(cx, DeltaLayout);
    *layout = (DeltaLayout){protocol, metadata};
    const char *mode = scorp_delta_find(metadata->configuration, "delta.columnMapping.mode");
    bool mapped = mode && !scorp_names_match(mode, "none") &&
                  scorp_delta_has_feature(protocol, "columnMapping");
    layout->by_id = mapped && scorp_names_match(mode, "id");
    if (mapped && !layout->by_id && !scorp_names_match(mode, "name"))
        FAIL(cx, SCORP_ERR_UNSUPPORTED, "the column mapping \"%s\" is not supported", mode);
    layout->root = TRY(scorp_delta_parse_schema(cx, metadata->schema ?: scorp_zero_bytes, mapped));
    FOR_EACH (name, metadata->partition_columns) {
        int32_t column = scorp_type_find_field(layout->root->type, *name);
        if (column < 0 || scorp_type_is_nested(layout->root->type->fields[column].type))
            FAIL(cx, SCORP_ERR_FORMAT, "the table has no plain column \"%s\" to be partitioned by",
                 *name);
        PUSH(cx, layout->partitions, (uint32_t)column);
    }
    TRY(load_keys(cx, layout, DELTA_SORT_KEY, &layout->sort_key));
    TRY(load_keys(cx, layout, DELTA_INDEXES, &layout->indexes));
    return name_arrangement(cx, layout) ? layout : NULL;
}

bool scorp_delta_is_partition(const DeltaLayout *layout, uint32_t column) {
    FOR_EACH (partition, layout->partitions)
        if (*partition == column)
            return true;
    return false;
}

int64_t scorp_delta_duration(const DeltaMetadata *metadata, const char *property,
                             int64_t otherwise) {
    const char *text = scorp_delta_find(metadata->configuration, property);
    ScorpInterval interval;
    if (text && strncasecmp(text, "interval ", 9) == 0)
        text += 9;
    if (!text || !scorp_parse_interval(scorp_string(text), &interval))
        return otherwise;
    return (int64_t)MAX(scorp_interval_span(interval) / 1000, 0);
}
