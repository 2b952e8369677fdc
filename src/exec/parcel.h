// Bytes that go between the processes of a cluster. An envelope is a header and a body:
//
//     "scorp\0\0\0" | version | subject | checksum of the body | body
//
// with numbers of 64 bits. A parcel is an envelope of batches, each a count of rows padded to 16
// bytes and then its vectors; its subject is the fingerprint of the plan that made it.
#pragma once
#include "plan/plan.h"
#include "scorp_cluster.h"

// `buffer` is empty at first; the body goes after what this adds.
SCORP_CHECKED bool scorp_envelope_begin(ScorpContext *cx, ScorpBuffer *buffer);
ScorpBytes scorp_envelope_seal(ScorpBuffer buffer, uint64_t subject);
// Checks the envelope, and copies its body to cx->arena.
SCORP_CHECKED bool scorp_envelope_open(ScorpContext *cx, ScorpBytes bytes, uint64_t subject,
                                       ScorpString *body);

// Moves past a batch of `columns`, and points into the body.
SCORP_CHECKED bool scorp_batch_read(ScorpContext *cx, ScorpString *body, ScorpColumns columns,
                                    const ScorpVector **vectors, uint32_t *rows);

// Runs a prepared operator into parcels in cx->arena, as scorp_fragment_scan describes.
struct ScorpOperator;
SCORP_CHECKED bool scorp_parcels_make(ScorpContext *cx, struct ScorpOperator *op,
                                      const ScorpGatherPlan *gather, uint32_t partitions,
                                      ScorpBytes *out);
