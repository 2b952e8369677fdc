#include "format/parquet/scan.h"

#include "format/parquet/column.h"
#include "format/parquet/excerpts.h"
#include "format/parquet/prune.h"
#include "format/ranges.h"
#include "io/access.h"

enum {
    SMALLEST_TABLET_BYTES = 4 << 20, // of the leaves that are read; less is not worth a thread
    LARGEST_TABLET_ROWS = 4 << 20,
    BATCH_BYTES = 4 << 20,
    FEW_LEAVES = 4,           // twice the usual rows of so many still fit the cache
    AMPLE_MEMORY = 128 << 20, // per thread
    MOST_STRETCH = 4,         // of a batch, while filters leave few of its values to be read
    LOOKED_UP_BATCH_ROWS = 512,
    ROWS_WITHOUT_COLUMNS = 1 << 16,
    ROWS_PER_RANGE = 128, // decoding this many and dropping them costs about as much as a seek
};

typedef struct Tablet {
    uint32_t file;
    const ParquetRowGroup *group;
    ParquetRanges rows;
    uint64_t group_start; // the file's rows before the group
    bool is_looked_up; // an index found a few rows: columns are opened only if the cache lacks them
} Tablet;

typedef struct Scan {
    ScorpScan base;
    const ParquetSource *source;
    const ScorpScanRequest *request;
    SCORP_ARRAY(Tablet) tablets;
    atomic_uint_fast64_t next_tablet;
} Scan;

typedef struct Reader {
    ScorpReader base;
    Scan *scan;
    ParquetAccess access;
    ScorpScanCounters counters; // not yet added to the scan's, which all threads share
    ScorpFile *file;            // of `base.file`, once something is read from it
    ParquetColumn **columns;    // absent until something is read from the row group
    uint32_t batch_rows;
    uint64_t values_read; // of the batch, over all columns
    const Tablet *tablet;
    ParquetRanges rows; // of the tablet, still to come
    uint64_t first_row; // of the batch
    bool from_footer;   // the tablet's rows are not read: it gives its extremes, and then NULLs
    const ScorpVector **extremes; // by column, if they are the batch
} Reader;

// ---- Tablets

static void count_leaves(const ScorpType *type, const ScorpNeed *need, uint64_t *needed,
                         uint64_t *all) {
    uint64_t before = *needed;
    *all += !scorp_type_is_nested(type);
    for (uint32_t i = 0; i < type->field_count; i++)
        count_leaves(type->fields[i].type, scorp_need_child(need, i), needed, all);
    *needed += need && *needed == before;
}

// Takes those of the file's ranges that lie in the tablet's row group.
static bool add_found_rows(ScorpContext *cx, Scan *scan, Tablet tablet, ParquetRanges *found) {
    uint64_t start = tablet.group_start, end = start + (uint64_t)tablet.group->row_count;
    for (; found->count && found->items->first < end; found->items++, found->count--) {
        uint64_t last = found->items->first + found->items->count;
        if (last <= start) // in a row group of another piece
            continue;
        TRY(scorp_ranges_add(cx, &tablet.rows, MAX(found->items->first, start) - start,
                             MIN(last, end) - start));
        if (last > end)
            break;
    }
    uint64_t rows = 0;
    FOR_EACH (range, tablet.rows)
        rows += range->count;
    tablet.is_looked_up = rows <= PARQUET_EXCERPT_ROWS;
    if (tablet.rows.count)
        PUSH(cx, scan->tablets, tablet);
    else
        scan->base.counters.tablets_skipped++;
    return true;
}

static bool add_tablets(ScorpContext *cx, Scan *scan, uint32_t file, double tablet_rows,
                        double share_read) {
    ParquetRanges found = scan->request->rows ? scan->request->rows[file] : (ParquetRanges){0};
    uint64_t end = 0;
    const __auto_type groups = scorp_parquet_footer_of(scan->source, file)->metadata.row_groups;
    FOR_EACH (group, groups) {
        uint64_t rows = (uint64_t)group->row_count, start = end;
        end += rows;
        if (!scorp_pieces_take(scan->request->pieces, (uint64_t)(group - groups.items),
                               groups.count))
            continue;
        if (found.items) {
            TRY(add_found_rows(cx, scan, (Tablet){file, group, .group_start = start}, &found));
            continue;
        }
        double worth = (double)group->uncompressed_size * share_read / SMALLEST_TABLET_BYTES;
        double pieces = MIN(MIN((double)rows / tablet_rows + 0.5, worth), 1024);
        if (scorp_is_url(scan->source->paths.items[file]))
            pieces = 1; // each piece would fetch the whole of its chunks
        uint64_t step = rows / (uint64_t)MAX(pieces, 1) + 1;
        for (uint64_t first = 0; first < rows; first += step) {
            ParquetRange *range = NEW(cx, ParquetRange);
            *range = (ParquetRange){first, MIN(step, rows - first)};
            PUSH(cx, scan->tablets, (Tablet){file, group, {range, 1, 1}, start});
        }
    }
    return true;
}

// Look-ups that the cache answers are over before a second thread could help. The first tells.
static bool spare_threads(ScorpContext *cx, Scan *scan) {
    enum { CACHED_TABLETS_PER_LANE = 256 };
    FOR_EACH (tablet, scan->tablets)
        if (!tablet->is_looked_up)
            return true;
    const Tablet *first = scan->tablets.items;
    const ParquetExcerpt *cached = NULL;
    for (uint32_t i = 0; first && !cached && i < scan->request->column_count; i++) {
        const ScorpScanColumn *column = &scan->request->columns[i];
        ParquetAccess access = {.footer = scorp_parquet_footer_of(scan->source, first->file),
                                .group = first->group};
        const ParquetNode *node = scorp_parquet_find_node(access.footer->schema.root,
                                                          scan->source->base.type, column->path);
        if (node && !node->children)
            TRY(scorp_parquet_excerpt_find(cx, &access, node, column, first->rows.items->first,
                                           &cached, NULL));
    }
    if (cached)
        scan->base.useful_lanes = 1 + scan->tablets.count / CACHED_TABLETS_PER_LANE;
    return true;
}

ScorpScan *scorp_parquet_scan(ScorpContext *cx, ScorpSource *base,
                              const ScorpScanRequest *request) {
    const ParquetSource *source = (ParquetSource *)base;
    Scan *scan = NEW(cx, Scan);
    scan->base.source = base;
    scan->source = source;
    scan->request = request;

    uint64_t needed = 0, all = 0;
    count_leaves(base->type, NULL, &needed, &all);
    for (uint32_t i = 0; i < request->column_count; i++)
        count_leaves(request->columns[i].type, request->columns[i].need, &needed, &(uint64_t){0});
    scan->base.counters.leaves_read = needed;
    scan->base.counters.leaves_skipped = all - MIN(needed, all);

    // A row group is split only to feed idle threads: each piece reads the dictionaries again.
    double rows = 0;
    for (uint32_t file = 0; file < source->paths.count; file++)
        if (!request->files || request->files[file])
            rows += (double)scorp_parquet_footer_of(source, file)->metadata.row_count;
    double tablet_rows = MAX(request->sample ? rows : rows / cx->run->threads, 1);
    if (cx->run->threads > 1 && !request->sample)
        tablet_rows = MIN(tablet_rows, LARGEST_TABLET_ROWS);
    for (uint32_t file = 0; file < source->paths.count; file++) {
        if (!request->files || request->files[file])
            TRY(add_tablets(cx, scan, file, tablet_rows, (double)needed / (double)MAX(all, 1)));
        else
            scan->base.counters.tablets_skipped +=
                scorp_parquet_footer_of(source, file)->metadata.row_groups.count;
    }
    scan->base.useful_lanes =
        needed ? MAX(scan->tablets.count, 1) : 1 + (rows > 1e6) * scan->tablets.count;
    return spare_threads(cx, scan) ? &scan->base : NULL;
}

// ---- Readers

static void release_reader(void *data) {
    Reader *reader = data;
    scorp_file_close(reader->file);
    scorp_block_free(reader->access.stored);
}

ScorpReader *scorp_parquet_open_reader(ScorpContext *cx, ScorpScan *scan) {
    Reader *reader = NEW(cx, Reader);
    reader->base.scan = scan;
    reader->scan = (Scan *)scan;
    reader->access = (ParquetAccess){.group_arena = TRY(scorp_arena_child(cx)),
                                     .codecs = TRY(scorp_codecs_create(cx)),
                                     .counters = &reader->counters,
                                     .drops_nanos = reader->scan->source->drops_nanos};
    TRY(scorp_defer(cx, release_reader, reader));
    return &reader->base;
}

static bool open_file(ScorpContext *cx, Reader *reader) {
    if (!reader->file)
        reader->file = TRY(scorp_file_open(cx, reader->scan->source->paths.items[reader->base.file],
                                           &reader->access.footer->identity));
    reader->access.file = reader->file;
    return true;
}

static const ParquetNode *node_of(const Reader *reader, uint32_t column) {
    return scorp_parquet_find_node(reader->access.footer->schema.root,
                                   reader->scan->source->base.type,
                                   reader->scan->request->columns[column].path);
}

static ParquetColumn *open_column(ScorpContext *cx, Reader *reader, uint32_t at) {
    if (!reader->columns[at] && open_file(cx, reader))
        reader->columns[at] = scorp_parquet_column_open(cx, &reader->access, node_of(reader, at),
                                                        &reader->scan->request->columns[at]);
    return reader->columns[at];
}

static bool open_columns(ScorpContext *cx, Reader *reader) {
    const ScorpScanRequest *request = reader->scan->request;
    ParquetAccess *access = &reader->access;
    reader->batch_rows = ROWS_WITHOUT_COLUMNS;
    if (!request->column_count)
        return true;
    uint64_t wanted = 0;
    FOR_EACH (range, reader->rows)
        wanted += range->count;
    access->is_sparse = wanted < (uint64_t)access->group->row_count / 8;
    reader->columns =
        NEW_ARRAY(IN_ARENA(cx, access->group_arena), ParquetColumn *, request->column_count);
    reader->batch_rows = LOOKED_UP_BATCH_ROWS;
    if (reader->tablet->is_looked_up)
        return true;
    double entries = 1, bytes = 1, rows = (double)access->group->row_count;
    for (uint32_t i = 0; i < request->column_count; i++)
        scorp_parquet_column_weigh(TRY(open_column(cx, reader, i)), &entries, &bytes);
    double fitting = rows * MIN(SCORP_BATCH_ELEMENTS / entries, BATCH_BYTES / bytes);
    bool doubles = reader->scan->base.counters.leaves_read <= FEW_LEAVES &&
                   scorp_budget_limit(cx->run->budget) / AMPLE_MEMORY >= cx->run->threads;
    uint32_t most = SCORP_BATCH_ROWS << doubles;
    reader->batch_rows = (uint32_t)MAX(MIN(fitting, most), 1);
    return true;
}

// Leaves reader->extremes absent unless the footer has those of all the columns.
static bool find_extremes(ScorpContext *cx, Reader *reader) {
    const ScorpScanRequest *request = reader->scan->request;
    const ScorpVector **extremes = NEW_ARRAY(cx, const ScorpVector *, request->column_count);
    for (uint32_t i = 0; i < request->column_count; i++) {
        const ParquetNode *node = node_of(reader, i);
        if (!node || node->children || !scorp_type_equal(node->type, request->columns[i].type))
            return true;
        const ScorpVector *limits = scorp_parquet_extremes(cx, &reader->access, node);
        if (!limits)
            return true;
        extremes[i] = TRY(scorp_vector_copy(cx, limits));
    }
    reader->extremes = extremes;
    return true;
}

// First by the footer alone, so that most row groups that are skipped cost no system call.
static bool prune_tablet(ScorpContext *cx, Reader *reader, const ScorpBound *learnt,
                         ParquetRanges *rows) {
    const ScorpBound *parts[2] = {reader->scan->request->bound, learnt};
    ScorpBound bound = {SCORP_BOUND_AND, .parts = parts + !parts[0],
                        .part_count = (parts[0] != NULL) + (parts[1] != NULL)};
    const ScorpType *type = reader->scan->source->base.type;
    reader->access.file = NULL;
    TRY(scorp_parquet_prune(cx, &reader->access, type, &bound, rows));
    if (!rows->count || reader->tablet->is_looked_up ||
        (!bound.part_count && !reader->scan->request->column_count))
        return true;
    return open_file(cx, reader) && scorp_parquet_prune(cx, &reader->access, type, &bound, rows);
}

static bool start_tablet(ScorpContext *cx, Reader *reader, const Tablet *tablet,
                         const ScorpBound *learnt) {
    ParquetAccess *access = &reader->access;
    if (tablet->file != reader->base.file) {
        scorp_file_close(reader->file);
        reader->file = NULL;
    }
    if (tablet->group != access->group || tablet->file != reader->base.file) {
        scorp_arena_reset(access->group_arena);
        reader->columns = NULL;
    }
    reader->tablet = tablet;
    reader->base.tablet = tablet - reader->scan->tablets.items;
    reader->base.file = tablet->file;
    access->footer = scorp_parquet_footer_of(reader->scan->source, tablet->file);
    access->group = tablet->group;

    ParquetRanges rows = tablet->rows;
    if (reader->scan->request->only_extremes && reader->scan->request->column_count &&
        rows.items->count >= 2)
        TRY(find_extremes(cx, reader));
    reader->from_footer = reader->extremes;
    TRY(reader->from_footer || prune_tablet(cx, reader, learnt, &rows));
    ++*(rows.count && !reader->from_footer ? &access->counters->tablets_read
                                           : &access->counters->tablets_skipped);
    if (!rows.count)
        return true;
    reader->rows = rows;
    reader->rows.items = TRY(
        scorp_copy(IN_ARENA(cx, access->group_arena), rows.items, rows.count * sizeof *rows.items));
    return reader->from_footer || reader->columns || open_columns(cx, reader);
}

static void finish_tablet(Reader *reader) {
    const Tablet *tablet = reader->tablet;
    double bytes = 0;
    FOR_EACH (chunk, tablet->group->columns)
        bytes += (double)chunk->metadata.compressed_size;
    uint64_t rows = 0;
    FOR_EACH (range, tablet->rows)
        rows += range->count;
    bytes = MIN(bytes, (double)reader->access.footer->identity.size) * (double)rows /
            (double)tablet->group->row_count;
    reader->access.counters->bytes_skipped +=
        (uint64_t)MAX(bytes - (double)reader->access.bytes_read, 0);
    reader->access.bytes_read = 0;
    reader->tablet = NULL;
}

static bool advance(ScorpContext *cx, Reader *reader, const ScorpBound *bound) {
    ScorpReader *base = &reader->base;
    Scan *scan = reader->scan;
    uint64_t values = (uint64_t)base->count * scan->request->column_count;
    uint64_t stretch = MAX(MIN(values / MAX(reader->values_read, 1), MOST_STRETCH), 1);
    base->count = 0;
    reader->values_read = 0;
    reader->extremes = NULL;
    reader->access.batch++;
    if (!reader->rows.count) {
        if (reader->tablet)
            finish_tablet(reader);
        uint64_t next = scan->next_tablet++;
        if ((base->done = next >= scan->tablets.count))
            return true;
        TRY(start_tablet(cx, reader, &scan->tablets.items[next], bound));
        if (!reader->rows.count)
            return true;
    }
    ParquetRange *range = reader->rows.items;
    base->count = (uint32_t)MIN(range->count, reader->batch_rows * stretch);
    if (reader->from_footer)
        base->count = reader->extremes ? 2 : (uint32_t)MIN(range->count, ROWS_WITHOUT_COLUMNS);
    if (reader->tablet->is_looked_up)
        base->count = MIN(base->count, PARQUET_EXCERPT_ROWS - range->first % PARQUET_EXCERPT_ROWS);
    reader->first_row = range->first;
    base->first_row = reader->tablet->group_start + range->first;
    range->first += base->count;
    range->count -= base->count;
    if (!range->count)
        reader->rows.items++, reader->rows.count--;
    return true;
}

bool scorp_parquet_advance(ScorpContext *cx, ScorpReader *base, const ScorpBound *bound) {
    Reader *reader = (Reader *)base;
    TRY(advance(cx, reader, bound));
    scorp_counters_move(&reader->counters, &base->scan->counters);
    return true;
}

// The runs of a selection, or none if there are more than `most`.
static bool find_ranges(ScorpContext *cx, const ScorpSelection *selection, uint64_t first_row,
                        uint32_t most, ParquetRanges *out) {
    const uint32_t *slots = selection->slots;
    if (PARQUET_KERNELS->count_gaps(slots, selection->count, most) >= most)
        return true;
    for (uint32_t i = 0, end; i < selection->count; i = end) {
        for (end = i + 1; end < selection->count && slots[end] == slots[end - 1] + 1;)
            end++;
        PUSH(cx, *out, (ParquetRange){first_row + slots[i], end - i});
    }
    return true;
}

// Leaves *out absent unless the batch's excerpt is in the cache, or is now worth putting there.
static bool find_excerpt(ScorpContext *cx, Reader *reader, uint32_t at,
                         const ParquetExcerpt **out) {
    ParquetAccess *access = &reader->access;
    const ScorpScanColumn *column = &reader->scan->request->columns[at];
    const ParquetNode *node = node_of(reader, at);
    bool wanted;
    if (!node || node->children || scorp_type_is_nested(column->type))
        return true;
    TRY(scorp_parquet_excerpt_find(cx, access, node, column, reader->first_row, out, &wanted));
    access->counters->pages_read += *out != NULL;
    if (wanted)
        *out = TRY(open_file(cx, reader)
                       ? scorp_parquet_excerpt_load(cx, access, node, column, reader->first_row)
                       : NULL);
    return true;
}

const ScorpVector *scorp_parquet_read(ScorpContext *cx, ScorpReader *base, uint32_t column,
                                      const ScorpSelection *selection) {
    Reader *reader = (Reader *)base;
    if (!base->count || (selection && !selection->count))
        return scorp_vector_null(cx, reader->scan->request->columns[column].type, 0);
    if (reader->from_footer)
        return reader->extremes ? reader->extremes[column]
                                : scorp_vector_null(cx, reader->scan->request->columns[column].type,
                                                    base->count);
    reader->values_read += selection ? selection->count : base->count;
    if (selection && selection->count == base->count)
        selection = NULL;
    const ParquetExcerpt *excerpt = NULL;
    if (reader->tablet->is_looked_up && cx->run->data_cache)
        TRY(find_excerpt(cx, reader, column, &excerpt));
    if (excerpt)
        return scorp_parquet_excerpt_read(cx, excerpt, reader->first_row, base->count, selection);
    TRY(open_column(cx, reader, column));
    ParquetRanges ranges = {0};
    if (selection)
        TRY(find_ranges(cx, selection, reader->first_row, base->count / ROWS_PER_RANGE + 1,
                        &ranges));
    if (ranges.count)
        return scorp_parquet_column_read(cx, reader->columns[column], ranges);
    ranges = (ParquetRanges){(ParquetRange[]){{reader->first_row, base->count}}, 1, 1};
    const ScorpVector *all = TRY(scorp_parquet_column_read(cx, reader->columns[column], ranges));
    return selection ? scorp_vector_take(cx, all, *selection) : all;
}
