// read_text and read_blob: a record for each file.
#include "base/utf8.h"
#include "format/options.h"
#include "io/file.h"

enum { FILENAME, CONTENT, SIZE, LAST_MODIFIED };

typedef struct Source {
    ScorpSource base;
    const ScorpNames *files;
} Source;

typedef struct Scan {
    ScorpScan base;
    const ScorpScanRequest *request;
    atomic_uint_fast64_t next_file;
} Scan;

static ScorpScan *start_scan(ScorpContext *cx, ScorpSource *source,
                             const ScorpScanRequest *request) {
    Scan *scan = NEW(cx, Scan);
    scan->base.source = source;
    scan->base.useful_lanes = ((Source *)source)->files->count;
    scan->request = request;
    return &scan->base;
}

static bool advance(ScorpContext *cx, ScorpReader *reader, const ScorpBound *bound) {
    (void)cx, (void)bound;
    Scan *scan = (Scan *)reader->scan;
    uint64_t file = scan->next_file++;
    reader->tablet = reader->file = (uint32_t)file;
    reader->done = file >= ((Source *)scan->base.source)->files->count;
    reader->count = !reader->done && (!scan->request->files || scan->request->files[file]);
    return true;
}

static bool load(ScorpContext *cx, const char *path, bool is_text, ScorpString *out) {
    const ScorpFile *file = TRY(scorp_file_open_in_arena(cx, path, NULL));
    if ((out->size = file->identity.size) > INT32_MAX)
        FAIL(cx, SCORP_ERR_LIMIT, "\"%s\" is larger than 2 GB, the limit for one value", path);
    out->data = TRY(scorp_file_load(cx, file, 0, out->size));
    if (!is_text || scorp_utf8_valid(*out))
        return true;
    scorp_error_set(cx->err, SCORP_ERR_FORMAT, -1, "\"%s\" is not UTF-8 text", path);
    FAIL_WITH_HINT(cx, "read_blob gives its bytes.");
}

static const ScorpVector *read_column(ScorpContext *cx, ScorpReader *reader, uint32_t index,
                                      const ScorpSelection *selection) {
    const ScorpScanColumn *column = &((Scan *)reader->scan)->request->columns[index];
    const char *path = ((Source *)reader->scan->source)->files->items[reader->file];
    uint32_t count = selection ? selection->count : reader->count, field = column->path.steps[0];
    if (!count || (field == LAST_MODIFIED && strstr(path, "://")))
        return scorp_vector_null(cx, column->type, count);
    ScorpVector *value = TRY(scorp_vector_new(cx, column->type, 1));
    ScorpFileIdentity identity;
    if (field == FILENAME) {
        value->strings[0] = (ScorpString){TRY(scorp_copy(cx, path, strlen(path))), strlen(path)};
    } else if (field == CONTENT) {
        TRY(load(cx, path, column->type->kind == SCORP_TEXT, value->strings));
    } else {
        TRY(scorp_file_identify(cx, path, &identity));
        *(int64_t *)value->values =
            field == SIZE ? (int64_t)identity.size : (int64_t)identity.version[2] / 1000;
    }
    return value;
}

static ScorpSource *open_files(ScorpContext *cx, const ScorpNames *files,
                               const ScorpOptions *options, const char *owner, ScorpKind content) {
    static const ScorpSourceOps ops = {.format = "whole files",
                                       .scan = start_scan,
                                       .open_reader = scorp_open_plain_reader,
                                       .advance = advance,
                                       .read = read_column,
                                       .columnar = true};
    TRY(scorp_options_check(cx, options, owner, ""));
    ScorpField fields[] = {{"filename", scorp_type(SCORP_TEXT)},
                           {"content", scorp_type(content)},
                           {"size", scorp_type(SCORP_I64)},
                           {"last_modified", scorp_type(SCORP_TIMESTAMPTZ)}};
    const ScorpType *type = TRY(scorp_type_struct(cx, fields, COUNT_OF(fields)));
    Source *source = NEW(cx, Source);
    *source = (Source){{&ops, files->items[0], type, .estimated_rows = files->count}, files};
    return &source->base;
}

static ScorpSource *open_text(ScorpContext *cx, const ScorpNames *files,
                              const ScorpOptions *options) {
    return open_files(cx, files, options, "read_text", SCORP_TEXT);
}

static ScorpSource *open_blob(ScorpContext *cx, const ScorpNames *files,
                              const ScorpOptions *options) {
    return open_files(cx, files, options, "read_blob", SCORP_BLOB);
}

const ScorpFormat scorp_text_format = {"text", "", open_text},
                  scorp_blob_format = {"blob", "", open_blob};
