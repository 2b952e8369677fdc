#include "format/parquet/column.h"

#include "format/unify.h"
#include "format/variant/parquet_variant.h"
#include "function/calendar.h"
#include "function/row.h"

typedef struct Leaf {
    const ParquetNode *node, *list; // the innermost list around it, if any
    const struct Leaf *leader;
    ParquetCursor *cursor;
    ParquetLeafBatch batch;
} Leaf;

// A part of the column's type, and where it comes from.
typedef struct Part {
    const ScorpType *type;
    const ParquetNode *node;   // absent if the part is not needed, or not in this file
    const ScorpType *built_as; // before any cast to `type`
    struct Part *children;
    const Leaf *shape;      // whose levels tell its slots; absent for a part that is never NULL
    bool only_nulls_matter; // of a leaf, whose values are then not read
} Part;

struct ParquetColumn {
    ParquetAccess *access;
    Part root;
    SCORP_ARRAY(Leaf *) leaves; // leaders before their followers
};

const ParquetNode *scorp_parquet_find_node(const ParquetNode *node, const ScorpType *type,
                                           ScorpPath path) {
    for (uint32_t i = 0; node && i < path.depth; i++) {
        if (node->type->storage != type->storage)
            return NULL;
        node = scorp_parquet_child(node, type, path.steps[i]);
        type = type->fields[path.steps[i]].type;
    }
    return node;
}

ParquetLeaf scorp_parquet_leaf_as(const ParquetNode *node, const ScorpType *type) {
    ParquetLeaf leaf = node->leaf;
    if (leaf.type->storage == SCORP_STORE_STRING &&
        (type->kind == SCORP_TEXT || type->kind == SCORP_BLOB))
        leaf.type = type;
    if (leaf.conversion != PARQUET_FROM_INT96 || !scorp_type_is_timestamp(type))
        return leaf;
    // Beside instants it is in UTC, whatever the session's zone.
    if (!leaf.by_spark)
        leaf.type = type;
    else if (scorp_type_is_instant(type))
        leaf.type = scorp_type(SCORP_TIMESTAMPTZ);
    return leaf;
}

// ---- Planning

static const ParquetColumnMetadata *chunk_of(const ParquetColumn *column, uint32_t leaf) {
    return &column->access->group->columns.items[leaf].metadata;
}

static Leaf *add_leaf(ScorpContext *cx, ParquetColumn *column, const ParquetNode *node,
                      const ParquetLeaf *values) {
    Leaf *leaf = NEW(cx, Leaf);
    leaf->node = node;
    leaf->list = node->parent;
    while (leaf->list && leaf->list->stored_type->storage != SCORP_STORE_LIST)
        leaf->list = leaf->list->parent;
    const Leaf *sibling = NULL;
    for (uint32_t i = column->leaves.count; leaf->list && !sibling && i--;)
        if (column->leaves.items[i]->list == leaf->list)
            sibling = column->leaves.items[i];
    leaf->leader = sibling && sibling->leader ? sibling->leader : sibling;
    leaf->cursor =
        TRY(scorp_parquet_cursor_open(cx, column->access, node, values, leaf->list && !sibling,
                                      sibling ? sibling->cursor : NULL));
    PUSH(cx, column->leaves, leaf);
    return leaf;
}

static const ParquetNode *cheapest_leaf(const ParquetColumn *column, const ParquetNode *node) {
    uint32_t best = node->first_leaf;
    for (uint32_t leaf = best + 1; leaf < node->first_leaf + node->leaf_count; leaf++)
        if (chunk_of(column, leaf)->uncompressed_size < chunk_of(column, best)->uncompressed_size)
            best = leaf;
    return column->access->footer->schema.leaves.items[best];
}

static bool plan_part(ScorpContext *cx, ParquetColumn *column, const ParquetNode *node,
                      const ScorpType *type, const ScorpNeed *need, Part *part) {
    *part = (Part){type, need ? node : NULL, type};
    if (!part->node)
        return true;
    if (!scorp_type_is_nested(node->stored_type)) {
        if (!need->whole && !scorp_type_is_nested(type) && node->type->kind != SCORP_NULL) {
            part->only_nulls_matter = true;
            if (node->defined > node->scope.definition)
                part->shape = TRY(add_leaf(cx, column, node, NULL));
            return true;
        }
        ParquetLeaf leaf = scorp_parquet_leaf_as(node, type);
        leaf.drops_nanos = column->access->drops_nanos;
        part->built_as = leaf.type;
        part->shape = TRY(add_leaf(cx, column, node, &leaf));
        return true;
    }
    if (type->storage != node->stored_type->storage) { // it becomes a VARIANT
        part->built_as = type = node->stored_type;
        need = &scorp_need_whole;
    }
    part->children = NEW_ARRAY(cx, Part, type->field_count);
    for (uint32_t i = 0; i < type->field_count; i++) {
        const ScorpNeed *inner = scorp_need_child(need, i);
        Part *child = &part->children[i];
        TRY(plan_part(cx, column, inner ? scorp_parquet_child(node, type, i) : NULL,
                      type->fields[i].type, inner, child));
        // The first of the shallowest leaves leads, if it is in a list below this node at all.
        if (child->shape && (!part->shape || child->shape->node->scope.repetition <
                                                 part->shape->node->scope.repetition))
            part->shape = child->shape;
    }
    if (!part->shape &&
        (type->storage == SCORP_STORE_LIST || node->defined > node->scope.definition))
        part->shape = TRY(add_leaf(cx, column, cheapest_leaf(column, node), NULL));
    return true;
}

ParquetColumn *scorp_parquet_column_open(ScorpContext *cx, ParquetAccess *access,
                                         const ParquetNode *node, const ScorpScanColumn *request) {
    ScorpContext *in_group = IN_ARENA(cx, access->group_arena);
    ParquetColumn *column = NEW(in_group, ParquetColumn);
    column->access = access;
    TRY(plan_part(in_group, column, node, request->type, request->need, &column->root));
    return column;
}

void scorp_parquet_column_weigh(const ParquetColumn *column, double *entries, double *bytes) {
    FOR_EACH (leaf, column->leaves) {
        const ParquetColumnMetadata *chunk = chunk_of(column, (*leaf)->node->first_leaf);
        *entries = MAX(*entries, (double)chunk->value_count);
        *bytes += (double)chunk->uncompressed_size;
    }
}

// ---- Assembly

static bool levels_disagree(ScorpContext *cx, const Leaf *leaf) {
    scorp_error_set(cx->err, SCORP_ERR_FORMAT, -1,
                    "the levels contradict each other, or those of another column");
    return scorp_parquet_cursor_blame(cx, leaf->cursor);
}

// Sets vector->valid, unless no slot is NULL.
static bool find_validity(ScorpContext *cx, const Part *part, ScorpVector *vector) {
    const ParquetNode *node = part->node;
    if (!part->shape || !part->shape->batch.levels.definitions)
        return true;
    ParquetLevels levels = part->shape->batch.levels;
    if (part->shape->node->scope.repetition == node->scope.repetition)
        levels.repetitions = NULL;
    uint8_t *valid = NEW_BUFFER(cx, uint8_t, levels.count);
    uint32_t valid_count;
    if (PARQUET_KERNELS->validity(levels, node->scope, node->defined, valid, &valid_count) !=
        vector->count)
        return levels_disagree(cx, part->shape);
    vector->valid = valid_count < vector->count ? valid : NULL;
    return true;
}

static const ScorpVector *build_leaf(ScorpContext *cx, const Part *part, ScorpVector *vector) {
    TRY(find_validity(cx, part, vector));
    if (part->only_nulls_matter) {
        ScorpVector *blank =
            TRY(scorp_vector_blank(cx, part->type, vector->valid ? vector->count : 1));
        blank->valid = vector->valid;
        return vector->valid ? blank : scorp_vector_repeat(cx, blank, 0, vector->count);
    }
    const ScorpVector *values = part->shape->batch.values;
    if (!values)
        return scorp_vector_null(cx, part->type, vector->count);
    if (!vector->valid)
        return values;
    // A dictionary's last entry is NULL.
    bool has_codes = values->form == SCORP_DICTIONARY;
    uint32_t width = has_codes ? sizeof(uint32_t) : values->type->width;
    union {
        ScorpString string;
        uint32_t code;
    } fill = {{0}};
    if (has_codes)
        fill.code = values->dictionary->entries->count - 1;
    else if (values->type->storage == SCORP_STORE_STRING)
        fill.string = SCORP_EMPTY_STRING;
    vector->form = values->form;
    vector->dictionary = values->dictionary;
    vector->values = TRY(scorp_alloc_buffer(cx, vector->count, width));
    PARQUET_KERNELS->expand(values->values, vector->valid, vector->count, width, &fill,
                            vector->values);
    return vector;
}

static const ScorpVector *build(ScorpContext *cx, const Part *part, uint32_t count);

static const ScorpVector *build_nested(ScorpContext *cx, const Part *part, ScorpVector *vector) {
    const ParquetNode *node = part->node;
    uint32_t inner_count = vector->count;
    bool may_be_null = node->defined > node->scope.definition;
    if (vector->type->storage == SCORP_STORE_LIST) {
        ParquetLevels levels = part->shape->batch.levels;
        // A damaged leaf may have a slot for each entry. Only records are counted beforehand.
        uint32_t room = node->scope.repetition ? levels.count : vector->count;
        vector->offsets = NEW_BUFFER(cx, uint32_t, (size_t)room + 64);
        if (PARQUET_KERNELS->offsets(levels, node->scope, node->children[0]->scope,
                                     vector->offsets) != vector->count ||
            vector->offsets[0])
            TRY(levels_disagree(cx, part->shape));
        inner_count = vector->offsets[vector->count];
    }
    vector->children = NEW_ARRAY(cx, const ScorpVector *, vector->type->field_count);
    for (uint32_t i = 0; i < vector->type->field_count; i++) {
        vector->children[i] = TRY(build(cx, &part->children[i], inner_count));
        if (!vector->offsets && !vector->children[i]->valid)
            may_be_null = false;
    }
    if (may_be_null)
        TRY(find_validity(cx, part, vector));
    return vector;
}

static const ScorpVector *build(ScorpContext *cx, const Part *part, uint32_t count) {
    if (!part->node)
        return scorp_vector_null(cx, part->type, count);
    ScorpVector *shell = NEW(cx, ScorpVector);
    *shell = (ScorpVector){part->built_as, SCORP_FLAT, count};
    const ScorpVector *vector = TRY((part->children ? build_nested : build_leaf)(cx, part, shell));
    if (part->node->type->kind == SCORP_VARIANT)
        vector = scorp_variant_from_parquet(cx, vector);
    else if (vector->type != part->type)
        vector = scorp_unify_values(cx, vector, part->type);
    if (!vector && part->shape)
        scorp_parquet_cursor_blame(cx, part->shape->cursor);
    return vector;
}

const ScorpVector *scorp_parquet_column_read(ScorpContext *cx, ParquetColumn *column,
                                             ParquetRanges records) {
    FOR_EACH (each, column->leaves) {
        Leaf *leaf = *each;
        ParquetRanges ranges = leaf->leader ? leaf->leader->batch.entries : records;
        TRY(scorp_parquet_cursor_read(cx, leaf->cursor, ranges, &leaf->batch));
    }
    uint64_t count = 0;
    FOR_EACH (range, records)
        count += range->count;
    return build(cx, &column->root, (uint32_t)count);
}
