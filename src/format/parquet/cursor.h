// A cursor reads one leaf of one row group, forwards only. It moves only when it is asked for
// something, and then passes over whole pages without reading them wherever it can.
//
// A chunk is a sequence of entries: a repetition level, a definition level and perhaps a value.
// Leaves in the same list have the same entries, so only the first, the leader, decodes repetition
// levels to find where records start; it tells the others which entries to read.
#pragma once
#include "format/parquet/pages.h"

typedef ScorpRowRange ParquetRange;
typedef ScorpRowRanges ParquetRanges;

typedef struct ParquetCursor ParquetCursor;

// What a cursor read. It lasts until cx->arena is reset or the cursor reads again.
typedef struct ParquetLeafBatch {
    ParquetLevels levels;      // no definitions if all are the highest; repetitions from a leader
    ParquetRanges entries;     // from a leader
    const ScorpVector *values; // those that are not NULL, flat or dictionary; absent if none
} ParquetLeafBatch;

// Lives in the access's group arena. `leaf` says how to convert values; without it, they are not
// read. `sibling` is the latest cursor opened on a leaf of the same list, if any.
ParquetCursor *scorp_parquet_cursor_open(ScorpContext *cx, ParquetAccess *access,
                                         const ParquetNode *node, const ParquetLeaf *leaf,
                                         bool leads, const ParquetCursor *sibling);
// A leader takes ranges of records, and others ranges of entries: outside lists, the same thing.
SCORP_CHECKED bool scorp_parquet_cursor_read(ScorpContext *cx, ParquetCursor *cursor,
                                             ParquetRanges ranges, ParquetLeafBatch *out);
// Puts file, column, row group and page in front of the error just set. Returns false.
bool scorp_parquet_cursor_blame(ScorpContext *cx, const ParquetCursor *cursor);
