// mode, histogram and approx_top_k. A state holds the bytes of (value, count) rows, in which a
// value may repeat until they are next added up. approx_top_k then also drops the rare values, as
// in Misra and Gries, "Finding repeated elements" (1982), which Agarwal and others showed to merge.
#include "function/aggregate/aggregate.h"
#include "vector/row_bytes.h"
#include "vector/scope.h"

enum { MODE, HISTOGRAM, TOP_K };
enum { SPARE_ROWS = 512, COUNTERS_PER_RESULT = 100, FEWEST_COUNTERS = 1000 };

typedef struct Frequencies {
    ScorpHeld rows;
    uint32_t row_count, distinct_count; // the latter as of the last adding up
} Frequencies;

// Values with their counts, and who each belongs to.
typedef struct Tally {
    const ScorpVector *values;
    uint64_t *counts; // absent for all ones
    const uint32_t *owners;
} Tally;

static const ScorpVector *wrap(ScorpContext *cx, ScorpKind kind, const void *values,
                               uint32_t count) {
    ScorpVector *vector = NEW(cx, ScorpVector);
    *vector = (ScorpVector){scorp_type(kind), SCORP_FLAT, count, .values = (void *)values};
    return vector;
}

static bool take_rows(ScorpContext *cx, Tally *tally, ScorpSelection rows) {
    uint32_t count = tally->values->count;
    if (tally->counts)
        tally->counts = TRY(scorp_gather(cx, sizeof(int64_t), tally->counts, count, rows));
    if (tally->owners)
        tally->owners = TRY(scorp_gather(cx, sizeof(uint32_t), tally->owners, count, rows));
    tally->values = TRY(scorp_vector_take(cx, tally->values, rows));
    return true;
}

// Leaves one row per owner and value, in the order of their first rows.
static bool add_up(ScorpContext *cx, Tally *tally) {
    uint32_t count = tally->values->count;
    const ScorpVector *keys[] = {tally->values, TRY(wrap(cx, SCORP_U32, tally->owners, count))};
    ScorpGroups groups;
    ScorpSelection firsts;
    TRY(scorp_group_batch(cx, keys, tally->owners ? 2 : 1, count, &groups, &firsts));
    uint64_t *counts = NEW_ARRAY(cx, uint64_t, firsts.count);
    for (uint32_t i = 0; i < count; i++)
        counts[scorp_group_of(groups, i)] += tally->counts ? tally->counts[i] : 1;
    tally->counts = NULL;
    TRY(take_rows(cx, tally, firsts));
    tally->counts = counts;
    return true;
}

// The rows of saved states, each owned by its state's place among them.
static bool decode(ScorpContext *cx, const ScorpCall *call, const ScorpString *saved,
                   uint32_t count, Tally *out) {
    const ScorpType *types[] = {call->arg_types[0], scorp_type(SCORP_I64)};
    const ScorpVector *columns[2];
    const uint32_t *offsets = TRY(scorp_rows_decode(cx, types, 2, saved, count, columns));
    *out = (Tally){columns[0], columns[1]->values, TRY(scorp_scope_parents(cx, offsets, count))};
    return true;
}

static const ScorpString *encode(ScorpContext *cx, const Tally *tally) {
    uint32_t count = tally->values->count;
    const ScorpVector *columns[] = {tally->values, TRY(wrap(cx, SCORP_I64, tally->counts, count))};
    return scorp_rows_encode(cx, columns, 2, count, SCORP_ROWS_EXACT);
}

// Each segment's rows by falling count, if `by_count`, and then by value.
static const uint32_t *sort_rows(ScorpContext *cx, const Tally *tally, const uint32_t *offsets,
                                 uint32_t count, bool by_count) {
    const ScorpVector *keys[] = {TRY(wrap(cx, SCORP_I64, tally->counts, offsets[count])),
                                 tally->values};
    const ScorpOrder orders[] = {{.descending = true}, {.descending = false}};
    return scorp_sort_segments(cx, &(ScorpSegments){.offsets = offsets, .count = count},
                               keys + !by_count, orders + !by_count, 1 + by_count);
}

static uint32_t results_wanted(const ScorpCall *call) {
    return call->function->variant == TOP_K  ? *(const uint32_t *)call->data
           : call->function->variant == MODE ? 1
                                             : UINT32_MAX;
}

static bool drop_rare_values(ScorpContext *cx, const ScorpCall *call, Tally *tally) {
    uint32_t counters = MAX(results_wanted(call) * COUNTERS_PER_RESULT, FEWEST_COUNTERS);
    if (tally->values->count <= counters)
        return true;
    const uint32_t offsets[] = {0, tally->values->count};
    const uint32_t *slots = TRY(sort_rows(cx, tally, offsets, 1, true));
    uint64_t dropped = tally->counts[slots[counters]];
    TRY(take_rows(cx, tally, (ScorpSelection){slots, counters}));
    for (uint32_t i = 0; i < counters; i++)
        tally->counts[i] -= dropped;
    return true;
}

static bool compact(ScorpContext *cx, ScorpStates *states, Frequencies *state) {
    Tally tally;
    TRY(decode(cx, states->call, &(ScorpString){state->rows.data, state->rows.size}, 1, &tally));
    TRY(add_up(cx, &tally));
    if (states->call->function->variant == TOP_K)
        TRY(drop_rare_values(cx, states->call, &tally));
    const ScorpString *rows = TRY(encode(cx, &tally));
    state->rows.size = 0;
    state->row_count = state->distinct_count = tally.values->count;
    for (uint32_t i = 0; i < state->row_count; i++)
        TRY(scorp_held_append(cx, states, &state->rows, rows[i].data, rows[i].size));
    return true;
}

// Owners are groups; if they are absent, all rows are in group `only`.
static bool add_tally(ScorpContext *cx, ScorpStates *states, Tally tally, uint32_t only) {
    TRY(add_up(cx, &tally));
    const ScorpString *rows = TRY(encode(cx, &tally));
    ScorpContext *scratch = IN_ARENA(cx, TRY(scorp_arena_child(cx)));
    for (uint32_t i = 0; i < tally.values->count; i++) {
        if (scorp_is_null(tally.values, i))
            continue;
        Frequencies *state = (Frequencies *)states->items + (tally.owners ? tally.owners[i] : only);
        TRY(scorp_held_append(cx, states, &state->rows, rows[i].data, rows[i].size));
        if (++state->row_count > 3 * (uint64_t)state->distinct_count + SPARE_ROWS) {
            TRY(compact(scratch, states, state));
            scorp_arena_reset(scratch->arena);
        }
    }
    return true;
}

static bool frequency_update(ScorpContext *cx, ScorpStates *states, const ScorpUpdate *rows) {
    return add_tally(cx, states, (Tally){rows->args[0], NULL, rows->groups.ids}, rows->groups.only);
}

static bool frequency_add_counted(ScorpContext *cx, ScorpStates *states, const ScorpCounted *rows) {
    Tally tally = {rows->values, NEW_BUFFER(cx, uint64_t, rows->values->count), rows->groups};
    for (uint32_t i = 0; i < rows->values->count; i++)
        tally.counts[i] = rows->counts[i];
    return add_tally(cx, states, tally, 0);
}

static bool frequency_merge(ScorpContext *cx, ScorpStates *states, ScorpGroups groups,
                            const ScorpString *saved, uint32_t count) {
    Tally tally;
    TRY(decode(cx, states->call, saved, count, &tally));
    ScorpSelection places = {tally.owners, tally.values->count};
    tally.owners =
        groups.ids ? TRY(scorp_gather(cx, sizeof(uint32_t), groups.ids, count, places)) : NULL;
    return add_tally(cx, states, tally, groups.only);
}

static bool frequency_check(ScorpContext *cx, const ScorpCall *call, const ScorpString *saved,
                            uint32_t count) {
    const ScorpType *types[] = {call->arg_types[0], scorp_type(SCORP_I64)};
    return scorp_foreign_rows(cx, types, 2, saved, count, SIZE_MAX);
}

static const ScorpVector *make_histograms(ScorpContext *cx, const ScorpCall *call,
                                          const Tally *tally, const uint32_t *offsets,
                                          uint32_t count) {
    ScorpVector *entries =
        TRY(scorp_vector_new(cx, scorp_type_element(call->type), tally->values->count));
    entries->children[0] = tally->values;
    entries->children[1] = TRY(wrap(cx, SCORP_U64, tally->counts, entries->count));
    return scorp_result_lists(cx, call, offsets, count, entries);
}

static const ScorpVector *frequency_finish(ScorpContext *cx, const ScorpStates *states,
                                           uint32_t first, uint32_t count) {
    const ScorpCall *call = states->call;
    intptr_t variant = call->function->variant;
    Tally tally;
    TRY(decode(cx, call, TRY(scorp_states_save(cx, states, first, count))->strings, count, &tally));
    TRY(add_up(cx, &tally));
    uint32_t *starts = NEW_ARRAY(cx, uint32_t, (size_t)count + 1);
    for (uint32_t s = 0, row = 0; s < count; starts[++s] = row)
        while (row < tally.values->count && tally.owners[row] == s)
            row++;
    const uint32_t *sorted = TRY(sort_rows(cx, &tally, starts, count, variant != HISTOGRAM));
    ScorpSelection kept;
    const uint32_t *offsets =
        TRY(scorp_segment_heads(cx, &(ScorpSegments){.offsets = starts, .count = count}, sorted,
                                results_wanted(call), &kept));
    TRY(take_rows(cx, &tally, kept));
    if (variant == HISTOGRAM)
        return make_histograms(cx, call, &tally, offsets, count);
    if (variant == TOP_K)
        return scorp_result_lists(cx, call, offsets, count, tally.values);
    return scorp_first_of_each(cx, tally.values, offsets, count);
}

static bool bind_histogram(ScorpContext *cx, ScorpCall *call, const ScorpArgument *args) {
    (void)args;
    call->type = TRY(scorp_type_map(cx, call->arg_types[0], scorp_type(SCORP_U64)));
    return true;
}

static const ScorpAggregate frequency = {sizeof(Frequencies),
                                         SCORP_AGGREGATE_HOLDS_BYTES | SCORP_AGGREGATE_ANY_FORM |
                                             SCORP_AGGREGATE_ONE_INPUT,
                                         frequency_update,
                                         frequency_merge,
                                         frequency_finish,
                                         .add_counted = frequency_add_counted,
                                         .check = frequency_check};

// clang-format off
#define LETTERS " FROM (VALUES ('b'), ('a'), ('c'), ('b')) AS t(x)"

const ScorpFunction scorp_frequency_aggregates[] = {
    {"mode", {SCORP_ANY}, SCORP_ANY, NULL, scorp_bind_same_type, &frequency, .variant = MODE,
     .doc = "The most frequent value; of several, the least.",
     .example = "mode(x)" LETTERS, .answer = "b"},
    {"histogram", {SCORP_ANY}, SCORP_ANY, NULL, bind_histogram, &frequency, .variant = HISTOGRAM,
     .doc = "A map from each value, in order, to how often it occurs.",
     .example = "histogram(x)" LETTERS, .answer = "{a=1, b=2, c=1}"},
    {"approx_top_k", {SCORP_ANY, SCORP_I64}, SCORP_ANY, NULL, scorp_bind_top_list, &frequency,
     .variant = TOP_K,
     .doc = "The k most frequent values, the most frequent first, in bounded memory. Among n values, "
            "two may be out of order only if their counts differ by at most n / max(100 k, 1000).",
     .example = "approx_top_k(x, 2)" LETTERS, .answer = "[b, a]"},
    {0},
};
// clang-format on
