// Everything that a query reads is a source. A source gives a schema; a scan of it hands out
// tablets, independent pieces that end at record boundaries; a reader turns one tablet at a time
// into batches. Each format embeds these three structs at the start of its own.
//
// A source lives in its statement's arena, a scan in the execution's, and a reader in its lane's;
// each ties what it must release to that arena. Readers of one scan run on different threads.
#pragma once
#include "format/sample.h"
#include "io/glob.h"
#include "vector/need.h"
#include "vector/vector.h"

// Field indexes from the record down. A step into a list's element is index 0.
typedef struct ScorpPath {
    const uint32_t *steps;
    uint32_t depth;
} ScorpPath;

// The vector at a path that crosses only structs.
const ScorpVector *scorp_vector_at(ScorpContext *cx, const ScorpVector *vector, ScorpPath path);

static inline bool scorp_path_equal(ScorpPath a, ScorpPath b) {
    return a.depth == b.depth && (!a.depth || !memcmp(a.steps, b.steps, a.depth * sizeof *a.steps));
}

// One vector that a reader can be asked for. Its path crosses only structs; paths may overlap.
typedef struct ScorpScanColumn {
    ScorpPath path;
    const ScorpType *type;
    const ScorpNeed *need;
} ScorpScanColumn;

typedef enum ScorpBoundKind {
    SCORP_BOUND_AND,
    SCORP_BOUND_OR,
    SCORP_BOUND_IN, // equal to one of `values`
    SCORP_BOUND_LESS,
    SCORP_BOUND_LESS_EQUAL,
    SCORP_BOUND_GREATER,
    SCORP_BOUND_GREATER_EQUAL,
    SCORP_BOUND_IS_NULL,
    SCORP_BOUND_NOT_NULL,
} ScorpBoundKind;

// A condition simple enough to test against statistics. Records that fail it may be left out, but
// need not be. On a leaf inside a list it holds if it does for some element. Values order as in
// vector/compare.h, so NaN is GREATER than anything.
typedef struct ScorpBound ScorpBound;
struct ScorpBound {
    ScorpBoundKind kind;
    ScorpPath leaf;
    const ScorpVector *values; // flat, of the leaf's type, not NULL
    const ScorpBound *const *parts;
    uint32_t part_count;
};

// Rows of a file, counted from 0.
typedef struct ScorpRowRange {
    uint64_t first, count;
} ScorpRowRange;

typedef SCORP_ARRAY(ScorpRowRange) ScorpRowRanges; // ascending and disjoint

// Leave to give a record as several, each with a stretch of one list, so that a huge list is never
// held whole. Every other column must be the same in all of them.
typedef struct ScorpDivision {
    ScorpPath list;   // of depth 0 if records must stay whole
    bool keeps_empty; // no stretch may be empty or NULL
} ScorpDivision;

// Of `count` equal pieces of a file, those from `first` up to `end`. All zeros is the whole file.
typedef struct ScorpFilePieces {
    uint32_t first, end, count;
} ScorpFilePieces;

// Whether the pieces take the `index`-th of the `count` things that a format reads a file in.
static inline bool scorp_pieces_take(ScorpFilePieces pieces, uint64_t index, uint64_t count) {
    uint64_t piece = index * pieces.count / MAX(count, 1);
    return !pieces.count || (piece >= pieces.first && piece < pieces.end);
}

typedef struct ScorpScanRequest {
    const ScorpScanColumn *columns; // none at all for count(*)
    uint32_t column_count;
    const ScorpBound *bound; // may be absent
    const bool *files;       // which of the source's files to read; absent for all
    // By file, what an index found: other rows may be left out. Absent, or with no `items`, for
    // all.
    const ScorpRowRanges *rows;
    ScorpDivision division;
    // May be absent. The caller samples each batch that is not `sampled`, by its tablet and its
    // rows' places there, so tablets must not depend on the number of threads.
    const ScorpSample *sample;
    ScorpFilePieces pieces; // of each file; only for a source that lists its files
    // Only each column's least and greatest value, and the count of rows, matter. So a reader may
    // give those two values, and then NULLs, in place of a tablet's rows.
    bool only_extremes;
} ScorpScanRequest;

typedef struct ScorpSourceFile {
    const char *path;
    uint64_t size;
    uint32_t index; // in ScorpScanRequest.files
    uint64_t most_pieces;
} ScorpSourceFile;

// What a source reads, and how another process can open the same.
typedef struct ScorpInventory {
    SCORP_ARRAY(ScorpSourceFile) files;
    ScorpFoundFiles found; // all that a path or a glob gave; or else
    const char *table;
    int64_t version;
} ScorpInventory;

// For EXPLAIN ANALYZE. Readers add to them once per page or tablet.
typedef struct ScorpScanCounters {
    atomic_uint_fast64_t leaves_read, leaves_skipped;
    atomic_uint_fast64_t files_read, files_skipped;               // of a table
    atomic_uint_fast64_t indexed_rows_read, indexed_rows_skipped; // where an index was asked
    atomic_uint_fast64_t tablets_read, tablets_skipped;
    atomic_uint_fast64_t pages_read, pages_skipped;
    atomic_uint_fast64_t bytes_read, bytes_skipped;
    atomic_uint_fast64_t decompression_nanos;
} ScorpScanCounters;

// For a source that wraps another. The counters are shared by all threads, so move them rarely.
void scorp_counters_move(ScorpScanCounters *from, ScorpScanCounters *to);

typedef struct ScorpSourceOps ScorpSourceOps;

typedef struct ScorpSource {
    const ScorpSourceOps *ops;
    const char *name;      // for messages and plans
    const ScorpType *type; // a struct with a field per column
    uint32_t hidden_count; // the last fields, such as `filename`, that * leaves out
    double estimated_rows;
    bool guessed; // `type` comes from a sample, and a scan fails where the data contradicts it
    const char *notice; // what the user should know of how it is read; may be absent
} ScorpSource;

typedef struct ScorpScan {
    ScorpSource *source;
    uint32_t useful_lanes; // more readers than this would find nothing to do
    ScorpScanCounters counters;
} ScorpScan;

typedef struct ScorpReader {
    ScorpScan *scan;
    // The current batch. Tablet numbers follow the source's order, and may have gaps.
    int64_t tablet;
    uint32_t file;
    uint32_t count;
    bool done;
    bool sampled;       // the reader has itself left out what the request's sample does
    uint64_t first_row; // the batch's place in its file; kept only by Parquet and by tables
} ScorpReader;

struct ScorpSourceOps {
    const char *format;
    // Only for sources that guess. Reads all the input to replace source->type by one that is exact
    // in the parts that `need` names; `guessed` turns false once all parts are.
    bool (*settle)(ScorpContext *cx, ScorpSource *source, const ScorpNeed *need);
    // The request outlives the scan.
    ScorpScan *(*scan)(ScorpContext *cx, ScorpSource *source, const ScorpScanRequest *request);
    ScorpReader *(*open_reader)(ScorpContext *cx, ScorpScan *scan);
    // Moves to the next batch, which may be empty, taking the scan's first unclaimed tablet when
    // its own has ended. `bound`, if present, adds to the request's: it is what a top-k or a join
    // has learnt since, and lasts for this call.
    bool (*advance)(ScorpContext *cx, ScorpReader *reader, const ScorpBound *bound);
    // One column of the current batch, for the ascending `selection` of its records or, if that is
    // absent, for all. Called at most once per column and batch; what is never asked for should
    // cost nothing. The result lasts until the next `advance`, as does cx->arena.
    const ScorpVector *(*read)(ScorpContext *cx, ScorpReader *reader, uint32_t column,
                               const ScorpSelection *selection);
    // Optional: an estimate of a leaf's distinct values, for ordering joins; 0 if unknown.
    double (*estimate_distinct)(ScorpSource *source, ScorpPath leaf);
    bool columnar; // reading one column costs far less than reading all
    // Optional, for a format: into how many pieces a file can be cut, once its types are settled.
    uint64_t (*count_pieces)(const ScorpSource *source, uint32_t file);
    // Optional: leaves out files that `bound`, if present, rules out.
    bool (*list_files)(ScorpContext *cx, ScorpSource *source, const ScorpBound *bound,
                       ScorpInventory *out);
};

// The `open_reader` of a source whose readers have no state of their own.
ScorpReader *scorp_open_plain_reader(ScorpContext *cx, ScorpScan *scan);
