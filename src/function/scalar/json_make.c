// Functions that check or write JSON text.
#include "function/json/spell.h"
#include "function/scalar/json_rows.h"
#include "function/value_text.h"

enum { INDENT = 4 };

static bool put_value(ScorpContext *cx, ScorpRow *row, uint32_t index) {
    const ScorpVector **spelled =
        row->memo ? row->memo : (row->memo = NEW_ARRAY(cx, const ScorpVector *, ARG_COUNT));
    if (!spelled[index])
        spelled[index] = TRY(scorp_vector_json(cx, row->input->args[index]));
    return scorp_row_append(cx, row, spelled[index]->strings[row->slot]);
}

// Text is a JSON string here, where a cast would parse it.
static const ScorpVector *to_json(ScorpContext *cx, const ScorpInput *input) {
    return scorp_vector_json(cx, input->args[0]);
}

ROW_FUNCTION(make_array) {
    TRY(scorp_row_put(cx, row, "["));
    for (uint32_t i = 0; i < ARG_COUNT; i++)
        TRY(scorp_row_put(cx, row, i ? "," : "") && put_value(cx, row, i));
    return scorp_row_put(cx, row, "]") && scorp_row_built(row);
}

ROW_FUNCTION(make_object) {
    TRY(scorp_row_put(cx, row, "{"));
    for (uint32_t i = 0; i < ARG_COUNT; i += 2)
        if (!ARG_IS_NULL(i))
            TRY(scorp_row_put(cx, row, row->buffer.size > 1 ? "," : "") && put_value(cx, row, i) &&
                scorp_row_put(cx, row, ":") && put_value(cx, row, i + 1));
    return scorp_row_put(cx, row, "}") && scorp_row_built(row);
}

static bool bind_object(ScorpContext *cx, ScorpCall *call, const ScorpArgument *args) {
    (void)args;
    if (call->arg_count % 2)
        FAIL(cx, SCORP_ERR_BIND, "json_object takes a value after each key");
    for (uint32_t i = 0; i < call->arg_count; i += 2)
        call->arg_types[i] = scorp_type(SCORP_TEXT);
    return true;
}

ROW_FUNCTION(is_valid) {
    ScorpJsonDocuments *documents = TRY(scorp_row_documents(cx, row, 0));
    bool valid = scorp_json_document(cx, documents, row->slot);
    return (valid || documents->tape->fault) && RESULT(uint8_t, valid);
}

ROW_FUNCTION(minify) {
    ScorpJsonTape *tape;
    uint32_t value = TRY(scorp_row_json(cx, row, 0, &tape));
    return scorp_row_reserve(cx, row,
                             tape->starts[scorp_json_after(tape, value)] - tape->starts[value]) &&
           scorp_json_minify(cx, &row->buffer, tape, value) && scorp_row_built(row);
}

SCORP_INLINE bool start_line(ScorpContext *cx, ScorpRow *row, size_t depth) {
    char *out = TRY(scorp_row_reserve(cx, row, 1 + depth * INDENT));
    *out = '\n';
    for (size_t done = 0; done < depth * INDENT; done += 32) // into the padding
        memset(out + 1 + done, ' ', 32);
    row->buffer.size += 1 + depth * INDENT;
    return true;
}

ROW_FUNCTION(pretty) {
    ScorpJsonTape *tape;
    uint32_t value = TRY(scorp_row_json(cx, row, 0, &tape));
    size_t depth = 0;
    for (uint32_t token = value; token < scorp_json_after(tape, value); token++) {
        uint8_t kind = tape->kinds[token];
        if ((kind == ']' || kind == '}') && tape->spans[token - 1] != 1)
            TRY(start_line(cx, row, --depth));
        TRY(scorp_row_append_text(cx, row, scorp_json_spelling(tape, token)));
        TRY(kind != ':' || scorp_row_put(cx, row, " "));
        if (kind == ',' || tape->spans[token] > 1)
            TRY(start_line(cx, row, depth += kind != ','));
    }
    return scorp_row_built(row);
}

#define ANY_VALUES .flags = SCORP_INFALLIBLE | SCORP_SEES_NULLS | SCORP_VARIADIC

const ScorpFunction scorp_json_make_functions[] = {
    {"json_valid", TAKES(SCORP_TEXT), SCORP_BOOL, is_valid, INFALLIBLE,
     DOC("Whether text is exactly one JSON value.", "json_valid('{\"a\": }')", "false")},
    {"json", TAKES(SCORP_TEXT), SCORP_JSON, minify,
     DOC("Parses JSON and drops its white space.", "json('[1, {\"a\": 2}]')", "[1,{\"a\":2}]")},
    {"json_pretty", TAKES(SCORP_TEXT), SCORP_TEXT, pretty,
     DOC("Indents JSON, with a line for each member and element.",
         "replace(json_pretty('[1,{}]'), chr(10), '/')", "[/    1,/    {}/]")},
    {"to_json", TAKES(SCORP_ANY), SCORP_JSON, to_json, INFALLIBLE,
     .aliases = "row_to_json array_to_json json_quote",
     DOC("Any value as JSON.", "to_json({a: [1, NULL], b: 'x'})", "{\"a\":[1,null],\"b\":\"x\"}")},
    {"json_array", TAKES(SCORP_ANY), SCORP_JSON, make_array, ANY_VALUES,
     .aliases = "json_build_array",
     DOC("An array of the arguments.", "json_array(1, 'a', NULL)", "[1,\"a\",null]")},
    {"json_array", TAKES(0), SCORP_JSON, make_array, INFALLIBLE},
    {"json_object", TAKES(SCORP_ANY), SCORP_JSON, make_object, bind_object, ANY_VALUES,
     .aliases = "json_build_object",
     DOC("An object of alternating keys and values. A NULL key is left out.",
         "json_object('a', 1, 'b', [2])", "{\"a\":1,\"b\":[2]}")},
    {"json_object", TAKES(0), SCORP_JSON, make_object, INFALLIBLE},
    {0},
};
