// count, sum, avg, min, max and the boolean aggregates, on the kernels of reduce_kernels.h.
#include "function/aggregate/aggregate.h"
#include "function/aggregate/reduce_kernels.h"
#include "function/number.h"
#include "vector/scope.h"

#define KERNELS SCORP_KERNELS(scorp_reduce_kernels)

static uint32_t count_valid(const ScorpVector *flat) {
    return flat->valid ? scorp_mask_count(flat->valid, flat->count) : flat->count;
}

// The ones of `mask` before each offset. An absent mask is all ones.
static const uint32_t *running_counts(ScorpContext *cx, const ScorpSegments *segments,
                                      const uint8_t *mask) {
    return mask ? scorp_scope_filter(cx, segments->offsets, segments->count, mask)
                : segments->offsets;
}

// A result to fill in, NULL for the segments that have no value.
static ScorpVector *result_of_values(ScorpContext *cx, const ScorpSegments *segments,
                                     const ScorpVector *values) {
    ScorpVector *result = TRY(scorp_result_new(cx, segments->call, segments->count));
    const uint32_t *counts = TRY(running_counts(cx, segments, values->valid));
    KERNELS->changes(counts, segments->count, 0, result->valid);
    return result;
}

// ---- count

// Sets *mask to the rows that count, or leaves it absent for all.
static bool counted_rows(ScorpContext *cx, const ScorpCall *call, const ScorpVector *const *args,
                         const uint8_t **mask) {
    *mask = NULL;
    if (call->arg_count && args[0]->form != SCORP_CONSTANT)
        *mask = args[0]->valid;
    else if (call->arg_count && scorp_is_null(args[0], 0))
        *mask = NEW_ARRAY(cx, uint8_t, args[0]->count);
    return true;
}

static bool count_update(ScorpContext *cx, ScorpStates *states, const ScorpUpdate *rows) {
    const uint8_t *mask;
    int64_t *counts = states->items;
    TRY(counted_rows(cx, states->call, rows->args, &mask));
    if (rows->groups.ids)
        KERNELS->count_groups(mask, rows->groups.ids, rows->count, counts, states->count);
    else
        counts[rows->groups.only] += mask ? scorp_mask_count(mask, rows->count) : rows->count;
    return true;
}

static bool add_counts(ScorpContext *cx, int64_t *count, const int64_t *other) {
    return !__builtin_add_overflow(*count, *other, count) || scorp_foreign_require(cx, false);
}
SCORP_DEFINE_MERGE(count_merge, int64_t, add_counts)

static const ScorpVector *count_finish(ScorpContext *cx, const ScorpStates *states, uint32_t first,
                                       uint32_t count) {
    ScorpVector *result = NEW(cx, ScorpVector);
    *result = (ScorpVector){states->call->type, SCORP_FLAT, count,
                            .values = (int64_t *)states->items + first};
    return result;
}

static const ScorpVector *count_within(ScorpContext *cx, const ScorpSegments *segments) {
    if (segments->offsets[segments->count] > INT32_MAX)
        return scorp_fold_segments(cx, segments);
    const uint8_t *mask;
    TRY(counted_rows(cx, segments->call, segments->args, &mask));
    ScorpVector *result = TRY(scorp_vector_new(cx, segments->call->type, segments->count));
    KERNELS->differences(TRY(running_counts(cx, segments, mask)), segments->count, sizeof(int64_t),
                         result->values);
    return result;
}

static const ScorpAggregate counter = {sizeof(int64_t), SCORP_AGGREGATE_ANY_FORM,
                                       count_update,    count_merge,
                                       count_finish,    count_within};

// ---- sum and avg of integers, decimals and times

enum { SUM, AVERAGE };
enum { ENTRIES_PER_ROW = 4 }; // up to which a dictionary is worth preparing

static bool add_to_carry(ScorpContext *cx, ScorpIntegerSum *sum, ScorpI128 value) {
    if (__builtin_add_overflow(sum->carry, value, &sum->carry))
        FAIL(cx, SCORP_ERR_VALUE, "overflow in a sum: it does not fit 128 bits");
    return true;
}

SCORP_INLINE bool add_wide_values(ScorpStorage storage, ScorpContext *cx, ScorpIntegerSum *sums,
                                  const ScorpUpdate *rows) {
    const ScorpVector *values = rows->args[0];
    for (uint32_t i = 0; i < rows->count; i++) {
        if (values->valid && !values->valid[i])
            continue;
        ScorpIntegerSum *sum = &sums[scorp_group_of(rows->groups, i)];
        TRY(add_to_carry(cx, sum, scorp_integer_load(storage, values->values, i)));
        sum->count++;
    }
    return true;
}

// Moves what the states have summed in 64 bits to their carries, which makes room for more.
static bool carry_all(ScorpContext *cx, ScorpStates *states) {
    ScorpIntegerSum *sums = states->items;
    for (uint32_t g = 0; g < states->count; g++) {
        TRY(add_to_carry(cx, &sums[g], sums[g].low));
        sums[g].low = 0;
    }
    states->tally = 0;
    return true;
}

// Adds a dictionary vector without looking up its values first. Sets *added unless it declines.
static bool add_by_codes(ScorpContext *cx, ScorpStates *states, const ScorpUpdate *rows,
                         bool *added) {
    const ScorpVector *coded = rows->args[0], *entries = coded->dictionary->entries;
    ScorpAddends *addends = states->memo;
    if (!addends || addends->dictionary_id != coded->dictionary->id) {
        if (entries->count / ENTRIES_PER_ROW > rows->count)
            return true;
        states->memo = addends = TRY(
            scorp_block_resize(cx, addends, sizeof *addends + entries->count * sizeof(uint64_t)));
        addends->dictionary_id = coded->dictionary->id;
        addends->bits = KERNELS->pack_addends(entries, addends->by_code);
    }
    *added =
        KERNELS->add_small_integers(coded, addends, rows->groups.ids, states->items, states->count);
    return true;
}

// The tally bounds the magnitude of every state's 64-bit part, so adding needs no checks.
static bool integer_sum_update(ScorpContext *cx, ScorpStates *states, const ScorpUpdate *rows) {
    const ScorpVector *values = rows->args[0];
    ScorpStorage storage = values->type->storage;
    ScorpIntegerSum *sums = states->items;
    bool added = false;
    if (values->form == SCORP_DICTIONARY && storage != SCORP_STORE_I128 && rows->groups.ids)
        TRY(add_by_codes(cx, states, rows, &added));
    if (added)
        return true;
    values = TRY(scorp_vector_flatten(cx, values));
    const ScorpUpdate flat = {&values, rows->count, rows->groups};
    rows = &flat;
    if (storage == SCORP_STORE_I128)
        return add_wide_values(SCORP_STORE_I128, cx, sums, rows);
    if (rows->groups.ids &&
        KERNELS->add_small_integers(values, NULL, rows->groups.ids, sums, states->count))
        return true;
    ScorpIntegerTotal total = values->type->width < sizeof(int64_t) && rows->groups.ids
                                  ? (ScorpIntegerTotal){0, (uint64_t)1 << 8 * values->type->width}
                                  : KERNELS->total_integers(values);
    ScorpU128 bound = (ScorpU128)total.magnitude * rows->count;
    // Carrying visits every state, so it must last for at least as many rows.
    if ((ScorpU128)total.magnitude * MAX(rows->count, states->count) > INT64_MAX)
        return storage == SCORP_STORE_I64 ? add_wide_values(SCORP_STORE_I64, cx, sums, rows)
                                          : add_wide_values(storage, cx, sums, rows);
    if (bound + states->tally > INT64_MAX)
        TRY(carry_all(cx, states));
    states->tally += (uint64_t)bound;
    if (rows->groups.ids) {
        KERNELS->add_integers(values, rows->groups.ids, sums);
    } else {
        sums[rows->groups.only].low += total.sum;
        sums[rows->groups.only].count += count_valid(values);
    }
    return true;
}

static bool add_integer_sums(ScorpContext *cx, ScorpIntegerSum *sum, const ScorpIntegerSum *other) {
    return add_counts(cx, &sum->count, &other->count) && add_to_carry(cx, sum, other->carry) &&
           add_to_carry(cx, sum, other->low);
}
SCORP_DEFINE_MERGE(integer_sum_merge, ScorpIntegerSum, add_integer_sums)

static double divide_exact(ScorpI128 sum, int64_t count, uint32_t scale) {
    if (!scale && sum < (ScorpI128)1 << 53 && sum > -((ScorpI128)1 << 53))
        return (double)(int64_t)sum / (double)count;
    return (double)((long double)sum / ((long double)count * scorp_powers_of_ten[scale]));
}

static const ScorpVector *integer_sum_finish(ScorpContext *cx, const ScorpStates *states,
                                             uint32_t first, uint32_t count) {
    const ScorpCall *call = states->call;
    ScorpVector *result = TRY(scorp_result_new(cx, call, count));
    for (uint32_t i = 0; i < count; i++) {
        ScorpIntegerSum sum = ((const ScorpIntegerSum *)states->items)[first + i];
        TRY(add_to_carry(cx, &sum, sum.low));
        result->valid[i] = sum.count > 0;
        if (call->type->kind == SCORP_DECIMAL && !scorp_exact_holds(call->type, sum.carry))
            FAIL(cx, SCORP_ERR_VALUE, "overflow in a sum: it has more than 38 digits");
        if (call->function->variant == SUM)
            ((ScorpI128 *)result->values)[i] = sum.carry;
        else if (call->type->kind == SCORP_F64)
            ((double *)result->values)[i] =
                divide_exact(sum.carry, MAX(sum.count, 1), call->arg_types[0]->scale);
        else
            ((int64_t *)result->values)[i] =
                (int64_t)scorp_divide_rounding(sum.carry, MAX(sum.count, 1));
    }
    return scorp_result_done(result);
}

static const ScorpVector *integer_sum_within(ScorpContext *cx, const ScorpSegments *segments) {
    const ScorpVector *values = TRY(scorp_vector_flatten(cx, segments->args[0]));
    if (values->type->storage == SCORP_STORE_I128 || segments->call->function->variant == AVERAGE)
        return scorp_fold_segments(cx, segments);
    const ScorpVector *given = segments->args[0];
    bool by_entry =
        given->form == SCORP_DICTIONARY && given->dictionary->entries->count < values->count;
    ScorpU128 bound =
        (ScorpU128)KERNELS->total_integers(by_entry ? given->dictionary->entries : values)
            .magnitude *
        values->count;
    if (bound > INT64_MAX)
        return scorp_fold_segments(cx, segments);
    ScorpVector *result = TRY(result_of_values(cx, segments, values));
    size_t width = bound <= INT32_MAX ? sizeof(uint32_t) : sizeof(uint64_t);
    void *sums = TRY(scorp_alloc_buffer(cx, (size_t)values->count + 1, width));
    if (width == sizeof(uint32_t))
        KERNELS->accumulate(values, sums);
    else
        KERNELS->accumulate_wide(values, sums);
    sums = TRY(scorp_gather(cx, width, sums, values->count + 1,
                            (ScorpSelection){segments->offsets, segments->count + 1}));
    if (width == sizeof(uint32_t))
        KERNELS->differences(sums, segments->count, sizeof(ScorpI128), result->values);
    else
        KERNELS->wide_differences(sums, segments->count, result->values);
    return scorp_result_done(result);
}

static const ScorpAggregate integer_sum = {
    sizeof(ScorpIntegerSum), SCORP_AGGREGATE_ANY_FORM | SCORP_AGGREGATE_SKIPS_NULLS,
    integer_sum_update,      integer_sum_merge,
    integer_sum_finish,      integer_sum_within};

// ---- sum and avg of floats

static bool float_sum_update(ScorpContext *cx, ScorpStates *states, const ScorpUpdate *rows) {
    (void)cx;
    ScorpFloatSum *sums = states->items;
    if (rows->groups.ids) {
        KERNELS->add_doubles(rows->args[0], rows->groups.ids, sums, states->count);
    } else {
        sums[rows->groups.only].sum += KERNELS->total_doubles(rows->args[0]);
        sums[rows->groups.only].count += count_valid(rows->args[0]);
    }
    return true;
}

static bool add_float_sums(ScorpContext *cx, ScorpFloatSum *sum, const ScorpFloatSum *other) {
    sum->sum += other->sum;
    return add_counts(cx, &sum->count, &other->count);
}
SCORP_DEFINE_MERGE(float_sum_merge, ScorpFloatSum, add_float_sums)

static const ScorpVector *float_sum_finish(ScorpContext *cx, const ScorpStates *states,
                                           uint32_t first, uint32_t count) {
    ScorpVector *result = TRY(scorp_result_new(cx, states->call, count));
    const ScorpFloatSum *sums = (const ScorpFloatSum *)states->items + first;
    bool average = states->call->function->variant == AVERAGE;
    for (uint32_t i = 0; i < count; i++) {
        result->valid[i] = sums[i].count > 0;
        ((double *)result->values)[i] =
            average ? sums[i].sum / (double)MAX(sums[i].count, 1) : sums[i].sum;
    }
    return scorp_result_done(result);
}

static const ScorpAggregate float_sum = {sizeof(ScorpFloatSum), SCORP_AGGREGATE_SKIPS_NULLS,
                                         float_sum_update, float_sum_merge, float_sum_finish};

// ---- sum and avg of intervals

typedef struct IntervalSum {
    ScorpI128 months, days, micros, count;
} IntervalSum;

static bool add_interval_sums(ScorpContext *cx, IntervalSum *sum, const IntervalSum *other) {
    (void)cx;
    *sum = (IntervalSum){sum->months + other->months, sum->days + other->days,
                         sum->micros + other->micros, sum->count + other->count};
    return true;
}

// No table has rows enough for a part to come near the bound.
static bool add_saved_intervals(ScorpContext *cx, IntervalSum *sum, const IntervalSum *other) {
    const ScorpI128 parts[] = {other->months, other->days, other->micros, other->count};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        ScorpI128 bound = (ScorpI128)1 << (i == 2 ? 110 : 80);
        TRY(scorp_foreign_require(cx, parts[i] > -bound && parts[i] < bound));
    }
    return add_interval_sums(cx, sum, other);
}
SCORP_DEFINE_MERGE(interval_sum_merge, IntervalSum, add_saved_intervals)

static bool interval_sum_update(ScorpContext *cx, ScorpStates *states, const ScorpUpdate *rows) {
    const ScorpInterval *values = rows->args[0]->values;
    for (uint32_t i = 0; i < rows->count; i++)
        if (!scorp_is_null(rows->args[0], i))
            add_interval_sums(
                cx, (IntervalSum *)states->items + scorp_group_of(rows->groups, i),
                &(IntervalSum){values[i].months, values[i].days, values[i].micros, 1});
    return true;
}

static const ScorpVector *interval_sum_finish(ScorpContext *cx, const ScorpStates *states,
                                              uint32_t first, uint32_t count) {
    ScorpVector *result = TRY(scorp_result_new(cx, states->call, count));
    for (uint32_t i = 0; i < count; i++) {
        IntervalSum sum = ((const IntervalSum *)states->items)[first + i];
        ScorpI128 divisor = states->call->function->variant == AVERAGE ? MAX(sum.count, 1) : 1;
        sum.days += sum.months % divisor * 30;
        sum.micros += sum.days % divisor * 86400000000;
        ScorpInterval *out = (ScorpInterval *)result->values + i;
        if (__builtin_add_overflow(sum.months / divisor, 0, &out->months) ||
            __builtin_add_overflow(sum.days / divisor, 0, &out->days) ||
            __builtin_add_overflow(sum.micros / divisor, 0, &out->micros))
            FAIL(cx, SCORP_ERR_VALUE, "overflow in a sum of intervals");
        result->valid[i] = sum.count > 0;
    }
    return scorp_result_done(result);
}

static const ScorpAggregate interval_sum = {sizeof(IntervalSum), 0, interval_sum_update,
                                            interval_sum_merge, interval_sum_finish};

static const ScorpAggregate *choose_sum(const ScorpCall *call) {
    if (call->type->kind == SCORP_INTERVAL)
        return &interval_sum;
    return call->arg_types[0]->kind == SCORP_F64 ? &float_sum : &integer_sum;
}

static const ScorpAggregate any_sum = {.choose = choose_sum};

static bool bind_sum(ScorpContext *cx, ScorpCall *call, const ScorpArgument *args) {
    (void)cx;
    (void)args;
    if (call->arg_types[0]->kind == SCORP_F32)
        call->arg_types[0] = scorp_type(SCORP_F64);
    if (call->arg_types[0]->kind == SCORP_DATE)
        call->arg_types[0] = scorp_type(SCORP_TIMESTAMP);
    const ScorpType *type = call->type = call->arg_types[0];
    if (call->function->variant == AVERAGE)
        call->type = scorp_type_is_numeric(type) ? scorp_type(SCORP_F64) : type;
    else if (type->kind == SCORP_DECIMAL)
        call->type = scorp_type_decimal(SCORP_MAX_DECIMAL_DIGITS, type->scale);
    else if (type->kind == SCORP_BOOL || scorp_type_is_integer(type))
        call->type = scorp_type(SCORP_I128);
    return true;
}

// ---- min and max of numbers, and the boolean aggregates

// Beyond SCORP_PICK_GREATEST in a row's variant: with no values, the result is not NULL.
enum { NEVER_NULL = 2 };

static bool seeks_greatest(const ScorpCall *call) {
    return call->function->variant & SCORP_PICK_GREATEST;
}

static uint64_t rank_flip(const ScorpCall *call) {
    return seeks_greatest(call) ? 0 : UINT64_MAX;
}

static const uint64_t *rank_values(ScorpContext *cx, const ScorpCall *call,
                                   const ScorpVector *values) {
    uint64_t *ranks = NEW_BUFFER(cx, uint64_t, values->count);
    KERNELS->rank(values, rank_flip(call), ranks);
    return ranks;
}

static bool raise_extreme(ScorpContext *cx, ScorpExtreme *extreme, const ScorpExtreme *other) {
    (void)cx;
    extreme->best = MAX(extreme->best, other->best);
    extreme->seen |= other->seen;
    return true;
}
SCORP_DEFINE_MERGE(extreme_merge, ScorpExtreme, raise_extreme)

static bool extreme_update(ScorpContext *cx, ScorpStates *states, const ScorpUpdate *rows) {
    const ScorpVector *values = rows->args[0];
    const uint64_t *ranks = TRY(rank_values(cx, states->call, values));
    ScorpExtreme *extremes = states->items;
    if (rows->groups.ids) {
        KERNELS->raise(ranks, values->valid, rows->groups.ids, rows->count, extremes,
                       states->count);
        return true;
    }
    ScorpExtreme batch = {KERNELS->greatest(ranks, rows->count), count_valid(values) > 0};
    return raise_extreme(cx, &extremes[rows->groups.only], &batch);
}

static const ScorpVector *extreme_finish(ScorpContext *cx, const ScorpStates *states,
                                         uint32_t first, uint32_t count) {
    const ScorpCall *call = states->call;
    const ScorpExtreme *extremes = (const ScorpExtreme *)states->items + first;
    ScorpVector *result = TRY(scorp_result_new(cx, call, count));
    uint64_t *ranks = NEW_BUFFER(cx, uint64_t, count);
    for (uint32_t i = 0; i < count; i++) {
        ranks[i] = extremes[i].best;
        result->valid[i] = extremes[i].seen != 0;
    }
    KERNELS->unrank(ranks, rank_flip(call), result);
    if (call->function->variant & NEVER_NULL) {
        for (uint32_t i = 0; i < count; i++)
            result->bools[i] = result->valid[i] ? result->bools[i] : !seeks_greatest(call);
        memset(result->valid, 1, count);
    }
    return scorp_result_done(result);
}

// Some value is true, or none is false.
static const ScorpVector *boolean_within(ScorpContext *cx, const ScorpSegments *segments) {
    const ScorpVector *values = segments->args[0];
    uint8_t flip = !seeks_greatest(segments->call);
    uint8_t *deciding = NEW_BUFFER(cx, uint8_t, values->count);
    KERNELS->matching(values, flip, deciding);
    bool never_null = segments->call->function->variant & NEVER_NULL;
    ScorpVector *result = TRY(never_null ? scorp_vector_new(cx, values->type, segments->count)
                                         : result_of_values(cx, segments, segments->args[0]));
    KERNELS->changes(TRY(running_counts(cx, segments, deciding)), segments->count, flip,
                     result->bools);
    return never_null ? result : scorp_result_done(result);
}

static const ScorpVector *extreme_within(ScorpContext *cx, const ScorpSegments *segments) {
    const ScorpVector *values = segments->args[0];
    if (values->type->kind == SCORP_BOOL)
        return boolean_within(cx, segments);
    ScorpVector *result = TRY(result_of_values(cx, segments, segments->args[0]));
    uint64_t *best = NEW_BUFFER(cx, uint64_t, segments->count);
    KERNELS->greatest_by_segment(TRY(rank_values(cx, segments->call, values)), segments->offsets,
                                 segments->count,
                                 NEW_BUFFER(cx, uint64_t, (size_t)values->count + 1), best);
    KERNELS->unrank(best, rank_flip(segments->call), result);
    return scorp_result_done(result);
}

static const ScorpAggregate ranked_extreme = {
    sizeof(ScorpExtreme), SCORP_AGGREGATE_IDEMPOTENT | SCORP_AGGREGATE_SKIPS_NULLS,
    extreme_update,       extreme_merge,
    extreme_finish,       extreme_within};

static const ScorpAggregate *choose_extreme(const ScorpCall *call) {
    return scorp_call_is_rankable(call) ? &ranked_extreme : &scorp_pick_extreme;
}

static const ScorpAggregate any_extreme = {.choose = choose_extreme};

// clang-format off
#define SUM_OF(parameter) {"sum", {parameter}, SCORP_ANY, NULL, bind_sum, &any_sum, .variant = SUM
#define AVG_OF(parameter) {"avg", {parameter}, SCORP_ANY, NULL, bind_sum, &any_sum, .variant = AVERAGE

const ScorpFunction scorp_basic_aggregates[] = {
    {"count", {SCORP_ANY}, SCORP_I64, .aggregate = &counter, .aliases = "count_star",
     .doc = "Counts the values that are not NULL; count(*) counts rows.",
     .example = "count(x) FROM (VALUES (1), (NULL), (3)) AS t(x)", .answer = "2"},
    {"count", {SCORP_NO_KIND}, SCORP_I64, .aggregate = &counter},
    {"count_if", {SCORP_BOOL}, SCORP_I128, .aggregate = &integer_sum, .variant = SUM,
     .aliases = "countif", .doc = "Counts the values that are true; NULL if there are no values.",
     .example = "count_if(x > 1) FROM (VALUES (1), (2), (3)) AS t(x)", .answer = "2"},

    SUM_OF(SCORP_ANY_NUMBER),
     .doc = "Adds up the values. Integers widen to HUGEINT, and decimals to 38 digits.",
     .example = "sum(x) FROM (VALUES (2147483647), (NULL), (1)) AS t(x)", .answer = "2147483648"},
    SUM_OF(SCORP_BOOL)},
    SUM_OF(SCORP_INTERVAL)},

    AVG_OF(SCORP_ANY_NUMBER), .aliases = "mean",
     .doc = "The mean of numbers, intervals, times or timestamps.",
     .example = "avg(x) FROM (VALUES (1), (NULL), (2)) AS t(x)", .answer = "1.5"},
    AVG_OF(SCORP_INTERVAL)},
    AVG_OF(SCORP_TIME)},
    AVG_OF(SCORP_ANY_MOMENT)},

    {"min", {SCORP_ANY}, SCORP_ANY, NULL, scorp_bind_same_type, &any_extreme,
     .variant = SCORP_PICK_LEAST,
     .doc = "The least value, of any type; with a count, a list of that many least values.",
     .example = "min(x) FROM (VALUES (3), (NULL), (2)) AS t(x)", .answer = "2"},
    {"max", {SCORP_ANY}, SCORP_ANY, NULL, scorp_bind_same_type, &any_extreme,
     .variant = SCORP_PICK_GREATEST,
     .doc = "The greatest value, of any type; with a count, a list of that many greatest values.",
     .example = "max(x) FROM (VALUES ('ant'), ('bee')) AS t(x)", .answer = "bee"},

    {"bool_and", {SCORP_BOOL}, SCORP_BOOL, .aggregate = &ranked_extreme,
     .variant = SCORP_PICK_LEAST, .doc = "Whether all values are true; NULL if there are none.",
     .example = "bool_and(x > 1) FROM (VALUES (1), (2)) AS t(x)", .answer = "false"},
    {"bool_or", {SCORP_BOOL}, SCORP_BOOL, .aggregate = &ranked_extreme,
     .variant = SCORP_PICK_GREATEST, .doc = "Whether any value is true; NULL if there are none.",
     .example = "bool_or(x > 1) FROM (VALUES (1), (2)) AS t(x)", .answer = "true"},
    {"every", {SCORP_BOOL}, SCORP_BOOL, .aggregate = &ranked_extreme,
     .variant = SCORP_PICK_LEAST | NEVER_NULL,
     .doc = "Whether all values are true; true if there are none.",
     .example = "every(x > 1) FROM (VALUES (1)) AS t(x) WHERE x < 0", .answer = "true"},
    {"some", {SCORP_BOOL}, SCORP_BOOL, .aggregate = &ranked_extreme,
     .variant = SCORP_PICK_GREATEST | NEVER_NULL,
     .doc = "Whether any value is true; false if there are none.",
     .example = "some(x > 1) FROM (VALUES (1)) AS t(x) WHERE x < 0", .answer = "false"},
    {0},
};
// clang-format on
