// The text of a file, whatever it is stored as. A ScorpTextFile describes it and holds no
// descriptor, so a glob may have any number; it is constant, and shared by threads. A stream reads
// one file from start to end in bounded memory, undoing gzip, zstd and another encoding on the
// way. It is used by one thread at a time, and closes when its arena goes.
#pragma once
#include "base/text.h"
#include "io/file.h"

// The size of a piece that text is read in. Fuzzing shrinks it, so that short inputs span several.
#ifdef SCORP_LIBFUZZER
#define SCORP_PIECE(bytes) ((bytes) >> 8)
#else
#define SCORP_PIECE(bytes) (bytes)
#endif

typedef struct ScorpTextFile {
    const char *name;
    const char *encoding; // NULL for UTF-8
    ScorpString identity; // changes when the text may have: a key for caches
    uint64_t stored_size;
    // The stored bytes are the text, so streams can seek and threads can each read a range.
    bool seekable;
    ScorpFileIdentity version;
} ScorpTextFile;

// Compression is told by the first bytes. `encoding` is a name that iconv knows, or NULL. A UTF-8
// byte order mark stays in the text.
const ScorpTextFile *scorp_text_file_open(ScorpContext *cx, const char *path, const char *encoding);

// Turns ascending offsets into the text into line numbers from 1, in place, by reading it again.
SCORP_CHECKED bool scorp_text_file_lines(ScorpContext *cx, const ScorpTextFile *file,
                                         uint64_t *offsets, size_t count);

typedef struct ScorpStream ScorpStream;

// Fails if the file has changed since it was described.
ScorpStream *scorp_stream_open(ScorpContext *cx, const ScorpTextFile *file);
// For a reader that parses on one thread: lets another decode. cx->arena is the stream's.
SCORP_CHECKED bool scorp_stream_decode_ahead(ScorpContext *cx, ScorpStream *stream);
// Only for a seekable file. An offset past the end is the end.
void scorp_stream_seek(ScorpStream *stream, uint64_t offset);
// *size is less than `capacity` only at the end of the text. Allocates nothing from cx->arena.
SCORP_CHECKED bool scorp_stream_read(ScorpContext *cx, ScorpStream *stream, void *buffer,
                                     size_t capacity, size_t *size);
