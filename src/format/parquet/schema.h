// A file's schema as a tree shaped like its SQL type: the wrapper groups of lists and maps, in all
// their legacy layouts, are gone, and each node knows its levels. It is immutable once built.
#pragma once
#include "format/parquet/decode_kernels.h"
#include "format/parquet/metadata.h"
#include "vector/type.h"

// What a leaf's stored values need, to become its SQL type's.
typedef enum ParquetConversion {
    PARQUET_AS_STORED,
    PARQUET_RESIZE_INTEGER,
    PARQUET_SCALE_TIME,
    PARQUET_FROM_BIG_ENDIAN, // decimals
    PARQUET_FROM_FIXED_BYTES,
    PARQUET_FROM_UUID,
    PARQUET_FROM_FLOAT16,
    PARQUET_FROM_INTERVAL,
    PARQUET_FROM_INT96,
    PARQUET_ALWAYS_NULL,
} ParquetConversion;

typedef struct ParquetLeaf {
    const ScorpType *type;
    ParquetPhysical physical;
    uint32_t width; // of a stored value once unpacked: a boolean is a byte, text a ScorpString
    ParquetConversion conversion;
    int32_t factor;       // from the stored unit of time; or a decimal's scale
    bool by_spark;        // whose INT96 holds microseconds
    bool drops_nanos;     // of INT96, on request
    bool hybrid_calendar; // days before 15 October 1582 are Julian
    bool unknown_type;    // such as a geometry: its order is not that of its bytes
} ParquetLeaf;

typedef struct ParquetNode ParquetNode;
struct ParquetNode {
    const char *name;
    const int32_t *field_id; // absent if it has none
    const ScorpType *type;
    const ScorpType *stored_type; // differs for a VARIANT, which is stored as a struct
    ParquetScope scope;           // that holds its slots
    uint8_t defined;              // the definition level from which it is not NULL
    const ParquetNode *parent;
    ParquetNode **children; // one per field of `stored_type`
    uint32_t first_leaf, leaf_count;
    ParquetLeaf leaf;
};

typedef struct ParquetSchema {
    const ParquetNode *root;
    SCORP_ARRAY(const ParquetNode *) leaves; // in the order of a row group's chunks
    bool by_parquet_cpp;                     // Arrow's writer, before its version 4
} ParquetSchema;

SCORP_CHECKED bool scorp_parquet_schema(ScorpContext *cx, const ParquetFileMetadata *metadata,
                                        ParquetSchema *out);

// The child of `node` that holds a field of `type`, which may unify several files; NULL if none.
const ParquetNode *scorp_parquet_child(const ParquetNode *node, const ScorpType *type,
                                       uint32_t field);
// As a query spells it, such as "item.amount". It never fails, and so is for messages only.
const char *scorp_parquet_node_path(ScorpContext *cx, const ParquetNode *node);
