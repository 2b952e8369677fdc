// Makes the bytes of a stream on another thread, a few pieces ahead of the one that uses them, so
// that decompressing and parsing overlap. It is read by one thread at a time, and stops when the
// arena that it was created in goes.
#pragma once
#include "base/arena.h"

// *size is less than `capacity` only at the end. It must not allocate from cx->arena.
typedef bool (*ScorpByteMaker)(ScorpContext *cx, void *source, void *out, size_t capacity,
                               size_t *size);
typedef struct ScorpReadAhead ScorpReadAhead;

// The source must outlast it. No thread is used until the stream has proved to be long.
ScorpReadAhead *scorp_read_ahead_create(ScorpContext *cx, ScorpByteMaker make, void *source);
// As the maker, whose failure is reported only once the bytes before it have been read.
SCORP_CHECKED bool scorp_read_ahead(ScorpContext *cx, ScorpReadAhead *ahead, void *out,
                                    size_t capacity, size_t *size);
