// Compression of whole blocks, such as Parquet pages, and decompression of whole files as streams.
// Both kinds of state live in an arena and are used by one thread at a time.
#pragma once
#include "io/file.h"

typedef enum ScorpCodec {
    SCORP_CODEC_NONE,
    SCORP_CODEC_SNAPPY,
    SCORP_CODEC_GZIP, // members and frames may be concatenated, here and in zstd
    SCORP_CODEC_ZSTD,
    SCORP_CODEC_LZ4_RAW,
    SCORP_CODEC_LZ4_HADOOP, // reads raw blocks too: old writers gave both one name
    SCORP_CODEC_BROTLI,
} ScorpCodec;

// The libraries' working memory, made on first use and reused from block to block.
typedef struct ScorpCodecs ScorpCodecs;
ScorpCodecs *scorp_codecs_create(ScorpContext *cx);

// Fails unless the input expands to exactly `out_size` bytes. Both buffers are padded.
SCORP_CHECKED bool scorp_decompress(ScorpContext *cx, ScorpCodecs *codecs, ScorpCodec codec,
                                    const void *in, size_t in_size, void *out, size_t out_size);

// How much input usually yields the first `size` bytes of a block; 0 if the codec cannot stop
// early.
size_t scorp_prefix_input(ScorpCodec codec, size_t size);
// Makes only the first `size` bytes, from the start of a block. Both buffers are padded. False if
// the input is too short or damaged, which decompressing the whole block will tell apart.
bool scorp_decompress_prefix(ScorpCodecs *codecs, ScorpCodec codec, const void *in, size_t in_size,
                             void *out, size_t size, size_t whole_size);

size_t scorp_compress_bound(ScorpCodec codec, size_t size);
// `out` has room for the bound. Level 0 is a fast default. The output of gzip and zstd is a whole
// member or frame, so blocks compressed apart make a valid file when joined.
SCORP_CHECKED bool scorp_compress(ScorpContext *cx, ScorpCodecs *codecs, ScorpCodec codec,
                                  int level, const void *in, size_t in_size, void *out,
                                  size_t *out_size);

// By its first bytes, whether a file is gzip, zstd or neither.
SCORP_CHECKED bool scorp_codec_detect(ScorpContext *cx, const ScorpFile *file, ScorpCodec *out);

// A file's contents from start to end, decompressed if it is gzip or zstd.
typedef struct ScorpInflow ScorpInflow;
ScorpInflow *scorp_inflow_open(ScorpContext *cx, const ScorpFile *file);
// Gives fewer than `capacity` bytes only at the end.
SCORP_CHECKED bool scorp_inflow_read(ScorpContext *cx, ScorpInflow *inflow, void *out,
                                     size_t capacity, size_t *size);
