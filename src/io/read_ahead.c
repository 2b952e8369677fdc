#include "io/read_ahead.h"

#include "base/pool.h"

#include <string.h>

enum { PIECE_BYTES = 256 << 10, PIECE_COUNT = 8, LONG_STREAM = 4 << 20 };
enum { READER_LANE, MAKER_LANE, LANE_COUNT }; // the pool lends a thread for each lane but the first

struct ScorpReadAhead {
    ScorpByteMaker make;
    void *source;
    uint64_t read_directly;
    ScorpJob *job;
    char (*pieces)[PIECE_BYTES]; // a ring
    size_t sizes[PIECE_COUNT];
    atomic_size_t made, used; // pieces
    size_t offset;            // in the first that is not used up
};

static void stop(void *data) {
    ScorpReadAhead *ahead = data;
    scorp_job_stop(ahead->job);
    scorp_block_free(ahead->pieces);
}

ScorpReadAhead *scorp_read_ahead_create(ScorpContext *cx, ScorpByteMaker make, void *source) {
    ScorpReadAhead *ahead = NEW(cx, ScorpReadAhead);
    *ahead = (ScorpReadAhead){make, source};
    TRY(scorp_defer(cx, stop, ahead));
    return ahead;
}

static bool make_piece(ScorpContext *cx, void *data, uint32_t lane, ScorpProgress *progress) {
    ScorpReadAhead *ahead = data;
    *progress = lane == READER_LANE ? SCORP_DONE : SCORP_BLOCKED;
    if (lane == READER_LANE || ahead->made - ahead->used == PIECE_COUNT)
        return true;
    size_t at = ahead->made % PIECE_COUNT;
    TRY(ahead->make(cx, ahead->source, ahead->pieces[at], PIECE_BYTES, &ahead->sizes[at]));
    *progress = ahead->sizes[at] < PIECE_BYTES ? SCORP_DONE : SCORP_MORE;
    ahead->made++;
    return true;
}

static bool has_piece(void *data) {
    const ScorpReadAhead *ahead = data;
    return ahead->made > ahead->used;
}

static bool start(ScorpContext *cx, ScorpReadAhead *ahead) {
    if (!ahead->pieces)
        ahead->pieces = TRY(scorp_block_alloc(cx, PIECE_COUNT * sizeof *ahead->pieces));
    return (ahead->job = scorp_job_start(cx, LANE_COUNT, make_piece, ahead));
}

bool scorp_read_ahead(ScorpContext *cx, ScorpReadAhead *ahead, void *out, size_t capacity,
                      size_t *size) {
    if (!ahead->job && (ahead->read_directly < LONG_STREAM || cx->run->threads < 2)) {
        TRY(ahead->make(cx, ahead->source, out, capacity, size));
        ahead->read_directly += *size;
        return true;
    }
    TRY(ahead->job || start(cx, ahead));
    for (*size = 0; *size < capacity;) {
        TRY(has_piece(ahead) || scorp_job_wait(cx, ahead->job, has_piece) || has_piece(ahead));
        size_t at = ahead->used % PIECE_COUNT;
        size_t taken = MIN(ahead->sizes[at] - ahead->offset, capacity - *size);
        if (!taken)
            break;
        memcpy((char *)out + *size, ahead->pieces[at] + ahead->offset, taken);
        *size += taken;
        ahead->offset = (ahead->offset + taken) % PIECE_BYTES;
        if (!ahead->offset && ++ahead->used % (PIECE_COUNT / 2) == 0)
            scorp_job_wake(ahead->job);
    }
    return true;
}
