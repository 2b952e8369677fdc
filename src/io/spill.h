// A spill file holds what does not fit in memory. It is private and has no name, so it vanishes
// however the process ends. Any number of threads may write and read one at once.
#pragma once
#include "base/text.h"

typedef struct ScorpSpill ScorpSpill;

// Where one write went.
typedef struct ScorpSpillExtent {
    uint64_t offset, size;
} ScorpSpillExtent;

// Lasts as long as cx->arena. The file is made, in the run's temp_directory, by the first write.
ScorpSpill *scorp_spill_create(ScorpContext *cx);
SCORP_CHECKED bool scorp_spill_write(ScorpContext *cx, ScorpSpill *spill, const void *data,
                                     size_t size, ScorpSpillExtent *out);
// The bytes in a new buffer in cx->arena, aligned and padded.
void *scorp_spill_read(ScorpContext *cx, ScorpSpill *spill, ScorpSpillExtent extent);
uint64_t scorp_spill_bytes(const ScorpSpill *spill); // written so far
