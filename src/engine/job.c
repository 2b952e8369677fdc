// A job is a run of 64-bit numbers, and of byte strings that each follow their size.
#include "engine/job.h"

#include "base/hash.h"
#include "exec/parcel.h"
#include "function/foreign.h"
#include "io/access.h"
#include "io/file.h"
#include "sql/parser.h"
#include "table/delta/source.h"
#include "vector/serialize.h"

enum { JOB_SUBJECT = 1, MODIFIED = 2 }; // where a local file's version has its mtime
typedef enum Answer { ANSWER_VIEW, ANSWER_FILES, ANSWER_TABLE, ANSWER_ROWS } Answer;

// The same on every machine, where a file's identity is not.
static bool stamp_file(ScorpContext *cx, const char *path, uint64_t *out) {
    ScorpFileIdentity identity;
    TRY(scorp_file_identify(cx, path, &identity));
    if (!scorp_is_url(path))
        identity = (ScorpFileIdentity){identity.size, {identity.version[MODIFIED]}};
    *out = scorp_hash_bytes(&identity, sizeof identity);
    return true;
}

static bool describe_tree(ScorpContext *cx, const ScorpPlan *plan, ScorpBuffer *out) {
    TRY(scorp_buffer_format(cx, out, "%s(", TRY(scorp_plan_describe(cx, plan))));
    FOR_EACH (column, plan->outputs)
        TRY(scorp_buffer_format(cx, out, "%s,", TRY(scorp_type_spelling(cx, (*column)->type))));
    for (uint32_t i = 0; plan->kind == SCORP_PLAN_SCAN && i < plan->scan.reads.count; i++)
        TRY(scorp_buffer_format(cx, out, "%s,",
                                TRY(scorp_type_spelling(cx, plan->scan.reads.items[i].type))));
    FOR_EACH (input, plan->inputs)
        TRY(describe_tree(cx, *input, out));
    return scorp_buffer_format(cx, out, ")");
}

bool scorp_part_fingerprint(ScorpContext *cx, const ScorpPlanPart *part) {
    ScorpBuffer text = {0};
    TRY(describe_tree(cx, part->gather, &text));
    part->gather->gather.fingerprint = scorp_hash_bytes(text.data, text.size);
    if (part->merge)
        part->merge->inputs.items[0]->gather.fingerprint = part->gather->gather.fingerprint;
    return true;
}

// ---- Writing

typedef struct Recorder {
    ScorpEnvironment base;
    ScorpTask *task;
    ScorpContext *cx;
    ScorpBuffer *out;
    struct Copy {
        const struct Copy *next;
        const ScorpSource *original;
        const ScorpChunk *last;
    } const *copies; // a stream can be read only once
} Recorder;

static bool put_number(Recorder *to, uint64_t number) {
    return scorp_buffer_append(to->cx, to->out, &number, sizeof number);
}

static bool put_bytes(Recorder *to, ScorpString bytes) {
    return put_number(to, bytes.size) &&
           scorp_buffer_append(to->cx, to->out, bytes.data, bytes.size);
}

static bool put_text(Recorder *to, const char *text) {
    return put_bytes(to, scorp_string(text ?: ""));
}

static bool put_type(Recorder *to, const ScorpType *type) {
    TRY(put_number(to, type->kind) && put_number(to, type->precision) &&
        put_number(to, type->scale) && put_number(to, type->field_count));
    for (uint32_t i = 0; i < type->field_count; i++)
        TRY(put_text(to, type->fields[i].name) && put_type(to, type->fields[i].type));
    return true;
}

static bool put_vector(Recorder *to, const ScorpVector *vector) {
    ScorpBuffer bytes = {0};
    return scorp_vector_serialize(to->cx, vector, &bytes) &&
           put_bytes(to, (ScorpString){bytes.data, bytes.size});
}

static bool copy_rows(ScorpContext *cx, ScorpSource *source, const ScorpChunk **last) {
    uint32_t width = source->type->field_count, *steps = NEW_ARRAY(cx, uint32_t, width);
    ScorpScanColumn *columns = NEW_ARRAY(cx, ScorpScanColumn, width);
    for (uint32_t i = 0; i < width; steps[i] = i, i++)
        columns[i] =
            (ScorpScanColumn){{&steps[i], 1}, source->type->fields[i].type, &scorp_need_whole};
    ScorpScanRequest *request = NEW(cx, ScorpScanRequest);
    *request = (ScorpScanRequest){columns, width};
    ScorpReader *reader =
        TRY(source->ops->open_reader(cx, TRY(source->ops->scan(cx, source, request))));
    ScorpContext *batch = IN_ARENA(cx, TRY(scorp_arena_child(cx)));
    for (; TRY(source->ops->advance(batch, reader, NULL)) && !reader->done;
         scorp_arena_reset(batch->arena)) {
        ScorpChunk chunk = {(ScorpChunk *)*last, NEW_ARRAY(cx, const ScorpVector *, width),
                            reader->count};
        for (uint32_t i = 0; chunk.count && i < width; i++)
            chunk.columns[i] =
                TRY(scorp_vector_copy(cx, TRY(source->ops->read(batch, reader, i, NULL))));
        if (chunk.count)
            *last = TRY(scorp_copy(cx, &chunk, sizeof chunk));
    }
    return true;
}

// A table that only the root has travels with the job.
static ScorpSource *put_rows(Recorder *to, ScorpSource *source) {
    ScorpContext *cx = to->cx;
    const struct Copy *copy = to->copies;
    while (copy && copy->original != source)
        copy = copy->next;
    if (!copy) {
        struct Copy made = {to->copies, source};
        TRY(copy_rows(cx, source, &made.last));
        copy = to->copies = TRY(scorp_copy(cx, &made, sizeof made));
    }
    ScorpChunks chunks = {0};
    TRY(scorp_chunks_list(cx, copy->last, &chunks));
    TRY(put_number(to, ANSWER_ROWS) && put_text(to, source->name) && put_type(to, source->type) &&
        put_number(to, chunks.count));
    FOR_EACH (chunk, chunks)
        for (uint32_t i = 0; i < source->type->field_count; i++)
            TRY(put_vector(to, (*chunk)->columns[i]));
    return scorp_chunks_source(cx, source->name, source->type, copy->last);
}

static ScorpSource *put_source(Recorder *to, ScorpSource *source) {
    if (!source->ops->list_files)
        return put_rows(to, source);
    ScorpInventory inventory = {0};
    TRY(source->ops->list_files(to->cx, source, NULL, &inventory));
    if (inventory.table) {
        TRY(put_number(to, ANSWER_TABLE) && put_text(to, source->name) &&
            put_text(to, inventory.table) && put_number(to, (uint64_t)inventory.version));
        return source;
    }
    TRY(put_number(to, ANSWER_FILES) && put_number(to, inventory.found.count));
    FOR_EACH (file, inventory.found) {
        uint64_t stamp;
        TRY(stamp_file(to->cx, file->path, &stamp) && put_text(to, file->path) &&
            put_number(to, file->root_size) && put_number(to, file->in_folder) &&
            put_number(to, stamp));
    }
    return source;
}

static bool record_name(ScorpContext *cx, ScorpEnvironment *self, const char *name,
                        ScorpCatalogEntry *out, ScorpNearest *nearest) {
    Recorder *to = (Recorder *)self;
    ScorpEnvironment *world = &to->task->environment;
    TRY(world->find(cx, world, name, out, nearest));
    if (out->table)
        return (out->table = put_source(to, out->table));
    TRY(put_number(to, ANSWER_VIEW) && put_bytes(to, out->view_sql) &&
        put_number(to, out->view_columns.count));
    FOR_EACH (column, out->view_columns)
        TRY(put_text(to, *column));
    return true;
}

static ScorpSource *record_files(ScorpContext *cx, ScorpEnvironment *self,
                                 const ScorpNames *patterns, const ScorpFormat *format,
                                 const ScorpOptions *options) {
    ScorpEnvironment *world = &((Recorder *)self)->task->environment;
    return put_source((Recorder *)self,
                      TRY(world->open_files(cx, world, patterns, format, options)));
}

static ScorpSource *record_past(ScorpContext *cx, ScorpEnvironment *self,
                                const ScorpAstTable *table, const ScorpVector *as_of) {
    ScorpEnvironment *world = &((Recorder *)self)->task->environment;
    return put_source((Recorder *)self, TRY(world->open_past(cx, world, table, as_of)));
}

ScorpQueryPlan *scorp_job_record(ScorpTask *task, ScorpRendering rendering, ScorpBuffer *out) {
    ScorpContext *cx = &task->cx;
    const ScorpRun *run = &task->run;
    Recorder to = {task->environment, task, cx, out};
    to.base.find = record_name;
    to.base.open_files = record_files;
    to.base.open_past = record_past;
    ScorpString sql = {task->sql.data, task->statement->text_end};
    TRY(scorp_envelope_begin(cx, out) && put_bytes(&to, sql) &&
        put_number(&to, task->statement->text_start) && put_number(&to, rendering) &&
        put_text(&to, run->time_zone) && put_number(&to, run->integer_division) &&
        put_number(&to, (uint64_t)run->started_micros) && put_number(&to, to.base.parameter_count));
    for (uint32_t i = 0; i < to.base.parameter_count; i++) {
        const ScorpParameterValue *parameter = &to.base.parameters[i];
        TRY(put_number(&to, parameter->literal) && put_type(&to, parameter->value->type) &&
            put_vector(&to, parameter->value));
    }
    size_t answers_at = out->size;
    TRY(put_number(&to, 0));
    ScorpQueryPlan *plan =
        TRY(scorp_plan_query(cx, &to.base, task->sql, task->statement->query, rendering));
    uint64_t answers_size = out->size - answers_at - sizeof answers_size;
    memcpy(out->data + answers_at, &answers_size, sizeof answers_size);
    return plan;
}

bool scorp_job_finish(ScorpContext *cx, ScorpBuffer start, uint32_t index,
                      const ScorpPlanPart *part, ScorpTablets tablets, ScorpBytes *out) {
    ScorpBuffer job = {0};
    Recorder to = {.cx = cx, .out = &job};
    TRY(scorp_buffer_append(cx, &job, start.data, start.size) && put_number(&to, index) &&
        put_number(&to, part->gather->gather.fingerprint));
    FOR_EACH (tablet, tablets)
        TRY(tablet->piece || (put_text(&to, tablet->path) && put_number(&to, tablet->file) &&
                              put_number(&to, tablet->piece_count)));
    *out = scorp_envelope_seal(job, JOB_SUBJECT);
    return true;
}

// ---- Reading

struct ScorpReplay {
    ScorpEnvironment base;
    ScorpTask *task;
    ScorpString rest, answers;
    uint64_t part, fingerprint;
};

static bool damaged(ScorpReplay *from) {
    FAIL(&from->task->cx, SCORP_ERR_FORMAT, "the job does not fit its query");
}

// Past the end there are zeros, and no bytes.
static uint64_t take_number(ScorpReplay *from) {
    uint64_t number = 0;
    size_t size = MIN(sizeof number, from->rest.size);
    memcpy(&number, from->rest.data, size);
    from->rest = (ScorpString){from->rest.data + size, from->rest.size - size};
    return number;
}

static uint32_t take_count(ScorpReplay *from) {
    uint64_t count = take_number(from);
    return (uint32_t)MIN(count, from->rest.size);
}

static ScorpString take_bytes(ScorpReplay *from) {
    uint64_t size = take_number(from);
    ScorpString bytes = {from->rest.data, MIN(size, from->rest.size)};
    from->rest = (ScorpString){bytes.data + bytes.size, from->rest.size - bytes.size};
    return bytes;
}

static const char *take_text(ScorpReplay *from) {
    ScorpString bytes = take_bytes(from);
    return scorp_copy(&from->task->cx, bytes.data, bytes.size);
}

static const ScorpType *take_type(ScorpReplay *from, uint32_t depth) {
    ScorpContext *cx = &from->task->cx;
    uint64_t kind = take_number(from), precision = take_number(from), scale = take_number(from);
    uint32_t count = take_count(from);
    TRY((kind && kind < SCORP_ANY && scale <= precision && precision <= SCORP_MAX_DECIMAL_DIGITS &&
         depth <= SCORP_MAX_TYPE_DEPTH && (kind <= SCORP_STRUCT || count == 1)) ||
        damaged(from));
    ScorpField *fields = NEW_ARRAY(cx, ScorpField, count);
    for (uint32_t i = 0; i < count; i++) {
        fields[i].name = TRY(take_text(from));
        fields[i].type = TRY(take_type(from, depth + 1));
    }
    switch (kind) {
    case SCORP_DECIMAL:
        return scorp_type_decimal((uint32_t)precision, (uint32_t)scale);
    case SCORP_STRUCT:
        return scorp_type_struct(cx, fields, count);
    case SCORP_LIST:
        return scorp_type_list(cx, fields->type);
    case SCORP_MAP:
        TRY(fields->type->field_count == 2 || damaged(from));
        return scorp_type_map(cx, fields->type->fields[0].type, fields->type->fields[1].type);
    default:
        return scorp_type((ScorpKind)kind);
    }
}

static const ScorpVector *take_vector(ScorpReplay *from, const ScorpType *type) {
    ScorpString bytes = take_bytes(from);
    bytes.data = TRY(scorp_copy(&from->task->cx, bytes.data, bytes.size)); // aligned
    const ScorpVector *vector = TRY(scorp_vector_deserialize(&from->task->cx, type, &bytes));
    return scorp_foreign_values(&from->task->cx, vector) ? vector : NULL;
}

static ScorpSource *take_rows(ScorpReplay *from) {
    ScorpContext *cx = &from->task->cx;
    const char *name = TRY(take_text(from));
    const ScorpType *type = TRY(take_type(from, 0));
    TRY(type->kind == SCORP_STRUCT || damaged(from));
    ScorpChunk *last = NULL;
    for (uint32_t left = take_count(from); left; left--) {
        ScorpChunk chunk = {last, NEW_ARRAY(cx, const ScorpVector *, type->field_count)};
        for (uint32_t i = 0; i < type->field_count; i++) {
            chunk.count = (chunk.columns[i] = TRY(take_vector(from, type->fields[i].type)))->count;
            TRY(chunk.count == chunk.columns[0]->count || damaged(from));
        }
        last = TRY(scorp_copy(cx, &chunk, sizeof chunk));
    }
    return scorp_chunks_source(cx, name, type, last);
}

static ScorpSource *take_source(ScorpReplay *from, uint64_t answer) {
    ScorpContext *cx = &from->task->cx;
    if (answer == ANSWER_ROWS)
        return take_rows(from);
    TRY(answer == ANSWER_TABLE || damaged(from));
    const char *name = TRY(take_text(from)), *path = TRY(take_text(from));
    return scorp_delta_source(cx, TRY(scorp_delta_snapshot(cx, path, (int64_t)take_number(from))),
                              name, (ScorpRowFilter){0});
}

static bool replay_name(ScorpContext *cx, ScorpEnvironment *self, const char *name,
                        ScorpCatalogEntry *out, ScorpNearest *nearest) {
    (void)name, (void)nearest;
    ScorpReplay *from = (ScorpReplay *)self;
    uint64_t answer = take_number(from);
    *out = (ScorpCatalogEntry){0};
    if (answer != ANSWER_VIEW)
        return (out->table = take_source(from, answer));
    out->view_sql = scorp_string(TRY(take_text(from)));
    for (uint32_t left = take_count(from); left; left--)
        PUSH(cx, out->view_columns, TRY(take_text(from)));
    return true;
}

static ScorpSource *replay_files(ScorpContext *cx, ScorpEnvironment *self,
                                 const ScorpNames *patterns, const ScorpFormat *format,
                                 const ScorpOptions *options) {
    ScorpReplay *from = (ScorpReplay *)self;
    uint64_t answer = take_number(from);
    if (answer != ANSWER_FILES)
        return take_source(from, answer);
    ScorpOptions pinned = options ? *options : (ScorpOptions){0};
    SCORP_ARRAY(uint64_t) stamps = {0};
    for (uint32_t left = take_count(from); left; left--) {
        ScorpFoundFile file = {TRY(take_text(from))};
        uint64_t root_size = take_number(from);
        file.root_size = (uint32_t)MIN(root_size, strlen(file.path));
        file.in_folder = take_number(from);
        PUSH(cx, pinned.files, file);
        PUSH(cx, stamps, take_number(from));
    }
    ScorpEnvironment *world = &from->task->environment;
    ScorpSource *source = TRY(world->open_files(cx, world, patterns, format, &pinned));
    for (uint32_t i = 0; i < stamps.count; i++) {
        uint64_t stamp;
        TRY(stamp_file(cx, pinned.files.items[i].path, &stamp));
        TRY(stamp == stamps.items[i] || scorp_file_changed(cx, pinned.files.items[i].path));
    }
    return source;
}

static ScorpSource *replay_past(ScorpContext *cx, ScorpEnvironment *self,
                                const ScorpAstTable *table, const ScorpVector *as_of) {
    (void)cx, (void)table, (void)as_of;
    return take_source((ScorpReplay *)self, take_number((ScorpReplay *)self));
}

static bool take_query(ScorpReplay *from) {
    ScorpTask *task = from->task;
    ScorpContext *cx = &task->cx;
    task->sql = take_bytes(from);
    uint64_t start = take_number(from);
    task->statement =
        TRY(scorp_parse_statement(cx, task->sql, &(size_t){MIN(start, task->sql.size)}));
    task->rendering = (ScorpRendering)take_number(from);
    task->run.time_zone = TRY(take_text(from));
    task->run.integer_division = take_number(from);
    task->run.started_micros = (int64_t)take_number(from);
    from->base.parameter_count = take_count(from);
    ScorpParameterValue *parameters =
        NEW_ARRAY(cx, ScorpParameterValue, from->base.parameter_count);
    for (uint32_t i = 0; i < from->base.parameter_count; i++) {
        parameters[i].literal = take_number(from);
        parameters[i].value = TRY(take_vector(from, TRY(take_type(from, 0))));
        TRY(parameters[i].value->count || damaged(from));
    }
    from->base.parameters = parameters;
    return task->statement->kind == SCORP_STATEMENT_QUERY || damaged(from);
}

ScorpReplay *scorp_job_open(ScorpTask *task, ScorpBytes job, ScorpTablets *tablets) {
    ScorpContext *cx = &task->cx;
    ScorpReplay *from = NEW(cx, ScorpReplay);
    *from = (ScorpReplay){{replay_name, replay_files, replay_past}, task};
    TRY(scorp_envelope_open(cx, job, JOB_SUBJECT, &from->rest) && take_query(from));
    from->answers = take_bytes(from);
    from->part = take_number(from);
    from->fingerprint = take_number(from);
    while (from->rest.size) {
        ScorpTablet tablet = {TRY(take_text(from))};
        tablet.file = (uint32_t)take_number(from);
        for (tablet.piece_count = (uint32_t)take_number(from); tablet.piece < tablet.piece_count;
             tablet.piece++)
            PUSH(cx, *tablets, tablet);
    }
    return from;
}

ScorpQueryPlan *scorp_job_replay(ScorpReplay *replay, ScorpPlanPart *out) {
    ScorpTask *task = replay->task;
    ScorpContext *cx = &task->cx;
    ScorpPlanParts parts = {0};
    replay->rest = replay->answers;
    ScorpQueryPlan *plan = TRY(
        scorp_plan_query(cx, &replay->base, task->sql, task->statement->query, task->rendering));
    TRY(scorp_plan_split(cx, plan, &parts));
    if (replay->part < parts.count) {
        *out = parts.items[replay->part];
        TRY(scorp_part_fingerprint(cx, out));
        if (out->gather->gather.fingerprint == replay->fingerprint)
            return plan;
    }
    FAIL(cx, SCORP_ERR_IO,
         "a node of the cluster sees other types or sizes of the tables than the root");
}
