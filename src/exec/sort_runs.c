// The sorter's input side: from batches to runs.
#include "exec/sort_runs.h"
#include "vector/move_kernels.h"
#include "vector/serialize.h"
#include "vector/sort.h"

enum {
    RUN_BYTES = 8 << 20,
    LARGEST_PAGE = 32 << 10,
    SMALLEST_PAGE = 8 << 10,
    FEWEST_PAGE_ROWS = 8, // so that fences are a small share of even huge rows
};

static bool place_columns(ScorpContext *cx, ScorpSorter *sorter) {
    const ScorpSorterSpec *spec = &sorter->spec;
    sorter->key_count = spec->keys.count + 1;
    sorter->orders = NEW_ARRAY(cx, ScorpOrder, sorter->key_count);
    sorter->output_places = NEW_ARRAY(cx, uint32_t, spec->outputs.count);
    sorter->is_output = NEW_ARRAY(cx, bool, sorter->key_count + spec->outputs.count);
    FOR_EACH (key, spec->keys) {
        sorter->orders[sorter->columns.count] = key->order;
        PUSH(cx, sorter->columns, key->column);
    }
    ScorpColumn *tablet = NEW(cx, ScorpColumn);
    tablet->type = scorp_type(SCORP_I64);
    PUSH(cx, sorter->columns, tablet);
    for (uint32_t i = 0; i < spec->outputs.count; i++) {
        uint32_t place = 0;
        while (place < sorter->key_count && sorter->columns.items[place] != spec->outputs.items[i])
            place++;
        if (place == sorter->key_count) {
            place = sorter->columns.count;
            PUSH(cx, sorter->columns, spec->outputs.items[i]);
        }
        sorter->output_places[i] = place;
        sorter->is_output[place] = true;
    }
    return true;
}

static void release_pending(ScorpSortLane *lane) {
    scorp_arena_destroy(lane->pending_arena);
    scorp_arena_destroy(lane->spare_arena);
    lane->pending_arena = lane->spare_arena = NULL;
}

static void release_groups(ScorpSortLane *lane) {
    scorp_arena_destroy(lane->group_arena);
    scorp_block_free(lane->podium.merits);
    lane->group_arena = NULL;
    lane->podium = (ScorpPodium){0};
}

static void release_lanes(void *data) {
    ScorpSorter *sorter = data;
    for (uint32_t i = 0; i < sorter->spec.lanes; i++) {
        release_pending(&sorter->lanes[i]);
        release_groups(&sorter->lanes[i]);
        scorp_arena_destroy(sorter->lanes[i].page_arena);
    }
}

ScorpSorter *scorp_sorter_create(ScorpContext *cx, const ScorpSorterSpec *spec) {
    ScorpSorter *sorter = NEW(cx, ScorpSorter);
    sorter->spec = *spec;
    if (__builtin_add_overflow(spec->offset, spec->limit, &sorter->end))
        sorter->end = SCORP_NO_LIMIT;
    TRY(place_columns(cx, sorter));
    // Working on rows takes about three times their size, and the sorter's neighbours need room.
    uint32_t lanes = sorter->spec.lanes = MAX(spec->lanes, MAX(cx->run->threads, 1));
    sorter->lane_bytes = scorp_budget_limit(cx->run->budget) / 10 / lanes;
    sorter->page_bytes = MAX(MIN(sorter->lane_bytes / 256, LARGEST_PAGE), SMALLEST_PAGE);
    sorter->spill = TRY(scorp_spill_create(cx));
    sorter->lanes = NEW_ARRAY(cx, ScorpSortLane, lanes);
    for (ScorpSortLane *lane = sorter->lanes; lane < sorter->lanes + lanes; lane++) {
        lane->worst_arena = TRY(scorp_arena_child(cx));
        lane->run_arena = TRY(scorp_arena_child(cx));
        lane->podium.places = spec->keys.count > spec->group_key_count ? spec->group_limit : 0;
    }
    TRY(scorp_defer(cx, release_lanes, sorter));
    return sorter;
}

uint64_t scorp_sorter_spilled_bytes(const ScorpSorter *sorter) {
    return scorp_spill_bytes(sorter->spill);
}

// Equal constants, as the tablets of most runs are, stay one.
static const ScorpVector *join_pieces(ScorpContext *cx, const ScorpVector *const *parts,
                                      uint32_t count) {
    uint64_t rows = 0;
    for (uint32_t i = 0; i < count; rows += parts[i++]->count)
        if (parts[i]->form != SCORP_CONSTANT || !scorp_type_is_integer(parts[i]->type) ||
            scorp_compare_slots(parts[0], 0, parts[i], 0))
            return scorp_vector_join(cx, parts[0]->type, parts, count);
    TRY(scorp_check_slot_count(cx, rows));
    return scorp_vector_repeat(cx, parts[0], 0, (uint32_t)rows);
}

const ScorpVector *scorp_sort_read_pieces(ScorpContext *cx, const void *data, uint32_t column) {
    const ScorpPieces *pieces = data;
    const ScorpVector **parts = NEW_ARRAY(cx, const ScorpVector *, pieces->count);
    for (uint32_t i = 0; i < pieces->count; i++)
        parts[i] = pieces->items[i].columns[column];
    return join_pieces(cx, parts, pieces->count);
}

static bool cut_groups(ScorpContext *cx, const ScorpVector *const *keys, uint32_t key_count,
                       uint32_t limit, ScorpSelection *order) {
    uint8_t *marks = NEW_ARRAY(cx, uint8_t, order->count);
    for (uint32_t k = 0; k < key_count; k++)
        TRY(scorp_mark_changes(cx, marks, TRY(scorp_vector_take(cx, keys[k], *order))));
    uint32_t *slots = (uint32_t *)order->slots, kept = 0;
    for (uint32_t i = 0, place = 0; i < order->count; i++, place++) {
        place &= (uint32_t)marks[i] - 1;
        slots[kept] = slots[i];
        kept += place < limit;
    }
    order->count = kept;
    return true;
}

// Each column is read just before it is put in order, while it is in the cache.
static bool sort_with_scratch(ScorpContext *cx, ScorpContext *scratch, const ScorpSorter *sorter,
                              ScorpSortRequest *request, ScorpRows *out) {
    const ScorpVector **columns = NEW_ARRAY(cx, const ScorpVector *, request->column_count);
    for (uint32_t i = 0; i < request->key_count; i++)
        columns[i] = TRY(request->read(scratch, request->pieces, i));
    ScorpSelection order;
    TRY(scorp_sort_rows(scratch, columns, sorter->orders, request->key_count, columns[0]->count,
                        request->end, &order));
    if (request->group_limit && !sorter->spec.keeps_ties)
        TRY(cut_groups(scratch, columns, sorter->spec.group_key_count, request->group_limit,
                       &order));
    uint32_t skipped = (uint32_t)MIN(request->first, order.count);
    order.count -= skipped;
    order.slots = TRY(scorp_copy(cx, order.slots + skipped, order.count * sizeof *order.slots));
    for (uint32_t i = 0; i < request->column_count; i++) {
        if (i >= request->key_count) {
            scorp_arena_reset(scratch->arena);
            columns[i] = TRY(request->read(scratch, request->pieces, i));
        }
        bool wanted = !request->wanted || request->wanted[i];
        columns[i] = wanted ? TRY(scorp_vector_take(cx, columns[i], order)) : NULL;
    }
    request->order = order;
    *out = (ScorpRows){columns, order.count};
    return true;
}

bool scorp_sort_columns(ScorpContext *cx, const ScorpSorter *sorter, ScorpSortRequest *request,
                        ScorpRows *out) {
    ScorpContext scratch = {cx->run, TRY(scorp_arena_create(cx)), cx->err};
    bool ok = sort_with_scratch(cx, &scratch, sorter, request, out);
    scorp_arena_destroy(scratch.arena);
    return ok;
}

// Copies the selected rows, or all if there is no selection, into `arena`.
static const ScorpVector **copy_columns(ScorpContext *cx, ScorpArena *arena,
                                        const ScorpVector *const *columns, uint32_t column_count,
                                        const ScorpSelection *selection) {
    const ScorpVector **copies = NEW_ARRAY(IN_ARENA(cx, arena), const ScorpVector *, column_count);
    for (uint32_t i = 0; i < column_count; i++) {
        const ScorpVector *column =
            selection ? TRY(scorp_vector_take(cx, columns[i], *selection)) : columns[i];
        copies[i] = TRY(scorp_vector_copy(IN_ARENA(cx, arena), column));
    }
    return copies;
}

static bool store_page(ScorpContext *cx, ScorpSorter *sorter, ScorpArena *home, ScorpRows rows,
                       ScorpSortPage *page) {
    ScorpBuffer bytes = {0};
    TRY(scorp_buffer_reserve(cx, &bytes, sorter->page_bytes * 3 / 2));
    for (uint32_t i = 0; i < sorter->columns.count; i++) {
        const ScorpVector *slice =
            TRY(scorp_vector_slice(cx, rows.columns[i], (uint32_t)page->first_row, page->count));
        TRY(scorp_vector_serialize_narrow(cx, slice, &bytes));
    }
    if (!home)
        return scorp_spill_write(cx, sorter->spill, bytes.data, bytes.size, &page->extent);
    page->bytes = TRY(scorp_copy(IN_ARENA(cx, home), bytes.data, bytes.size));
    page->extent.size = bytes.size;
    sorter->resident_bytes += bytes.size;
    return true;
}

// What is known of each page stays in memory. So pages double in size whenever so many more have
// been made that this takes a share of the limit, for as long as a merge can still hold several.
static size_t next_page_bytes(const ScorpContext *cx, const ScorpSorter *sorter) {
    enum { LIMIT_BYTES_PER_PAGE = 8 << 10, NARROWEST_MERGE = 8 };
    size_t bytes = sorter->page_bytes;
    size_t doublings =
        sorter->page_count * LIMIT_BYTES_PER_PAGE / scorp_budget_limit(cx->run->budget);
    while (doublings-- && 2 * bytes <= sorter->lane_bytes / NARROWEST_MERGE)
        bytes *= 2;
    return bytes;
}

bool scorp_sort_store(ScorpContext *cx, ScorpSorter *sorter, ScorpSortLane *lane, ScorpRows rows,
                      size_t bytes, bool spilled, ScorpSortRun *out) {
    uint32_t page_rows = (uint32_t)MAX(
        next_page_bytes(cx, sorter) / (bytes / MAX(rows.count, 1) + 1), FEWEST_PAGE_ROWS);
    uint32_t page_count = (rows.count + page_rows - 1) / page_rows;
    sorter->page_count += spilled ? page_count : 0;
    ScorpContext *kept = IN_ARENA(cx, lane->run_arena),
                 *scratch = IN_ARENA(cx, TRY(scorp_arena_child(cx)));
    if (!spilled && !lane->page_arena)
        lane->page_arena = TRY(scorp_arena_create(cx));
    out->pages.items = NEW_ARRAY(kept, ScorpSortPage, page_count);
    out->pages.count = out->pages.capacity = page_count;
    uint32_t *firsts = NEW_BUFFER(cx, uint32_t, page_count);
    for (uint32_t i = 0; i < page_count; i++) {
        ScorpSortPage *page = &out->pages.items[i];
        page->first_row = firsts[i] = i * page_rows;
        page->count = MIN(page_rows, rows.count - firsts[i]);
        scorp_arena_reset(scratch->arena);
        TRY(store_page(scratch, sorter, spilled ? NULL : lane->page_arena, rows, page));
    }
    ScorpRows fences = {TRY(copy_columns(cx, lane->run_arena, rows.columns, sorter->key_count,
                                         &(ScorpSelection){firsts, page_count})),
                        page_count};
    PUSH(kept, out->fences, fences);
    return true;
}

static size_t pending_bytes(const ScorpSortLane *lane) {
    return scorp_arena_bytes(lane->pending_arena) + lane->pending_count * SCORP_SORT_ROW_OVERHEAD;
}

// A lane's rows come in the order of their tablets, so that key is left out if there is another.
static bool sort_pending(ScorpContext *cx, ScorpSorter *sorter, ScorpSortLane *lane,
                         ScorpRows *out) {
    ScorpSortRequest request = {
        scorp_sort_read_pieces, &lane->pending,     MAX(sorter->spec.keys.count, 1),
        sorter->columns.count,  .end = sorter->end, .group_limit = sorter->spec.group_limit};
    TRY(scorp_sort_columns(cx, sorter, &request, out));
    if (out->count < sorter->end)
        return true;
    scorp_arena_reset(lane->worst_arena);
    lane->worst = TRY(copy_columns(cx, lane->worst_arena, out->columns, request.key_count,
                                   &(ScorpSelection){(const uint32_t[]){out->count - 1}, 1}));
    return scorp_cutoff_offer(cx, sorter->spec.cutoff, lane->worst[0]);
}

static void clear_pending(ScorpSortLane *lane) {
    lane->pending = (ScorpPieces){0};
    lane->pending_count = 0;
}

static bool add_pending(ScorpContext *cx, const ScorpSorter *sorter, ScorpSortLane *lane,
                        ScorpRows rows, const ScorpSelection *selection) {
    ScorpRows copy = {
        TRY(copy_columns(cx, lane->pending_arena, rows.columns, sorter->columns.count, selection)),
        selection ? selection->count : rows.count};
    PUSH(IN_ARENA(cx, lane->pending_arena), lane->pending, copy);
    lane->pending_count += copy.count;
    return true;
}

static bool keep_best(ScorpContext *cx, ScorpSorter *sorter, ScorpSortLane *lane) {
    ScorpRows best;
    TRY(sort_pending(cx, sorter, lane, &best));
    ScorpArena *fresh = lane->spare_arena ? lane->spare_arena : TRY(scorp_arena_create(cx));
    lane->spare_arena = lane->pending_arena;
    lane->pending_arena = fresh;
    clear_pending(lane);
    TRY(add_pending(cx, sorter, lane, best, NULL));
    scorp_arena_reset(lane->spare_arena);
    return true;
}

static bool has_room_for(const ScorpContext *cx, const ScorpSorter *sorter, size_t bytes) {
    size_t limit = scorp_budget_limit(cx->run->budget);
    return sorter->resident_bytes + bytes <= limit / 5 * 2 &&
           (sorter->resident_bytes + bytes <= limit / 16 ||
            scorp_budget_used(cx->run->budget) + bytes <= limit / 5 * 3);
}

static bool make_run(ScorpContext *cx, ScorpSorter *sorter, ScorpSortLane *lane) {
    ScorpRows rows;
    TRY(sort_pending(cx, sorter, lane, &rows));
    size_t bytes = pending_bytes(lane) / lane->pending_count * rows.count;
    ScorpSortRun run = {.first_tablet = lane->first_tablet,
                        .last_tablet = lane->last_tablet,
                        .number = lane->runs.count};
    TRY(scorp_sort_store(cx, sorter, lane, rows, bytes, !has_room_for(cx, sorter, bytes), &run));
    PUSH(IN_ARENA(cx, lane->run_arena), lane->runs, run);
    sorter->run_count++;
    lane->tablet_runs++;
    clear_pending(lane);
    scorp_arena_reset(lane->pending_arena);
    return true;
}

// Narrows *keep to the rows that come before the lane's worst. One that ties came later, and loses.
static bool drop_behind_worst(ScorpContext *cx, const ScorpSorter *sorter,
                              const ScorpSortLane *lane, ScorpRows rows, const uint8_t **keep) {
    uint8_t *better = memset(NEW_BUFFER(cx, uint8_t, rows.count), 0, rows.count);
    const uint8_t *tied = *keep, *ahead, *level; // `tied` keeps the better rows too
    for (uint32_t key = 0; key < sorter->spec.keys.count && scorp_mask_count(tied, rows.count);
         key++) {
        const ScorpVector *values = rows.columns[key], *worst = lane->worst[key];
        ahead = TRY(scorp_mask_before(cx, values, worst, sorter->orders[key], false));
        level = TRY(scorp_mask_before(cx, values, worst, sorter->orders[key], true));
        TRY(scorp_mask_and(cx, tied, ahead, rows.count, &ahead));
        TRY(scorp_mask_and(cx, tied, level, rows.count, &tied));
        SCORP_KERNELS(scorp_move_kernels)
            ->blend(1, better, (ScorpOperand){better}, (ScorpOperand){ahead}, ahead, 1, rows.count);
    }
    *keep = better;
    return true;
}

// The rows of a batch that may be within the limit.
static bool select_candidates(ScorpContext *cx, const ScorpSorter *sorter,
                              const ScorpSortLane *lane, ScorpRows rows, ScorpSelection *out) {
    ScorpRuntimeFilter *filter = scorp_cutoff_filter(sorter->spec.cutoff);
    const uint8_t *keep = NULL;
    TRY(filter->test(cx, filter, rows.columns[0], &keep));
    if (lane->worst)
        TRY(drop_behind_worst(cx, sorter, lane, rows, &keep));
    TRY(scorp_mask_select(cx, keep, rows.count, out));
    if (out->count / 4 <= sorter->end || out->count < rows.count / 4)
        return true;
    return scorp_sort_rows(cx, rows.columns, sorter->orders, sorter->spec.keys.count, rows.count,
                           sorter->end, out);
}

static bool start_groups(ScorpContext *cx, const ScorpSorter *sorter, ScorpSortLane *lane) {
    cx = IN_ARENA(cx, lane->group_arena = TRY(scorp_arena_create(cx)));
    const ScorpType **types = NEW_ARRAY(cx, const ScorpType *, sorter->spec.group_key_count);
    for (uint32_t k = 0; k < sorter->spec.group_key_count; k++)
        types[k] = sorter->columns.items[k]->type;
    lane->groups = TRY(scorp_group_table_create(cx, types, sorter->spec.group_key_count));
    return true;
}

// The rows of a batch that may be within their group's limit.
static bool select_group_candidates(ScorpContext *cx, const ScorpSorter *sorter,
                                    ScorpSortLane *lane, ScorpRows rows, ScorpSelection *out) {
    enum { MOST_GROUPS = 1 << 17 };
    uint32_t key = sorter->spec.group_key_count;
    TRY(lane->group_arena || start_groups(cx, sorter, lane));
    ScorpEntrants entrants = {rows.columns[key], sorter->orders[key]};
    TRY(scorp_group_table_insert(cx, lane->groups, rows.columns, rows.count, &entrants.groups));
    entrants.group_count = scorp_group_table_count(lane->groups);
    TRY(scorp_podium_admit(cx, &lane->podium, &entrants, out));
    if (entrants.group_count > MOST_GROUPS ||
        scorp_group_table_bytes(lane->groups) > sorter->lane_bytes / 4)
        release_groups(lane);
    return true;
}

bool scorp_sorter_add(ScorpContext *cx, ScorpSorter *sorter, uint32_t lane_index,
                      const ScorpBatch *batch) {
    ScorpSortLane *lane = &sorter->lanes[lane_index];
    ScorpRows rows = {NEW_ARRAY(cx, const ScorpVector *, sorter->columns.count), batch->count};
    for (uint32_t i = 0; i < sorter->columns.count; i++)
        rows.columns[i] =
            i == sorter->key_count - 1
                ? TRY(scorp_vector_constant(cx, scorp_type(SCORP_I64), &batch->tablet, rows.count))
                : batch->columns[sorter->columns.items[i]->id];
    bool limited = sorter->end != SCORP_NO_LIMIT;
    ScorpSelection candidates = {.count = rows.count};
    if (limited)
        TRY(select_candidates(cx, sorter, lane, rows, &candidates));
    else if (lane->podium.places)
        TRY(select_group_candidates(cx, sorter, lane, rows, &candidates));
    if (!candidates.count || !sorter->end)
        return true;
    if (!lane->pending_arena)
        lane->pending_arena = TRY(scorp_arena_create(cx));
    // Runs that each keep to one tablet need no key for it.
    if (batch->tablet != lane->last_tablet) {
        if (lane->pending_count && lane->tablet_runs)
            TRY(make_run(cx, sorter, lane));
        lane->tablet_runs = 0;
    }
    if (!lane->pending_count)
        lane->first_tablet = batch->tablet;
    lane->last_tablet = batch->tablet;
    TRY(add_pending(cx, sorter, lane, rows, candidates.count < rows.count ? &candidates : NULL));
    // Runs grow with their number, so that a part still takes about a page from each.
    size_t run_bytes = MAX(RUN_BYTES, 2 * sorter->run_count * sorter->page_bytes);
    if (pending_bytes(lane) >= MIN(run_bytes, sorter->lane_bytes))
        return make_run(cx, sorter, lane);
    // A small limit is worth tracking closely: each row that the scan lets by can cost it a page.
    uint64_t slack = !lane->worst ? 0 : sorter->end <= 64 ? 1 : sorter->end / 2;
    if (lane->pending_count >= sorter->end && lane->pending_count - sorter->end >= slack)
        return keep_best(cx, sorter, lane);
    return true;
}

bool scorp_sorter_finish_lane(ScorpContext *cx, ScorpSorter *sorter, uint32_t lane_index) {
    ScorpSortLane *lane = &sorter->lanes[lane_index];
    if (lane->pending_count)
        TRY(make_run(cx, sorter, lane));
    release_pending(lane);
    release_groups(lane);
    return true;
}
