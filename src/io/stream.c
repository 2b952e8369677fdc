#include "io/stream.h"

#include "io/codec.h"
#include "io/read_ahead.h"

#include <errno.h>
#include <iconv.h>
#include <inttypes.h>
#include <strings.h>

enum { PIECE_SIZE = 1 << 16, LONGEST_CHARACTER = 64 };

// Bytes that are waiting to be used.
typedef struct Pending {
    char *at;
    size_t size;
} Pending;

typedef struct Converter {
    iconv_t state;
    Pending in, out;
    uint64_t stored; // bytes read so far
    char in_room[PIECE_SIZE + LONGEST_CHARACTER], out_room[PIECE_SIZE];
} Converter;

struct ScorpStream {
    const ScorpTextFile *text;
    ScorpFile *file;
    uint64_t offset;       // if it is seekable,
    ScorpInflow *inflow;   // and if not
    ScorpReadAhead *ahead; // may be absent
    Converter *converter;  // absent for UTF-8
};

const ScorpTextFile *scorp_text_file_open(ScorpContext *cx, const char *path,
                                          const char *encoding) {
    if (encoding && (strcasecmp(encoding, "utf-8") == 0 || strcasecmp(encoding, "utf8") == 0))
        encoding = NULL;
    if (encoding && strcasecmp(encoding, "latin-1") == 0) // Python's and DuckDB's spelling
        encoding = "latin1";
    ScorpTextFile *text = NEW(cx, ScorpTextFile);
    ScorpFile *file = TRY(scorp_file_open(cx, path, NULL));
    ScorpCodec codec = SCORP_CODEC_NONE;
    bool is_remote = file->is_remote; // one stream that is fetched ahead beats many short ranges
    bool detected = is_remote || scorp_codec_detect(cx, file, &codec);
    text->version = file->identity;
    scorp_file_close(file);
    TRY(detected);

    ScorpBuffer identity = {0};
    TRY(scorp_buffer_append(cx, &identity, &text->version, sizeof text->version));
    TRY(scorp_buffer_format(cx, &identity, "%s;", encoding ? encoding : ""));
    text->name = path;
    text->encoding = encoding;
    text->identity = (ScorpString){identity.data, identity.size};
    text->stored_size = text->version.size;
    text->seekable = codec == SCORP_CODEC_NONE && !encoding && !is_remote;
    return text;
}

static void close_converter(void *converter) {
    iconv_close(((Converter *)converter)->state);
}

static Converter *open_converter(ScorpContext *cx, const char *encoding) {
    Converter *converter = NEW(cx, Converter);
    converter->state = iconv_open("UTF-8", encoding);
    if (converter->state == (iconv_t)-1) {
        scorp_error_set(cx->err, SCORP_ERR_BIND, -1, "unknown encoding \"%s\"", encoding);
        FAIL_WITH_HINT(cx, "The command iconv --list gives the names.");
    }
    converter->in.at = converter->in_room;
    TRY(scorp_defer(cx, close_converter, converter));
    return converter;
}

// Fills `out`, which stays empty only at the end.
static bool convert_piece(ScorpContext *cx, ScorpStream *stream) {
    Converter *converter = stream->converter;
    Pending *in = &converter->in, room = {converter->out_room, PIECE_SIZE};
    while (room.size == PIECE_SIZE) {
        size_t more = 1;
        if (in->size < LONGEST_CHARACTER) {
            in->at = memmove(converter->in_room, in->at, in->size);
            TRY(scorp_inflow_read(cx, stream->inflow, in->at + in->size, PIECE_SIZE, &more));
            in->size += more;
            converter->stored += more;
        }
        if (in->size == 0) { // some encodings hold a character back, in case an accent follows
            iconv(converter->state, NULL, NULL, &room.at, &room.size);
            break;
        }
        if (iconv(converter->state, &in->at, &in->size, &room.at, &room.size) == (size_t)-1 &&
            errno != E2BIG && (errno != EINVAL || !more || in->size >= LONGEST_CHARACTER))
            FAIL(cx, SCORP_ERR_FORMAT, "\"%s\" is not valid %s at byte %" PRIu64,
                 stream->text->name, stream->text->encoding, converter->stored - in->size);
    }
    converter->out = (Pending){converter->out_room, PIECE_SIZE - room.size};
    return true;
}

static bool read_converted(ScorpContext *cx, ScorpStream *stream, char *buffer, size_t capacity,
                           size_t *size) {
    Pending *out = &stream->converter->out;
    for (*size = 0; *size < capacity;) {
        if (out->size == 0)
            TRY(convert_piece(cx, stream));
        size_t taken = MIN(out->size, capacity - *size);
        if (taken == 0)
            break;
        memcpy(buffer + *size, out->at, taken);
        *out = (Pending){out->at + taken, out->size - taken};
        *size += taken;
    }
    return true;
}

static bool read_decoded(ScorpContext *cx, void *data, void *buffer, size_t capacity,
                         size_t *size) {
    ScorpStream *stream = data;
    return stream->converter ? read_converted(cx, stream, buffer, capacity, size)
                             : scorp_inflow_read(cx, stream->inflow, buffer, capacity, size);
}

ScorpStream *scorp_stream_open(ScorpContext *cx, const ScorpTextFile *file) {
    ScorpStream *stream = NEW(cx, ScorpStream);
    stream->text = file;
    stream->file = TRY(scorp_file_open_in_arena(cx, file->name, &file->version));
    if (!file->seekable)
        stream->inflow = TRY(scorp_inflow_open(cx, stream->file));
    if (file->encoding)
        stream->converter = TRY(open_converter(cx, file->encoding));
    return stream;
}

bool scorp_stream_decode_ahead(ScorpContext *cx, ScorpStream *stream) {
    return !stream->inflow || (stream->ahead = scorp_read_ahead_create(cx, read_decoded, stream));
}

void scorp_stream_seek(ScorpStream *stream, uint64_t offset) {
    stream->offset = MIN(offset, stream->text->stored_size);
}

bool scorp_stream_read(ScorpContext *cx, ScorpStream *stream, void *buffer, size_t capacity,
                       size_t *size) {
    if (stream->ahead)
        return scorp_read_ahead(cx, stream->ahead, buffer, capacity, size);
    if (stream->inflow)
        return read_decoded(cx, stream, buffer, capacity, size);
    *size = MIN(capacity, stream->text->stored_size - stream->offset);
    stream->offset += *size;
    return scorp_file_read(cx, stream->file, stream->offset - *size, *size, buffer);
}

static bool count_lines(ScorpContext *cx, const ScorpTextFile *file, uint64_t *offsets,
                        size_t count) {
    ScorpStream *stream = TRY(scorp_stream_open(cx, file));
    char *text = NEW_ARRAY(cx, char, 1 + PIECE_SIZE) + 1; // text[-1] is the byte before
    uint64_t line = 1;
    for (uint64_t start = 0, done = 0; done < count; start += PIECE_SIZE) {
        size_t size;
        TRY(scorp_keep_going(cx) && scorp_stream_read(cx, stream, text, PIECE_SIZE, &size));
        for (const char *at = text; done < count; offsets[done++] = line) {
            for (const char *end = text + MIN(offsets[done] - start, size); at < end; at++)
                line += (at[0] == '\r') | ((at[0] == '\n') & (at[-1] != '\r'));
            if (size == PIECE_SIZE && offsets[done] - start > size)
                break;
        }
        text[-1] = text[PIECE_SIZE - 1];
    }
    return true;
}

bool scorp_text_file_lines(ScorpContext *cx, const ScorpTextFile *file, uint64_t *offsets,
                           size_t count) {
    ScorpArena *arena = TRY(scorp_arena_create(cx));
    bool counted = count_lines(IN_ARENA(cx, arena), file, offsets, count);
    scorp_arena_destroy(arena);
    return counted;
}
