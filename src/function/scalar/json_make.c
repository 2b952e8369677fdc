// Functions that check or write JSON text.
#include "base/hash.h"
#include "function/json/document.h"
#include "function/json/path.h"
#include "function/json/spell.h"
#include "function/row.h"
#include "function/value_text.h"

enum { INDENT = 4 };

// The documents of one of the first two arguments.
static ScorpJsonDocuments *row_documents(ScorpContext *cx, ScorpRow *row, uint32_t index) {
    ScorpJsonDocuments **all = row->memo =
        row->memo ? row->memo : NEW_ARRAY(cx, ScorpJsonDocuments *, 2);
    if (!all[index])
        all[index] = scorp_json_documents(cx, row->input->args[index], row->input->valid);
    return all[index];
}

// Parses such an argument, and gives the token of its value.
static uint32_t row_value(ScorpContext *cx, ScorpRow *row, uint32_t index, ScorpJsonTape **tape) {
    ScorpJsonDocuments *documents = TRY(row_documents(cx, row, index));
    *tape = documents->tape;
    return scorp_json_parsed(cx, documents, row->slot);
}

SCORP_INLINE bool put(ScorpContext *cx, ScorpRow *row, const char *text) {
    return scorp_row_append(cx, row, scorp_string(text));
}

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
    TRY(put(cx, row, "["));
    for (uint32_t i = 0; i < ARG_COUNT; i++)
        TRY(put(cx, row, i ? "," : "") && put_value(cx, row, i));
    return put(cx, row, "]") && scorp_row_built(row);
}

ROW_FUNCTION(make_object) {
    TRY(put(cx, row, "{"));
    for (uint32_t i = 0; i < ARG_COUNT; i += 2)
        if (!ARG_IS_NULL(i))
            TRY(put(cx, row, row->buffer.size > 1 ? "," : "") && put_value(cx, row, i) &&
                put(cx, row, ":") && put_value(cx, row, i + 1));
    return put(cx, row, "}") && scorp_row_built(row);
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
    ScorpJsonDocuments *documents = TRY(row_documents(cx, row, 0));
    bool valid = scorp_json_document(cx, documents, row->slot);
    return (valid || documents->tape->fault) && RESULT(uint8_t, valid);
}

ROW_FUNCTION(minify) {
    ScorpJsonTape *tape;
    uint32_t value = TRY(row_value(cx, row, 0, &tape));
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
    uint32_t value = TRY(row_value(cx, row, 0, &tape));
    size_t depth = 0;
    for (uint32_t token = value; token < scorp_json_after(tape, value); token++) {
        uint8_t kind = tape->kinds[token];
        if ((kind == ']' || kind == '}') && tape->spans[token - 1] != 1)
            TRY(start_line(cx, row, --depth));
        TRY(scorp_row_append_text(cx, row, scorp_json_spelling(tape, token)));
        TRY(kind != ':' || put(cx, row, " "));
        if (kind == ',' || tape->spans[token] > 1)
            TRY(start_line(cx, row, depth += kind != ','));
    }
    return scorp_row_built(row);
}

// ---- Comparing two documents

enum { SMALL_OBJECT = 256 }; // tokens

typedef struct Member {
    ScorpString name;
    uint32_t object, value;
} Member;

typedef struct Document {
    ScorpJsonTape *tape;
    uint32_t root;
    Member *members; // a hash table of those of its larger objects, made when first needed
    uint32_t mask;
} Document;

static bool row_document(ScorpContext *cx, ScorpRow *row, uint32_t index, Document *out) {
    *out = (Document){0};
    return (out->root = row_value(cx, row, index, &out->tape));
}

// The member, or else the empty place for it.
static Member *place_of(const Document *document, uint32_t object, ScorpString name) {
    for (uint64_t at = scorp_hash_u64(scorp_hash_string(name) + object);; at++) {
        Member *member = &document->members[at & document->mask];
        if (!member->object || (member->object == object && scorp_string_equal(member->name, name)))
            return member;
    }
}

static bool index_members(ScorpContext *cx, Document *document) {
    ScorpJsonTape *tape = document->tape;
    uint32_t root = document->root;
    document->mask = UINT32_MAX >> __builtin_clz(tape->spans[root] / 2); // a member has four tokens
    document->members = NEW_ARRAY(cx, Member, (size_t)document->mask + 1);
    for (uint32_t object = root; object < scorp_json_after(tape, root); object++)
        if (tape->kinds[object] == '{' && tape->spans[object] > SMALL_OBJECT)
            SCORP_JSON_EACH_KEY (key, tape, object) {
                ScorpString name;
                TRY(scorp_json_string(cx, tape, key, &name));
                *place_of(document, object, name) =
                    (Member){name, object, key + SCORP_JSON_KEY_TO_VALUE};
            }
    return true;
}

// The value that an object of `other` has under the same key.
static bool find_namesake(ScorpContext *cx, ScorpJsonTape *tape, uint32_t key, Document *other,
                          uint32_t object, uint32_t *out) {
    ScorpString name;
    *out = SCORP_JSON_ABSENT;
    if (other->tape->kinds[object] != '{')
        return true;
    TRY(scorp_keep_going(cx) && scorp_json_string(cx, tape, key, &name));
    if (other->tape->spans[object] <= SMALL_OBJECT)
        return scorp_json_member(cx, other->tape, object, name, out);
    TRY(other->members || index_members(cx, other));
    *out = place_of(other, object, name)->value;
    return true;
}

static bool put_key(ScorpContext *cx, ScorpRow *row, const ScorpJsonTape *tape, uint32_t key) {
    return put(cx, row, row->buffer.data[row->buffer.size - 1] == '{' ? "" : ",") &&
           scorp_row_append(cx, row, scorp_json_spelling(tape, key)) && put(cx, row, ":");
}

// RFC 7396. The members that the patch leaves alone come first.
static bool put_patched(ScorpContext *cx, ScorpRow *row, Document *old, uint32_t target,
                        Document *patch, uint32_t change) {
    if (patch->tape->kinds[change] != '{')
        return scorp_json_minify(cx, &row->buffer, patch->tape, change);
    TRY(put(cx, row, "{"));
    uint32_t namesake;
    if (old->tape->kinds[target] == '{')
        SCORP_JSON_EACH_KEY (key, old->tape, target) {
            TRY(find_namesake(cx, old->tape, key, patch, change, &namesake));
            if (namesake == SCORP_JSON_ABSENT)
                TRY(put_key(cx, row, old->tape, key) &&
                    scorp_json_minify(cx, &row->buffer, old->tape, key + SCORP_JSON_KEY_TO_VALUE));
        }
    SCORP_JSON_EACH_KEY (key, patch->tape, change) {
        uint32_t value = key + SCORP_JSON_KEY_TO_VALUE;
        if (!scorp_json_is_null(patch->tape, value))
            TRY(find_namesake(cx, patch->tape, key, old, target, &namesake) &&
                put_key(cx, row, patch->tape, key) &&
                put_patched(cx, row, old, namesake, patch, value));
    }
    return put(cx, row, "}");
}

ROW_FUNCTION(merge_patch) {
    Document old, patch;
    return row_document(cx, row, 0, &old) && row_document(cx, row, 1, &patch) &&
           scorp_row_reserve(cx, row, ARG_TEXT(0).size + ARG_TEXT(1).size + 2) &&
           put_patched(cx, row, &old, old.root, &patch, patch.root) && scorp_row_built(row);
}

// Whether `whole` has all the members or elements of `part`, or is the same scalar.
static bool covers(ScorpContext *cx, Document *both, uint32_t whole, uint32_t part, bool *out) {
    ScorpJsonTape *tapes[] = {both[0].tape, both[1].tape};
    uint8_t kind = tapes[1]->kinds[part];
    *out = tapes[0]->kinds[whole] == kind;
    if (*out && kind == '{') {
        SCORP_JSON_EACH_KEY (key, tapes[1], part) {
            uint32_t namesake;
            TRY(!*out || (find_namesake(cx, tapes[1], key, &both[0], whole, &namesake) &&
                          covers(cx, both, namesake, key + SCORP_JSON_KEY_TO_VALUE, out)));
        }
    } else if (*out && kind == '[') {
        SCORP_JSON_EACH_ELEMENT (wanted, tapes[1], part) {
            bool found = false;
            TRY(scorp_keep_going(cx));
            SCORP_JSON_EACH_ELEMENT (element, tapes[0], whole)
                TRY(found || covers(cx, both, element, wanted, &found));
            *out &= found;
        }
    } else if (*out) {
        ScorpString a = scorp_json_spelling(tapes[0], whole),
                    b = scorp_json_spelling(tapes[1], part);
        TRY(kind != '"' || (scorp_json_string(cx, tapes[0], whole, &a) &&
                            scorp_json_string(cx, tapes[1], part, &b)));
        *out = scorp_string_equal(a, b);
    }
    return true;
}

ROW_FUNCTION(contains) {
    Document both[2];
    TRY(row_document(cx, row, 0, &both[0]) && row_document(cx, row, 1, &both[1]));
    uint32_t whole = both[0].root, part = both[1].root;
    const uint8_t *kinds = both[0].tape->kinds, kind = both[1].tape->kinds[part];
    bool found = false;
    for (uint32_t token = whole, end = scorp_json_after(both[0].tape, whole); token < end && !found;
         token++)
        if (kinds[token] == kind && kinds[token + 1] != ':')
            TRY(covers(cx, both, token, part, &found));
    return RESULT(uint8_t, found);
}

#define ANY_VALUES .flags = SCORP_INFALLIBLE | SCORP_SEES_NULLS | SCORP_VARIADIC

const ScorpFunction scorp_json_make_functions[] = {
    {"json_valid", TAKES(SCORP_TEXT), SCORP_BOOL, is_valid, INFALLIBLE,
     DOC("Whether text is exactly one JSON value.", "json_valid('{\"a\": }')", "false")},
    {"json_contains", TAKES(SCORP_TEXT, SCORP_TEXT), SCORP_BOOL, contains,
     DOC("Whether the first holds, at any depth, a value with all that the second has.",
         "json_contains('{\"a\": [1, 2]}', '[2]')", "true")},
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
    {"json_merge_patch", TAKES(SCORP_TEXT, SCORP_TEXT), SCORP_JSON, merge_patch,
     DOC("Applies a patch as in RFC 7396: objects merge, and a null removes a member.",
         "json_merge_patch('{\"a\": 1, \"b\": 2}', '{\"a\": null, \"c\": 3}')",
         "{\"b\":2,\"c\":3}")},
    {0},
};
