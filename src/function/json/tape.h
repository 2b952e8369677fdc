// A tape lists the tokens of a text that holds any number of JSON values: where each starts, its
// first byte, and for a bracket how far away its partner is, so that a value is skipped in one
// step. Indexing checks the encoding and the whole grammar; the spelling of numbers, words and
// escapes is checked when they are read. A tape is used by one thread, points into its text, and
// keeps its memory for the next text until its arena goes.
//
// A function here fails either with cx->err, or with a fault in the text, which the caller reports.
#pragma once
#include "function/variant/variant.h"

#define SCORP_JSON_MAX_BYTES (UINT32_C(1) << 31)
enum { SCORP_JSON_MAX_DEPTH = SCORP_VARIANT_MAX_DEPTH };

// Token 0 stands for a value that is absent, and token `end` for the end of the text.
enum { SCORP_JSON_ABSENT = 0, SCORP_JSON_FIRST = 1, SCORP_JSON_ABSENT_KIND = ' ' };

typedef struct ScorpJsonTape {
    const char *text;
    uint32_t size;
    uint32_t end;
    uint8_t *kinds;
    uint32_t *starts;
    uint32_t *spans; // from an opening bracket to its closing one; 0 for other tokens
    uint32_t capacity;
    bool has_escapes;
    const char *fault; // its cause; NULL if there is none
    uint32_t fault_offset;
} ScorpJsonTape;

ScorpJsonTape *scorp_json_tape_create(ScorpContext *cx);
// `text` is padded. After a fault, the tokens before it may be looked at, but not their spans.
SCORP_CHECKED bool scorp_json_index(ScorpContext *cx, ScorpJsonTape *tape, ScorpString text);
// Indexes a text that must hold exactly one value, and checks all its spelling.
SCORP_CHECKED bool scorp_json_index_document(ScorpContext *cx, ScorpJsonTape *tape,
                                             ScorpString text);
// The same, but a fault is an error.
SCORP_CHECKED bool scorp_json_parse(ScorpContext *cx, ScorpJsonTape *tape, ScorpString text);
// Turns the tape's fault, if any, into an error that quotes its text. Returns false.
bool scorp_json_fail(ScorpContext *cx, const ScorpJsonTape *tape);
// Checks the spelling of a value and of all in it.
SCORP_CHECKED bool scorp_json_check(ScorpContext *cx, ScorpJsonTape *tape, uint32_t value);
SCORP_CHECKED bool scorp_json_check_tokens(ScorpContext *cx, ScorpJsonTape *tape, uint32_t first,
                                           uint32_t end);
bool scorp_json_fault(ScorpJsonTape *tape, uint32_t token, const char *cause); // returns false

// ---- Walking

SCORP_INLINE uint32_t scorp_json_after(const ScorpJsonTape *tape, uint32_t value) {
    return value + tape->spans[value] + 1;
}

// A member's value is this far from its key.
enum { SCORP_JSON_KEY_TO_VALUE = 2 };

#define SCORP_JSON_EACH(token, tape, parent, to_value)                                             \
    for (uint32_t token = (parent) + 1, token##_end = (parent) + (tape)->spans[parent];            \
         token < token##_end; token = scorp_json_after(tape, token + (to_value)) + 1)
#define SCORP_JSON_EACH_ELEMENT(element, tape, array) SCORP_JSON_EACH (element, tape, array, 0)
#define SCORP_JSON_EACH_KEY(key, tape, object)                                                     \
    SCORP_JSON_EACH (key, tape, object, SCORP_JSON_KEY_TO_VALUE)

// ---- Reading

SCORP_INLINE bool scorp_json_is_space(char c) {
    return c == ' ' || c == '\n' || c == '\r' || c == '\t';
}

// One token as it is written.
SCORP_INLINE ScorpString scorp_json_spelling(const ScorpJsonTape *tape, uint32_t token) {
    const char *start = tape->text + tape->starts[token];
    const char *end = tape->text + tape->starts[token + 1];
    while (__builtin_expect((uint8_t)end[-1] <= ' ', 0) && scorp_json_is_space(end[-1]))
        end--;
    return (ScorpString){start, (size_t)(end - start)};
}

// Whether the value is absent or null.
SCORP_INLINE bool scorp_json_is_null(const ScorpJsonTape *tape, uint32_t token) {
    return token == SCORP_JSON_ABSENT ||
           (tape->kinds[token] == 'n' &&
            scorp_string_equal(scorp_json_spelling(tape, token), (ScorpString){"null", 4}));
}

SCORP_CHECKED bool scorp_json_unescape(ScorpContext *cx, ScorpJsonTape *tape, uint32_t token,
                                       ScorpString *string);

// A string's text, in place or in cx->arena. Half a surrogate pair becomes U+FFFD.
SCORP_INLINE bool scorp_json_string(ScorpContext *cx, ScorpJsonTape *tape, uint32_t token,
                                    ScorpString *out) {
    ScorpString quoted = scorp_json_spelling(tape, token);
    *out = (ScorpString){quoted.data + 1, quoted.size - 2};
    return !tape->has_escapes || scorp_json_unescape(cx, tape, token, out);
}

// What a token is that is neither a string nor a bracket.
typedef enum ScorpJsonAtom {
    SCORP_JSON_MISSPELLED,
    SCORP_JSON_NULL,
    SCORP_JSON_BOOL,
    SCORP_JSON_INTEGER,
    SCORP_JSON_FRACTION, // or an exponent, NaN or an infinity
} ScorpJsonAtom;

// Sets the tape's fault if the atom is misspelled.
ScorpJsonAtom scorp_json_atom(ScorpJsonTape *tape, uint32_t token);

// Appends a value without the white space between its tokens.
SCORP_CHECKED bool scorp_json_minify(ScorpContext *cx, ScorpBuffer *out, const ScorpJsonTape *tape,
                                     uint32_t value);
// Appends a value as a VARIANT. An integer beyond 128 bits keeps its digits, as text.
SCORP_CHECKED bool scorp_json_to_variant(ScorpContext *cx, ScorpBuffer *out, ScorpJsonTape *tape,
                                         uint32_t value);
