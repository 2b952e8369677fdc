// The steps of a path into a VARIANT.
#include "function/variant/variant.h"
#include "function/row.h"

// A key applied to an array gives the array of what it finds in the elements.
static bool put_members(ScorpContext *cx, ScorpBuffer *out, ScorpString value, ScorpString name) {
    ScorpString member = SCORP_EMPTY_STRING;
    if (scorp_variant_class(value) == SCORP_VARIANT_OBJECT)
        TRY(scorp_variant_member(cx, value, name, &member));
    if (member.size)
        return scorp_buffer_append(cx, out, member.data, member.size);
    bool is_array = scorp_variant_class(value) == SCORP_VARIANT_ARRAY;
    TRY(scorp_variant_put(cx, out, is_array ? SCORP_VARIANT_ARRAY : SCORP_VARIANT_NULL,
                          SCORP_EMPTY_STRING));
    for (ScorpString body = scorp_variant_body(value); is_array && body.size;) {
        size_t mark;
        TRY(scorp_variant_begin_part(cx, out, &mark) &&
            put_members(cx, out, scorp_variant_next(&body), name) &&
            scorp_variant_end_part(cx, out, mark));
    }
    return true;
}

static bool give_part(ScorpContext *cx, ScorpRow *row, ScorpString part) {
    return scorp_variant_class(part) == SCORP_VARIANT_NULL ? scorp_row_null(cx, row)
                                                           : RESULT(ScorpString, part);
}

ROW_FUNCTION(get_member) {
    ScorpString member = SCORP_EMPTY_STRING;
    if (scorp_variant_class(ARG_TEXT(0)) == SCORP_VARIANT_ARRAY)
        return scorp_row_reserve(cx, row, ARG_TEXT(0).size) &&
               put_members(cx, &row->buffer, ARG_TEXT(0), ARG_TEXT(1)) && scorp_row_built(row);
    if (scorp_variant_class(ARG_TEXT(0)) == SCORP_VARIANT_OBJECT)
        TRY(scorp_variant_member(cx, ARG_TEXT(0), ARG_TEXT(1), &member));
    return give_part(cx, row, member);
}

ROW_FUNCTION(get_element) {
    if (scorp_variant_class(ARG_TEXT(0)) != SCORP_VARIANT_ARRAY)
        return scorp_row_null(cx, row);
    int64_t position = ARG_I64(1), from_end = position < 0;
    for (ScorpString body = scorp_variant_body(ARG_TEXT(0)); from_end && body.size; position++)
        scorp_variant_next(&body);
    position += from_end;
    for (ScorpString body = scorp_variant_body(ARG_TEXT(0)); position > 0 && body.size;) {
        ScorpString element = scorp_variant_next(&body);
        if (--position == 0)
            return give_part(cx, row, element);
    }
    return scorp_row_null(cx, row);
}

// The cast to a list does the work.
static bool bind_elements(ScorpContext *cx, ScorpCall *call, const ScorpArgument *args) {
    (void)args;
    call->type = call->arg_types[0] = TRY(scorp_type_list(cx, scorp_type(SCORP_VARIANT)));
    return true;
}

ROW_FUNCTION(type_name) {
    ScorpVariantClass class = scorp_variant_class(ARG_TEXT(0));
    const ScorpType *type =
        class < SCORP_VARIANT_ARRAY ? scorp_variant_scalar(ARG_TEXT(0)).type : NULL;
    const char *name = !type ? (class == SCORP_VARIANT_ARRAY ? "ARRAY" : "OBJECT")
                       : type->kind == SCORP_DECIMAL ? "DECIMAL"
                                                     : TRY(scorp_type_spelling(cx, type));
    return scorp_row_append(cx, row, scorp_string(name)) && scorp_row_built(row);
}

const ScorpFunction scorp_variant_functions[] = {
    {"$variant_get", TAKES(SCORP_VARIANT, SCORP_TEXT), SCORP_VARIANT, get_member},
    {"$variant_get", TAKES(SCORP_VARIANT, SCORP_I64), SCORP_VARIANT, get_element, INFALLIBLE},
    {"$variant_elements", TAKES(SCORP_VARIANT), SCORP_LIST, scorp_run_identity, bind_elements,
     INFALLIBLE},
    {"variant_extract", TAKES(SCORP_VARIANT, SCORP_TEXT), SCORP_VARIANT, get_member,
     DOC("The same as `v['key']` or `v[position]`.", "variant_extract({a: 1}::VARIANT, 'a')", "1")},
    {"variant_extract", TAKES(SCORP_VARIANT, SCORP_I64), SCORP_VARIANT, get_element, INFALLIBLE},
    {"variant_typeof", TAKES(SCORP_VARIANT), SCORP_TEXT, type_name, INFALLIBLE,
     DOC("`ARRAY`, `OBJECT`, or the narrowest type that holds the value of a VARIANT.",
         "variant_typeof(7::VARIANT)", "BIGINT")},
    {0},
};
