// A scan checks two guesses as it goes, and fails so that the engine takes a census if either is
// wrong: that each tablet starts where the one before it ends, and that every cell of a column
// whose type came from a sample has that type, whether or not the query selects its row.
#include "format/csv/csv.h"

#include "format/csv/chunk.h"
#include "function/cast.h"

typedef struct Tablet {
    uint32_t file, index;
    atomic_uint_fast64_t seam; // its start according to whichever reader got there first, or 0
} Tablet;

typedef struct CsvScan {
    ScorpScan base;
    const ScorpScanRequest *request;
    Tablet *tablets;
    size_t tablet_count;
    atomic_size_t next_tablet;
} CsvScan;

typedef struct CsvReader {
    ScorpReader base;
    CsvChunk *chunk;
    uint32_t first;              // the batch's first record in the chunk
    const ScorpVector **checked; // by requested column: all its values, if they had to be checked
} CsvReader;

static const CsvSource *source_of(const CsvReader *reader) {
    return (const CsvSource *)reader->base.scan->source;
}

ScorpScan *scorp_csv_scan(ScorpContext *cx, ScorpSource *base, const ScorpScanRequest *request) {
    const CsvSource *source = (const CsvSource *)base;
    CsvScan *scan = NEW(cx, CsvScan);
    size_t all = 0;
    for (uint32_t file = 0; file < source->file_count; file++)
        all += source->files[file].tablet_count;
    scan->tablets = NEW_ARRAY(cx, Tablet, all);
    for (uint32_t file = 0; file < source->file_count; file++) {
        bool wanted = !request->files || request->files[file];
        for (uint32_t index = 0; wanted && index < source->files[file].tablet_count; index++)
            if (scorp_pieces_take(request->pieces, index, source->files[file].tablet_count))
                scan->tablets[scan->tablet_count++] = (Tablet){file, index};
    }
    scan->request = request;
    scan->base.source = base;
    scan->base.useful_lanes = (uint32_t)MAX(MIN(scan->tablet_count, cx->run->threads), 1);
    scan->base.counters.tablets_skipped = all - scan->tablet_count;
    scan->base.counters.leaves_read = MIN(request->column_count, source->columns.count);
    scan->base.counters.leaves_skipped = source->columns.count - scan->base.counters.leaves_read;
    return &scan->base;
}

ScorpReader *scorp_csv_open_reader(ScorpContext *cx, ScorpScan *scan) {
    CsvReader *reader = NEW(cx, CsvReader);
    reader->base.scan = scan;
    reader->chunk = TRY(scorp_csv_chunk_create(cx));
    reader->chunk->done = true;
    reader->checked = NEW_ARRAY(cx, const ScorpVector *, ((CsvScan *)scan)->request->column_count);
    return &reader->base;
}

// ---- Values

static const char *type_complaint(ScorpContext *cx, const ScorpType *type) {
    return scorp_format(cx, "the value is not a valid %s", TRY(scorp_type_spelling(cx, type)));
}

static bool refuse_cell(ScorpContext *cx, const CsvReader *reader, const CsvSourceColumn *column,
                        uint32_t row, ScorpString cell, const char *choice) {
    if (!column->settled)
        FAIL(cx, SCORP_ERR_FORMAT, "column \"%s\" of \"%s\" has a wider type than its first rows",
             column->name, reader->chunk->file->text->name);
    const char *cause = TRY(
        choice
            ? scorp_format(
                  cx, "\"%.*s\" can be read in two ways, and no other value in the column decides",
                  (int)cell.size, cell.data)
        : column->declared ? type_complaint(cx, column->declared)
                           : "the file changed while it was being read");
    if (!scorp_csv_chunk_reject(cx, reader->chunk, row, NULL, column->name, cause) && choice)
        scorp_error_hint(cx->err, "Use read_csv with %s, or with types = {'%s': 'VARCHAR'}.",
                         choice, column->name);
    return false;
}

static const ScorpVector *read_column(ScorpContext *cx, const CsvReader *reader, uint32_t at,
                                      const uint32_t *slots, uint32_t count) {
    const CsvSource *source = source_of(reader);
    const CsvSourceColumn *column = &source->columns.items[at];
    const ScorpType *type = source->base.type->fields[at].type;
    int32_t place = column->places[reader->base.file];
    if (place < 0)
        return scorp_vector_null(cx, type, count);
    const ScorpVector *cells = TRY(scorp_csv_chunk_cells(
        cx, reader->chunk, (uint32_t)place, reader->first, slots, count, type->kind == SCORP_TEXT));
    CsvReading reading = scorp_csv_first_reading(column->readings);
    const char *choice = column->declared ? NULL : scorp_csv_ambiguity(column->readings, &reading);
    ScorpSelection failed;
    const ScorpVector *values =
        TRY(column->declared
                ? scorp_csv_convert_declared(cx, cells, type, source->options.allowed, &failed)
                : scorp_csv_convert(cx, cells, reading, &failed));
    if (failed.count) {
        uint32_t slot = failed.slots[0];
        TRY(refuse_cell(cx, reader, column, reader->first + (slots ? slots[slot] : slot),
                        cells->strings[slot], choice));
    }
    return choice ? scorp_cast(cx, values, type, false) : values;
}

static const ScorpVector *read_path(ScorpContext *cx, const CsvReader *reader, ScorpPath path,
                                    const uint32_t *slots, uint32_t count) {
    if (path.depth == 0) {
        const ScorpType *type = source_of(reader)->base.type;
        ScorpVector *record = TRY(scorp_vector_new(cx, type, count));
        for (uint32_t i = 0; i < type->field_count; i++)
            record->children[i] = TRY(read_column(cx, reader, i, slots, count));
        return record;
    }
    const ScorpVector *vector = TRY(read_column(cx, reader, path.steps[0], slots, count));
    for (uint32_t step = 1; step < path.depth; step++)
        vector = TRY(scorp_vector_flatten(cx, vector))->children[path.steps[step]];
    return vector;
}

const ScorpVector *scorp_csv_read(ScorpContext *cx, ScorpReader *base, uint32_t column,
                                  const ScorpSelection *selection) {
    const CsvReader *reader = (const CsvReader *)base;
    const ScorpVector *checked = reader->checked[column];
    if (checked)
        return selection ? scorp_vector_take(cx, checked, *selection) : checked;
    return read_path(cx, reader, ((CsvScan *)base->scan)->request->columns[column].path,
                     selection ? selection->slots : NULL,
                     selection ? selection->count : base->count);
}

// ---- Batches

// Takes out of the chunk the records in which a column is not of its declared type.
static bool reject_values(ScorpContext *cx, const CsvReader *reader,
                          const CsvSourceColumn *column) {
    const CsvOptions *options = &source_of(reader)->options;
    CsvChunk *chunk = reader->chunk;
    const ScorpVector *cells = TRY(scorp_csv_chunk_cells(
        cx, chunk, (uint32_t)column->places[reader->base.file], 0, NULL, chunk->row_count, false));
    ScorpSelection failed;
    TRY(scorp_csv_convert_declared(cx, cells, column->declared, options->allowed, &failed));
    const char *cause = TRY(type_complaint(cx, column->declared));
    chunk->row_count = 0;
    for (uint32_t row = 0, next = 0; row < cells->count; row++) {
        if (next < failed.count && failed.slots[next] == row) {
            TRY(scorp_csv_chunk_reject(cx, chunk, row, options->rejects, column->name, cause));
            next++;
            continue;
        }
        if (chunk->widths)
            chunk->widths[chunk->row_count] = chunk->widths[row];
        chunk->rows[chunk->row_count++] = chunk->rows[row];
    }
    return true;
}

static bool check_seam(ScorpContext *cx, const CsvChunk *chunk, Tablet *tablet) {
    uint64_t mine = scorp_csv_chunk_position(chunk), other = atomic_exchange(&tablet->seam, mine);
    if (other && other != mine)
        FAIL(cx, SCORP_ERR_FORMAT, "\"%s\" was split inside a record", chunk->file->text->name);
    return true;
}

static bool next_tablet(ScorpContext *cx, CsvReader *reader) {
    CsvScan *scan = (CsvScan *)reader->base.scan;
    size_t at = atomic_fetch_add(&scan->next_tablet, 1);
    reader->base.done = at >= scan->tablet_count;
    if (reader->base.done)
        return true;
    Tablet *tablet = &scan->tablets[at];
    reader->base.tablet = (int64_t)at;
    reader->base.file = tablet->file;
    scan->base.counters.tablets_read++;
    return scorp_csv_chunk_seek_tablet(cx, reader->chunk, &source_of(reader)->files[tablet->file],
                                       tablet->index) &&
           check_seam(cx, reader->chunk, tablet);
}

static bool next_chunk(ScorpContext *cx, CsvReader *reader) {
    CsvScan *scan = (CsvScan *)reader->base.scan;
    CsvChunk *chunk = reader->chunk;
    if (chunk->done)
        TRY(next_tablet(cx, reader));
    if (reader->base.done)
        return true;
    TRY(scorp_csv_chunk_next(cx, chunk));
    scan->base.counters.bytes_read += chunk->used;
    Tablet *tablet = &scan->tablets[reader->base.tablet];
    if (chunk->done && tablet->index + 1 < chunk->file->tablet_count &&
        tablet + 1 < scan->tablets + scan->tablet_count)
        TRY(check_seam(cx, chunk, tablet + 1));
    FOR_EACH (column, source_of(reader)->columns) {
        if (chunk->file->options->rejects && column->declared && column->places[tablet->file] >= 0)
            TRY(reject_values(cx, reader, column));
    }
    return true;
}

bool scorp_csv_advance(ScorpContext *cx, ScorpReader *base, const ScorpBound *bound) {
    (void)bound;
    CsvReader *reader = (CsvReader *)base;
    const CsvSource *source = source_of(reader);
    const ScorpScanRequest *request = ((CsvScan *)base->scan)->request;
    reader->first += base->count;
    base->count = 0;
    if (reader->first >= reader->chunk->row_count) {
        TRY(next_chunk(cx, reader));
        if (base->done)
            return true;
        reader->first = 0;
    }
    base->count = MIN(reader->chunk->row_count - reader->first, SCORP_BATCH_ROWS);
    for (uint32_t i = 0; i < request->column_count; i++) {
        ScorpPath path = request->columns[i].path;
        bool settled =
            path.depth ? source->columns.items[path.steps[0]].settled : !source->base.guessed;
        reader->checked[i] = settled ? NULL : TRY(read_path(cx, reader, path, NULL, base->count));
    }
    return true;
}
