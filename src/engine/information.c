// The tables of information_schema, made anew for each statement that names one.
#include "engine/activity.h"
#include "engine/stored.h"
#include "sql/parser.h"
#include "table/listing.h"

#include <stdlib.h>

static const char catalog_name[] = "scorp", schema_name[] = "public";

typedef struct Listing {
    ScorpTask *task;
    const char *table;
    ScorpNames cells;
} Listing;

#define ADD_ROW(listing, ...)                                                                      \
    add_cells(listing, (const char *const[]){__VA_ARGS__},                                         \
              COUNT_OF(((const char *const[]){__VA_ARGS__})))

static bool add_cells(Listing *listing, const char *const *cells, size_t count) {
    ScorpContext *cx = &listing->task->cx;
    for (size_t i = 0; i < count; i++)
        PUSH(cx, listing->cells, cells[i] ? TRY(scorp_format(cx, "%s", cells[i])) : NULL);
    return true;
}

static bool list_name(Listing *listing, const ScorpNamed *named) {
    (void)named;
    return ADD_ROW(listing, listing->table);
}

static bool list_table(Listing *listing, const ScorpNamed *named) {
    bool is_view = named->definition ? !named->definition->table : named->stored.is_view;
    bool is_own =
        named->definition && named->catalog != &listing->task->connection->database->catalog;
    return ADD_ROW(listing, catalog_name, schema_name, listing->table,
                   is_view  ? "VIEW"
                   : is_own ? "LOCAL TEMPORARY"
                            : "BASE TABLE");
}

static bool list_view(Listing *listing, const ScorpNamed *named) {
    ScorpDefinition view = named->definition ? *named->definition : (ScorpDefinition){0};
    TRY(!named->stored.is_view || scorp_view_read(&listing->task->cx, &named->stored, &view, NULL));
    return !view.sql.data ||
           ADD_ROW(listing, catalog_name, schema_name, listing->table, view.sql.data);
}

static bool add_column(ScorpContext *cx, Listing *listing, const ScorpType *record, uint32_t at,
                       bool nullable) {
    return ADD_ROW(listing, catalog_name, schema_name, listing->table, record->fields[at].name,
                   TRY(scorp_format(cx, "%u", at + 1)), NULL, nullable ? "YES" : "NO",
                   TRY(scorp_type_spelling(cx, record->fields[at].type)));
}

static bool add_query_columns(ScorpContext *cx, ScorpTask *inner, void *data) {
    Listing *listing = data;
    for (uint32_t i = 0; i < inner->plan->type->field_count; i++) {
        if (!add_column(&listing->task->cx, listing, inner->plan->type, i, true)) {
            *cx->err = listing->task->error;
            return false;
        }
    }
    return true;
}

static bool describe_view(ScorpTask *inner, Listing *listing) {
    ScorpContext *cx = &inner->cx;
    inner->only_describes = inner->lists_columns = true;
    inner->sql =
        scorp_string(TRY(scorp_format(cx, "FROM %s", TRY(scorp_quote_name(cx, listing->table)))));
    inner->statement = TRY(scorp_parse_statement(cx, inner->sql, &(size_t){0}));
    return scorp_run_query(inner, inner->statement->query, SCORP_RENDER_NATIVE,
                           SCORP_OUTPUT_STREAMED, add_query_columns, listing);
}

// A table or view that cannot be read should not hide the others.
static bool leave_out(Listing *listing) {
    ScorpTask *task = listing->task;
    TRY(task->error.status != SCORP_ERR_MEMORY && task->error.status != SCORP_ERR_CANCELLED);
    scorp_notify(task->connection, TRY(scorp_format(&task->cx, "\"%s\" is left out: %s",
                                                    listing->table, task->error.message)));
    return true;
}

static bool open_table(Listing *listing, const ScorpNamed *named, const DeltaLayout **out) {
    ScorpContext *cx = &listing->task->cx;
    *out = NULL;
    if (!named->stored.path || named->stored.is_view)
        return true;
    const DeltaSnapshot *snapshot = scorp_delta_snapshot(cx, named->stored.path, DELTA_LATEST);
    *out = snapshot ? snapshot->layout : NULL;
    return snapshot || leave_out(listing);
}

static bool list_columns(Listing *listing, const ScorpNamed *named) {
    ScorpTask *task = listing->task;
    const DeltaLayout *layout;
    TRY(open_table(listing, named, &layout));
    for (uint32_t i = 0; layout && i < layout->root->children.count; i++)
        TRY(add_column(&task->cx, listing, layout->root->type, i,
                       layout->root->children.items[i]->nullable));
    if (named->definition && named->definition->table) {
        const ScorpTableSchema *schema = scorp_memory_table_schema(named->definition->table);
        for (uint32_t i = 0; i < schema->type->field_count; i++)
            TRY(add_column(&task->cx, listing, schema->type, i,
                           !schema->not_null || !schema->not_null[i]));
    } else if ((named->definition || named->stored.is_view) && !task->lists_columns) {
        ScorpTask *inner = TRY(scorp_task_create(task->connection, &task->error));
        bool described = describe_view(inner, listing);
        task->error = described ? task->error : inner->error;
        scorp_task_destroy(inner);
        return described || leave_out(listing);
    }
    return true;
}

static bool list_indexes(Listing *listing, const ScorpNamed *named) {
    ScorpContext *cx = &listing->task->cx;
    const DeltaLayout *layout;
    TRY(open_table(listing, named, &layout));
    if (!layout)
        return true;
    FOR_EACH (name, layout->metadata->partition_columns)
        TRY(ADD_ROW(listing, listing->table, NULL, "PARTITION", *name));
    FOR_EACH (key, layout->sort_key)
        TRY(ADD_ROW(listing, listing->table, NULL, key->descending ? "SORT DESC" : "SORT",
                    TRY(scorp_join_names(cx, key->path, "."))));
    FOR_EACH (key, layout->indexes)
        TRY(ADD_ROW(listing, listing->table, key->name, key->bloom ? "BLOOM" : "INVERTED",
                    TRY(scorp_join_names(cx, key->path, "."))));
    return true;
}

static bool list_nothing(Listing *listing, const ScorpNamed *named) {
    (void)listing, (void)named;
    return true;
}

#define TEXT(name)                                                                                 \
    { name, SCORP_TEXT }
#define TABLE_COLUMNS TEXT("table_catalog"), TEXT("table_schema"), TEXT("table_name")

static const struct {
    const char *name;
    bool (*list)(Listing *listing, const ScorpNamed *named);
    ScorpListingColumn columns[9];
} listings[] = {
    {"information_schema.schemata", list_nothing, {TEXT("catalog_name"), TEXT("schema_name")}},
    {"information_schema.table_names", list_name, {TEXT("name")}},
    {"information_schema.tables", list_table, {TABLE_COLUMNS, TEXT("table_type")}},
    {"information_schema.views", list_view, {TABLE_COLUMNS, TEXT("view_definition")}},
    {"information_schema.columns",
     list_columns,
     {TABLE_COLUMNS,
      TEXT("column_name"),
      {"ordinal_position", SCORP_I32},
      TEXT("column_default"),
      TEXT("is_nullable"),
      TEXT("data_type")}},
    {"information_schema.indexes",
     list_indexes,
     {TEXT("table_name"), TEXT("index_name"), TEXT("kind"), TEXT("column_name")}},
};

static const char *name_of(const ScorpNamed *named) {
    return named->definition ? named->definition->name : named->stored.name;
}

static int by_name(const void *a, const void *b) {
    return strcmp(name_of(a), name_of(b));
}

typedef SCORP_ARRAY(ScorpNamed) AllNamed;

static bool add_unless_hidden(ScorpTask *task, ScorpNamed named, AllNamed *out) {
    ScorpCatalog *temporary = &task->connection->temporary;
    const ScorpDefinition *hiding;
    TRY(scorp_catalog_find(&task->cx, temporary, name_of(&named), &hiding, NULL));
    if (!hiding || named.catalog == temporary)
        PUSH(&task->cx, *out, named);
    return true;
}

static bool find_all(ScorpTask *task, AllNamed *out) {
    ScorpContext *cx = &task->cx;
    ScorpDatabase *database = task->connection->database;
    ScorpCatalog *catalogs[] = {&task->connection->temporary, &database->catalog,
                                &task->connection->rejects};
    for (size_t i = 0; i < COUNT_OF(catalogs); i++) {
        ScorpDefinitions in_memory = {0};
        TRY(scorp_catalog_list(cx, catalogs[i], &in_memory));
        FOR_EACH (definition, in_memory)
            TRY(add_unless_hidden(task, (ScorpNamed){*definition, .catalog = catalogs[i]}, out));
    }
    ScorpStoredList stored = {0};
    TRY(!database->folder || scorp_folder_list(cx, database->folder, &stored));
    FOR_EACH (each, stored)
        TRY(add_unless_hidden(task, (ScorpNamed){.stored = *each}, out));
    if (out->count)
        qsort(out->items, out->count, sizeof *out->items, by_name);
    return true;
}

bool scorp_find_information(ScorpTask *task, const char *name, ScorpSource **out) {
    bool is_queries = scorp_names_match(name, "information_schema.queries");
    if (is_queries || scorp_names_match(name, "information_schema.users")) {
        task->kept_text.data = NULL;
        return (*out = is_queries ? scorp_list_queries(task, name) : scorp_list_users(task, name));
    }
    for (size_t i = 0; strchr(name, '.') && i < COUNT_OF(listings); i++) {
        if (!scorp_names_match(name, listings[i].name))
            continue;
        Listing listing = {task};
        AllNamed all = {0};
        task->kept_text.data = NULL;
        TRY(listings[i].list == list_nothing ? ADD_ROW(&listing, catalog_name, schema_name)
                                             : find_all(task, &all));
        FOR_EACH (named, all) {
            listing.table = name_of(named);
            TRY(listings[i].list(&listing, named));
        }
        *out = TRY(scorp_listing_source(&task->cx, name, listings[i].columns, listing.cells));
    }
    return true;
}
