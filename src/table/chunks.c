#include "table/chunks.h"

enum { ROWS_PER_LANE = 16 * SCORP_BATCH_ROWS };

typedef struct ChunkSource {
    ScorpSource base;
    ScorpChunks chunks;
} ChunkSource;

typedef struct ChunkScan {
    ScorpScan base;
    const ScorpScanRequest *request;
    atomic_uint next_chunk;
} ChunkScan;

bool scorp_chunks_list(ScorpContext *cx, const ScorpChunk *last, ScorpChunks *out) {
    uint32_t count = 0;
    for (const ScorpChunk *chunk = last; chunk; chunk = chunk->previous)
        count++;
    *out = (ScorpChunks){NEW_ARRAY(cx, const ScorpChunk *, count), count, count};
    for (const ScorpChunk *chunk = last; chunk; chunk = chunk->previous)
        out->items[--count] = chunk;
    return true;
}

static ScorpScan *scan(ScorpContext *cx, ScorpSource *source, const ScorpScanRequest *request) {
    ChunkScan *scan = NEW(cx, ChunkScan);
    scan->base.source = source;
    scan->base.useful_lanes = (uint32_t)(source->estimated_rows / ROWS_PER_LANE) + 1;
    scan->request = request;
    return &scan->base;
}

static const ScorpChunks *chunks_of(const ScorpReader *reader) {
    return &((ChunkSource *)reader->scan->source)->chunks;
}

static bool advance(ScorpContext *cx, ScorpReader *reader, const ScorpBound *bound) {
    (void)cx, (void)bound;
    reader->tablet = ((ChunkScan *)reader->scan)->next_chunk++;
    reader->done = reader->tablet >= chunks_of(reader)->count;
    reader->count = reader->done ? 0 : chunks_of(reader)->items[reader->tablet]->count;
    reader->file = (uint32_t)reader->tablet;
    return true;
}

static const ScorpVector *read_column(ScorpContext *cx, ScorpReader *reader, uint32_t column,
                                      const ScorpSelection *selection) {
    const ScorpScanColumn *wanted = &((ChunkScan *)reader->scan)->request->columns[column];
    const ScorpVector record = {reader->scan->source->type, SCORP_FLAT, reader->count,
                                .children = chunks_of(reader)->items[reader->tablet]->columns};
    const ScorpVector *vector = TRY(scorp_copy(cx, &record, sizeof record));
    vector = TRY(scorp_vector_at(cx, vector, wanted->path));
    return selection ? scorp_vector_take(cx, vector, *selection) : vector;
}

static const ScorpSourceOps ops = {"table", NULL,       scan, scorp_open_plain_reader,
                                   advance, read_column};

ScorpSource *scorp_chunks_source(ScorpContext *cx, const char *name, const ScorpType *type,
                                 const ScorpChunk *last) {
    ChunkSource *source = NEW(cx, ChunkSource);
    source->base = (ScorpSource){&ops, name, type};
    TRY(scorp_chunks_list(cx, last, &source->chunks));
    FOR_EACH (chunk, source->chunks)
        source->base.estimated_rows += (*chunk)->count;
    return &source->base;
}
