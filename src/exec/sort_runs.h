// What the files of the sorter share.
//
// Each lane collects about a cache's worth of rows, sorts them, and stores them as a run: pages of
// serialized rows, in memory or in the spill file. The first keys of each page, its fence, stay in
// memory. Sorting all fences then cuts the runs into parts of about equal size, and a part is made
// by sorting its stretch of every run once more. So no step jumps around in more than the cache.
#pragma once
#include "exec/sorter.h"
#include "io/spill.h"
#include "vector/podium.h"

typedef SCORP_ARRAY(ScorpRows) ScorpPieces;

typedef struct ScorpSortPage {
    const char *bytes; // absent once spilled
    ScorpSpillExtent extent;
    uint64_t first_row; // in its run
    uint32_t count;
} ScorpSortPage;

typedef struct ScorpSortRun {
    SCORP_ARRAY(ScorpSortPage) pages;
    ScorpPieces fences; // a row per page
    int64_t first_tablet, last_tablet;
    uint32_t number; // within its lane
} ScorpSortRun;
typedef SCORP_ARRAY(ScorpSortRun) ScorpSortRuns;

typedef struct ScorpSortLane {
    ScorpPieces pending; // in pending_arena
    uint64_t pending_count;
    int64_t first_tablet, last_tablet; // of the pending rows
    uint32_t tablet_runs;              // made while in the last of those
    // With a limit, the keys of a row that enough others come before; in worst_arena.
    const ScorpVector **worst;
    ScorpArena *pending_arena, *spare_arena, *worst_arena, *page_arena, *run_arena;
    ScorpSortRuns runs;
    // With a limit per group, and until the groups turn out to be too many.
    ScorpArena *group_arena;
    ScorpGroupTable *groups;
    ScorpPodium podium;
} ScorpSortLane;

typedef struct ScorpMerge ScorpMerge;

// Stored columns are the keys, the tablet as one more key, and then the other outputs.
struct ScorpSorter {
    ScorpSorterSpec spec;
    ScorpColumns columns;
    ScorpOrder *orders;
    uint32_t key_count;      // with the tablet
    uint32_t *output_places; // in `columns`
    bool *is_output;
    uint64_t end;      // offset + limit
    size_t lane_bytes; // of rows that one lane may work on at a time
    size_t page_bytes; // at first
    ScorpSortLane *lanes;
    ScorpSpill *spill;
    atomic_size_t resident_bytes, page_count; // the latter of spilled ones
    atomic_uint run_count;
    const ScorpMerge *merge;
};

enum { SCORP_SORT_ROW_OVERHEAD = 24 }; // bytes of working memory per row

// Gives one column of rows that are held in pieces, laid end to end in cx->arena.
typedef const ScorpVector *(*ScorpColumnReader)(ScorpContext *cx, const void *pieces,
                                                uint32_t column);

typedef struct ScorpSortRequest {
    ScorpColumnReader read; // called once for each column, in order
    const void *pieces;
    uint32_t key_count, column_count;
    const bool *wanted;   // which columns; absent for all
    uint64_t first, end;  // which of the sorted rows
    uint32_t group_limit; // as in the sorter's spec
    ScorpSelection order; // set to where each of them came from
} ScorpSortRequest;

// Of the pieces, the result shares only the bytes of strings.
SCORP_CHECKED bool scorp_sort_columns(ScorpContext *cx, const ScorpSorter *sorter,
                                      ScorpSortRequest *request, ScorpRows *out);
// The reader for ScorpPieces.
const ScorpVector *scorp_sort_read_pieces(ScorpContext *cx, const void *data, uint32_t column);
// Makes sorted rows, which take about `bytes`, the pages of a run that the lane owns.
SCORP_CHECKED bool scorp_sort_store(ScorpContext *cx, ScorpSorter *sorter, ScorpSortLane *lane,
                                    ScorpRows rows, size_t bytes, bool spilled, ScorpSortRun *out);
