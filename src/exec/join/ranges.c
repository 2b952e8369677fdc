#include "exec/join/ranges.h"
#include "vector/mask_kernels.h"
#include "vector/sort.h"

enum { SMALLEST_SORTED_BUCKET = 8 }; // on average

// ---- Ordering a table

typedef struct Buckets {
    const uint32_t *starts;
    uint32_t count;
} Buckets;

// The rows of the buckets in a new order, within each by their values and with NULLs last.
static const uint32_t *sort_buckets(ScorpContext *cx, const ScorpJoinTable *table, Buckets buckets,
                                    const ScorpVector *values) {
    uint32_t count = buckets.starts[buckets.count];
    ScorpVector *numbers = TRY(scorp_vector_new(cx, scorp_type(SCORP_U32), count));
    SCORP_KERNELS(scorp_mask_kernels)->parents(numbers->values, buckets.starts, buckets.count);
    const ScorpVector *keys[] = {
        numbers,
        TRY(table->rows ? scorp_vector_take(cx, values, (ScorpSelection){table->rows, count})
                        : scorp_vector_slice(cx, values, 0, count))};
    ScorpSelection order;
    TRY(scorp_sort_rows(cx, keys, (ScorpOrder[2]){0}, 2, count, count, &order));
    return table->rows ? scorp_gather(cx, sizeof(uint32_t), table->rows, count, order)
                       : order.slots;
}

// NULL counts as the greatest, which only widens a range.
static const ScorpVector *greatest_so_far(ScorpContext *cx, const ScorpJoinTable *table,
                                          Buckets buckets, const ScorpVector *values) {
    uint32_t count = buckets.starts[buckets.count];
    uint32_t *rows = NEW_BUFFER(cx, uint32_t, count);
    for (uint32_t b = 0; b < buckets.count; b++) {
        for (uint32_t at = buckets.starts[b]; at < buckets.starts[b + 1]; at++) {
            uint32_t row = table->rows[at];
            bool is_greatest = at == buckets.starts[b] ||
                               scorp_compare_slots(values, row, values, rows[at - 1]) >= 0;
            rows[at] = is_greatest ? row : rows[at - 1];
        }
    }
    return scorp_vector_take(cx, values, (ScorpSelection){rows, count});
}

static bool order_buckets(ScorpContext *cx, ScorpContext *scratch, const ScorpJoinShape *shape,
                          ScorpJoinTable *table, Buckets buckets) {
    size_t count = buckets.starts[buckets.count];
    for (int end = 0; end < 2; end++) {
        if (!shape->limits[end].build)
            continue;
        scorp_arena_reset(scratch->arena);
        const ScorpVector *values = TRY(scorp_join_side_evaluate(
            scratch, shape, &shape->build, TRY(scorp_evaluator_create(scratch)), table->vectors,
            shape->limits[end].build));
        if (!table->greatest[0])
            table->rows = TRY(scorp_copy(cx, TRY(sort_buckets(scratch, table, buckets, values)),
                                         count * sizeof *table->rows));
        table->greatest[end] =
            TRY(scorp_vector_copy(cx, TRY(greatest_so_far(scratch, table, buckets, values))));
    }
    return true;
}

bool scorp_join_order_buckets(ScorpContext *cx, const ScorpJoinShape *shape,
                              ScorpJoinTable *table) {
    uint32_t all[2 + SCORP_PADDING / sizeof(uint32_t)] = {0, table->count};
    Buckets buckets =
        table->map.key_count ? (Buckets){table->starts, table->map.occupied} : (Buckets){all, 1};
    if (!buckets.starts || !buckets.count ||
        buckets.starts[buckets.count] / SMALLEST_SORTED_BUCKET < buckets.count)
        return true;
    ScorpArena *scratch = TRY(scorp_arena_create(cx));
    bool ok = order_buckets(cx, IN_ARENA(cx, scratch), shape, table, buckets);
    scorp_arena_destroy(scratch);
    return ok;
}

// ---- Narrowing candidates

SCORP_INLINE int64_t rank_at(ScorpStorage storage, const ScorpVector *numbers, uint32_t slot) {
    const void *values = numbers->values;
    return storage == SCORP_STORE_I32 ? ((const int32_t *)values)[slot]
           : storage == SCORP_STORE_I64
               ? ((const int64_t *)values)[slot]
               : (int64_t)(scorp_double_rank(((const double *)values)[slot]) ^ (uint64_t)INT64_MIN);
}

// Whether the value at `place` is below the row's or, if `or_equal`, is not above it. A `storage`
// of STRUCT stands for any.
SCORP_INLINE bool is_before(ScorpStorage storage, const ScorpVector *sorted, uint32_t place,
                            const ScorpVector *values, uint32_t row, bool or_equal) {
    if (storage == SCORP_STORE_STRUCT)
        return scorp_compare_slots(sorted, place, values, row) < or_equal;
    int64_t a = rank_at(storage, sorted, place), b = rank_at(storage, values, row);
    return (or_equal ? a <= b : a < b) & (!sorted->valid || sorted->valid[place]);
}

// Sets out[i] to the first place among row i's candidates whose value is not before the row's. All
// rows take a step in turn, so that their loads overlap.
SCORP_INLINE void search(ScorpStorage storage, const ScorpVector *sorted, const ScorpVector *values,
                         const ScorpCandidates *candidates, bool or_equal, uint32_t *out) {
    enum { GROUP = 32 };
    for (uint32_t first = 0; first < candidates->count; first += GROUP) {
        uint32_t count = MIN(candidates->count - first, GROUP), lows[GROUP], sizes[GROUP], most = 0;
        const uint32_t *rows = candidates->rows + first;
        for (uint32_t i = 0; i < count; i++) {
            lows[i] = candidates->starts[first + i];
            sizes[i] = candidates->ends[first + i] - lows[i];
            most = MAX(most, sizes[i]);
        }
        for (; most > 1; most -= most / 2) {
            for (uint32_t i = 0; i < count; i++) {
                uint32_t half = sizes[i] / 2;
                lows[i] += half & -(uint32_t)is_before(storage, sorted, lows[i] + half, values,
                                                       rows[i], or_equal);
                sizes[i] -= half;
            }
        }
        for (uint32_t i = 0; i < count; i++)
            out[first + i] =
                lows[i] + is_before(storage, sorted, lows[i], values, rows[i], or_equal);
    }
}

static void drop_empty(ScorpCandidates *candidates, const uint8_t *valid) {
    uint32_t kept = 0;
    for (uint32_t i = 0; i < candidates->count; i++) {
        uint32_t row = candidates->rows[i], start = candidates->starts[i],
                 end = candidates->ends[i];
        candidates->rows[kept] = row;
        candidates->starts[kept] = start;
        candidates->ends[kept] = end;
        kept += (start < end) & (!valid || valid[row]);
    }
    candidates->count = kept;
}

bool scorp_join_narrow(ScorpContext *cx, const ScorpJoinShape *shape, const ScorpJoinTable *table,
                       ScorpEvaluator *evaluator, const ScorpVector *const *vectors,
                       ScorpCandidates *candidates) {
    for (int end = 0; end < 2 && candidates->count; end++) {
        const ScorpVector *sorted = table->greatest[end];
        if (!sorted)
            continue;
        const ScorpVector *values = TRY(scorp_join_side_evaluate(
            cx, shape, &shape->probe, evaluator, vectors, shape->limits[end].probe));
        bool at_most = end == SCORP_BUILD_AT_MOST;
        uint32_t *out = at_most ? candidates->ends : candidates->starts;
        if (sorted->type->storage == SCORP_STORE_I64)
            search(SCORP_STORE_I64, sorted, values, candidates, at_most, out);
        else if (sorted->type->storage == SCORP_STORE_I32)
            search(SCORP_STORE_I32, sorted, values, candidates, at_most, out);
        else if (sorted->type->storage == SCORP_STORE_F64)
            search(SCORP_STORE_F64, sorted, values, candidates, at_most, out);
        else
            search(SCORP_STORE_STRUCT, sorted, values, candidates, at_most, out);
        drop_empty(candidates, values->valid);
    }
    return true;
}
