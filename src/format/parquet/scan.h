// A source over Parquet files, and the scanning half of its operations.
#pragma once
#include "format/format.h"
#include "format/parquet/footer.h"

typedef struct ParquetSource {
    ScorpSource base;
    ScorpNames paths;
    ScorpCacheEntry **footers; // one per path
    bool binary_as_string, drops_nanos;
    // INT96 leaves found not to fit nanoseconds.
    SCORP_ARRAY(const ParquetNode *) in_micros;
} ParquetSource;

static inline const ParquetFooter *scorp_parquet_footer_of(const ParquetSource *source,
                                                           uint32_t file) {
    return scorp_cache_data(source->footers[file]);
}

ScorpScan *scorp_parquet_scan(ScorpContext *cx, ScorpSource *base, const ScorpScanRequest *request);
ScorpReader *scorp_parquet_open_reader(ScorpContext *cx, ScorpScan *scan);
bool scorp_parquet_advance(ScorpContext *cx, ScorpReader *base, const ScorpBound *bound);
const ScorpVector *scorp_parquet_read(ScorpContext *cx, ScorpReader *base, uint32_t column,
                                      const ScorpSelection *selection);

// For a table, which knows its type: a source over files whose footers the caller holds. Fields are
// found by name and cast; those that a file lacks are NULL.
ScorpSource *scorp_parquet_source_as(ScorpContext *cx, ScorpNames paths, ScorpCacheEntry **footers,
                                     const ScorpType *type);
