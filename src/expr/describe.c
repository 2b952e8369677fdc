// Expressions as text. EACH reads like a list comprehension: [item.qty FOR item IF ...].
#include "expr/expr.h"
#include "function/cast.h"

#include <ctype.h>

// A shared node is printed at each use, so the text could grow exponentially.
enum { MAX_TEXT = 1000 };

static bool describe(ScorpContext *cx, ScorpBuffer *out, const ScorpExpr *expr, bool is_operand);

static bool put(ScorpContext *cx, ScorpBuffer *out, const char *text) {
    return scorp_buffer_append(cx, out, text, strlen(text));
}

static bool describe_args(ScorpContext *cx, ScorpBuffer *out, const ScorpExpr *expr,
                          const char *before, const char *between, const char *after) {
    TRY(put(cx, out, before));
    for (uint32_t i = 0; i < expr->arg_count && out->size < MAX_TEXT; i++) {
        TRY(put(cx, out, i ? between : ""));
        TRY(describe(cx, out, expr->args[i], between[0] != ','));
    }
    return put(cx, out, after);
}

static bool describe_constant(ScorpContext *cx, ScorpBuffer *out, const ScorpExpr *expr) {
    if (scorp_expr_is_null(expr))
        return put(cx, out, "NULL");
    ScorpString text = TRY(scorp_cast(cx, expr->value, scorp_type(SCORP_TEXT), false))->strings[0];
    bool bare = expr->type->kind <= SCORP_DECIMAL || scorp_type_is_nested(expr->type);
    return scorp_buffer_format(cx, out, bare ? "%.*s" : "'%.*s'", (int)text.size, text.data);
}

static bool describe_infix(ScorpContext *cx, ScorpBuffer *out, const ScorpExpr *expr,
                           const char *symbol, bool is_operand) {
    return describe_args(cx, out, expr, is_operand ? "(" : "",
                         TRY(scorp_format(cx, " %s ", symbol)), is_operand ? ")" : "");
}

static bool describe_case(ScorpContext *cx, ScorpBuffer *out, const ScorpExpr *expr) {
    TRY(put(cx, out, "CASE"));
    for (uint32_t i = 0; i < expr->arg_count; i++) {
        TRY(put(cx, out, i % 2 ? " THEN " : i + 1 < expr->arg_count ? " WHEN " : " ELSE "));
        TRY(describe(cx, out, expr->args[i], false));
    }
    return put(cx, out, " END");
}

static bool describe_each(ScorpContext *cx, ScorpBuffer *out, const ScorpExpr *expr) {
    TRY(put(cx, out, "[") && describe(cx, out, expr->args[1], false));
    TRY(scorp_buffer_format(cx, out, " FOR %s", expr->column->name));
    const char *list = TRY(scorp_expr_describe(cx, expr->args[0]));
    if (strcmp(list, expr->column->name) != 0)
        TRY(scorp_buffer_format(cx, out, " IN %s", list));
    if (expr->arg_count > 2)
        TRY(put(cx, out, " IF ") && describe(cx, out, expr->args[2], false));
    return put(cx, out, "]");
}

static bool describe(ScorpContext *cx, ScorpBuffer *out, const ScorpExpr *expr, bool is_operand) {
    if (out->size >= MAX_TEXT)
        return true;
    switch (expr->kind) {
    case SCORP_EXPR_CONSTANT:
        return describe_constant(cx, out, expr);
    case SCORP_EXPR_COLUMN:
        return put(cx, out, expr->column->name);
    case SCORP_EXPR_FIELD:
        TRY(describe(cx, out, expr->args[0], true));
        return scorp_buffer_format(cx, out, ".%s", expr->args[0]->type->fields[expr->field].name);
    case SCORP_EXPR_STRUCT:
        return describe_args(cx, out, expr, "{", ", ", "}");
    case SCORP_EXPR_CALL:
    case SCORP_EXPR_WITHIN: {
        const char *name = expr->call->function->name;
        if (expr->arg_count == 2 && !isalpha(name[0]) && name[0] != '$')
            return describe_infix(cx, out, expr, name, is_operand);
        TRY(put(cx, out, name));
        return describe_args(cx, out, expr, expr->call->distinct ? "(DISTINCT " : "(", ", ", ")");
    }
    case SCORP_EXPR_CAST:
        TRY(describe_args(cx, out, expr, expr->lenient ? "TRY_CAST(" : "CAST(", ", ", " AS "));
        return scorp_buffer_format(cx, out, "%s)", TRY(scorp_type_spelling(cx, expr->type)));
    case SCORP_EXPR_AND:
    case SCORP_EXPR_OR:
        return describe_infix(cx, out, expr, expr->kind == SCORP_EXPR_OR ? "OR" : "AND",
                              is_operand);
    case SCORP_EXPR_CASE:
        return describe_case(cx, out, expr);
    case SCORP_EXPR_EACH:
        return describe_each(cx, out, expr);
    case SCORP_EXPR_REDUCE:
        return describe_args(cx, out, expr, "list_reduce(", ", ", ")");
    case SCORP_EXPR_FLATTEN:
        return describe_args(cx, out, expr, "flatten(", ", ", ")");
    }
    __builtin_unreachable();
}

const char *scorp_expr_describe(ScorpContext *cx, const ScorpExpr *expr) {
    ScorpBuffer text = {0};
    TRY(describe(cx, &text, expr, false));
    if (text.size >= MAX_TEXT)
        TRY(put(cx, &text, "..."));
    return scorp_buffer_finish(cx, &text);
}
