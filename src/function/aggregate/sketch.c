// approx_count_distinct and approx_quantile. Both are exact while they have seen few values.
#include "base/hash.h"
#include "function/aggregate/quantile.h"
#include "function/aggregate/statistics_kernels.h"
#include "function/number.h"
#include "vector/sort.h"

#include <math.h>

static ScorpHeld *held_of(ScorpStates *states, ScorpGroups groups, uint32_t row) {
    return (ScorpHeld *)states->items + scorp_group_of(groups, row);
}

// ---- HyperLogLog, estimated as in Ertl, "New cardinality estimation algorithms for HyperLogLog
// sketches" (2017). A state is a set of hashes, with linear probing, until it has many.

enum { REGISTER_BITS = 12, REGISTERS = 1 << REGISTER_BITS, MOST_ZEROS = 64 - REGISTER_BITS };
// No set has the size of the registers.
enum { FIRST_SLOTS = 3, FEWEST_ESTIMATED = 512 };

typedef struct Sketch {
    ScorpHeld held;
    uint32_t count; // of the set
} Sketch;

// A slot holds a hash XORed with this, so that one of zeros is empty.
static const uint64_t vacant_hash = SCORP_HASH_ODD_C;

SCORP_INLINE void raise_register(uint8_t *registers, uint64_t hash) {
    uint8_t zeros = (uint8_t)__builtin_ctzll(hash | (uint64_t)1 << MOST_ZEROS);
    if (registers[hash >> MOST_ZEROS] <= zeros)
        registers[hash >> MOST_ZEROS] = zeros + 1;
}

static bool add_set(ScorpContext *cx, ScorpStates *states, Sketch *sketch, ScorpString set);

static bool resize_sketch(ScorpContext *cx, ScorpStates *states, Sketch *sketch, uint32_t size) {
    char old[2 * REGISTERS];
    ScorpString set = {old, sketch->held.size};
    if (set.size)
        memcpy(old, sketch->held.data, set.size);
    sketch->held.size = sketch->count = 0;
    TRY(scorp_held_reserve(cx, states, &sketch->held, size));
    memset(sketch->held.data, 0, size);
    sketch->held.size = size;
    return add_set(cx, states, sketch, set);
}

SCORP_INLINE bool add_hash(ScorpContext *cx, ScorpStates *states, Sketch *sketch, uint64_t hash) {
    if (sketch->held.size == REGISTERS) {
        raise_register((uint8_t *)sketch->held.data, hash);
        return true;
    }
    if (!sketch->held.size)
        TRY(resize_sketch(cx, states, sketch, FIRST_SLOTS * sizeof hash));
    uint64_t *slots = (uint64_t *)sketch->held.data, stored = hash ^ vacant_hash;
    size_t slot_count = sketch->held.size / sizeof hash, at = (uint32_t)hash * slot_count >> 32;
    for (; slots[at]; at = at + 1 < slot_count ? at + 1 : 0)
        if (slots[at] == stored)
            return true;
    slots[at] = stored;
    if (++sketch->count == FEWEST_ESTIMATED)
        return resize_sketch(cx, states, sketch, REGISTERS);
    return 3 * (size_t)sketch->count <= 2 * slot_count ||
           resize_sketch(cx, states, sketch, 4 * sketch->held.size);
}

static bool add_set(ScorpContext *cx, ScorpStates *states, Sketch *sketch, ScorpString set) {
    for (size_t at = 0; at < set.size; at += sizeof(uint64_t)) {
        uint64_t stored;
        memcpy(&stored, set.data + at, sizeof stored);
        TRY(!stored || add_hash(cx, states, sketch, stored ^ vacant_hash));
    }
    return true;
}

static bool distinct_update(ScorpContext *cx, ScorpStates *states, const ScorpUpdate *rows) {
    const uint64_t *hashes = TRY(scorp_hash_vectors(cx, rows->args, 1, rows->count));
    Sketch *sketches = states->items;
    for (uint32_t i = 0; rows->groups.ids && i < rows->count; i++) {
        const ScorpHeld *held = &sketches[rows->groups.ids[i]].held;
        size_t at = held->size == REGISTERS ? hashes[i] >> MOST_ZEROS
                                            : (uint32_t)hashes[i] * (size_t)held->size >> 32;
        __builtin_prefetch(held->size ? held->data + at : NULL, 1, 2);
    }
    for (uint32_t i = 0; i < rows->count; i++)
        TRY(add_hash(cx, states, &sketches[scorp_group_of(rows->groups, i)], hashes[i]));
    return true;
}

static bool distinct_merge(ScorpContext *cx, ScorpStates *states, ScorpGroups groups,
                           const ScorpString *saved, uint32_t count) {
    for (uint32_t i = 0; i < count; i++) {
        Sketch *sketch = (Sketch *)states->items + scorp_group_of(groups, i);
        if (saved[i].size != REGISTERS) {
            TRY(add_set(cx, states, sketch, saved[i]));
            continue;
        }
        if (sketch->held.size != REGISTERS)
            TRY(resize_sketch(cx, states, sketch, REGISTERS));
        SCORP_KERNELS(scorp_statistics_kernels)
            ->raise_bytes((uint8_t *)sketch->held.data, (const uint8_t *)saved[i].data, REGISTERS);
    }
    return true;
}

static bool distinct_check(ScorpContext *cx, const ScorpCall *call, const ScorpString *saved,
                           uint32_t count) {
    (void)call;
    for (const ScorpString *state = saved; state < saved + count; state++) {
        uint8_t highest = 0;
        for (size_t r = 0; r < state->size; r++)
            highest = MAX(highest, (uint8_t)state->data[r]);
        TRY(scorp_foreign_require(cx, state->size != REGISTERS
                                          ? state->size % sizeof(uint64_t) == 0
                                          : highest && highest <= MOST_ZEROS + 1));
    }
    return true;
}

static int64_t estimate_distinct(const Sketch *sketch) {
    if (sketch->held.size != REGISTERS)
        return sketch->count;
    uint32_t empties;
    double sum = SCORP_KERNELS(scorp_statistics_kernels)
                     ->sum_halvings((const uint8_t *)sketch->held.data, REGISTERS, &empties);
    double power = (double)empties / REGISTERS, sigma = power;
    for (double weight = 1; power > 1e-30; weight *= 2) { // some register is set, so power < 1
        power *= power;
        sigma += power * weight;
    }
    return llround(REGISTERS / (2 * M_LN2) * REGISTERS / (sum + REGISTERS * sigma));
}

static const ScorpVector *distinct_finish(ScorpContext *cx, const ScorpStates *states,
                                          uint32_t first, uint32_t count) {
    ScorpVector *result = TRY(scorp_vector_new(cx, states->call->type, count));
    for (uint32_t i = 0; i < count; i++)
        ((int64_t *)result->values)[i] = estimate_distinct((Sketch *)states->items + first + i);
    return result;
}

static const ScorpAggregate hyperloglog = {
    sizeof(Sketch),
    SCORP_AGGREGATE_HOLDS_BYTES | SCORP_AGGREGATE_IDEMPOTENT | SCORP_AGGREGATE_ANY_FORM |
        SCORP_AGGREGATE_WANTS_NO_NULLS,
    distinct_update,
    distinct_merge,
    distinct_finish,
    .check = distinct_check};

// ---- A merging t-digest: Dunning and Ertl, "Computing extremely accurate quantiles using
// t-digests" (2019). A state is an array of centroids in no order.

enum { MOST_CENTROIDS = 4096, COMPRESSION = 400 };

typedef struct Centroid {
    double mean, weight;
} Centroid;

static const Centroid *sorted_centroids(ScorpContext *cx, const ScorpHeld *held) {
    const Centroid *centroids = (const Centroid *)held->data;
    uint32_t count = held->size / sizeof *centroids;
    ScorpVector *means = TRY(scorp_vector_new(cx, scorp_type(SCORP_F64), count));
    for (uint32_t i = 0; i < count; i++)
        ((double *)means->values)[i] = centroids[i].mean;
    ScorpSelection order;
    TRY(scorp_sort_rows(cx, (const ScorpVector *[]){means}, &(ScorpOrder){0}, 1, count, count,
                        &order));
    return scorp_gather(cx, sizeof *centroids, centroids, count, order);
}

static double total_weight(const Centroid *centroids, size_t count) {
    double total = 0;
    for (size_t i = 0; i < count; i++)
        total += centroids[i].weight;
    return total;
}

// Merges neighbours while they stay small: the smaller, the nearer they are to either end. The
// least and the greatest value stay alone.
static bool compress(ScorpContext *cx, ScorpHeld *held) {
    scorp_arena_reset(cx->arena);
    const Centroid *next = TRY(sorted_centroids(cx, held)), *end = next + MOST_CENTROIDS;
    Centroid *out = (Centroid *)held->data;
    double total = total_weight(next, MOST_CENTROIDS), unit = 1 / total;
    for (double before = 0; next < end; before += out++->weight) {
        double least = next->mean, weight = 0, part_of_mean = 0, wider, scaled;
        do {
            weight += next->weight;
            part_of_mean += next->mean * (next->weight * unit); // which cannot overflow
            wider = ++next < end ? weight + next->weight : INFINITY;
            scaled = wider * (COMPRESSION / M_PI);
        } while (scaled * scaled <= before * (total - before - wider));
        *out = (Centroid){MIN(MAX(part_of_mean / (weight * unit), least), next[-1].mean), weight};
    }
    held->size = (uint32_t)((char *)out - held->data);
    return true;
}

SCORP_INLINE bool add_centroid(ScorpContext *scratch, ScorpStates *states, ScorpHeld *held,
                               const void *centroid) {
    if (held->size == MOST_CENTROIDS * sizeof(Centroid))
        TRY(compress(scratch, held));
    return scorp_held_append(scratch, states, held, centroid, sizeof(Centroid));
}

static bool digest_update(ScorpContext *cx, ScorpStates *states, const ScorpUpdate *rows) {
    const ScorpVector *values = rows->args[0];
    ScorpStorage storage = values->type->storage;
    ScorpContext *scratch = IN_ARENA(cx, TRY(scorp_arena_child(cx)));
    for (uint32_t i = 0; i < rows->count; i++) {
        double value = storage == SCORP_STORE_F64
                           ? ((const double *)values->values)[i]
                           : (double)scorp_integer_load(storage, values->values, i);
        if (!scorp_is_null(values, i) && isfinite(value))
            TRY(add_centroid(scratch, states, held_of(states, rows->groups, i),
                             &(Centroid){value, 1}));
    }
    return true;
}

static bool digest_merge(ScorpContext *cx, ScorpStates *states, ScorpGroups groups,
                         const ScorpString *saved, uint32_t count) {
    ScorpContext *scratch = IN_ARENA(cx, TRY(scorp_arena_child(cx)));
    for (uint32_t i = 0; i < count; i++)
        for (size_t at = 0; at < saved[i].size; at += sizeof(Centroid))
            TRY(add_centroid(scratch, states, held_of(states, groups, i), saved[i].data + at));
    return true;
}

static bool digest_check(ScorpContext *cx, const ScorpCall *call, const ScorpString *saved,
                         uint32_t count) {
    (void)call;
    for (const ScorpString *state = saved; state < saved + count; state++)
        for (size_t at = 0; at < state->size; at += sizeof(Centroid)) {
            Centroid next;
            TRY(scorp_foreign_require(cx, state->size - at >= sizeof next));
            memcpy(&next, state->data + at, sizeof next);
            TRY(scorp_foreign_require(cx, isfinite(next.mean) && next.weight >= 1 &&
                                              next.weight < 0x1p63));
        }
    return true;
}

// Interpolates between the middles of the sorted centroids.
static double estimate_quantile(const Centroid *centroids, size_t count, double fraction) {
    double place = (total_weight(centroids, count) - 1) * (fraction < 0 ? 1 + fraction : fraction);
    place -= (centroids[0].weight - 1) / 2;
    for (size_t i = 0; i + 1 < count; i++) {
        double gap = (centroids[i].weight + centroids[i + 1].weight) / 2;
        if (place <= gap)
            return scorp_between_doubles(centroids[i].mean, centroids[i + 1].mean,
                                         MAX(place, 0) / gap);
        place -= gap;
    }
    return centroids[count - 1].mean;
}

static void store_estimate(ScorpVector *values, uint32_t slot, double estimate) {
    const ScorpType *type = values->type;
    if (type->kind == SCORP_F64) {
        ((double *)values->values)[slot] = estimate;
        return;
    }
    // The greatest values round up to a double that no longer fits.
    ScorpI128 greatest = scorp_exact_max(type), least = scorp_exact_min(type);
    scorp_integer_store(type->storage, values->values, slot,
                        estimate >= (double)greatest ? greatest
                        : estimate <= (double)least  ? least
                                                     : (ScorpI128)round(estimate));
}

static const ScorpVector *digest_finish(ScorpContext *cx, const ScorpStates *states, uint32_t first,
                                        uint32_t count) {
    const ScorpQuantiles *quantiles = states->call->data;
    TRY(scorp_check_slot_count(cx, (uint64_t)count * quantiles->count));
    ScorpVector *values =
        TRY(scorp_vector_new(cx, states->call->arg_types[0], count * quantiles->count));
    uint8_t *has_values = NEW_BUFFER(cx, uint8_t, count);
    ScorpContext *scratch = IN_ARENA(cx, TRY(scorp_arena_child(cx)));
    values->count = 0;
    for (uint32_t i = 0; i < count; i++) {
        const ScorpHeld *held = (const ScorpHeld *)states->items + first + i;
        size_t size = held->size / sizeof(Centroid);
        has_values[i] = size > 0;
        if (!size)
            continue;
        scorp_arena_reset(scratch->arena);
        const Centroid *sorted = TRY(sorted_centroids(scratch, held));
        for (uint32_t q = 0; q < quantiles->count; q++)
            store_estimate(values, values->count++,
                           estimate_quantile(sorted, size, quantiles->fractions[q]));
    }
    return scorp_quantile_result(cx, states->call, values, has_values, count);
}

static bool bind_digest(ScorpContext *cx, ScorpCall *call, const ScorpArgument *args) {
    const ScorpType *type = args[0].type;
    if (scorp_type_is_float(type) || type->kind == SCORP_NULL || type->kind == SCORP_VARIANT)
        type = scorp_type(SCORP_F64);
    else if (!scorp_type_is_exact(type) &&
             (type->kind < SCORP_DATE || type->kind >= SCORP_INTERVAL))
        FAIL(cx, SCORP_ERR_BIND, "approx_quantile takes numbers, dates and times, not %s",
             scorp_type_name(cx, type));
    call->arg_types[0] = type;
    return scorp_bind_quantiles(cx, call, args);
}

static const ScorpAggregate digest = {
    sizeof(ScorpHeld), SCORP_AGGREGATE_HOLDS_BYTES | SCORP_AGGREGATE_ONE_INPUT,
    digest_update,     digest_merge,
    digest_finish,     .check = digest_check};

// clang-format off
const ScorpFunction scorp_sketch_aggregates[] = {
    {"approx_count_distinct", {SCORP_ANY}, SCORP_I64, .aggregate = &hyperloglog,
     .doc = "Estimates the number of distinct values with HyperLogLog, in 6 KB per group. The "
            "standard error is 1.6%; below 512 it counts the values' 64-bit hashes exactly.",
     .example = "approx_count_distinct(x) FROM (VALUES (1), (2), (1)) AS t(x)", .answer = "2"},
    {"approx_quantile", {SCORP_ANY, SCORP_ANY}, SCORP_ANY, NULL, bind_digest, &digest,
     .doc = "Estimates quantile_cont with a t-digest, in 64 KB per group, skipping infinities and "
            "NaN. It is typically off by under 0.5% of the values, and less toward either end.",
     .example = "approx_quantile(x, 0.5) FROM (VALUES (1), (2), (9)) AS t(x)", .answer = "2"},
    {0},
};
// clang-format on
