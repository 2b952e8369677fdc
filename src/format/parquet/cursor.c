#include "format/parquet/cursor.h"

#include "format/parquet/values.h"

#include <inttypes.h>

typedef enum Stage { HEADER_READ, LEVELS_DECODED, VALUES_OPEN } Stage;

struct ParquetCursor {
    const ParquetNode *node;
    const ParquetCursor *sibling; // the one before it in the same list
    bool leads, reads_values;
    uint64_t entry_count;
    ParquetPages pages;
    bool index_read;
    ParquetOffsetIndex index;

    ParquetPage page;
    uint64_t page_number; // from 1
    Stage stage;
    uint64_t page_start, record; // the entries before the page; a leader's records before `at`
    uint32_t size, at;           // the page's entries, and those passed
    uint32_t values_at;          // the entries whose values have been passed
    size_t values_offset;        // in the body
    ParquetBody body;
    bool body_is_whole;
    uint64_t lent_in;                         // the last batch whose strings point into the body
    const uint8_t *repetitions, *definitions; // no definitions if all are the highest
    ScorpString coded_definitions;            // while they are in the body
    uint8_t *levels;                          // the block that holds both
    size_t levels_capacity;

    ParquetValues values;
};

// One call's results so far.
typedef struct Reading {
    ParquetGathered repetitions, definitions;
    size_t count, expected;
} Reading;

static void release_cursor(void *data) {
    ParquetCursor *cursor = data;
    scorp_parquet_body_release(&cursor->body);
    scorp_block_free(cursor->levels);
}

ParquetCursor *scorp_parquet_cursor_open(ScorpContext *cx, ParquetAccess *access,
                                         const ParquetNode *node, const ParquetLeaf *leaf,
                                         bool leads, const ParquetCursor *sibling) {
    ScorpContext in_group = {cx->run, access->group_arena, cx->err};
    cx = &in_group;
    const ParquetColumnChunk *chunk = &access->group->columns.items[node->first_leaf];
    ParquetCursor *cursor = NEW(cx, ParquetCursor);
    TRY(scorp_defer(cx, release_cursor, cursor));
    cursor->node = node;
    cursor->sibling = sibling;
    cursor->leads = leads;
    cursor->entry_count = (uint64_t)chunk->metadata.value_count;
    cursor->pages.access = access;
    if ((cursor->reads_values = leaf))
        cursor->values = (ParquetValues){*leaf, node->defined > node->scope.definition};
    TRY(scorp_parquet_pages_open(cx, access, chunk, &cursor->pages) ||
        scorp_parquet_cursor_blame(cx, cursor));
    return cursor;
}

bool scorp_parquet_cursor_blame(ScorpContext *cx, const ParquetCursor *cursor) {
    const ParquetAccess *access = cursor->pages.access;
    if (cx->err->status != SCORP_ERR_CANCELLED)
        scorp_error_prefix(cx->err, "\"%s\", column \"%s\", row group %td, page %" PRIu64,
                           access->file->path, scorp_parquet_node_path(cx, cursor->node),
                           access->group - access->footer->metadata.row_groups.items + 1,
                           MAX(cursor->page_number, 1));
    return false;
}

// ---- Levels

static uint32_t bits_for(uint32_t largest) {
    return largest ? 32 - (uint32_t)__builtin_clz(largest) : 0;
}

typedef struct LevelStream {
    uint8_t largest;
    int32_t encoding;
    size_t offset, size; // in the body
} LevelStream;

// Finds a stream of a version 1 page at *offset, and moves that past it. False if the loaded part
// of the body ends too soon.
static bool locate_stream(const ParquetCursor *cursor, LevelStream *stream, size_t *offset) {
    uint32_t prefix = 0;
    if (stream->encoding == PARQUET_BIT_PACKED) {
        stream->size = ((size_t)cursor->size * bits_for(stream->largest) + 7) / 8;
    } else if (stream->largest) {
        memcpy(&prefix, cursor->body.data + *offset, sizeof prefix);
        stream->size = prefix;
        *offset += sizeof prefix;
    }
    stream->offset = *offset;
    *offset += stream->size;
    return *offset <= cursor->body.size;
}

static bool load_body(ScorpContext *cx, ParquetCursor *cursor, size_t wanted) {
    if (cursor->lent_in == cursor->pages.access->batch)
        TRY(scorp_parquet_body_retire(cx, &cursor->body));
    cursor->lent_in = 0;
    cursor->coded_definitions.size = 0;
    TRY(scorp_parquet_load_body(cx, &cursor->pages, &cursor->page, wanted, &cursor->body));
    cursor->body_is_whole =
        wanted == SIZE_MAX || cursor->body.size == (size_t)cursor->page.header.uncompressed_size;
    return true;
}

static bool load_streams(ScorpContext *cx, ParquetCursor *cursor, bool whole, LevelStream *repeats,
                         LevelStream *defines) {
    const ParquetPageHeader *header = &cursor->page.header;
    if (header->kind == PARQUET_DATA_PAGE_V2) {
        repeats->size = defines->offset = (size_t)header->data_v2.repetition_size;
        defines->size = (size_t)header->data_v2.definition_size;
        cursor->values_offset = repeats->size + defines->size;
        return load_body(cx, cursor, whole ? SIZE_MAX : cursor->values_offset);
    }
    repeats->encoding = header->data.repetition_encoding;
    defines->encoding = header->data.definition_encoding;
    // Runs rarely take much more room than plain packing would.
    size_t likely =
        64 + cursor->size * (size_t)(bits_for(repeats->largest) + bits_for(defines->largest)) / 7;
    for (size_t wanted = whole ? SIZE_MAX : likely;; wanted = SIZE_MAX) {
        TRY(load_body(cx, cursor, wanted));
        cursor->values_offset = 0;
        if (locate_stream(cursor, repeats, &cursor->values_offset) &&
            locate_stream(cursor, defines, &cursor->values_offset)) {
            cursor->pages.levels_size = cursor->values_offset;
            return true;
        }
        if (cursor->body_is_whole)
            FAIL(cx, SCORP_ERR_FORMAT, "the levels run past the end of the page");
    }
}

static ParquetRuns runs_of(const ParquetCursor *cursor, LevelStream stream) {
    const uint8_t *at = cursor->body.data + stream.offset;
    return (ParquetRuns){at, at + stream.size, bits_for(stream.largest)};
}

static bool is_one_highest_run(const ParquetCursor *cursor, LevelStream stream) {
    ParquetRuns runs = runs_of(cursor, stream);
    uint64_t header;
    return stream.encoding == PARQUET_RLE && scorp_varint_read(&runs.at, runs.end, &header) &&
           header % 2 == 0 && header / 2 >= cursor->size && runs.at < runs.end &&
           *runs.at == stream.largest;
}

// The deprecated encoding, which packs from the top bit down.
static void unpack_big_endian(ParquetRuns runs, uint8_t *out, uint32_t count) {
    for (size_t i = 0, bit = 0; i < count; i++, bit += runs.width) {
        uint32_t pair = (uint32_t)runs.at[bit / 8] << 8 | runs.at[bit / 8 + 1];
        out[i] = (uint8_t)((pair << bit % 8 & 0xffff) >> (16 - runs.width));
    }
}

static bool decode_stream(ScorpContext *cx, const ParquetCursor *cursor, LevelStream stream,
                          uint8_t *out) {
    const ParquetKernels *kernels = PARQUET_KERNELS;
    bool decoded = stream.encoding == PARQUET_BIT_PACKED;
    if (decoded)
        unpack_big_endian(runs_of(cursor, stream), out, cursor->size);
    else if (stream.encoding == PARQUET_RLE)
        decoded = kernels->levels(runs_of(cursor, stream), out, cursor->size);
    if (!decoded || kernels->largest_level(out, cursor->size) > stream.largest)
        FAIL(cx, SCORP_ERR_FORMAT, "the repetition or definition levels are damaged");
    return true;
}

// Fields of a list's structs are mostly NULL in the same places, and then have the same levels.
static const uint8_t *find_decoded(const ParquetCursor *cursor) {
    enum { MOST_SIBLINGS = 4 };
    const ParquetCursor *other = cursor->sibling;
    for (int i = 0; other && i < MOST_SIBLINGS; i++, other = other->sibling)
        if (other->coded_definitions.size && other->size == cursor->size &&
            other->node->defined == cursor->node->defined &&
            scorp_string_equal(other->coded_definitions, cursor->coded_definitions))
            return other->definitions;
    return NULL;
}

// `whole` says that the values will probably be wanted too.
static bool decode_levels(ScorpContext *cx, ParquetCursor *cursor, bool whole) {
    LevelStream repeats = {cursor->node->scope.repetition, PARQUET_RLE};
    LevelStream defines = {cursor->node->defined, PARQUET_RLE};
    TRY(load_streams(cx, cursor, whole, &repeats, &defines));
    cursor->pages.access->counters->pages_read++;
    cursor->stage = LEVELS_DECODED;
    cursor->definitions = NULL;
    if (!repeats.largest && (!defines.largest || is_one_highest_run(cursor, defines)))
        return true;
    size_t stride = ((size_t)cursor->size + SCORP_PADDING + 63) / 64 * 64;
    uint8_t *levels = TRY(scorp_parquet_reserve(cx, &cursor->levels, &cursor->levels_capacity,
                                                cursor->leads ? 2 * stride : stride));
    cursor->definitions = levels;
    if (defines.encoding == PARQUET_RLE)
        cursor->coded_definitions =
            (ScorpString){(const char *)cursor->body.data + defines.offset, defines.size};
    const uint8_t *decoded = find_decoded(cursor);
    TRY(decoded ? memcpy(levels, decoded, cursor->size) != NULL
                : decode_stream(cx, cursor, defines, levels));
    if (cursor->leads) {
        cursor->repetitions = levels + stride;
        TRY(decode_stream(cx, cursor, repeats, levels + stride));
        if (!cursor->page_start && cursor->repetitions[0])
            FAIL(cx, SCORP_ERR_FORMAT, "the column chunk starts in the middle of a record");
    }
    return true;
}

// ---- Moving

static bool at_chunk_end(const ParquetCursor *cursor) {
    return cursor->page_start + cursor->at >= cursor->entry_count;
}

static bool next_page(ScorpContext *cx, ParquetCursor *cursor) {
    if (cursor->size && cursor->stage == HEADER_READ)
        cursor->pages.access->counters->pages_skipped++;
    cursor->page_start += cursor->size;
    cursor->size = cursor->at = cursor->values_at = 0;
    cursor->stage = HEADER_READ;
    cursor->coded_definitions.size = 0;
    if (at_chunk_end(cursor))
        FAIL(cx, SCORP_ERR_FORMAT, "the column has fewer values than its row group needs");
    while (!cursor->size) {
        cursor->page_number++;
        TRY(scorp_parquet_next_page(cx, &cursor->pages, &cursor->page));
        cursor->size = cursor->page.entry_count;
    }
    if (cursor->size > cursor->entry_count - cursor->page_start)
        FAIL(cx, SCORP_ERR_FORMAT, "the page has more values than its column chunk");
    return true;
}

// The current page's place in the offset index, unless there is none that agrees with it.
static bool find_in_index(ScorpContext *cx, ParquetCursor *cursor,
                          const ParquetPageLocation **out) {
    const ParquetAccess *access = cursor->pages.access;
    if (!cursor->index_read)
        TRY(scorp_parquet_offset_index(IN_ARENA(cx, access->group_arena), access->file,
                                       access->group, cursor->node->first_leaf, &cursor->index));
    cursor->index_read = true;
    uint64_t at = cursor->page_number - 1;
    bool agrees = at < cursor->index.pages.count &&
                  (uint64_t)cursor->index.pages.items[at].offset == cursor->page.offset;
    *out = agrees ? &cursor->index.pages.items[at] : NULL;
    return true;
}

// Outside lists, entries are rows, so the index can lead straight to a page.
static bool jump_towards(ScorpContext *cx, ParquetCursor *cursor, uint64_t entry) {
    const ParquetPageLocation *from, *to;
    TRY(find_in_index(cx, cursor, &from));
    if (!from || (uint64_t)from->first_row != cursor->page_start)
        return true;
    const ParquetPageLocation *last = cursor->index.pages.items + cursor->index.pages.count - 1;
    for (to = from; to < last && (uint64_t)to[1].first_row <= entry;)
        to++;
    if (to - from > 1) {
        cursor->pages.access->counters->pages_skipped +=
            (uint64_t)(to - from) - (cursor->stage != HEADER_READ);
        cursor->page_number += (uint64_t)(to - from) - 1;
        cursor->pages.next_offset = (uint64_t)to->offset;
        cursor->page_start = (uint64_t)to->first_row;
        cursor->size = 0;
    }
    return true;
}

static bool seek_entry(ScorpContext *cx, ParquetCursor *cursor, uint64_t entry) {
    while (entry >= cursor->page_start + cursor->size) {
        if (cursor->size && !cursor->node->scope.repetition &&
            entry >= cursor->page_start + 2 * (uint64_t)cursor->size)
            TRY(jump_towards(cx, cursor, entry));
        TRY(next_page(cx, cursor));
    }
    cursor->at = (uint32_t)(entry - cursor->page_start);
    return true;
}

// Passes over the current page without reading it, if the index says that it ends by `record`.
static bool skip_indexed_page(ScorpContext *cx, ParquetCursor *cursor, uint64_t record,
                              bool *indexed) {
    const ParquetPageLocation *page;
    TRY(find_in_index(cx, cursor, &page));
    *indexed = page && (uint64_t)page->first_row == cursor->record;
    if (*indexed && cursor->page_number < cursor->index.pages.count &&
        (uint64_t)page[1].first_row <= record) {
        cursor->record = (uint64_t)page[1].first_row;
        cursor->at = cursor->size;
    }
    return true;
}

static bool seek_record(ScorpContext *cx, ParquetCursor *cursor, uint64_t record) {
    for (;;) {
        if (cursor->at == cursor->size)
            TRY(next_page(cx, cursor));
        uint64_t left = record - cursor->record;
        if (cursor->stage == HEADER_READ) {
            bool indexed = false;
            if (left)
                TRY(skip_indexed_page(cx, cursor, record, &indexed));
            if (cursor->at == cursor->size)
                continue;
            const ParquetRowGroup *group = cursor->pages.access->group;
            double likely_records =
                (double)cursor->size * (double)group->row_count / (double)cursor->entry_count;
            TRY(decode_levels(cx, cursor,
                              cursor->reads_values && (indexed || (double)left < likely_records)));
        }
        cursor->at += PARQUET_KERNELS->pass_records(cursor->repetitions + cursor->at,
                                                    cursor->size - cursor->at, &left);
        cursor->record = record - left;
        if (cursor->at < cursor->size)
            return true;
    }
}

// ---- Reading

static uint32_t values_in(const ParquetCursor *cursor, uint32_t first, uint32_t count) {
    if (!cursor->definitions)
        return count;
    return (uint32_t)PARQUET_KERNELS->count_at_least(cursor->definitions + first, count,
                                                     cursor->node->defined);
}

static bool take_values(ScorpContext *cx, ParquetCursor *cursor, uint32_t count, size_t expected) {
    uint32_t value_count = values_in(cursor, cursor->at, count);
    if (!value_count)
        return true;
    if (cursor->stage != VALUES_OPEN) {
        if (!cursor->body_is_whole)
            TRY(load_body(cx, cursor, SIZE_MAX));
        const uint8_t *page = cursor->body.data;
        TRY(scorp_parquet_values_open(cx, &cursor->values, &cursor->pages, cursor->page.encoding,
                                      &cursor->body, cursor->body.data + cursor->values_offset,
                                      scorp_parquet_has_codes(cursor->page.encoding)
                                          ? 0
                                          : values_in(cursor, 0, cursor->size)));
        if (cursor->body.data != page)
            cursor->coded_definitions.size = 0;
        cursor->stage = VALUES_OPEN;
    }
    if (cursor->values_at < cursor->at)
        TRY(scorp_parquet_values_skip(
            cx, &cursor->values,
            values_in(cursor, cursor->values_at, cursor->at - cursor->values_at)));
    cursor->values_at = cursor->at + count;
    if (cursor->node->leaf.physical == PARQUET_BYTE_ARRAY && !cursor->values.page_has_codes)
        cursor->lent_in = cursor->pages.access->batch;
    return scorp_parquet_values_take(cx, &cursor->values, value_count, expected);
}

static bool take_levels(ScorpContext *cx, ParquetGathered *to, const uint8_t *levels,
                        uint32_t count, size_t expected) {
    if (expected)
        memcpy(TRY(scorp_parquet_gather(cx, to, count, expected)), levels, count);
    else
        *to = (ParquetGathered){(uint8_t *)levels, count};
    return true;
}

// Adds the highest level for the entries so far that came from pages without definitions.
static bool fill_definitions(ScorpContext *cx, const ParquetCursor *cursor, Reading *reading) {
    size_t missing = reading->count - reading->definitions.size;
    if (missing)
        memset(TRY(scorp_parquet_gather(cx, &reading->definitions, missing, reading->expected)),
               cursor->node->defined, missing);
    return true;
}

// Takes the page's next entries. If they are both first and `last`, nothing is copied.
static bool take_entries(ScorpContext *cx, ParquetCursor *cursor, Reading *reading, uint32_t count,
                         bool last) {
    if (reading->count + count > INT32_MAX)
        FAIL(cx, SCORP_ERR_LIMIT, "a batch of records has more than %d elements", INT32_MAX);
    size_t expected = last && !reading->count ? 0 : reading->expected;
    if (cursor->leads)
        TRY(take_levels(cx, &reading->repetitions, cursor->repetitions + cursor->at, count,
                        expected));
    if (cursor->definitions) {
        TRY(fill_definitions(cx, cursor, reading));
        TRY(take_levels(cx, &reading->definitions, cursor->definitions + cursor->at, count,
                        expected));
    }
    if (cursor->reads_values)
        TRY(take_values(cx, cursor, count, expected));
    reading->count += count;
    cursor->at += count;
    return true;
}

static bool read_entries(ScorpContext *cx, ParquetCursor *cursor, Reading *reading,
                         ParquetRange range, bool last) {
    while (range.count) {
        TRY(seek_entry(cx, cursor, range.first));
        if (cursor->stage == HEADER_READ)
            TRY(decode_levels(cx, cursor, cursor->reads_values));
        uint32_t count = (uint32_t)MIN(range.count, cursor->size - cursor->at);
        range.first += count;
        range.count -= count;
        TRY(take_entries(cx, cursor, reading, count, last && !range.count));
    }
    return true;
}

// A record may go on in the next page, so it ends only where another starts.
static bool read_records(ScorpContext *cx, ParquetCursor *cursor, Reading *reading,
                         ParquetRange range, bool last, ParquetRanges *entries) {
    TRY(seek_record(cx, cursor, range.first));
    uint64_t first_entry = cursor->page_start + cursor->at;
    for (uint64_t left = range.count;;) {
        uint32_t rest = cursor->size - cursor->at;
        uint32_t count =
            PARQUET_KERNELS->pass_records(cursor->repetitions + cursor->at, rest, &left);
        if (count)
            TRY(take_entries(cx, cursor, reading, count, last && count < rest));
        if (count < rest || (!left && at_chunk_end(cursor)))
            break;
        TRY(next_page(cx, cursor));
        TRY(decode_levels(cx, cursor, cursor->reads_values));
    }
    cursor->record = range.first + range.count;
    if (cursor->record == (uint64_t)cursor->pages.access->group->row_count && !at_chunk_end(cursor))
        FAIL(cx, SCORP_ERR_FORMAT, "the column has more records than its row group");
    PUSH(cx, *entries, (ParquetRange){first_entry, cursor->page_start + cursor->at - first_entry});
    return true;
}

static bool read_ranges(ScorpContext *cx, ParquetCursor *cursor, ParquetRanges ranges,
                        ParquetLeafBatch *out) {
    Reading reading = {0};
    FOR_EACH (range, ranges)
        reading.expected += range->count;
    if (cursor->leads) {
        double per_record =
            (double)cursor->entry_count / (double)cursor->pages.access->group->row_count;
        reading.expected = (size_t)MIN((double)reading.expected * per_record * 1.1 + 16,
                                       2.0 * SCORP_BATCH_ELEMENTS);
    }
    *out = (ParquetLeafBatch){0};
    FOR_EACH (range, ranges) {
        bool last = range == ranges.items + ranges.count - 1;
        TRY(cursor->leads ? read_records(cx, cursor, &reading, *range, last, &out->entries)
                          : read_entries(cx, cursor, &reading, *range, last));
    }
    if (reading.definitions.size)
        TRY(fill_definitions(cx, cursor, &reading));
    out->levels = (ParquetLevels){reading.repetitions.data, reading.definitions.data,
                                  (uint32_t)reading.count};
    return scorp_parquet_values_finish(cx, &cursor->values, &out->values);
}

bool scorp_parquet_cursor_read(ScorpContext *cx, ParquetCursor *cursor, ParquetRanges ranges,
                               ParquetLeafBatch *out) {
    return read_ranges(cx, cursor, ranges, out) || scorp_parquet_cursor_blame(cx, cursor);
}
