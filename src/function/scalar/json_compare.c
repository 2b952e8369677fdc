// Functions that match the members of two JSON documents.
#include "base/hash.h"
#include "function/json/path.h"
#include "function/scalar/json_rows.h"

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
    return (out->root = scorp_row_json(cx, row, index, &out->tape));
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
    return scorp_row_put(cx, row, row->buffer.data[row->buffer.size - 1] == '{' ? "" : ",") &&
           scorp_row_append(cx, row, scorp_json_spelling(tape, key)) && scorp_row_put(cx, row, ":");
}

// RFC 7396. The members that the patch leaves alone come first.
static bool put_patched(ScorpContext *cx, ScorpRow *row, Document *old, uint32_t target,
                        Document *patch, uint32_t change) {
    if (patch->tape->kinds[change] != '{')
        return scorp_json_minify(cx, &row->buffer, patch->tape, change);
    TRY(scorp_row_put(cx, row, "{"));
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
    return scorp_row_put(cx, row, "}");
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

const ScorpFunction scorp_json_compare_functions[] = {
    {"json_contains", TAKES(SCORP_TEXT, SCORP_TEXT), SCORP_BOOL, contains,
     DOC("Whether the first holds, at any depth, a value with all that the second has.",
         "json_contains('{\"a\": [1, 2]}', '[2]')", "true")},
    {"json_merge_patch", TAKES(SCORP_TEXT, SCORP_TEXT), SCORP_JSON, merge_patch,
     DOC("Applies a patch as in RFC 7396: objects merge, and a null removes a member.",
         "json_merge_patch('{\"a\": 1, \"b\": 2}', '{\"a\": null, \"c\": 3}')",
         "{\"b\":2,\"c\":3}")},
    {0},
};
