#include "exec/parcel.h"

#include "base/hash.h"
#include "exec/operator.h"
#include "function/foreign.h"
#include "vector/serialize.h"

#include <stdlib.h>

enum { FORMAT_VERSION = 1, SMALLEST_PARTITIONED = 256 << 10 };

typedef struct Header {
    char magic[8];
    uint64_t version, subject, checksum;
} Header;

static Header header_for(uint64_t subject, const void *body, size_t size) {
    uint64_t release = scorp_hash_bytes(SCORP_VERSION, sizeof SCORP_VERSION);
    return (Header){"scorp", release << 8 | FORMAT_VERSION, subject, scorp_hash_bytes(body, size)};
}

bool scorp_envelope_begin(ScorpContext *cx, ScorpBuffer *buffer) {
    return scorp_buffer_append(cx, buffer, &(Header){"scorp"}, sizeof(Header));
}

ScorpBytes scorp_envelope_seal(ScorpBuffer buffer, uint64_t subject) {
    Header header = header_for(subject, buffer.data + sizeof header, buffer.size - sizeof header);
    return (ScorpBytes){memcpy(buffer.data, &header, sizeof header), buffer.size};
}

bool scorp_envelope_open(ScorpContext *cx, ScorpBytes bytes, uint64_t subject, ScorpString *body) {
    Header header;
    if (bytes.size < sizeof header)
        FAIL(cx, SCORP_ERR_FORMAT, "a message from the cluster is cut short");
    memcpy(&header, bytes.data, sizeof header);
    body->size = bytes.size - sizeof header;
    body->data = TRY(scorp_copy(cx, (const char *)bytes.data + sizeof header, body->size));
    Header expected = header_for(subject, body->data, body->size);
    if (memcmp(&header, &expected, sizeof header) == 0)
        return true;
    FAIL(cx, SCORP_ERR_FORMAT, "a message from the cluster %s",
         header.checksum != expected.checksum ? "is damaged"
         : header.version != expected.version ? "is from another version of scorp"
                                              : "belongs to another query");
}

static bool write_batch(ScorpContext *cx, const ScorpVector *const *vectors, uint32_t vector_count,
                        uint32_t rows, ScorpBuffer *out) {
    TRY(scorp_buffer_append(cx, out, (uint32_t[4]){rows}, sizeof(uint32_t[4])));
    for (uint32_t i = 0; i < vector_count; i++)
        TRY(scorp_vector_serialize(cx, vectors[i], out));
    return scorp_buffer_append(cx, out, scorp_zero_bytes, -out->size % 16);
}

bool scorp_batch_read(ScorpContext *cx, ScorpString *body, ScorpColumns columns,
                      const ScorpVector **vectors, uint32_t *rows) {
    const char *start = body->data;
    bool sound = body->size >= sizeof(uint32_t[4]);
    if (sound) {
        memcpy(rows, start, sizeof *rows);
        *body = (ScorpString){start + sizeof(uint32_t[4]), body->size - sizeof(uint32_t[4])};
    }
    for (uint32_t i = 0; sound && i < columns.count; i++) {
        vectors[i] = TRY(scorp_vector_deserialize(cx, columns.items[i]->type, body));
        TRY(scorp_foreign_values(cx, vectors[i]));
        sound = vectors[i]->count == *rows;
    }
    size_t padding = -(size_t)(body->data - start) % 16;
    TRY(scorp_foreign_require(cx, sound && padding <= body->size));
    *body = (ScorpString){body->data + padding, body->size - padding};
    return true;
}

// ---- Making parcels

typedef struct Written {
    int64_t tablet;
    uint32_t sequence, partition;
    ScorpString bytes;
} Written;
typedef SCORP_ARRAY(Written) WrittenBatches;

typedef struct Packer {
    ScorpSink base;
    const ScorpColumns *columns;
    uint32_t key_count, partitions;
    ScorpArena **arenas; // these two by lane
    WrittenBatches *written;
} Packer;

static bool keep_batch(ScorpContext *cx, Packer *packer, uint32_t lane, Written label,
                       const ScorpVector *const *vectors, uint32_t rows) {
    ScorpContext *lasting = IN_ARENA(cx, packer->arenas[lane]);
    ScorpBuffer bytes = {0};
    TRY(write_batch(cx, vectors, packer->columns->count, rows, &bytes));
    label.sequence = packer->written[lane].count;
    label.bytes = (ScorpString){TRY(scorp_copy(lasting, bytes.data, bytes.size)), bytes.size};
    PUSH(lasting, packer->written[lane], label);
    return true;
}

static bool pack(ScorpContext *cx, ScorpSink *sink, uint32_t lane, const ScorpBatch *batch) {
    Packer *packer = (Packer *)sink;
    const ScorpVector **vectors = TRY(scorp_batch_vectors(cx, batch, packer->columns));
    if (packer->partitions == 1)
        return keep_batch(cx, packer, lane, (Written){batch->tablet}, vectors, batch->count);
    const uint64_t *hashes = TRY(scorp_hash_vectors(cx, vectors, packer->key_count, batch->count));
    const ScorpVector **taken = NEW_ARRAY(cx, const ScorpVector *, packer->columns->count);
    uint32_t *slots = NEW_BUFFER(cx, uint32_t, batch->count);
    for (uint32_t partition = 0; partition < packer->partitions; partition++) {
        ScorpSelection rows = {slots};
        for (uint32_t i = 0; i < batch->count; i++) { // tables use the hash's ends, this its middle
            slots[rows.count] = i;
            rows.count += (hashes[i] >> 32 & 0xffff) * packer->partitions >> 16 == partition;
        }
        for (uint32_t c = 0; c < packer->columns->count; c++)
            taken[c] = TRY(scorp_vector_take(cx, vectors[c], rows));
        if (rows.count)
            TRY(keep_batch(cx, packer, lane, (Written){batch->tablet, .partition = partition},
                           taken, rows.count));
    }
    return true;
}

static int compare_written(const void *left, const void *right) {
    const Written *a = left, *b = right;
    if (a->tablet != b->tablet)
        return a->tablet < b->tablet ? -1 : 1;
    return (a->sequence > b->sequence) - (a->sequence < b->sequence);
}

// With no `partition`, takes all.
static bool join_batches(ScorpContext *cx, WrittenBatches all, const uint32_t *partition,
                         uint64_t subject, ScorpBytes *out) {
    ScorpBuffer parcel = {0};
    size_t size = sizeof(Header);
    FOR_EACH (each, all)
        size += !partition || each->partition == *partition ? each->bytes.size : 0;
    TRY(scorp_buffer_reserve(cx, &parcel, size) && scorp_envelope_begin(cx, &parcel));
    FOR_EACH (each, all)
        if (!partition || each->partition == *partition)
            TRY(scorp_buffer_append(cx, &parcel, each->bytes.data, each->bytes.size));
    *out = scorp_envelope_seal(parcel, subject);
    return true;
}

bool scorp_parcels_make(ScorpContext *cx, ScorpOperator *op, const ScorpGatherPlan *gather,
                        uint32_t partitions, ScorpBytes *out) {
    ScorpContext *scratch = IN_ARENA(cx, TRY(scorp_arena_child(cx)));
    Packer packer = {{pack},
                     &op->plan->outputs,
                     gather->key_count,
                     gather->key_count ? partitions : 1,
                     NEW_ARRAY(scratch, ScorpArena *, op->lanes),
                     NEW_ARRAY(scratch, WrittenBatches, op->lanes)};
    for (uint32_t lane = 0; lane < op->lanes; lane++)
        packer.arenas[lane] = TRY(scorp_arena_child(scratch));
    TRY(scorp_operator_drain(scratch, op, &packer.base));
    WrittenBatches all = {0};
    size_t size = 0;
    for (uint32_t lane = 0; lane < op->lanes; lane++)
        FOR_EACH (each, packer.written[lane]) {
            PUSH(scratch, all, *each);
            size += each->bytes.size;
        }
    if (all.count)
        qsort(all.items, all.count, sizeof *all.items, compare_written);
    bool apart = packer.partitions > 1 && size >= SMALLEST_PARTITIONED;
    memset(out, 0, partitions * sizeof *out);
    for (uint32_t partition = 0; partition < (apart ? partitions : 1); partition++)
        TRY(join_batches(cx, all, apart ? &partition : NULL, gather->fingerprint, &out[partition]));
    scorp_arena_reset(scratch->arena);
    return true;
}
