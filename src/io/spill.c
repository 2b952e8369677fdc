#include "io/spill.h"

#include "io/descriptor.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

struct ScorpSpill {
    atomic_int fd; // -1 until the first write
    atomic_uint_fast64_t size;
};

static void close_spill(void *data) {
    ScorpSpill *spill = data;
    if (spill->fd >= 0)
        close(spill->fd);
}

ScorpSpill *scorp_spill_create(ScorpContext *cx) {
    ScorpSpill *spill = NEW(cx, ScorpSpill);
    spill->fd = -1;
    TRY(scorp_defer(cx, close_spill, spill));
    return spill;
}

static bool fail_to(ScorpContext *cx, const char *action, int cause) {
    bool full = cause == ENOSPC || cause == EDQUOT;
    scorp_error_set(cx->err, SCORP_ERR_IO, -1, "cannot %s a temporary file in \"%s\": %s", action,
                    scorp_temporary_folder(cx), full ? "the disk is full" : strerror(cause));
    FAIL_WITH_HINT(cx, "The query needs more than memory_limit. Raise that, or SET temp_directory "
                       "to a folder with room.");
}

static bool open_file(ScorpContext *cx, ScorpSpill *spill) {
    int fd = scorp_open_temporary(cx);
    if (fd < 0)
        return fail_to(cx, "create", errno);
    int none = -1;
    if (!atomic_compare_exchange_strong(&spill->fd, &none, fd))
        close(fd); // another thread was first
    return true;
}

static bool transfer(ScorpContext *cx, ScorpSpill *spill, bool writing, char *data,
                     ScorpSpillExtent extent) {
    for (size_t done = 0; done < extent.size;) {
        off_t at = (off_t)(extent.offset + done);
        ssize_t moved = writing
                            ? scorp_write_quietly(spill->fd, data + done, extent.size - done, at)
                            : pread(spill->fd, data + done, extent.size - done, at);
        if (moved > 0)
            done += (size_t)moved;
        else if (!moved || errno != EINTR)
            return fail_to(cx, writing ? "write" : "read", moved ? errno : EIO);
    }
    return true;
}

bool scorp_spill_write(ScorpContext *cx, ScorpSpill *spill, const void *data, size_t size,
                       ScorpSpillExtent *out) {
    if (spill->fd < 0)
        TRY(open_file(cx, spill));
    *out = (ScorpSpillExtent){atomic_fetch_add(&spill->size, size), size};
    return transfer(cx, spill, true, (char *)data, *out);
}

void *scorp_spill_read(ScorpContext *cx, ScorpSpill *spill, ScorpSpillExtent extent) {
    char *data = NEW_BUFFER(cx, char, extent.size);
    TRY(transfer(cx, spill, false, data, extent));
    return data;
}

uint64_t scorp_spill_bytes(const ScorpSpill *spill) {
    return spill->size;
}
