#include "io/codec.h"
#include "io/snappy_kernels.h"

#include <brotli/decode.h>
#include <brotli/encode.h>
#include <isa-l/igzip_lib.h>
#include <libdeflate.h>
#include <lz4.h>
#include <snappy-c.h>
#include <string.h>
#include <zstd.h>

enum { HADOOP_HEADER = 8, INFLOW_PIECE = 1 << 17 };
enum { GZIP_LEVEL = 2 }; // libdeflate packs about as tightly there as gzip does by default

struct ScorpCodecs {
    ZSTD_DCtx *zstd_reader;
    ZSTD_CCtx *zstd_writer;
    struct libdeflate_decompressor *gzip_reader;
    struct libdeflate_compressor *gzip_writer;
    int gzip_level;
};

static const char *codec_name(ScorpCodec codec) {
    static const char *const names[] = {"uncompressed", "snappy", "gzip",  "zstd",
                                        "lz4_raw",      "lz4",    "brotli"};
    return names[codec];
}

static void release_codecs(void *data) {
    ScorpCodecs *codecs = data;
    ZSTD_freeDCtx(codecs->zstd_reader);
    ZSTD_freeCCtx(codecs->zstd_writer);
    libdeflate_free_decompressor(codecs->gzip_reader);
    libdeflate_free_compressor(codecs->gzip_writer);
}

ScorpCodecs *scorp_codecs_create(ScorpContext *cx) {
    ScorpCodecs *codecs = NEW(cx, ScorpCodecs);
    TRY(scorp_defer(cx, release_codecs, codecs));
    return codecs;
}

static bool no_memory(ScorpContext *cx, ScorpCodec codec) {
    FAIL(cx, SCORP_ERR_MEMORY, "out of memory for %s", codec_name(codec));
}

static bool expand_gzip(ScorpCodecs *codecs, const char *in, size_t in_size, char *out,
                        size_t out_size) {
    if (in_size >= 2 && memcmp(in, "\x1f\x8b", 2) != 0) // some writers leave a zlib header
        return libdeflate_zlib_decompress(codecs->gzip_reader, in, in_size, out, out_size, NULL) ==
               LIBDEFLATE_SUCCESS;
    while (in_size) {
        size_t taken, made;
        if (libdeflate_gzip_decompress_ex(codecs->gzip_reader, in, in_size, out, out_size, &taken,
                                          &made) != LIBDEFLATE_SUCCESS)
            return false;
        in += taken, in_size -= taken;
        out += made, out_size -= made;
    }
    return out_size == 0;
}

static bool expand_lz4(const char *in, size_t in_size, char *out, size_t out_size) {
    return in_size <= INT32_MAX && out_size <= INT32_MAX &&
           LZ4_decompress_safe(in, out, (int)in_size, (int)out_size) == (int)out_size;
}

// Each block follows two big-endian sizes: expanded, then stored.
static bool expand_hadoop_lz4(const char *in, size_t in_size, char *out, size_t out_size) {
    while (in_size >= HADOOP_HEADER) {
        uint32_t sizes[2];
        memcpy(sizes, in, sizeof sizes);
        size_t made = __builtin_bswap32(sizes[0]), taken = __builtin_bswap32(sizes[1]);
        in += HADOOP_HEADER, in_size -= HADOOP_HEADER;
        if (taken > in_size || made > out_size || !expand_lz4(in, taken, out, made))
            return false;
        in += taken, in_size -= taken;
        out += made, out_size -= made;
    }
    return in_size == 0 && out_size == 0;
}

bool scorp_decompress(ScorpContext *cx, ScorpCodecs *codecs, ScorpCodec codec, const void *in,
                      size_t in_size, void *out, size_t out_size) {
    size_t made = out_size;
    bool ok = false;
    switch (in_size ? codec : SCORP_CODEC_NONE) {
    case SCORP_CODEC_NONE:
        if ((ok = in_size == out_size))
            memcpy(out, in, in_size);
        break;
    case SCORP_CODEC_SNAPPY:
        ok = SCORP_KERNELS(scorp_snappy_kernels)->expand(in, in_size, out, out_size, out_size);
        break;
    case SCORP_CODEC_GZIP:
        if (!codecs->gzip_reader && !(codecs->gzip_reader = libdeflate_alloc_decompressor()))
            return no_memory(cx, codec);
        ok = expand_gzip(codecs, in, in_size, out, out_size);
        break;
    case SCORP_CODEC_ZSTD:
        if (!codecs->zstd_reader && !(codecs->zstd_reader = ZSTD_createDCtx()))
            return no_memory(cx, codec);
        made = ZSTD_decompressDCtx(codecs->zstd_reader, out, out_size, in, in_size);
        ok = !ZSTD_isError(made);
        break;
    case SCORP_CODEC_LZ4_HADOOP:
    case SCORP_CODEC_LZ4_RAW:
        ok = (codec == SCORP_CODEC_LZ4_HADOOP && expand_hadoop_lz4(in, in_size, out, out_size)) ||
             expand_lz4(in, in_size, out, out_size);
        break;
    case SCORP_CODEC_BROTLI:
        ok = BrotliDecoderDecompress(in_size, in, &made, out) == BROTLI_DECODER_RESULT_SUCCESS;
        break;
    }
    if (!ok || made != out_size)
        FAIL(cx, SCORP_ERR_FORMAT, "the %s data is damaged", codec_name(codec));
    return true;
}

size_t scorp_prefix_input(ScorpCodec codec, size_t size) {
    if (codec == SCORP_CODEC_ZSTD) // it decodes whole blocks
        return size + ZSTD_BLOCKSIZE_MAX + 1024;
    return codec == SCORP_CODEC_SNAPPY ? size + size / 16 + 32 : 0;
}

bool scorp_decompress_prefix(ScorpCodecs *codecs, ScorpCodec codec, const void *in, size_t in_size,
                             void *out, size_t size, size_t whole_size) {
    if (codec == SCORP_CODEC_SNAPPY)
        return SCORP_KERNELS(scorp_snappy_kernels)->expand(in, in_size, out, size, whole_size);
    TRY(codecs->zstd_reader || (codecs->zstd_reader = ZSTD_createDCtx()));
    ZSTD_DCtx_reset(codecs->zstd_reader, ZSTD_reset_session_only);
    ZSTD_outBuffer output = {out, size, 0};
    size_t result =
        ZSTD_decompressStream(codecs->zstd_reader, &output, &(ZSTD_inBuffer){in, in_size, 0});
    return !ZSTD_isError(result) && output.pos == size;
}

size_t scorp_compress_bound(ScorpCodec codec, size_t size) {
    // Snappy's bound is the loosest of all.
    return codec == SCORP_CODEC_NONE ? size : snappy_max_compressed_length(size) + 128;
}

static size_t pack_lz4(const char *in, size_t in_size, char *out, size_t room) {
    if (in_size > LZ4_MAX_INPUT_SIZE)
        return 0;
    return (size_t)LZ4_compress_default(in, out, (int)in_size, (int)MIN(room, (size_t)INT32_MAX));
}

bool scorp_compress(ScorpContext *cx, ScorpCodecs *codecs, ScorpCodec codec, int level,
                    const void *in, size_t in_size, void *out, size_t *out_size) {
    size_t room = scorp_compress_bound(codec, in_size), made = room;
    bool ok = true;
    switch (codec) {
    case SCORP_CODEC_NONE:
        memcpy(out, in, in_size);
        break;
    case SCORP_CODEC_SNAPPY:
        ok = snappy_compress(in, in_size, out, &made) == SNAPPY_OK;
        break;
    case SCORP_CODEC_GZIP:
        if (!codecs->gzip_writer || codecs->gzip_level != level) {
            libdeflate_free_compressor(codecs->gzip_writer);
            codecs->gzip_writer = libdeflate_alloc_compressor(level ? level : GZIP_LEVEL);
            codecs->gzip_level = level;
        }
        ok = codecs->gzip_writer &&
             (made = libdeflate_gzip_compress(codecs->gzip_writer, in, in_size, out, room));
        break;
    case SCORP_CODEC_ZSTD:
        if (!codecs->zstd_writer && !(codecs->zstd_writer = ZSTD_createCCtx()))
            return no_memory(cx, codec);
        made = ZSTD_compressCCtx(codecs->zstd_writer, out, room, in, in_size, level);
        ok = !ZSTD_isError(made);
        break;
    case SCORP_CODEC_LZ4_RAW:
        ok = (made = pack_lz4(in, in_size, out, room));
        break;
    case SCORP_CODEC_LZ4_HADOOP:
        ok = (made = pack_lz4(in, in_size, (char *)out + HADOOP_HEADER, room - HADOOP_HEADER));
        memcpy(
            out,
            (uint32_t[]){__builtin_bswap32((uint32_t)in_size), __builtin_bswap32((uint32_t)made)},
            HADOOP_HEADER);
        made += HADOOP_HEADER;
        break;
    case SCORP_CODEC_BROTLI:
        ok = BrotliEncoderCompress(level ? level : 5, BROTLI_DEFAULT_WINDOW, BROTLI_MODE_GENERIC,
                                   in_size, in, &made, out);
        break;
    }
    if (!ok)
        FAIL(cx, SCORP_ERR_VALUE, "cannot compress %zu bytes with %s at level %d", in_size,
             codec_name(codec), level);
    *out_size = made;
    return true;
}

// ---- Streams

struct ScorpInflow {
    const ScorpFile *file;
    ScorpCodec codec;
    uint64_t offset; // of the first byte not yet read from the file
    ZSTD_inBuffer input;
    ZSTD_DCtx *zstd;
    struct inflate_state *gzip;
    struct isal_gzip_header header;
    bool inside_header;
    bool inside_member;
};

bool scorp_codec_detect(ScorpContext *cx, const ScorpFile *file, ScorpCodec *out) {
    uint32_t magic = 0;
    TRY(scorp_file_read(cx, file, 0, MIN(sizeof magic, file->identity.size), &magic));
    bool zstd = magic == ZSTD_MAGICNUMBER ||
                (magic & ZSTD_MAGIC_SKIPPABLE_MASK) == ZSTD_MAGIC_SKIPPABLE_START;
    *out = zstd                         ? SCORP_CODEC_ZSTD
           : (magic & 0xffff) == 0x8b1f ? SCORP_CODEC_GZIP
                                        : SCORP_CODEC_NONE;
    return true;
}

static void release_inflow(void *data) {
    ScorpInflow *inflow = data;
    ZSTD_freeDCtx(inflow->zstd);
}

ScorpInflow *scorp_inflow_open(ScorpContext *cx, const ScorpFile *file) {
    ScorpInflow *inflow = NEW(cx, ScorpInflow);
    inflow->file = file;
    TRY(scorp_file_expect(cx, file, 0, file->identity.size));
    TRY(scorp_codec_detect(cx, file, &inflow->codec));
    if (inflow->codec == SCORP_CODEC_NONE)
        return inflow;
    inflow->input.src = NEW_BUFFER(cx, char, INFLOW_PIECE);
    TRY(scorp_defer(cx, release_inflow, inflow));
    if (inflow->codec == SCORP_CODEC_GZIP)
        inflow->gzip = TRY(scorp_alloc(cx, sizeof *inflow->gzip));
    else if (!(inflow->zstd = ZSTD_createDCtx()))
        TRY(no_memory(cx, inflow->codec));
    return inflow;
}

static bool step_gzip(ScorpInflow *inflow, ZSTD_outBuffer *output) {
    ZSTD_inBuffer *input = &inflow->input;
    struct inflate_state *gzip = inflow->gzip;
    uint8_t *next = (uint8_t *)input->src + input->pos;
    if (!inflow->inside_member) {
        if (*next == 0) { // padding after a member
            input->pos++;
            return true;
        }
        isal_inflate_init(gzip);
        isal_gzip_header_init(&inflow->header);
        gzip->crc_flag = ISAL_GZIP_NO_HDR_VER;
        inflow->inside_header = true;
    }
    gzip->next_in = next;
    gzip->avail_in = (uint32_t)(input->size - input->pos);
    gzip->next_out = (uint8_t *)output->dst + output->pos;
    gzip->avail_out = (uint32_t)MIN(output->size - output->pos, (size_t)INT32_MAX);
    // The header is read apart, since isal_inflate forgets one that spans two pieces of input.
    int result =
        inflow->inside_header ? isal_read_gzip_header(gzip, &inflow->header) : isal_inflate(gzip);
    inflow->inside_header &= result == ISAL_END_INPUT;
    input->pos = input->size - gzip->avail_in;
    output->pos = (size_t)(gzip->next_out - (uint8_t *)output->dst);
    inflow->inside_member = gzip->block_state != ISAL_BLOCK_FINISH;
    return result == ISAL_DECOMP_OK || result == ISAL_END_INPUT;
}

static bool step_zstd(ScorpInflow *inflow, ZSTD_outBuffer *output) {
    size_t result = ZSTD_decompressStream(inflow->zstd, output, &inflow->input);
    inflow->inside_member = result != 0;
    return !ZSTD_isError(result);
}

static bool read_stored(ScorpContext *cx, ScorpInflow *inflow, void *out, size_t capacity,
                        size_t *size) {
    *size = MIN(capacity, inflow->file->identity.size - inflow->offset);
    TRY(scorp_file_read(cx, inflow->file, inflow->offset, *size, out));
    inflow->offset += *size;
    return true;
}

bool scorp_inflow_read(ScorpContext *cx, ScorpInflow *inflow, void *out, size_t capacity,
                       size_t *size) {
    if (inflow->codec == SCORP_CODEC_NONE)
        return read_stored(cx, inflow, out, capacity, size);
    ZSTD_inBuffer *input = &inflow->input;
    ZSTD_outBuffer output = {out, capacity, 0};
    while (output.pos < capacity) {
        if (input->pos == input->size) {
            TRY(scorp_keep_going(cx));
            TRY(read_stored(cx, inflow, (void *)input->src, INFLOW_PIECE, &input->size));
            input->pos = 0;
        }
        if (!input->size && !inflow->inside_member)
            break;
        size_t before = output.pos;
        bool ok = inflow->zstd ? step_zstd(inflow, &output) : step_gzip(inflow, &output);
        if (!ok || (!input->size && inflow->inside_member && output.pos == before))
            FAIL(cx, SCORP_ERR_FORMAT, "\"%s\": the %s data is %s", inflow->file->path,
                 codec_name(inflow->codec), ok ? "cut short" : "damaged");
    }
    *size = output.pos;
    return true;
}
