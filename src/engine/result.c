// Results: an ordered stream of Arrow arrays, which the lanes make.
#include "base/stack.h"
#include "engine/activity.h"
#include "exec/ordered.h"
#include "function/cast.h"
#include "vector/arrow.h"

#include <errno.h>

struct ScorpResult {
    atomic_uint references;
    ScorpTask *task;
    const char **type_names;
    const ScorpType *record;    // after rendering
    ScorpArena *operator_arena; // freed as soon as the rows have ended
    ScorpExporter **exporters;  // by lane
    ScorpOrdered *stream;       // absent once it has ended
    SCORP_ARRAY(void *) held;   // arrays that were made before the result was handed out
    uint32_t held_given;
    int64_t rows_given;
    ScorpError error;
};

static void release_array(void *data) {
    struct ArrowArray *array = data;
    array->release(array);
    scorp_block_free(array);
}

// Arrow has no VARIANT, so each becomes JSON.
static const ScorpType *exported_type(ScorpContext *cx, const ScorpType *type) {
    if (!type->field_count)
        return type->kind == SCORP_VARIANT ? scorp_type(SCORP_JSON) : type;
    ScorpField *fields = TRY(scorp_copy(cx, type->fields, type->field_count * sizeof *fields));
    for (uint32_t i = 0; i < type->field_count; i++)
        fields[i].type = TRY(exported_type(cx, fields[i].type));
    ScorpType *exported = TRY(scorp_copy(cx, type, sizeof *type));
    exported->fields = fields;
    return exported;
}

static bool make_array(ScorpContext *cx, void *maker, uint32_t lane, const ScorpBatch *batch,
                       ScorpItem *out) {
    const ScorpResult *result = maker;
    const ScorpColumns *columns = &result->task->plan->columns;
    const ScorpVector **vectors = TRY(scorp_batch_vectors(cx, batch, columns));
    for (uint32_t i = 0; i < columns->count; i++)
        vectors[i] = TRY(scorp_cast(cx, vectors[i], result->record->fields[i].type, false));
    struct ArrowArray *array = TRY(scorp_block_alloc(cx, sizeof *array));
    size_t bytes;
    if (!scorp_arrow_export_batch(cx, result->exporters[lane], vectors, columns->count,
                                  batch->count, array, &bytes)) {
        scorp_block_free(array);
        return false;
    }
    *out = (ScorpItem){array, bytes};
    return true;
}

static void release_held(void *data) {
    ScorpResult *result = data;
    while (result->held_given < result->held.count)
        release_array(result->held.items[result->held_given++]);
}

static bool hold_next(ScorpContext *cx, ScorpResult *result) {
    void *array;
    PUSH(cx, result->held, NULL); // room first, so that no array is lost
    result->held.count--;
    TRY(scorp_ordered_next(cx, result->stream, &array));
    if (array)
        result->held.items[result->held.count++] = array;
    else
        result->stream = NULL;
    return true;
}

static bool start(ScorpContext *cx, ScorpTask *task, void *data) {
    (void)data;
    const ScorpQueryPlan *plan = task->plan;
    ScorpResult *result = NEW(cx, ScorpResult);
    *result = (ScorpResult){1, task, NEW_ARRAY(cx, const char *, plan->columns.count),
                            .error.position = -1};
    ScorpField *fields = NEW_ARRAY(cx, ScorpField, plan->columns.count);
    for (uint32_t i = 0; i < plan->columns.count; i++) {
        fields[i] = (ScorpField){plan->type->fields[i].name,
                                 TRY(exported_type(cx, plan->columns.items[i]->type))};
        result->type_names[i] = TRY(scorp_type_spelling(cx, plan->type->fields[i].type));
    }
    result->record = TRY(scorp_type_struct(cx, fields, plan->columns.count));
    TRY(scorp_defer(cx, release_held, result));
    result->operator_arena = TRY(scorp_arena_child(cx));
    if (task->only_describes) {
        task->result = result;
        return true;
    }

    ScorpContext *running = IN_ARENA(cx, result->operator_arena);
    ScorpOperator *root = TRY(scorp_task_prepare(running, task));
    result->exporters = NEW_ARRAY(running, ScorpExporter *, root->lanes);
    for (uint32_t lane = 0; lane < root->lanes; lane++)
        result->exporters[lane] = TRY(scorp_exporter_create(running));
    ScorpOrderedSpec spec = {make_array, result, release_array, .joined = &plan->columns};
    result->stream = TRY(scorp_ordered_start(running, root, spec));
    bool holds_all = task->on_guess && !scorp_plan_reads_while_preparing(plan->root);
    do
        TRY(hold_next(cx, result));
    while (holds_all && result->stream);
    task->result = result;
    return true;
}

bool scorp_open_result(ScorpTask *task, const ScorpAstQuery *query) {
    TRY(scorp_run_query(task, query, task->rendering, SCORP_OUTPUT_STREAMED, start, NULL));
    task->connection->references++;
    return true;
}

size_t scorp_result_column_count(const ScorpResult *result) {
    return result->record->field_count;
}

const char *scorp_result_column_name(const ScorpResult *result, size_t column) {
    return column < result->record->field_count ? result->record->fields[column].name : NULL;
}

const char *scorp_result_column_type(const ScorpResult *result, size_t column) {
    return column < result->record->field_count ? result->type_names[column] : NULL;
}

const ScorpError *scorp_result_error(const ScorpResult *result) {
    return &result->error;
}

static void stop_operators(ScorpResult *result) {
    result->stream = NULL;
    scorp_arena_reset(result->operator_arena);
    scorp_activity_end(result->task->activity, result->error.status ? &result->error : NULL,
                       result->rows_given);
    result->task->activity = NULL;
}

void scorp_result_close(ScorpResult *result) {
    if (!result || --result->references)
        return;
    ScorpTask *task = result->task;
    ScorpConnection *connection = task->connection;
    stop_operators(result);
    if (result->error.status == SCORP_OK && scorp_publish_rejects(task))
        scorp_task_retire(task);
    else
        scorp_task_destroy(task);
    scorp_disconnect(connection);
}

// Ends the result with the task's error, unless it has failed before, and gives the errno value.
static int fail(ScorpResult *result) {
    if (result->error.status == SCORP_OK) {
        result->error = result->task->error;
        if (result->task->is_prepared)
            result->error.position = -1;
    }
    stop_operators(result);
    switch (result->error.status) {
    case SCORP_ERR_MEMORY:
        return ENOMEM;
    case SCORP_ERR_IO:
        return EIO;
    case SCORP_ERR_CANCELLED:
        return ECANCELED;
    default:
        return EINVAL;
    }
}

static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *out) {
    ScorpResult *result = stream->private_data;
    ScorpContext *cx = &result->task->cx;
    ScorpArena *scratch = scorp_arena_create(cx);
    bool exported =
        scratch && scorp_arrow_export_schema(IN_ARENA(cx, scratch), result->record, out);
    scorp_arena_destroy(scratch);
    return exported ? 0 : fail(result);
}

typedef struct Pull {
    ScorpResult *result;
    void **array;
    bool succeeded;
} Pull;

static void *pull_array(void *data) {
    Pull *pull = data;
    pull->succeeded =
        scorp_ordered_next(&pull->result->task->cx, pull->result->stream, pull->array);
    return NULL;
}

static bool next_array(ScorpContext *cx, ScorpResult *result, void **array) {
    bool has_held = result->held_given < result->held.count;
    if (!has_held && !result->stream)
        return true;
    TRY(scorp_keep_going(cx));
    Pull pull = {result, array};
    if (!has_held)
        return scorp_with_ample_stack(pull_array, &pull, cx->err) && pull.succeeded;
    *array = result->held.items[result->held_given++];
    return true;
}

static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *out) {
    ScorpResult *result = stream->private_data;
    void *array = NULL;
    if (result->error.status != SCORP_OK || !next_array(&result->task->cx, result, &array))
        return fail(result);
    *out = array ? *(struct ArrowArray *)array : (struct ArrowArray){0};
    scorp_block_free(array);
    result->rows_given += out->length;
    if (array)
        return 0;
    stop_operators(result);
    return scorp_publish_rejects(result->task) ? 0 : fail(result);
}

static const char *get_last_error(struct ArrowArrayStream *stream) {
    const ScorpResult *result = stream->private_data;
    return result->error.status == SCORP_OK ? NULL : result->error.message;
}

static void release_stream(struct ArrowArrayStream *stream) {
    stream->release = NULL;
    scorp_result_close(stream->private_data);
}

void scorp_result_stream(ScorpResult *result, struct ArrowArrayStream *out) {
    result->references++;
    *out = (struct ArrowArrayStream){get_schema, get_next, get_last_error, release_stream, result};
}
