#include "exec/grouping.h"
#include "base/pool.h"
#include "exec/code_counts.h"
#include "exec/key_runs.h"
#include "exec/partitions.h"
#include "function/foreign.h"
#include "vector/builder.h"
#include "vector/scope.h"

enum {
    CACHED_GROUPS = 1 << 16, // from here on, a table must merge rows to be allowed to grow
    MOST_GROUPS = 1 << 22,   // in a lane's table
    BYPASS_FACTOR = 64,      // rows that skip the table, per row that showed it to be useless
    FLUSHES_PER_SIZE = 32,   // after so many, a table that merges rows may double anyway
    SERIAL_MERGE_GROUPS = 1 << 14,
    SERIAL_MERGE_BYTES = 8 << 20,
    SERIAL_MERGE_THREADS = 4,
    RUNS_PER_TABLE = 60000,
    FEWEST_GROUPS_TO_SLICE = 64, // fewer are too large by themselves
    MOST_SLICE_BITS = 16,
    BATCH_STATE_BYTES = 1 << 20, // for states that collect values
    MOST_COLLECTED_BYTES = 4 << 20,
};

// Groups and their states.
typedef struct Table {
    ScorpGroupTable *groups; // or else
    ScorpBuilder *run_keys;
    ScorpStates **states;     // per measure
    ScorpCodeCounts **counts; // for some measures of a lane's table; may be absent
} Table;

typedef enum Stream { SAVED_STATES, RAW_ROWS, STREAM_COUNT } Stream;

typedef struct Lane {
    _Alignas(16) ScorpArena *arena;
    ScorpArena *table_arena, *run_arena;
    Table table;
    SCORP_ARRAY(Table) runs; // small tables, since one that grew large would need fresh memory
    size_t run_bytes;        // of all but the last
    ScorpKeyRanges ranges;
    uint64_t rows;           // that the table has seen since it was flushed
    uint64_t early_rows;     // of those, the ones that took it half way to its checkpoint
    uint64_t flushed_groups; // from tables that paid for themselves
    uint64_t checkpoint;     // the number of groups at which it is next judged
    uint64_t bypass;         // rows yet to go to the partitions as they are
    ScorpPartitions *streams[STREAM_COUNT]; // absent until used
    char keep_apart[64];                    // from the next lane's cache line
} Lane;

typedef struct RunPiece {
    const Table *table;
    uint32_t first, count;
} RunPiece;

struct ScorpGrouping {
    ScorpGroupingSpec spec;
    const ScorpType **saved_types; // the keys, and a BLOB per measure
    uint32_t *column_uses;         // by measures
    bool can_bypass, collects;
    atomic_bool is_sorted;              // as far as any lane has seen
    size_t table_memory, stream_memory; // per lane
    Lane *lanes;

    const Table *merged; // all groups; absent if they are in partitions
    uint32_t piece_count, piece_groups;
    SCORP_ARRAY(RunPiece) run_pieces; // which follow those
    atomic_uint next_piece;
};

// ---- Tables

static uint32_t table_count(const Table *table) {
    return table->groups ? scorp_group_table_count(table->groups)
                         : scorp_builder_vector(table->run_keys)->count;
}

static bool table_create(ScorpContext *cx, const ScorpGroupingSpec *spec, Table *table) {
    if (!table->run_keys)
        table->groups = TRY(scorp_group_table_create(cx, spec->types, spec->key_count));
    table->states = NEW_ARRAY(cx, ScorpStates *, spec->measure_count);
    for (uint32_t m = 0; m < spec->measure_count; m++) {
        table->states[m] = TRY(scorp_states_create(cx, spec->measures[m].call));
        TRY(scorp_states_grow(cx, table->states[m], table_count(table)));
    }
    return true;
}

static void table_clear(const ScorpGroupingSpec *spec, Table *table) {
    if (table->groups)
        scorp_group_table_clear(table->groups);
    else
        scorp_builder_clear(table->run_keys);
    for (uint32_t m = 0; m < spec->measure_count; m++)
        scorp_states_clear(table->states[m]);
}

static size_t table_bytes(const ScorpGroupingSpec *spec, const Table *table) {
    size_t bytes = table->groups ? scorp_group_table_bytes(table->groups)
                                 : scorp_builder_bytes(table->run_keys);
    for (uint32_t m = 0; m < spec->measure_count; m++)
        bytes += scorp_states_bytes(table->states[m]);
    return bytes;
}

// How many groups to save or finish at a time.
static uint32_t table_step(const ScorpGroupingSpec *spec, const Table *table) {
    uint64_t step =
        (uint64_t)table_count(table) * BATCH_STATE_BYTES / (table_bytes(spec, table) + 1);
    return (uint32_t)MAX(MIN(step, SCORP_BATCH_ROWS), 1);
}

static bool table_find(ScorpContext *cx, const ScorpGroupingSpec *spec, Table *table,
                       const ScorpVector *const *keys, uint32_t count, ScorpGroups *groups) {
    TRY(scorp_group_table_insert(cx, table->groups, keys, count, groups));
    for (uint32_t m = 0; m < spec->measure_count; m++)
        TRY(scorp_states_grow(cx, table->states[m], table_count(table)));
    return true;
}

static bool spread_over_elements(ScorpContext *cx, const ScorpGroupingMeasure *measure,
                                 ScorpMeasureRows *rows) {
    const uint32_t *offsets = NULL;
    for (uint32_t a = 0; a < measure->arg_count; a++) {
        if (a < measure->list_count) {
            const ScorpVector *list = TRY(scorp_vector_flatten(cx, rows->args[a]));
            offsets = list->offsets;
            rows->args[a] = list->children[0];
        } else {
            rows->args[a] = TRY(scorp_scope_spread_vector(cx, offsets, rows->args[a]));
        }
    }
    if (rows->owners)
        rows->owners = TRY(scorp_scope_spread(cx, offsets, rows->count, rows->owners));
    rows->count = offsets[rows->count];
    return true;
}

bool scorp_measure_rows(ScorpContext *cx, const ScorpGroupingMeasure *measure,
                        const ScorpVector *const *columns, uint32_t count, const uint32_t *row_ids,
                        ScorpMeasureRows *out) {
    *out =
        (ScorpMeasureRows){NEW_ARRAY(cx, const ScorpVector *, measure->arg_count), count, row_ids};
    for (uint32_t a = 0; a < measure->arg_count; a++)
        out->args[a] = columns[measure->args[a]];
    if (measure->filter != SCORP_NO_INPUT) {
        ScorpSelection kept;
        TRY(scorp_mask_select(cx, TRY(scorp_mask_of_true(cx, columns[measure->filter])), count,
                              &kept));
        for (uint32_t a = 0; a < measure->arg_count; a++)
            out->args[a] = TRY(scorp_vector_take(cx, out->args[a], kept));
        out->count = kept.count;
        if (row_ids) {
            uint32_t *owners = NEW_BUFFER(cx, uint32_t, kept.count);
            for (uint32_t i = 0; i < kept.count; i++)
                owners[i] = row_ids[kept.slots[i]];
            out->owners = owners;
        }
    }
    return !measure->list_count || !out->count || spread_over_elements(cx, measure, out);
}

static bool table_update(ScorpContext *cx, const ScorpGrouping *grouping, Table *table,
                         const ScorpVector *const *batch, uint32_t count, ScorpGroups groups) {
    const ScorpGroupingSpec *spec = &grouping->spec;
    const ScorpVector **columns = NEW_ARRAY(cx, const ScorpVector *, spec->column_count);
    for (uint32_t c = 0; c < spec->column_count; c++)
        columns[c] = grouping->column_uses[c] > 1 && batch[c]->form == SCORP_DICTIONARY
                         ? TRY(scorp_vector_flatten(cx, batch[c]))
                         : batch[c];
    for (uint32_t m = 0; m < spec->measure_count; m++) {
        if (spec->measures[m].fed_apart)
            continue;
        if (spec->measures[m].takes_states) {
            TRY(scorp_states_merge_foreign(cx, table->states[m], columns[spec->measures[m].args[0]],
                                           groups));
            continue;
        }
        ScorpMeasureRows rows;
        TRY(scorp_measure_rows(cx, &spec->measures[m], columns, count, groups.ids, &rows));
        ScorpGroups owners = {rows.owners, groups.only};
        TRY(table->counts && table->counts[m]
                ? scorp_code_counts_add(cx, table->counts[m], rows.args[0], owners,
                                        table_count(table))
                : scorp_states_update(cx, table->states[m], rows.args, rows.count, owners));
    }
    return true;
}

static bool table_add(ScorpContext *cx, const ScorpGrouping *grouping, Table *table,
                      const ScorpVector *const *batch, uint32_t count) {
    ScorpGroups groups;
    return table_find(cx, &grouping->spec, table, batch, count, &groups) &&
           table_update(cx, grouping, table, batch, count, groups);
}

// `saved` has the keys, and then each measure's saved states.
static bool table_merge(ScorpContext *cx, const ScorpGroupingSpec *spec, Table *table,
                        const ScorpVector *const *saved, uint32_t count) {
    ScorpGroups groups;
    TRY(table_find(cx, spec, table, saved, count, &groups));
    for (uint32_t m = 0; m < spec->measure_count; m++)
        TRY(scorp_states_merge(cx, table->states[m], saved[spec->key_count + m], groups));
    return true;
}

typedef const ScorpVector *(*ReadStates)(ScorpContext *, const ScorpStates *, uint32_t, uint32_t);

static const ScorpVector **table_read(ScorpContext *cx, const ScorpGroupingSpec *spec,
                                      const Table *table, ReadStates read, uint32_t first,
                                      uint32_t count) {
    const ScorpVector **columns =
        NEW_ARRAY(cx, const ScorpVector *, spec->key_count + spec->measure_count);
    if (table->groups)
        TRY(scorp_group_table_keys(cx, table->groups, first, count, columns));
    else
        columns[0] =
            TRY(scorp_vector_slice(cx, scorp_builder_vector(table->run_keys), first, count));
    for (uint32_t m = 0; m < spec->measure_count; m++) {
        const ScorpGroupingMeasure *measure = &spec->measures[m];
        columns[spec->key_count + m] = TRY(
            (measure->gives_states ? scorp_states_save : read)(cx, table->states[m], first, count));
        TRY(!measure->takes_states || scorp_foreign_values(cx, columns[spec->key_count + m]));
    }
    return columns;
}

// ---- Lanes

static bool add_to_stream(ScorpContext *cx, const ScorpGrouping *grouping, Lane *lane,
                          Stream stream, const ScorpVector *const *columns, uint32_t count) {
    const ScorpGroupingSpec *spec = &grouping->spec;
    if (!lane->streams[stream]) {
        bool raw = stream == RAW_ROWS;
        lane->streams[stream] = TRY(scorp_partitions_create(
            IN_ARENA(cx, lane->arena), raw ? spec->types : grouping->saved_types,
            raw ? spec->column_count : spec->key_count + spec->measure_count,
            grouping->stream_memory));
    }
    const uint64_t *hashes = TRY(scorp_hash_vectors(cx, columns, spec->key_count, count));
    return scorp_partitions_add(cx, lane->streams[stream], columns, hashes, count);
}

// Moves one of the lane's tables into `target` or, if that is absent, into its partitions.
static bool move_groups(ScorpContext *cx, const ScorpGrouping *grouping, Lane *lane, Table *source,
                        Table *target) {
    const ScorpGroupingSpec *spec = &grouping->spec;
    ScorpContext *scratch = IN_ARENA(cx, TRY(scorp_arena_child(cx)));
    uint32_t total = table_count(source), step = table_step(spec, source);
    for (uint32_t first = 0; first < total; first += step) {
        uint32_t count = MIN(step, total - first);
        const ScorpVector **saved =
            TRY(table_read(scratch, spec, source, scorp_states_save, first, count));
        TRY(target ? table_merge(scratch, spec, target, saved, count)
                   : add_to_stream(scratch, grouping, lane, SAVED_STATES, saved, count));
        TRY(scorp_keep_going(cx));
        scorp_arena_reset(scratch->arena);
    }
    table_clear(spec, source);
    return true;
}

static bool settle_counts(ScorpContext *cx, void *data, uint32_t worker, size_t index) {
    (void)worker;
    const ScorpGrouping *grouping = data;
    ScorpCodeCounts **counts = grouping->lanes[index].table.counts;
    for (uint32_t m = 0; counts && m < grouping->spec.measure_count; m++)
        TRY(!counts[m] || scorp_code_counts_settle(cx, counts[m]));
    return true;
}

static bool flush_table(ScorpContext *cx, const ScorpGrouping *grouping, Lane *lane,
                        Table *target) {
    lane->rows = 0;
    lane->checkpoint = CACHED_GROUPS;
    return move_groups(cx, grouping, lane, &lane->table, target);
}

// Once the key has turned out not to be sorted, the runs are groups like any others.
static bool merge_runs(ScorpContext *cx, void *data, uint32_t worker, size_t index) {
    (void)worker;
    ScorpGrouping *grouping = data;
    Lane *lane = &grouping->lanes[index];
    FOR_EACH (table, lane->runs)
        TRY(move_groups(cx, grouping, lane, table, lane->runs.count == 1 ? &lane->table : NULL));
    scorp_arena_reset(lane->run_arena);
    memset(&lane->runs, 0, sizeof lane->runs);
    return true;
}

static Table *add_run_table(ScorpContext *cx, const ScorpGroupingSpec *spec, Lane *lane) {
    cx = IN_ARENA(cx, lane->run_arena);
    if (lane->runs.count)
        lane->run_bytes += table_bytes(spec, &lane->runs.items[lane->runs.count - 1]);
    Table table = {.run_keys = TRY(scorp_builder_create(cx, spec->types[0]))};
    TRY(table_create(cx, spec, &table));
    PUSH(cx, lane->runs, table);
    return &lane->runs.items[lane->runs.count - 1];
}

// Aggregates the runs that lie inside a batch, and leaves the other rows in *columns and *count.
static bool add_runs(ScorpContext *cx, ScorpGrouping *grouping, Lane *lane,
                     const ScorpVector *const **columns, uint32_t *count) {
    const ScorpGroupingSpec *spec = &grouping->spec;
    Table *table = lane->runs.count ? &lane->runs.items[lane->runs.count - 1] : NULL;
    bool goes_on = table && table_count(table) < RUNS_PER_TABLE;
    ScorpKeyRuns runs;
    TRY(scorp_key_runs_find(cx, lane->arena, &lane->ranges, (*columns)[0],
                            goes_on ? table_count(table) : 0, &runs));
    if (!runs.sorted ||
        (table && lane->run_bytes + table_bytes(spec, table) > grouping->table_memory))
        grouping->is_sorted = false;
    if (!runs.count)
        return true;
    if (!goes_on)
        table = TRY(add_run_table(cx, spec, lane));
    TRY(scorp_builder_append(cx, table->run_keys, runs.keys));
    for (uint32_t m = 0; m < spec->measure_count; m++)
        TRY(scorp_states_grow(cx, table->states[m], table_count(table)));
    for (uint32_t m = 0; m < spec->measure_count; m++)
        scorp_states_promise_no_gaps(lane->table.states[m], false);
    const ScorpVector **inside = NEW_ARRAY(cx, const ScorpVector *, spec->column_count);
    const ScorpVector **others = NEW_ARRAY(cx, const ScorpVector *, spec->column_count);
    for (uint32_t c = 0; c < spec->column_count; c++) {
        inside[c] = TRY(scorp_vector_slice(cx, (*columns)[c], runs.first, runs.count));
        others[c] = TRY(scorp_vector_take(cx, (*columns)[c], runs.others));
    }
    *columns = others;
    *count = runs.others.count;
    return table_update(cx, grouping, table, inside, runs.count, (ScorpGroups){runs.ids});
}

// After `count` rows went to the lane's table, decides whether it may go on growing.
static bool judge_table(ScorpContext *cx, ScorpGrouping *grouping, Lane *lane, uint32_t count) {
    uint64_t groups = table_count(&lane->table);
    lane->rows += count;
    if (groups <= lane->checkpoint / 2)
        lane->early_rows = lane->rows;
    // Many states that keep their rows would each grow into fresh memory again and again.
    size_t room = grouping->collects && groups >= FEWEST_GROUPS_TO_SLICE
                      ? MIN(grouping->table_memory, MOST_COLLECTED_BYTES)
                      : grouping->table_memory;
    bool full = groups >= MOST_GROUPS || table_bytes(&grouping->spec, &lane->table) > room;
    if (!grouping->spec.key_count || (!full && groups < lane->checkpoint))
        return true;
    bool pays = 2 * lane->rows >= 3 * groups;
    // A larger table is of use only if new keys are getting rarer. If they only repeat close
    // together, or have no end, a small one finds their groups about as often.
    bool fills_up = 5 * lane->rows * lane->checkpoint >= 12 * lane->early_rows * groups;
    if (pays && !full && (fills_up || groups < lane->flushed_groups / FLUSHES_PER_SIZE)) {
        lane->checkpoint = 2 * groups;
        lane->early_rows = lane->rows;
        return true;
    }
    lane->flushed_groups += pays ? groups : 0;
    lane->bypass = !pays && grouping->can_bypass ? lane->rows * BYPASS_FACTOR : 0;
    return settle_counts(cx, grouping, 0, (size_t)(lane - grouping->lanes)) &&
           flush_table(cx, grouping, lane, NULL);
}

static bool create_lane_table(ScorpContext *cx, const ScorpGrouping *grouping, Table *table) {
    const ScorpGroupingSpec *spec = &grouping->spec;
    TRY(table_create(cx, spec, table));
    for (uint32_t m = 0; m < spec->measure_count; m++) {
        scorp_states_promise_no_gaps(table->states[m],
                                     true); // rows bypass it only once it is empty
        if (!scorp_states_take_counts(table->states[m]))
            continue;
        if (!table->counts)
            table->counts = NEW_ARRAY(cx, ScorpCodeCounts *, spec->measure_count);
        table->counts[m] = TRY(scorp_code_counts_create(
            cx, table->states[m], grouping->table_memory / 2 / spec->measure_count));
    }
    return true;
}

ScorpGrouping *scorp_grouping_create(ScorpContext *cx, const ScorpGroupingSpec *spec) {
    ScorpGrouping *grouping = NEW(cx, ScorpGrouping);
    grouping->spec = *spec;
    grouping->saved_types = NEW_ARRAY(cx, const ScorpType *, spec->key_count + spec->measure_count);
    for (uint32_t c = 0; c < spec->key_count + spec->measure_count; c++)
        grouping->saved_types[c] = c < spec->key_count ? spec->types[c] : scorp_type(SCORP_BLOB);
    grouping->column_uses = NEW_ARRAY(cx, uint32_t, spec->column_count);
    grouping->can_bypass = true;
    grouping->is_sorted = spec->key_count == 1 && scorp_key_can_run(spec->types[0]);
    for (uint32_t m = 0; m < spec->measure_count; m++) {
        const ScorpGroupingMeasure *measure = &spec->measures[m];
        for (uint32_t a = 0; a < measure->arg_count && !measure->fed_apart; a++)
            grouping->column_uses[measure->args[a]]++;
        grouping->collects |= !scorp_aggregate_folds(measure->call);
        grouping->can_bypass &= !measure->list_count; // a state is smaller than a list
    }
    // A growing table takes up to twice what it holds.
    grouping->table_memory = spec->memory / spec->lane_count / 5;
    grouping->stream_memory = spec->memory / spec->lane_count * 3 / 10;
    grouping->lanes = NEW_ARRAY(cx, Lane, spec->lane_count);
    for (Lane *lane = grouping->lanes; lane < grouping->lanes + spec->lane_count; lane++) {
        lane->arena = TRY(scorp_arena_child(cx));
        lane->table_arena = TRY(scorp_arena_child(cx));
        lane->run_arena = TRY(scorp_arena_child(cx));
        lane->checkpoint = CACHED_GROUPS;
        TRY(create_lane_table(IN_ARENA(cx, lane->table_arena), grouping, &lane->table));
    }
    return grouping;
}

bool scorp_grouping_add(ScorpContext *cx, ScorpGrouping *grouping, uint32_t lane_number,
                        const ScorpVector *const *columns, uint32_t count) {
    Lane *lane = &grouping->lanes[lane_number];
    if (grouping->is_sorted && count)
        TRY(add_runs(cx, grouping, lane, &columns, &count));
    else if (lane->runs.count && count)
        TRY(merge_runs(cx, grouping, 0, lane_number));
    if (lane->bypass) {
        lane->bypass -= MIN(lane->bypass, count);
        return add_to_stream(cx, grouping, lane, RAW_ROWS, columns, count);
    }
    TRY(table_add(cx, grouping, &lane->table, columns, count));
    return judge_table(cx, grouping, lane, count);
}

bool scorp_grouping_feed(ScorpContext *cx, ScorpGrouping *grouping, uint32_t lane_number,
                         uint32_t measure, const ScorpVector *const *columns, uint32_t count) {
    Lane *lane = &grouping->lanes[lane_number];
    ScorpGroups groups;
    if (grouping->is_sorted)
        grouping->is_sorted = false;
    TRY(table_find(cx, &grouping->spec, &lane->table, columns, count, &groups));
    TRY(scorp_states_update(cx, lane->table.states[measure], columns + grouping->spec.key_count,
                            count, groups));
    return judge_table(cx, grouping, lane, count);
}

// ---- Sealing

static bool seal_lane(ScorpContext *cx, void *data, uint32_t worker, size_t index) {
    (void)worker;
    ScorpGrouping *grouping = data;
    Lane *lane = &grouping->lanes[index];
    TRY(flush_table(cx, grouping, lane, NULL));
    scorp_arena_reset(lane->table_arena);
    for (Stream stream = 0; stream < STREAM_COUNT; stream++)
        if (lane->streams[stream])
            TRY(scorp_partitions_seal(cx, lane->streams[stream]));
    return true;
}

static bool merge_lanes(ScorpContext *cx, ScorpGrouping *grouping, Lane *largest) {
    const ScorpGroupingSpec *spec = &grouping->spec;
    for (Lane *lane = grouping->lanes; lane < grouping->lanes + spec->lane_count; lane++) {
        if (lane == largest)
            continue;
        TRY(flush_table(cx, grouping, lane, &largest->table));
        scorp_arena_reset(lane->table_arena);
    }
    grouping->merged = &largest->table;
    grouping->piece_groups = table_step(spec, grouping->merged);
    grouping->piece_count =
        (table_count(grouping->merged) + grouping->piece_groups - 1) / grouping->piece_groups;
    return true;
}

static bool list_run_pieces(ScorpContext *cx, ScorpGrouping *grouping, const Lane *lane) {
    FOR_EACH (table, lane->runs)
        for (uint32_t first = 0, step = table_step(&grouping->spec, table);
             first < table_count(table); first += step)
            PUSH(cx, grouping->run_pieces, (RunPiece){table, first, step});
    return true;
}

// Keeps the lanes' runs apart if none of their groups can have rows elsewhere.
static bool settle_runs(ScorpContext *cx, ScorpGrouping *grouping) {
    ScorpKeyRanges all = {0};
    for (Lane *lane = grouping->lanes; lane < grouping->lanes + grouping->spec.lane_count; lane++) {
        TRY(list_run_pieces(cx, grouping, lane));
        FOR_EACH (range, lane->ranges)
            PUSH(cx, all, *range);
    }
    if (!grouping->run_pieces.count || (grouping->is_sorted && !scorp_key_ranges_overlap(all)))
        return true;
    grouping->run_pieces.count = 0;
    return scorp_parallel_for(cx, grouping->spec.lane_count, merge_runs, grouping);
}

uint32_t scorp_grouping_seal(ScorpContext *cx, ScorpGrouping *grouping) {
    if (grouping->lanes->table.counts)
        TRY(scorp_parallel_for(cx, grouping->spec.lane_count, settle_counts, grouping));
    TRY(settle_runs(cx, grouping));
    Lane *largest = grouping->lanes;
    uint64_t groups = 0, bytes = 0;
    bool partitioned = false;
    for (Lane *lane = grouping->lanes; lane < grouping->lanes + grouping->spec.lane_count; lane++) {
        partitioned |= lane->streams[SAVED_STATES] != NULL;
        groups += table_count(&lane->table);
        bytes += table_bytes(&grouping->spec, &lane->table);
        if (table_count(&lane->table) > table_count(&largest->table))
            largest = lane;
    }
    // Large states are copied twice more on their way through partitions, but by all the threads.
    partitioned |= bytes > SERIAL_MERGE_BYTES &&
                   MIN(table_count(&largest->table), cx->run->threads) > SERIAL_MERGE_THREADS;
    if (partitioned || groups - table_count(&largest->table) > SERIAL_MERGE_GROUPS) {
        TRY(scorp_parallel_for(cx, grouping->spec.lane_count, seal_lane, grouping));
        grouping->piece_count = SCORP_PARTITION_COUNT;
    } else {
        TRY(merge_lanes(cx, grouping, largest));
    }
    return MAX(MIN(grouping->piece_count + grouping->run_pieces.count, cx->run->threads), 1);
}

uint64_t scorp_grouping_spilled_bytes(const ScorpGrouping *grouping) {
    uint64_t bytes = 0;
    for (uint32_t l = 0; l < grouping->spec.lane_count; l++)
        for (Stream stream = 0; stream < STREAM_COUNT; stream++)
            if (grouping->lanes[l].streams[stream])
                bytes += scorp_partitions_spilled_bytes(grouping->lanes[l].streams[stream]);
    return bytes;
}

// ---- Reading

struct ScorpGroupingReader {
    ScorpGrouping *grouping;
    Table table; // of the current partition
    uint32_t piece;
    uint32_t source; // the stream being loaded, counting through all lanes' streams
    ScorpPartitionReader place;
    uint32_t groups_read;
    // A partition that is too large is taken in slices, by the next `slice_bits` of the rows'
    // hashes.
    uint32_t slice, slice_bits;
};

static uint32_t source_count(const ScorpGrouping *grouping) {
    return grouping->spec.lane_count * STREAM_COUNT;
}

ScorpGroupingReader *scorp_grouping_open(ScorpContext *cx, ScorpGrouping *grouping) {
    ScorpGroupingReader *reader = NEW(cx, ScorpGroupingReader);
    reader->grouping = grouping;
    reader->source = source_count(grouping);
    if (!grouping->merged)
        TRY(table_create(cx, &grouping->spec, &reader->table));
    return reader;
}

static bool keep_slice(ScorpContext *cx, const ScorpGroupingReader *reader,
                       const ScorpVector **columns, uint32_t column_count, uint32_t *count) {
    const uint64_t *hashes =
        TRY(scorp_hash_vectors(cx, columns, reader->grouping->spec.key_count, *count));
    uint8_t *keep = NEW_BUFFER(cx, uint8_t, *count);
    for (uint32_t i = 0; i < *count; i++)
        keep[i] = hashes[i] << SCORP_PARTITION_BITS >> (64 - reader->slice_bits) == reader->slice;
    ScorpSelection kept;
    TRY(scorp_mask_select(cx, keep, *count, &kept));
    for (uint32_t c = 0; c < column_count; c++)
        columns[c] = TRY(scorp_vector_take(cx, columns[c], kept));
    *count = kept.count;
    return true;
}

static void start_slice(ScorpGroupingReader *reader) {
    table_clear(&reader->grouping->spec, &reader->table);
    reader->source = reader->groups_read = 0;
    reader->place = (ScorpPartitionReader){0};
}

// Moves on to the other half of the latest cut that has one left. False if none has.
static bool next_slice(ScorpGroupingReader *reader) {
    for (; reader->slice % 2; reader->slice /= 2)
        reader->slice_bits--;
    reader->slice += reader->slice_bits > 0;
    return reader->slice_bits;
}

static bool add_to_slice(ScorpContext *cx, ScorpGroupingReader *reader, Stream stream,
                         const ScorpVector **columns, uint32_t count) {
    const ScorpGroupingSpec *spec = &reader->grouping->spec;
    Table *table = &reader->table;
    bool raw = stream == RAW_ROWS;
    if (reader->slice_bits)
        TRY(keep_slice(cx, reader, columns,
                       raw ? spec->column_count : spec->key_count + spec->measure_count, &count));
    if (count)
        TRY(raw ? table_add(cx, reader->grouping, table, columns, count)
                : table_merge(cx, spec, table, columns, count));
    size_t share = scorp_budget_limit(cx->run->budget) / 6 / cx->run->threads;
    if (table_bytes(spec, table) > share && table_count(table) >= FEWEST_GROUPS_TO_SLICE &&
        reader->slice_bits < MOST_SLICE_BITS) {
        reader->slice_bits++;
        reader->slice *= 2;
        start_slice(reader);
    }
    return true;
}

// Adds the next rows of the current partition to the reader's table.
static bool load_rows(ScorpContext *cx, ScorpGroupingReader *reader) {
    const ScorpGrouping *grouping = reader->grouping;
    const ScorpGroupingSpec *spec = &grouping->spec;
    const ScorpVector **columns =
        NEW_ARRAY(cx, const ScorpVector *, spec->column_count + spec->measure_count);
    for (; reader->source < source_count(grouping); reader->source++) {
        Stream stream = reader->source % STREAM_COUNT;
        const ScorpPartitions *source =
            grouping->lanes[reader->source / STREAM_COUNT].streams[stream];
        if (!source)
            continue;
        if (reader->place.partitions != source || reader->place.partition != reader->piece)
            reader->place = (ScorpPartitionReader){source, reader->piece};
        uint32_t count;
        TRY(scorp_partition_read(cx, &reader->place, columns, &count));
        if (count)
            return add_to_slice(cx, reader, stream, columns, count);
    }
    return true;
}

static bool read_groups(ScorpContext *cx, const ScorpGroupingSpec *spec, const Table *table,
                        uint32_t first, uint32_t most, ScorpGroupBatch *out) {
    out->count = MIN(most, table_count(table) - first);
    out->columns = TRY(table_read(cx, spec, table, scorp_states_finish, first, out->count));
    return true;
}

bool scorp_grouping_read(ScorpContext *cx, ScorpGroupingReader *reader, ScorpGroupBatch *out) {
    ScorpGrouping *grouping = reader->grouping;
    const ScorpGroupingSpec *spec = &grouping->spec;
    *out = (ScorpGroupBatch){.piece = reader->piece};
    if (reader->source < source_count(grouping))
        return load_rows(cx, reader);
    if (!grouping->merged && reader->groups_read < table_count(&reader->table)) {
        TRY(read_groups(cx, spec, &reader->table, reader->groups_read,
                        table_step(spec, &reader->table), out));
        reader->groups_read += out->count;
        return true;
    }
    if (!next_slice(reader))
        out->piece = reader->piece = grouping->next_piece++;
    out->done = reader->piece >= grouping->piece_count + grouping->run_pieces.count;
    if (out->done)
        return true;
    if (reader->piece >= grouping->piece_count) {
        const RunPiece *runs = &grouping->run_pieces.items[reader->piece - grouping->piece_count];
        return read_groups(cx, spec, runs->table, runs->first, runs->count, out);
    }
    if (grouping->merged)
        return read_groups(cx, spec, grouping->merged, reader->piece * grouping->piece_groups,
                           grouping->piece_groups, out);
    start_slice(reader);
    return true;
}
