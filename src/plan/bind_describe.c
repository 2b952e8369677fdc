// DESCRIBE and SUMMARIZE: a row per path of a query's result, spelled as a query would spell it.
#include "plan/binder.h"

#include "sql/parser.h"

typedef struct Path {
    const char *name;
    const ScorpExpr *value;
    const ScorpScope *scope;
} Path;

typedef struct Survey {
    ScorpBinder *binder;
    ScorpScopes scopes;
    bool only_leaves;
    SCORP_ARRAY(Path) paths;
} Survey;

static bool add_below(Survey *survey, Path path);

static bool add_path(Survey *survey, Path path) {
    if (!survey->only_leaves || !scorp_type_is_nested(path.value->type))
        PUSH(survey->binder->cx, survey->paths, path);
    return add_below(survey, path);
}

// A dot steps through a list of structs by itself; any other elements take [*].
static bool add_elements(Survey *survey, Path path) {
    const ScorpType *type = path.value->type;
    const ScorpScope *scope = TRY(scorp_scope_open(&survey->scopes, path.value));
    Path element = {path.name, TRY(scorp_expr_column(survey->binder->pool, scope->element)), scope};
    if (type->kind == SCORP_MAP || scorp_type_element(type)->kind != SCORP_STRUCT)
        element.name = TRY(scorp_format(survey->binder->cx, "%s[*]", path.name));
    return (survey->only_leaves ? add_path : add_below)(survey, element);
}

static bool add_below(Survey *survey, Path path) {
    ScorpContext *cx = survey->binder->cx;
    const ScorpType *type = path.value->type;
    if (type->storage == SCORP_STORE_LIST)
        return add_elements(survey, path);
    for (uint32_t i = 0; i < type->field_count; i++) {
        const char *field = TRY(scorp_quote_name(cx, type->fields[i].name));
        TRY(add_path(survey, (Path){TRY(scorp_format(cx, "%s.%s", path.name, field)),
                                    TRY(scorp_expr_field(survey->binder->pool, path.value, i)),
                                    path.scope}));
    }
    return true;
}

// Without the fields of its structs, which have rows of their own.
static const char *outline(ScorpContext *cx, const ScorpType *type) {
    if (!scorp_type_is_nested(type))
        return scorp_type_spelling(cx, type);
    if (type->kind == SCORP_STRUCT)
        return "STRUCT";
    const ScorpType *element = scorp_type_element(type);
    if (type->kind == SCORP_LIST)
        return scorp_format(cx, "%s[]", TRY(outline(cx, element)));
    return scorp_format(cx, "MAP(%s, %s)", TRY(outline(cx, element->fields[0].type)),
                        TRY(outline(cx, element->fields[1].type)));
}

static const ScorpExpr *text_of(ScorpBinder *binder, const char *text) {
    return scorp_expr_text(binder->pool, scorp_string(text));
}

// Adds an aggregate of all the values at a path, and gives its result.
static const ScorpExpr *measure(ScorpBinder *binder, ScorpAggregatePlan *plan, const char *name,
                                const ScorpExpr *value, const ScorpScope *scope) {
    const ScorpCall *call = TRY(scorp_expr_bind_call(binder->pool, name, &value, 1));
    ScorpMeasure measure = {TRY(scorp_column_new(binder->pool, name, call->type)), call,
                            .over_elements = scope != NULL};
    PUSH(binder->cx, measure.args,
         scope ? TRY(scorp_scope_gather(binder->pool, value, NULL, scope, NULL)) : value);
    PUSH(binder->cx, plan->measures, measure);
    return scorp_expr_column(binder->pool, measure.column);
}

enum { NAME, TYPE, COUNT, PRESENT, DISTINCT, MIN, MAX, EXAMPLE, COLUMN_COUNT };

static const struct {
    const char *name, *aggregate;
    ScorpKind kind;
} columns[COLUMN_COUNT] = {
    [NAME] = {"column_name", NULL, SCORP_TEXT},
    [TYPE] = {"column_type", NULL, SCORP_TEXT},
    [COUNT] = {"count", "count", SCORP_I64},
    [PRESENT] = {"present", NULL, SCORP_F64},
    [DISTINCT] = {"approx_unique", "approx_count_distinct", SCORP_I64},
    [MIN] = {"min", "min", SCORP_TEXT},
    [MAX] = {"max", "max", SCORP_TEXT},
    [EXAMPLE] = {"example", "any_value", SCORP_TEXT},
};

// `slots` maps each scope's element to the number of its slots.
static bool summarize_path(ScorpBinder *binder, ScorpAggregatePlan *plan, ScorpIdMap *slots,
                           const Path *path, const ScorpExpr **row) {
    ScorpExprPool *pool = binder->pool;
    for (uint32_t i = 0; i < COLUMN_COUNT; i++)
        if (columns[i].aggregate)
            row[i] = TRY(measure(binder, plan, columns[i].aggregate, path->value, path->scope));
    uint32_t key = path->scope ? path->scope->element->id + 1 : 0;
    const ScorpExpr *all = scorp_id_map_get(slots, key);
    if (!all) {
        all = TRY(measure(binder, plan, "count", TRY(scorp_expr_bool(pool, true)), path->scope));
        TRY(scorp_id_map_put(binder->cx, slots, key, all));
    }
    const ScorpExpr *any = TRY(EXPR_CALL(pool, ">", all, TRY(scorp_expr_integer(pool, 0))));
    row[PRESENT] = TRY(EXPR_CASE(
        pool, any,
        TRY(EXPR_CALL(pool, "/", TRY(scorp_expr_cast(pool, row[COUNT], scorp_type(SCORP_F64))),
                      all)),
        TRY(scorp_expr_null(pool, scorp_type(SCORP_F64)))));
    return true;
}

// Each column's cells become a list in the relation's one row, and the lists are unnested.
static bool add_rows(ScorpBinder *binder, const ScorpExprs *cells, uint32_t width,
                     ScorpRelation *out) {
    ScorpContext *cx = binder->cx;
    ScorpExprPool *pool = binder->pool;
    ScorpPlan *plan = TRY(scorp_relation_add(cx, out, SCORP_PLAN_UNNEST));
    out->columns = (ScorpBindings){0};
    for (uint32_t i = 0; i < width; i++) {
        const ScorpType *type = scorp_type(columns[i].kind);
        const ScorpExpr *list =
            TRY(scorp_expr_call(pool, "list_value", cells[i].items, cells[i].count));
        const ScorpColumn *column = TRY(scorp_column_new(pool, columns[i].name, type));
        list = TRY(scorp_expr_cast(pool, list, TRY(scorp_type_list(cx, type))));
        PUSH(cx, plan->unnest.lists, (ScorpAssignment){column, list});
        PUSH(cx, out->columns,
             (ScorpBinding){NULL, column->name, TRY(scorp_expr_column(pool, column))});
    }
    return true;
}

bool scorp_bind_describe(ScorpBinder *binder, const ScorpAstQuery *query,
                         const ScorpNameLevel *outer, ScorpRelation *out) {
    ScorpContext *cx = binder->cx;
    bool summarizes = query->kind == SCORP_QUERY_SUMMARIZE;
    TRY(scorp_bind_query(binder, query->left, outer, out) && scorp_require_exact_types(binder));
    Survey survey = {binder, {cx, binder->pool}, summarizes};
    FOR_EACH (column, out->columns)
        TRY(add_path(&survey, (Path){TRY(scorp_quote_name(cx, column->name)), column->value}));
    TRY(summarizes ? scorp_relation_add(cx, out, SCORP_PLAN_AGGREGATE) != NULL
                   : scorp_single_row(binder, out));

    uint32_t width = summarizes ? COLUMN_COUNT : COUNT;
    ScorpExprs cells[COLUMN_COUNT] = {0};
    ScorpIdMap slots = {0};
    FOR_EACH (path, survey.paths) {
        const ScorpExpr *row[COLUMN_COUNT] = {
            TRY(text_of(binder, path->name)),
            TRY(text_of(binder, TRY(outline(cx, path->value->type))))};
        TRY(!summarizes || summarize_path(binder, &out->plan->aggregate, &slots, path, row));
        for (uint32_t i = 0; i < width; i++)
            PUSH(cx, cells[i],
                 TRY(scorp_expr_cast(binder->pool, row[i], scorp_type(columns[i].kind))));
    }
    return add_rows(binder, cells, width, out);
}
