#include "plan/uses.h"

static const ScorpNeed shape;

static bool covers(const ScorpNeed *have, const ScorpNeed *want, const ScorpType *type) {
    if (!want || !have || have->whole || want->whole)
        return !want || (have && have->whole);
    for (uint32_t i = 0; want->children && i < type->field_count; i++)
        if (!covers(scorp_need_child(have, i), want->children[i], type->fields[i].type))
            return false;
    return true;
}

static bool widen(ScorpContext *cx, ScorpIdMap *map, uint32_t id, const ScorpNeed *more,
                  const ScorpType *type) {
    ScorpNeed *need = scorp_id_map_get(map, id);
    if (more->whole || (need && need->whole))
        return scorp_id_map_put(cx, map, id, &scorp_need_whole);
    return scorp_need_add(cx, &need, more, type) && scorp_id_map_put(cx, map, id, need);
}

bool scorp_use_column(ScorpUses *uses, const ScorpColumn *column, const ScorpNeed *need) {
    return !need || widen(uses->cx, uses->columns, column->id, need, column->type);
}

bool scorp_use_elements(ScorpUses *uses, const ScorpExpr *list, const ScorpNeed *element) {
    return scorp_use(uses, list, TRY(scorp_need_field(uses->cx, list->type, 0, element)));
}

const ScorpNeed *scorp_aggregate_need(const ScorpCall *call) {
    if (strcmp(call->function->name, "count") != 0 || call->distinct || call->order_count)
        return &scorp_need_whole;
    return call->arg_count ? &shape : NULL;
}

static bool use_all(ScorpUses *uses, const ScorpExpr *expr, uint32_t first) {
    for (uint32_t i = first; i < expr->arg_count; i++)
        TRY(scorp_use(uses, expr->args[i], &scorp_need_whole));
    return true;
}

// How a function's result relates to the nested value that is its first argument or, for JOINED, to
// all its arguments.
typedef enum Passage {
    SHAPE,
    SAME,
    JOINED,
    ELEMENT,
    NUMBERED,
    MAP_VALUE,
    MAP_KEYS,
    MAP_VALUES
} Passage;

static const struct {
    const char *name;
    Passage passage;
} passages[] = {
    {"is_null", SHAPE},
    {"length", SHAPE},
    {"cardinality", SHAPE},
    {"array_slice", SAME},
    {"list_reverse", SAME},
    {"map_entries", SAME},
    {"$as_map", SAME},
    {"list_concat", JOINED},
    {"||", JOINED},
    {"list_extract", ELEMENT},
    {"$only", ELEMENT},
    {"$enumerate", NUMBERED},
    {"map_extract_value", MAP_VALUE},
    {"map_keys", MAP_KEYS},
    {"map_values", MAP_VALUES},
};

static bool use_entries(ScorpUses *uses, const ScorpExpr *map, const ScorpNeed *key,
                        const ScorpNeed *value) {
    ScorpNeed entry = {.children = (ScorpNeed *[]){(ScorpNeed *)key, (ScorpNeed *)value}};
    return scorp_use_elements(uses, map, &entry);
}

static bool pass(ScorpUses *uses, Passage passage, const ScorpExpr *arg, const ScorpNeed *need) {
    switch (passage) {
    case SHAPE:
        return scorp_use(uses, arg, &shape);
    case SAME:
    case JOINED:
        return scorp_use(uses, arg, need);
    case ELEMENT:
        return scorp_use_elements(uses, arg, need);
    case NUMBERED:
        return scorp_use_elements(uses, arg, scorp_need_child(scorp_need_child(need, 0), 0));
    case MAP_VALUE:
        return use_entries(uses, arg, &scorp_need_whole, need);
    case MAP_KEYS:
        return use_entries(uses, arg, &scorp_need_whole, NULL);
    case MAP_VALUES:
        return use_entries(uses, arg, NULL, scorp_need_child(need, 0));
    }
    __builtin_unreachable();
}

static bool use_call(ScorpUses *uses, const ScorpExpr *call, const ScorpNeed *need) {
    bool nested = call->arg_count && (scorp_type_is_nested(call->args[0]->type) ||
                                      scorp_expr_is_call(call, "is_null"));
    for (size_t i = 0; nested && i < COUNT_OF(passages); i++) {
        if (!scorp_expr_is_call(call, passages[i].name))
            continue;
        uint32_t passed = passages[i].passage == JOINED ? call->arg_count : 1;
        for (uint32_t a = 0; a < passed; a++)
            TRY(pass(uses, passages[i].passage, call->args[a], need));
        return use_all(uses, call, passed);
    }
    return use_all(uses, call, 0);
}

static bool use_each(ScorpUses *uses, const ScorpExpr *each, const ScorpNeed *need) {
    TRY(scorp_use(uses, each->args[1], scorp_need_child(need, 0)) && use_all(uses, each, 2));
    return scorp_use_elements(uses, each->args[0],
                              scorp_id_map_get(uses->columns, each->column->id));
}

static bool use_arguments(ScorpUses *uses, const ScorpExpr *expr, const ScorpNeed *need) {
    const ScorpExpr *const *args = expr->args;
    switch (expr->kind) {
    case SCORP_EXPR_COLUMN:
        return scorp_use_column(uses, expr->column, need);
    case SCORP_EXPR_FIELD:
        return scorp_use(uses, args[0],
                         TRY(scorp_need_field(uses->cx, args[0]->type, expr->field, need)));
    case SCORP_EXPR_STRUCT:
        for (uint32_t i = 0; i < expr->type->field_count; i++)
            TRY(scorp_use(uses, args[i], scorp_need_child(need, i)));
        return use_all(uses, expr, expr->type->field_count);
    case SCORP_EXPR_CALL:
        return use_call(uses, expr, need);
    case SCORP_EXPR_CASE:
        for (uint32_t i = 0; i < expr->arg_count; i++)
            TRY(scorp_use(uses, args[i],
                          i % 2 || i + 1 == expr->arg_count ? need : &scorp_need_whole));
        return true;
    case SCORP_EXPR_EACH:
        return use_each(uses, expr, need);
    case SCORP_EXPR_FLATTEN:
        return scorp_use_elements(uses, args[0], need);
    case SCORP_EXPR_WITHIN:
        for (uint32_t i = 0; i < expr->arg_count; i++)
            TRY(scorp_use_elements(uses, args[i], scorp_aggregate_need(expr->call)));
        return true;
    default:
        return use_all(uses, expr, 0);
    }
}

bool scorp_use(ScorpUses *uses, const ScorpExpr *expr, const ScorpNeed *need) {
    if (covers(scorp_id_map_get(&uses->exprs, expr->id), need, expr->type))
        return true;
    return widen(uses->cx, &uses->exprs, expr->id, need, expr->type) &&
           use_arguments(uses, expr, need);
}

static const ScorpExpr *null_if_unused(void *data, const ScorpExpr *expr) {
    const ScorpUses *uses = data;
    if (expr->kind == SCORP_EXPR_CONSTANT || scorp_id_map_get(&uses->exprs, expr->id))
        return expr;
    return scorp_expr_null(uses->pool, expr->type);
}

const ScorpExpr *scorp_trim(ScorpUses *uses, const ScorpExpr *expr) {
    return scorp_expr_rewrite(uses->pool, expr, null_if_unused, uses);
}
