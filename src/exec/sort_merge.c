// The sorter's output side: from runs to parts.
#include "base/pool.h"
#include "exec/sort_runs.h"
#include "vector/scope.h"
#include "vector/serialize.h"

#include <stdlib.h>

enum { PART_BYTES = 4 << 20 };

// Where one part ends and the next begins: at a fence.
typedef struct Border {
    uint32_t fence, run;
    const uint32_t *pages_before; // for each run, the pages whose fences come before this one
    bool between_groups;          // it lies before all the rows of the fence's group
} Border;

// Rows that tie are in the order of their runs.
struct ScorpMerge {
    const ScorpSortRun *runs;
    uint32_t run_count;
    ScorpRows fences;            // sorted
    SCORP_ARRAY(Border) borders; // one more than there are parts; the outer two are at no fence
    size_t row_bytes;
    bool tablets_in_order; // so the order of the runs settles ties by itself
};
#define NO_FENCE UINT32_MAX

// The rows of one page that belong to a part.
typedef struct Stretch {
    const ScorpVector **keys; // of the whole page
    ScorpString rest;         // its columns that have not been read yet
    uint32_t first, end;
} Stretch;

typedef struct Part {
    const ScorpSorter *sorter;
    SCORP_ARRAY(Stretch) stretches;
    uint64_t rows_before, count;
    bool ignores_tablets;
} Part;

static size_t page_cost(const ScorpSortPage *page) {
    return page->extent.size + (size_t)page->count * SCORP_SORT_ROW_OVERHEAD;
}

static bool add_border(ScorpContext *cx, ScorpMerge *merge, Border border) {
    border.pages_before =
        TRY(scorp_copy(cx, border.pages_before, merge->run_count * sizeof(uint32_t)));
    PUSH(cx, merge->borders, border);
    return true;
}

static int compare_to_fence(const ScorpSorter *sorter, const ScorpMerge *merge, uint32_t key_count,
                            const ScorpVector *const *keys, uint32_t row, uint32_t fence) {
    int order = 0;
    for (uint32_t i = 0; !order && i < key_count; i++)
        order =
            scorp_compare_ordered(keys[i], row, merge->fences.columns[i], fence, sorter->orders[i]);
    return order;
}

// Walks the pages in the order of their fences. `owners` has the run of each.
static bool place_borders(ScorpContext *cx, const ScorpSorter *sorter, ScorpMerge *merge,
                          const uint32_t *owners) {
    size_t wanted = MAX(PART_BYTES, merge->run_count * sorter->page_bytes);
    size_t part_bytes = MIN(wanted, sorter->lane_bytes / 2), bytes = 0, total = 0;
    uint32_t *pages = NEW_ARRAY(cx, uint32_t, merge->run_count), fence = 0;
    uint64_t rows = 0, rows_surely_before = 0;
    uint32_t group_keys = sorter->spec.group_key_count;
    TRY(add_border(cx, merge, (Border){NO_FENCE, 0, pages, true}));
    for (; fence < merge->fences.count && rows_surely_before < sorter->end; fence++) {
        uint32_t run = owners[fence];
        if (bytes >= part_bytes) {
            bool new_group = compare_to_fence(sorter, merge, group_keys, merge->fences.columns,
                                              fence - 1, fence);
            if (new_group || !group_keys || bytes >= part_bytes + part_bytes / 2) {
                TRY(add_border(cx, merge, (Border){fence, run, pages, new_group}));
                bytes = 0;
            }
        }
        const ScorpSortPage *page = &merge->runs[run].pages.items[pages[run]];
        rows_surely_before += pages[run]++ ? page[-1].count : 0;
        rows += page->count;
        bytes += page_cost(page);
        total += page_cost(page);
    }
    merge->row_bytes = total / MAX(rows, 1);
    if (fence < merge->fences.count)
        return add_border(cx, merge, (Border){fence, owners[fence], pages});
    return add_border(cx, merge, (Border){NO_FENCE, 0, pages, true});
}

static const ScorpMerge *plan_merge(ScorpContext *cx, const ScorpSorter *sorter,
                                    const ScorpSortRun *runs, uint32_t run_count) {
    ScorpMerge *merge = NEW(cx, ScorpMerge);
    *merge = (ScorpMerge){runs, run_count, .tablets_in_order = true};
    for (uint32_t i = 1; i < run_count; i++)
        merge->tablets_in_order &= runs[i - 1].last_tablet <= runs[i].first_tablet;
    ScorpPieces fences = {0};
    uint32_t *offsets = NEW_ARRAY(cx, uint32_t, run_count + 1);
    for (uint32_t i = 0; i < run_count; i++) {
        FOR_EACH (piece, runs[i].fences)
            PUSH(cx, fences, *piece);
        offsets[i + 1] = offsets[i] + runs[i].pages.count;
    }
    ScorpSortRequest request = {scorp_sort_read_pieces, &fences, sorter->key_count,
                                sorter->key_count, .end = SCORP_NO_LIMIT};
    TRY(scorp_sort_columns(cx, sorter, &request, &merge->fences));
    const uint32_t *owners = TRY(scorp_scope_parents(cx, offsets, run_count));
    owners = TRY(scorp_gather(cx, sizeof *owners, owners, offsets[run_count], request.order));
    TRY(place_borders(cx, sorter, merge, owners));
    return merge;
}

static bool open_page(ScorpContext *cx, const ScorpSorter *sorter, const ScorpSortPage *page,
                      Stretch *out) {
    const char *bytes =
        page->bytes ? page->bytes : TRY(scorp_spill_read(cx, sorter->spill, page->extent));
    *out = (Stretch){NEW_ARRAY(cx, const ScorpVector *, sorter->key_count),
                     {bytes, page->extent.size},
                     0,
                     page->count};
    for (uint32_t i = 0; i < sorter->key_count; i++)
        out->keys[i] =
            TRY(scorp_vector_deserialize(cx, sorter->columns.items[i]->type, &out->rest));
    return true;
}

// How many rows of a page of `run` come before the border, given that its first does.
static uint32_t rows_before(const ScorpSorter *sorter, const ScorpMerge *merge,
                            const Border *border, uint32_t run, const ScorpVector *const *keys) {
    uint32_t low = 1, high = keys[0]->count;
    uint32_t key_count = border->between_groups ? sorter->spec.group_key_count : sorter->key_count;
    if (border->fence == NO_FENCE || (border->run == run && !border->between_groups))
        return high;
    while (low < high) {
        uint32_t middle = (low + high) / 2;
        int order = compare_to_fence(sorter, merge, key_count, keys, middle, border->fence);
        if (order ? order < 0 : !border->between_groups && run < border->run)
            low = middle + 1;
        else
            high = middle;
    }
    return high;
}

static bool add_stretches(ScorpContext *cx, const ScorpMerge *merge, const Border *from,
                          uint32_t run, Part *part) {
    const Border *to = from + 1;
    uint32_t begun = from->pages_before[run], end = to->pages_before[run];
    for (uint32_t i = MAX(begun, 1) - 1; i < end; i++) {
        const ScorpSortPage *page = &merge->runs[run].pages.items[i];
        Stretch stretch;
        TRY(open_page(cx, part->sorter, page, &stretch));
        if (i + 1 == begun) {
            stretch.first = rows_before(part->sorter, merge, from, run, stretch.keys);
            part->rows_before += page->first_row + stretch.first;
        }
        if (i + 1 == end)
            stretch.end = rows_before(part->sorter, merge, to, run, stretch.keys);
        if (stretch.first < stretch.end)
            PUSH(cx, part->stretches, stretch);
        part->count += stretch.end - stretch.first;
    }
    return true;
}

// Stretches are too short for the CPU to notice by itself that they are read in order.
static void prefetch_start(ScorpString bytes) {
    for (size_t at = 0; at < MIN(bytes.size, 512); at += 64)
        __builtin_prefetch(bytes.data + at);
}

static const ScorpVector *read_stretches(ScorpContext *cx, const void *data, uint32_t column) {
    const Part *part = data;
    const ScorpType *type = part->sorter->columns.items[column]->type;
    if (part->ignores_tablets && column == part->sorter->key_count - 1)
        return scorp_vector_null(cx, type, (uint32_t)part->count);
    const ScorpVector **pieces = NEW_ARRAY(cx, const ScorpVector *, part->stretches.count);
    for (uint32_t i = 0; i < part->stretches.count; i++) {
        Stretch *stretch = &part->stretches.items[i];
        if (i + 2 < part->stretches.count)
            prefetch_start(stretch[2].rest);
        const ScorpVector *whole = column < part->sorter->key_count
                                       ? stretch->keys[column]
                                       : TRY(scorp_vector_deserialize(cx, type, &stretch->rest));
        pieces[i] =
            TRY(scorp_vector_slice(cx, whole, stretch->first, stretch->end - stretch->first));
    }
    return scorp_vector_join(cx, type, pieces, part->stretches.count);
}

// Those of a part's rows that are from `first` up to the sorter's end in the whole merge.
static bool read_part(ScorpContext *cx, const ScorpSorter *sorter, const ScorpMerge *merge,
                      size_t index, uint64_t first, const bool *wanted, ScorpRows *out) {
    Part part = {sorter, .ignores_tablets = merge->tablets_in_order && wanted};
    for (uint32_t run = 0; run < merge->run_count; run++)
        TRY(add_stretches(cx, merge, &merge->borders.items[index], run, &part));
    *out = (ScorpRows){0};
    if (part.rows_before >= sorter->end || part.rows_before + part.count <= first)
        return true;
    ScorpSortRequest request = {read_stretches,
                                &part,
                                sorter->key_count,
                                sorter->columns.count,
                                wanted,
                                first - MIN(first, part.rows_before),
                                sorter->end - part.rows_before};
    return scorp_sort_columns(cx, sorter, &request, out);
}

bool scorp_sorter_read(ScorpContext *cx, const ScorpSorter *sorter, uint32_t part, ScorpRows *out) {
    TRY(read_part(cx, sorter, sorter->merge, part, sorter->spec.offset, sorter->is_output, out));
    const ScorpVector **outputs = NEW_ARRAY(cx, const ScorpVector *, sorter->spec.outputs.count);
    for (uint32_t i = 0; out->count && i < sorter->spec.outputs.count; i++)
        outputs[i] = out->columns[sorter->output_places[i]];
    out->columns = outputs;
    return true;
}

bool scorp_sorter_part_is_whole(const ScorpSorter *sorter, uint32_t part) {
    const Border *borders = sorter->merge->borders.items;
    return borders[part].between_groups && borders[part + 1].between_groups;
}

typedef struct Pass {
    ScorpSorter *sorter;
    const ScorpMerge *merge;
    ScorpSortRun *parts;
    ScorpSortLane *owners; // of the parts, for this pass only
} Pass;

static bool spill_part(ScorpContext *cx, void *data, uint32_t lane, size_t index) {
    Pass *pass = data;
    ScorpRows rows;
    TRY(read_part(cx, pass->sorter, pass->merge, index, 0, NULL, &rows));
    return !rows.count ||
           scorp_sort_store(cx, pass->sorter, &pass->owners[lane], rows,
                            rows.count * pass->merge->row_bytes, true, &pass->parts[index]);
}

// Merges runs into one in the spill file. cx->arena is for scratch, and *out lives in `home`.
static bool merge_runs(ScorpContext *cx, ScorpContext *home, ScorpSorter *sorter,
                       const ScorpSortRun *runs, uint32_t run_count, ScorpSortRun *out) {
    Pass pass = {sorter, TRY(plan_merge(cx, sorter, runs, run_count))};
    uint32_t part_count = pass.merge->borders.count - 1;
    pass.parts = NEW_ARRAY(cx, ScorpSortRun, part_count);
    pass.owners = NEW_ARRAY(cx, ScorpSortLane, sorter->spec.lanes);
    for (uint32_t i = 0; i < sorter->spec.lanes; i++)
        pass.owners[i].run_arena = TRY(scorp_arena_child(cx));
    TRY(scorp_parallel_for(cx, part_count, spill_part, &pass));
    out->first_tablet = runs[0].first_tablet;
    for (uint32_t i = 0; i < run_count; i++)
        out->last_tablet = MAX(out->last_tablet, runs[i].last_tablet);
    for (uint32_t i = 0; i < part_count; i++)
        out->pages.capacity += pass.parts[i].pages.count;
    out->pages.items = NEW_ARRAY(home, ScorpSortPage, out->pages.capacity);
    uint64_t rows = 0;
    ScorpPieces fences = {0};
    for (uint32_t i = 0; i < part_count; i++) {
        FOR_EACH (page, pass.parts[i].pages) {
            page->first_row = rows;
            rows += page->count;
            PUSH(home, out->pages, *page);
        }
        FOR_EACH (piece, pass.parts[i].fences)
            PUSH(cx, fences, *piece);
    }
    ScorpRows joined = {NEW_ARRAY(home, const ScorpVector *, sorter->key_count), out->pages.count};
    for (uint32_t k = 0; k < sorter->key_count; k++)
        joined.columns[k] =
            TRY(scorp_vector_copy(home, TRY(scorp_sort_read_pieces(cx, &fences, k))));
    PUSH(home, out->fences, joined);
    return true;
}

// How many of the runs one part can have a page of in memory at once; at least two.
static uint32_t widest_merge(const ScorpSorter *sorter, const ScorpSortRun *runs, uint32_t count) {
    size_t bytes = 0;
    for (uint32_t i = 0; i < count; i++) {
        size_t total = 0;
        FOR_EACH (page, runs[i].pages)
            total += page->bytes ? 0 : page_cost(page);
        bytes += total / runs[i].pages.count;
        if (i >= 2 && bytes > sorter->lane_bytes)
            return i;
    }
    return count;
}

static bool spill_resident_pages(ScorpContext *cx, ScorpSorter *sorter, ScorpSortRuns runs) {
    FOR_EACH (run, runs)
        FOR_EACH (page, run->pages) {
            TRY(!page->bytes || scorp_spill_write(cx, sorter->spill, page->bytes, page->extent.size,
                                                  &page->extent));
            page->bytes = NULL;
        }
    for (ScorpSortLane *lane = sorter->lanes; lane < sorter->lanes + sorter->spec.lanes; lane++) {
        scorp_arena_destroy(lane->page_arena);
        lane->page_arena = NULL;
    }
    return true;
}

// Merges neighbours, and no more of them than it takes, until all runs can be merged at once.
static bool reduce_runs(ScorpContext *cx, ScorpSorter *sorter, ScorpSortRuns *runs) {
    ScorpContext *scratch = IN_ARENA(cx, TRY(scorp_arena_child(cx)));
    if (widest_merge(sorter, runs->items, runs->count) < runs->count)
        TRY(spill_resident_pages(cx, sorter, *runs)); // the merges have more use for the memory
    for (uint32_t at = 0, width;
         (width = widest_merge(sorter, runs->items, runs->count)) < runs->count; at++) {
        at = at + 1 < runs->count ? at : 0;
        ScorpSortRun *first = runs->items + at, merged = {0};
        uint32_t count =
            widest_merge(sorter, first, MIN(runs->count - at, runs->count - width + 1));
        TRY(merge_runs(scratch, cx, sorter, first, count, &merged));
        scorp_arena_reset(scratch->arena);
        *first = merged;
        memmove(first + 1, first + count, (runs->count - at - count) * sizeof *first);
        runs->count -= count - 1;
    }
    return true;
}

// A tablet belongs to one lane, so this keeps each lane's runs in their order.
static int compare_runs(const void *left, const void *right) {
    const ScorpSortRun *a = left, *b = right;
    if (a->first_tablet != b->first_tablet)
        return a->first_tablet < b->first_tablet ? -1 : 1;
    return (a->number > b->number) - (a->number < b->number);
}

bool scorp_sorter_finish(ScorpContext *cx, ScorpSorter *sorter, uint32_t *part_count) {
    ScorpSortRuns runs = {0};
    for (uint32_t i = 0; i < sorter->spec.lanes; i++)
        FOR_EACH (run, sorter->lanes[i].runs)
            PUSH(cx, runs, *run);
    *part_count = 0;
    if (!runs.count)
        return true;
    qsort(runs.items, runs.count, sizeof *runs.items, compare_runs);
    TRY(reduce_runs(cx, sorter, &runs));
    sorter->merge = TRY(plan_merge(cx, sorter, runs.items, runs.count));
    *part_count = sorter->merge->borders.count - 1;
    return true;
}
