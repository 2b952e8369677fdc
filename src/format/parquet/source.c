// Opens Parquet files as one source: their footers, and the type that unifies their schemas.
#include "base/pool.h"
#include "format/options.h"
#include "format/parquet/column.h"
#include "format/parquet/scan.h"
#include "format/sink.h"
#include "format/unify.h"
#include "function/number.h"

enum { FILES_WORTH_THREADS = 4 };

// ---- The type

// INT96 holds both nanoseconds and far years, and no SQL type does. Unless the writer or the user
// says which matter, nanoseconds are a guess that the data may contradict.
static bool is_undecided(const ParquetSource *source, const ParquetNode *node) {
    return node->leaf.conversion == PARQUET_FROM_INT96 && !node->leaf.by_spark &&
           !source->drops_nanos;
}

// Writers differ in what they call a list's element.
static bool have_one_path(const ParquetNode *a, const ParquetNode *b) {
    for (; a->parent && b->parent; a = a->parent, b = b->parent)
        if (a->parent->stored_type->storage != SCORP_STORE_LIST && strcmp(a->name, b->name) != 0)
            return false;
    return a->parent == b->parent;
}

static const ScorpType *leaf_type(const ParquetSource *source, const ParquetNode *node) {
    if (node->type->kind == SCORP_BLOB && source->binary_as_string)
        return scorp_type(SCORP_TEXT);
    if (node->leaf.conversion != PARQUET_FROM_INT96)
        return node->type;
    bool in_micros = source->drops_nanos;
    FOR_EACH (other, source->in_micros)
        in_micros |= have_one_path(*other, node);
    return in_micros ? scorp_type(SCORP_TIMESTAMP) : node->type;
}

static const ScorpType *type_with_options(ScorpContext *cx, const ParquetSource *source,
                                          const ParquetNode *node) {
    if (!scorp_type_is_nested(node->type))
        return leaf_type(source, node);
    ScorpField *fields = NEW_ARRAY(cx, ScorpField, node->type->field_count);
    for (uint32_t i = 0; i < node->type->field_count; i++)
        fields[i] = (ScorpField){node->type->fields[i].name,
                                 TRY(type_with_options(cx, source, node->children[i]))};
    ScorpType *type = TRY(scorp_copy(cx, node->type, sizeof *type));
    type->fields = fields;
    return type;
}

static bool unify_files(ScorpContext *cx, ParquetSource *source) {
    bool retyped = source->binary_as_string || source->drops_nanos || source->in_micros.count;
    const ScorpType *unified = NULL, *previous = NULL;
    for (uint32_t file = 0; file < source->paths.count; file++) {
        const ParquetNode *root = scorp_parquet_footer_of(source, file)->schema.root;
        if (previous && !retyped && scorp_type_equal(previous, root->type))
            continue;
        previous = retyped ? TRY(type_with_options(cx, source, root)) : root->type;
        unified = unified ? TRY(scorp_unify_types(cx, unified, previous)) : previous;
    }
    // A cached footer may go before a result that holds its type does.
    source->base.type = TRY(scorp_type_copy(cx, unified));
    return true;
}

// ---- Settling INT96

static bool scan_leaf(ScorpContext *cx, ParquetAccess *access, const ParquetNode *node) {
    ParquetCursor *cursor =
        TRY(scorp_parquet_cursor_open(cx, access, node, &node->leaf, false, NULL));
    uint64_t count = (uint64_t)access->group->columns.items[node->first_leaf].metadata.value_count;
    ScorpArena *batch_arena = TRY(scorp_arena_child(cx));
    for (uint64_t first = 0; first < count; first += SCORP_BATCH_ELEMENTS) {
        ParquetRange range = {first, MIN(count - first, SCORP_BATCH_ELEMENTS)};
        scorp_arena_reset(batch_arena);
        access->batch++;
        TRY(scorp_parquet_cursor_read(IN_ARENA(cx, batch_arena), cursor,
                                      (ParquetRanges){&range, 1, 1}, &(ParquetLeafBatch){0}));
    }
    return true;
}

typedef struct Census {
    const ParquetSource *source;
    const ScorpNeed *need;
    bool **overflows; // by file and leaf
    atomic_bool partial;
} Census;

static bool survey_leaf(ScorpContext *cx, ParquetAccess *access, const ParquetNode *node,
                        bool *overflows) {
    FOR_EACH (group, access->footer->metadata.row_groups) {
        if (*overflows || !group->row_count)
            continue;
        scorp_arena_reset(access->group_arena);
        access->group = group;
        *overflows = !scan_leaf(IN_ARENA(cx, access->group_arena), access, node);
        TRY(!*overflows || cx->err->status == SCORP_ERR_VALUE);
    }
    return true;
}

static bool survey_file(ScorpContext *cx, void *data, uint32_t lane, size_t file) {
    (void)lane;
    Census *census = data;
    const ParquetSource *source = census->source;
    const ParquetFooter *footer = scorp_parquet_footer_of(source, (uint32_t)file);
    ScorpScanCounters counters = {0};
    ParquetAccess access = {
        TRY(scorp_file_open_in_arena(cx, source->paths.items[file], &footer->identity)), footer,
        .group_arena = TRY(scorp_arena_child(cx)), .codecs = TRY(scorp_codecs_create(cx)),
        .counters = &counters};
    bool ok = true;
    for (uint32_t i = 0; ok && i < source->base.type->field_count; i++) {
        const ParquetNode *column = scorp_parquet_child(footer->schema.root, source->base.type, i);
        for (uint32_t leaf = 0; ok && column && leaf < column->leaf_count; leaf++) {
            const ParquetNode *node = footer->schema.leaves.items[column->first_leaf + leaf];
            if (is_undecided(source, node) && scorp_need_child(census->need, i))
                ok = survey_leaf(cx, &access, node, &census->overflows[file][node->first_leaf]);
            else if (is_undecided(source, node))
                census->partial = true;
        }
    }
    scorp_block_free(access.stored);
    return ok;
}

static bool settle(ScorpContext *cx, ScorpSource *base, const ScorpNeed *need) {
    ParquetSource *source = (ParquetSource *)base;
    Census census = {source, need, NEW_ARRAY(cx, bool *, source->paths.count)};
    for (uint32_t file = 0; file < source->paths.count; file++)
        census.overflows[file] =
            NEW_ARRAY(cx, bool, scorp_parquet_footer_of(source, file)->schema.leaves.count);
    TRY(scorp_parallel_for(cx, source->paths.count, survey_file, &census));
    uint32_t known = source->in_micros.count;
    for (uint32_t file = 0; file < source->paths.count; file++)
        FOR_EACH (node, scorp_parquet_footer_of(source, file)->schema.leaves)
            if (census.overflows[file][(*node)->first_leaf] &&
                leaf_type(source, *node) == (*node)->type)
                PUSH(cx, source->in_micros, *node);
    base->guessed = census.partial;
    return source->in_micros.count == known || unify_files(cx, source);
}

// ---- The source

// From the range of an integer or date, or the largest count that a writer recorded.
static double estimate_distinct(ScorpSource *base, ScorpPath path) {
    const ParquetSource *source = (ParquetSource *)base;
    double least = 0x1p63, most = -0x1p63, counted = 0;
    for (uint32_t file = 0; file < source->paths.count; file++) {
        const ParquetFooter *footer = scorp_parquet_footer_of(source, file);
        const ParquetNode *node = scorp_parquet_find_node(footer->schema.root, base->type, path);
        if (!node || node->children)
            continue;
        const ParquetLeaf *leaf = &node->leaf;
        ScorpStorage stored = leaf->physical == PARQUET_INT32 ? SCORP_STORE_I32 : SCORP_STORE_I64;
        FOR_EACH (group, footer->metadata.row_groups) {
            if (!group->row_count)
                continue;
            const ParquetStatistics *known =
                &group->columns.items[node->first_leaf].metadata.statistics;
            counted = MAX(counted, (double)known->distinct_count);
            if ((leaf->physical != PARQUET_INT32 && leaf->physical != PARQUET_INT64) ||
                known->min.size != leaf->width || known->max.size != leaf->width)
                continue;
            int64_t limits[2];
            memcpy(mempcpy(limits, known->min.data, leaf->width), known->max.data, leaf->width);
            least = MIN(least, (double)scorp_integer_load(stored, limits, 0));
            most = MAX(most, (double)scorp_integer_load(stored, limits, 1));
        }
    }
    return MIN(most >= least ? most - least + 1 : counted, base->estimated_rows);
}

static uint64_t count_pieces(const ScorpSource *source, uint32_t file) {
    return scorp_parquet_footer_of((const ParquetSource *)source, file)->metadata.row_groups.count;
}

static const ScorpSourceOps operations = {.format = "parquet",
                                          .count_pieces = count_pieces,
                                          .settle = settle,
                                          .scan = scorp_parquet_scan,
                                          .open_reader = scorp_parquet_open_reader,
                                          .advance = scorp_parquet_advance,
                                          .read = scorp_parquet_read,
                                          .estimate_distinct = estimate_distinct,
                                          .columnar = true};

static void release_footers(void *data) {
    ParquetSource *source = data;
    for (uint32_t file = 0; file < source->paths.count; file++)
        scorp_cache_release(source->footers[file]);
}

static bool load_footer(ScorpContext *cx, void *data, uint32_t lane, size_t file) {
    (void)lane;
    ParquetSource *source = data;
    source->footers[file] = TRY(scorp_parquet_footer(cx, source->paths.items[file]));
    return true;
}

static bool read_options(ScorpContext *cx, const ScorpOptions *options, ParquetSource *source) {
    uint32_t unit = 0;
    TRY(scorp_options_check(cx, options, "read_parquet", "binary_as_string int96"));
    TRY(scorp_option_bool(cx, options, "binary_as_string", &source->binary_as_string));
    TRY(scorp_option_choice(cx, options, "int96", "auto us", &unit));
    source->drops_nanos = unit == 1;
    return true;
}

static ScorpSource *open_parquet(ScorpContext *cx, const ScorpNames *files,
                                 const ScorpOptions *options) {
    ParquetSource *source = NEW(cx, ParquetSource);
    source->base = (ScorpSource){&operations, files->items[0]};
    source->paths = *files;
    TRY(read_options(cx, options, source));
    source->footers = NEW_ARRAY(cx, ScorpCacheEntry *, files->count);
    TRY(scorp_defer(cx, release_footers, source));
    if (files->count >= FILES_WORTH_THREADS)
        TRY(scorp_parallel_for(cx, files->count, load_footer, source));
    for (uint32_t file = 0; file < files->count; file++) {
        if (!source->footers[file])
            TRY(load_footer(cx, source, 0, file));
        const ParquetFooter *footer = scorp_parquet_footer_of(source, file);
        source->base.estimated_rows += (double)footer->metadata.row_count;
        FOR_EACH (node, footer->schema.leaves)
            source->base.guessed |= is_undecided(source, *node);
    }
    TRY(unify_files(cx, source));
    return &source->base;
}

ScorpSource *scorp_parquet_source_as(ScorpContext *cx, ScorpNames paths, ScorpCacheEntry **footers,
                                     const ScorpType *type) {
    ParquetSource *source = NEW(cx, ParquetSource);
    *source =
        (ParquetSource){{&operations, paths.items[0], type}, paths, footers, .drops_nanos = true};
    return &source->base;
}

const ScorpFormat scorp_parquet_format = {"parquet", "parquet parq pq", open_parquet,
                                          scorp_parquet_writer};
