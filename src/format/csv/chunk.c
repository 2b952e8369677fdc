#include "format/csv/chunk.h"

#include "base/utf8.h"

#include <inttypes.h>

enum {
    CHUNK_SIZE = SCORP_PIECE(256 << 10),
    READ_PAST_STOP = SCORP_PIECE(8 << 10), // nearly always enough to finish the last record
    GUESS_TRIES = 200,
    GUESS_LINES = 8,
};

static bool is_newline(char byte) {
    return byte == '\n' || byte == '\r';
}

// ---- Fields

static bool is_quoted(CsvSyntax syntax, ScorpString field) {
    return syntax.quote && field.size && field.data[0] == syntax.quote;
}

static bool is_escape(CsvSyntax syntax, ScorpString field, size_t at) {
    return field.data[at] == syntax.escape && at + 1 < field.size &&
           (field.data[at + 1] == syntax.quote || field.data[at + 1] == syntax.escape);
}

bool scorp_csv_field_is_broken(CsvSyntax syntax, ScorpString field) {
    if (syntax.trim || is_quoted(syntax, field))
        field = scorp_csv_trim(field);
    if (!is_quoted(syntax, field))
        return false;
    size_t at = 1;
    for (; at < field.size && (is_escape(syntax, field, at) || field.data[at] != syntax.quote);
         at++)
        at += is_escape(syntax, field, at);
    return at + 1 != field.size;
}

bool scorp_csv_unquote(ScorpContext *cx, CsvSyntax syntax, ScorpString *field) {
    if (syntax.trim || is_quoted(syntax, *field))
        *field = scorp_csv_trim(*field);
    if (!is_quoted(syntax, *field) || field->size < 2)
        return true;
    ScorpString inner = *field = (ScorpString){field->data + 1, field->size - 2};
    if (!memchr(inner.data, syntax.escape, inner.size))
        return true;
    char *out = TRY(scorp_alloc(cx, inner.size));
    *field = (ScorpString){out, 0};
    for (size_t at = 0; at < inner.size; at++) {
        at += is_escape(syntax, inner, at);
        out[field->size++] = inner.data[at];
    }
    return true;
}

// ---- Text

static void free_buffers(void *data) {
    CsvChunk *chunk = data;
    scorp_block_free(chunk->text);
    scorp_block_free(chunk->index.ends);
    scorp_block_free(chunk->index.lines);
    scorp_block_free(chunk->widths);
}

CsvChunk *scorp_csv_chunk_create(ScorpContext *cx) {
    CsvChunk *chunk = NEW(cx, CsvChunk);
    chunk->file_arena = TRY(scorp_arena_child(cx));
    TRY(scorp_defer(cx, free_buffers, chunk));
    return chunk;
}

static bool renew(ScorpContext *cx, uint32_t **array, size_t count) {
    scorp_block_free(*array);
    *array = scorp_block_alloc(cx, count * sizeof **array);
    return *array;
}

static bool grow(ScorpContext *cx, CsvChunk *chunk) {
    size_t capacity = MAX(2 * (size_t)chunk->capacity, CHUNK_SIZE);
    chunk->text = TRY(scorp_block_resize(cx, chunk->text, capacity + 1));
    TRY(renew(cx, &chunk->index.ends, capacity + 3) &&
        renew(cx, &chunk->index.lines, capacity + 3));
    if (chunk->file->options->null_padding)
        TRY(renew(cx, &chunk->widths, capacity + 1));
    chunk->capacity = (uint32_t)capacity;
    return true;
}

static ScorpString first_line(const char *text, size_t size) {
    size_t at = 0;
    while (at < size && !is_newline(text[at]))
        at++;
    return (ScorpString){text, at};
}

static bool report(ScorpContext *cx, const CsvChunk *chunk, ScorpRejects *rejects, ScorpString text,
                   const char *column, const char *cause) {
    ScorpBadRecord record = {chunk->file->text, chunk->offset + (uint64_t)(text.data - chunk->text),
                             column, cause, text};
    return scorp_reject(cx, rejects, &record);
}

static bool refuse_long_record(ScorpContext *cx, const CsvChunk *chunk) {
    const char *cause = TRY(scorp_format(cx, "a record is longer than %" PRId64 " bytes",
                                         chunk->file->options->longest_record));
    if (!report(cx, chunk, NULL, first_line(chunk->text, chunk->size), NULL, cause))
        scorp_error_hint(cx->err, "Look for a quote that is not closed, or raise max_line_size.");
    return false;
}

bool scorp_csv_chunk_load(ScorpContext *cx, CsvChunk *chunk) {
    if (chunk->used) {
        chunk->size -= chunk->used;
        chunk->offset += chunk->used;
        memmove(chunk->text, chunk->text + chunk->used, chunk->size);
        chunk->used = 0;
    }
    if (chunk->at_end)
        return true;
    if (chunk->size == chunk->capacity) {
        if (chunk->size > chunk->file->options->longest_record)
            return refuse_long_record(cx, chunk);
        TRY(grow(cx, chunk));
    }
    size_t wanted = chunk->capacity - chunk->size, size;
    uint64_t loaded = chunk->offset + chunk->size;
    if (loaded < chunk->stop && chunk->stop - loaded < wanted)
        wanted = MIN(wanted, chunk->stop - loaded + READ_PAST_STOP);
    TRY(scorp_stream_read(cx, chunk->stream, chunk->text + chunk->size, wanted, &size));
    chunk->size += (uint32_t)size;
    chunk->at_end = size < wanted;
    if (chunk->at_end && chunk->size && !is_newline(chunk->text[chunk->size - 1]))
        chunk->text[chunk->size++] = '\n';
    return true;
}

bool scorp_csv_chunk_seek(ScorpContext *cx, CsvChunk *chunk, const CsvFile *file, uint64_t start,
                          uint64_t stop) {
    if (chunk->file != file || !file->text->seekable) {
        scorp_arena_reset(chunk->file_arena);
        chunk->file = NULL;
        chunk->stream = TRY(scorp_stream_open(IN_ARENA(cx, chunk->file_arena), file->text));
        TRY(scorp_stream_decode_ahead(IN_ARENA(cx, chunk->file_arena), chunk->stream));
        chunk->file = file;
    }
    chunk->size = chunk->used = chunk->row_count = 0;
    chunk->bad_count = 0;
    chunk->at_end = false;
    chunk->done = start >= stop;
    chunk->stop = stop;
    chunk->offset = file->text->seekable ? start : 0;
    if (file->text->seekable)
        scorp_stream_seek(chunk->stream, start);
    while (scorp_csv_chunk_position(chunk) < start && !chunk->at_end) {
        TRY(scorp_csv_chunk_load(cx, chunk));
        chunk->used = (uint32_t)MIN(start - chunk->offset, chunk->size);
    }
    return true;
}

// Whether the lines from `start` on look like the file's records.
static bool starts_records(CsvChunk *chunk, uint32_t start) {
    const CsvFile *file = chunk->file;
    CsvIndex *index = &chunk->index;
    uint32_t size = MIN(chunk->size - start, 4096 + 64 * (size_t)file->width);
    SCORP_KERNELS(scorp_csv_kernels)->index(chunk->text + start, size, file->syntax, index);
    for (uint32_t line = 0; line < MIN(index->line_count, GUESS_LINES); line++) {
        uint32_t first = index->lines[line], width = index->lines[line + 1] - first;
        if (width != file->width && index->ends[first] + 1 != index->ends[first + width])
            return false;
    }
    return !index->irregular || file->syntax.trim;
}

bool scorp_csv_chunk_seek_tablet(ScorpContext *cx, CsvChunk *chunk, const CsvFile *file,
                                 uint32_t tablet) {
    uint64_t start = file->starts ? file->starts[tablet] : scorp_csv_boundary(file, tablet);
    bool guess = tablet && !file->starts;
    TRY(scorp_csv_chunk_seek(cx, chunk, file, start - guess, scorp_csv_boundary(file, tablet + 1)));
    if (!guess)
        return true;
    TRY(scorp_csv_chunk_load(cx, chunk));
    const char *text = chunk->text;
    for (uint32_t at = 1, tries = 0; at < chunk->size && tries < GUESS_TRIES; at++) {
        if (text[at - 1] != '\n' && (text[at - 1] != '\r' || text[at] == '\n'))
            continue;
        bool likely = starts_records(chunk, at);
        if (likely || tries++ == 0)
            chunk->used = at;
        if (likely)
            break;
    }
    if (chunk->used == 0)
        chunk->used = chunk->size;
    return true;
}

// ---- Records

static ScorpString line_text(const CsvChunk *chunk, uint32_t first, uint32_t width) {
    uint32_t start = chunk->index.ends[first] + 1;
    return (ScorpString){chunk->text + start, chunk->index.ends[first + width] - start};
}

bool scorp_csv_chunk_reject(ScorpContext *cx, const CsvChunk *chunk, uint32_t row,
                            ScorpRejects *rejects, const char *column, const char *cause) {
    uint32_t first = chunk->rows[row], width = 1;
    while (!is_newline(chunk->text[chunk->index.ends[first + width]]))
        width++;
    return report(cx, chunk, rejects, line_text(chunk, first, width), column, cause);
}

static bool set_aside(ScorpContext *cx, CsvChunk *chunk, ScorpString text, const char *cause,
                      const char *hint) {
    chunk->bad_count++;
    if (chunk->quiet || report(cx, chunk, chunk->file->options->rejects, text, NULL, cause))
        return true;
    if (cx->err->status == SCORP_ERR_FORMAT)
        scorp_error_hint(cx->err, "%s, or set bad records aside with rejects = 'name'.", hint);
    return false;
}

static bool are_blank(const CsvChunk *chunk, uint32_t first, uint32_t count) {
    for (uint32_t field = first; field < first + count; field++) {
        if (scorp_csv_trim(scorp_csv_field(chunk->text, &chunk->index, field)).size)
            return false;
    }
    return true;
}

// Decides on a line that is not plainly a record.
static bool check_line(ScorpContext *cx, CsvChunk *chunk, uint32_t first, uint32_t width,
                       bool valid_utf8, bool *keep) {
    const CsvFile *file = chunk->file;
    const CsvOptions *options = file->options;
    ScorpString text = line_text(chunk, first, width);
    *keep = false;
    if (options->comment && text.data[0] == options->comment)
        return true;
    // In a file of one column, an empty line is the only way to write a NULL.
    if (file->width > 1 && are_blank(chunk, first, width) &&
        !(options->keep_empty_rows && width == file->width))
        return true;
    if (!valid_utf8 && !scorp_utf8_valid(text))
        return set_aside(cx, chunk, text, "the text is not UTF-8",
                         "Name the encoding, as in encoding = 'windows-1252'");
    for (uint32_t field = first; chunk->index.irregular && field < first + width; field++) {
        if (scorp_csv_field_is_broken(file->syntax,
                                      scorp_csv_field(chunk->text, &chunk->index, field)))
            return set_aside(cx, chunk, text, "a field goes on after its closing quote",
                             "Use escape = '\\' for quotes after a backslash, quote = '' for none");
    }
    *keep = width < file->width ? options->null_padding
                                : are_blank(chunk, first + file->width, width - file->width);
    if (*keep)
        return true;
    return set_aside(cx, chunk, text,
                     TRY(scorp_format(cx, "found %u field%s where the table has %u", width,
                                      width == 1 ? "" : "s", file->width)),
                     width < file->width ? "Fill short rows with null_padding = true"
                                         : "Give the separator with delim, or the lines above the "
                                           "header with skip");
}

static bool find_records(ScorpContext *cx, CsvChunk *chunk, const char *text, uint32_t size) {
    const CsvIndex *index = &chunk->index;
    const uint32_t *ends = index->ends, table_width = chunk->file->width;
    bool valid_utf8 =
        index->ascii ||
        scorp_utf8_valid((ScorpString){text, ends[index->lines[index->line_count]] + 1});
    bool check_all = !valid_utf8 || index->irregular || chunk->file->options->comment;
    uint32_t stop = (uint32_t)MIN(chunk->stop - MIN(chunk->stop, chunk->offset), size);
    uint32_t *rows = chunk->rows = index->lines, first = 0, row_count = 0;
    for (uint32_t line = 0, next; line < index->line_count; line++, first = next) {
        next = index->lines[line + 1];
        uint32_t start = ends[first] + 1, width = next - first;
        if (text[start] == '\n' && start && text[start - 1] == '\r')
            continue;
        if (start >= stop)
            break;
        bool keep = true;
        if (__builtin_expect(check_all | (width != table_width) | (start == ends[first + 1]) |
                                 (text[start] == ' '),
                             0))
            TRY(check_line(cx, chunk, first, width, valid_utf8, &keep));
        if (chunk->widths)
            chunk->widths[row_count] = width;
        rows[row_count] = first;
        row_count += keep;
    }
    chunk->row_count = row_count;
    chunk->used = ends[first] + 1;
    return true;
}

bool scorp_csv_chunk_next(ScorpContext *cx, CsvChunk *chunk) {
    TRY(scorp_csv_chunk_load(cx, chunk));
    const char *text = chunk->text;
    // The line feed that may follow belongs to the same line.
    uint32_t size = chunk->size - (!chunk->at_end && text[chunk->size - 1] == '\r');
    SCORP_KERNELS(scorp_csv_kernels)->index(text, size, chunk->file->syntax, &chunk->index);
    TRY(find_records(cx, chunk, text, size));
    if (chunk->at_end && size && chunk->index.line_count == 0 && chunk->offset < chunk->stop) {
        ScorpString line = first_line(text, size);
        TRY(set_aside(cx, chunk, line, "a quote is never closed",
                      "Use quote = '' if quotes are plain text"));
        chunk->used = (uint32_t)line.size + 1;
        chunk->used += chunk->used < size && memcmp(text + line.size, "\r\n", 2) == 0;
    }
    chunk->done = scorp_csv_chunk_position(chunk) >= chunk->stop ||
                  (chunk->at_end && chunk->used == chunk->size);
    return true;
}

// ---- Cells

static bool is_null_text(const CsvOptions *options, ScorpString cell) {
    FOR_EACH (text, options->nulls) {
        if (scorp_string_equal(scorp_string(*text), cell))
            return true;
    }
    return false;
}

static bool read_cell(ScorpContext *cx, const CsvChunk *chunk, uint32_t row, uint32_t column,
                      bool as_text, ScorpString *cell, uint8_t *valid) {
    const CsvOptions *options = chunk->file->options;
    CsvSyntax syntax = chunk->file->syntax;
    *valid = !chunk->widths || column < chunk->widths[row];
    if (*valid) {
        *cell = scorp_csv_field(chunk->text, &chunk->index, chunk->rows[row] + column);
        bool literal = !options->quoted_nulls &&
                       is_quoted(syntax, syntax.trim ? scorp_csv_trim(*cell) : *cell);
        TRY(scorp_csv_unquote(cx, syntax, cell));
        if (options->nulls.count && (cell->size || as_text))
            *valid = (literal && as_text) || !is_null_text(options, *cell);
        else
            *valid = cell->size || (literal && as_text);
    }
    if (!*valid)
        *cell = SCORP_EMPTY_STRING;
    return true;
}

const ScorpVector *scorp_csv_chunk_cells(ScorpContext *cx, const CsvChunk *chunk, uint32_t column,
                                         uint32_t first, const uint32_t *slots, uint32_t count,
                                         bool as_text) {
    const CsvOptions *options = chunk->file->options;
    CsvSyntax syntax = chunk->file->syntax;
    ScorpVector *cells = TRY(scorp_vector_new(cx, scorp_type(SCORP_TEXT), count));
    uint8_t *valid = NEW_BUFFER(cx, uint8_t, count);
    bool nulls = false;
    if (slots || chunk->widths || chunk->index.irregular || syntax.trim || options->nulls.count) {
        for (uint32_t i = 0; i < count; i++) {
            TRY(read_cell(cx, chunk, first + (slots ? slots[i] : i), column, as_text,
                          &cells->strings[i], &valid[i]));
            nulls |= !valid[i];
        }
    } else {
        nulls = SCORP_KERNELS(scorp_csv_kernels)
                    ->cells(chunk->text, chunk->index.ends + column, chunk->rows + first, count,
                            syntax.quote, options->quoted_nulls || !as_text, cells->strings, valid);
        for (uint32_t i = 0; chunk->index.escapes && i < count; i++) {
            ScorpString *cell = &cells->strings[i];
            if (cell->data != chunk->text && cell->data[-1] == syntax.quote)
                TRY(read_cell(cx, chunk, first + i, column, as_text, cell, &valid[i]));
        }
    }
    cells->valid = nulls ? valid : NULL;
    return cells;
}
