#include "base/utf8.h"
#include "function/digits.h"
#include "function/json/tape_kernels.h"
#include "function/value_parse.h"
#include "function/value_text.h"

#include <utf8proc.h>

// A bracket's token shares 32 bits with three flags.
enum { SLICE_BYTES = 1 << 15, MAX_TOKENS = 1 << 29 };

static const char json_cut_short[] = "the JSON ends in the middle of a value";

static void release_tape(void *data) {
    ScorpJsonTape *tape = data;
    scorp_block_free(tape->kinds);
    scorp_block_free(tape->starts);
    scorp_block_free(tape->spans);
}

ScorpJsonTape *scorp_json_tape_create(ScorpContext *cx) {
    ScorpJsonTape *tape = NEW(cx, ScorpJsonTape);
    TRY(scorp_defer(cx, release_tape, tape));
    return tape;
}

static bool reserve_tokens(ScorpContext *cx, ScorpJsonTape *tape, size_t more) {
    size_t needed = tape->end + more + SCORP_JSON_TAPE_SLACK;
    if (needed <= tape->capacity)
        return true;
    if (needed > MAX_TOKENS)
        FAIL(cx, SCORP_ERR_LIMIT, "a JSON value has more than %d tokens", MAX_TOKENS);
    size_t capacity = MIN(needed + needed / 2, MAX_TOKENS);
    tape->kinds = TRY(scorp_block_resize(cx, tape->kinds, capacity));
    tape->starts = TRY(scorp_block_resize(cx, tape->starts, capacity * sizeof *tape->starts));
    tape->spans = TRY(scorp_block_resize(cx, tape->spans, capacity * sizeof *tape->spans));
    tape->capacity = (uint32_t)capacity;
    return true;
}

static bool fault_at(ScorpJsonTape *tape, uint32_t offset, const char *cause) {
    if (!tape->fault || offset < tape->fault_offset) {
        tape->fault = cause;
        tape->fault_offset = offset;
    }
    return false;
}

bool scorp_json_fault(ScorpJsonTape *tape, uint32_t token, const char *cause) {
    tape->fault = NULL;
    return fault_at(tape, tape->starts[token], cause);
}

static void blame_misplaced(ScorpJsonTape *tape, uint32_t token) {
    static const char trailing_comma[] = "a comma comes before a closing bracket";
    // Whether a comma fits depends on what follows it.
    if (tape->kinds[token] == ',' && (token + 1 == tape->end || tape->kinds[token + 1] == '"') &&
        token + 3 > tape->end && tape->kinds[SCORP_JSON_FIRST] != ',')
        token = tape->end;
    else if (tape->kinds[token] == '"' && token + 1 == tape->end && tape->kinds[token - 1] == '{')
        token = tape->end;
    const char *cause = "a comma, a colon, a bracket or the quotes of a key are missing";
    switch (tape->kinds[token]) {
    case ',':
        cause = (tape->kinds[token + 1] | 0x20) == '}'
                    ? trailing_comma
                    : "a comma is out of place, or what follows it is";
        break;
    case ':':
        cause = "a colon is out of place";
        break;
    case ']':
    case '}':
        cause =
            tape->kinds[token - 1] == ',' ? trailing_comma : "a closing bracket is out of place";
        break;
    }
    fault_at(tape, tape->starts[token], token == tape->end ? json_cut_short : cause);
}

static void blame_encoding(ScorpJsonTape *tape) {
    const uint8_t *text = (const uint8_t *)tape->text;
    utf8proc_int32_t character;
    utf8proc_ssize_t at = 0, size;
    while ((size = utf8proc_iterate(text + at, tape->size - at, &character)) > 0)
        at += size;
    fault_at(tape, (uint32_t)at, "the text is not UTF-8");
}

bool scorp_json_index(ScorpContext *cx, ScorpJsonTape *tape, ScorpString text) {
    const ScorpJsonTapeKernels *kernels = SCORP_KERNELS(scorp_json_tape_kernels);
    tape->fault = NULL;
    if (text.size > SCORP_JSON_MAX_BYTES)
        FAIL(cx, SCORP_ERR_LIMIT, "a JSON value is larger than 2 GB");
    tape->text = text.data;
    tape->size = (uint32_t)text.size;
    tape->end = SCORP_JSON_FIRST;
    ScorpJsonLexer lexer = {0};
    uint32_t from = 0;
    do {
        uint32_t to = MIN(from + SLICE_BYTES, tape->size);
        TRY(reserve_tokens(cx, tape, to - from));
        kernels->find_tokens(tape, &lexer, from, to);
        from = to;
    } while (from < tape->size && !tape->fault);
    tape->has_escapes = lexer.strings.any_backslash;
    tape->kinds[SCORP_JSON_ABSENT] = SCORP_JSON_ABSENT_KIND;
    tape->starts[SCORP_JSON_ABSENT] = 0;
    memset(tape->kinds + tape->end, 0, 64);
    tape->starts[tape->end] = tape->size;

    bool too_deep = false;
    uint32_t misplaced = kernels->check_grammar(tape, &too_deep);
    if (too_deep)
        fault_at(tape, tape->starts[misplaced], "values are nested more than 1000 deep");
    else if (misplaced)
        blame_misplaced(tape, misplaced);
    if (lexer.strings.inside)
        fault_at(tape, tape->size, json_cut_short);
    if (lexer.beyond_ascii && !scorp_utf8_valid(text))
        blame_encoding(tape);
    return !tape->fault;
}

bool scorp_json_index_document(ScorpContext *cx, ScorpJsonTape *tape, ScorpString text) {
    TRY(scorp_json_index(cx, tape, text));
    if (tape->end == SCORP_JSON_FIRST)
        return scorp_json_fault(tape, tape->end, "there is no value");
    TRY(scorp_json_check(cx, tape, SCORP_JSON_FIRST));
    uint32_t after = scorp_json_after(tape, SCORP_JSON_FIRST);
    return after == tape->end || scorp_json_fault(tape, after, "more text follows the value");
}

bool scorp_json_fail(ScorpContext *cx, const ScorpJsonTape *tape) {
    if (!tape->fault)
        return false;
    ScorpString text = {tape->text, tape->size};
    ScorpVector vector = {.type = scorp_type(SCORP_TEXT), .count = 1, .strings = &text};
    FAIL(cx, SCORP_ERR_VALUE, "malformed JSON at byte %u of '%s': %s", tape->fault_offset,
         scorp_value_excerpt(cx, &vector, 0), tape->fault);
}

bool scorp_json_parse(ScorpContext *cx, ScorpJsonTape *tape, ScorpString text) {
    return scorp_json_index_document(cx, tape, text) || scorp_json_fail(cx, tape);
}

bool scorp_json_check_tokens(ScorpContext *cx, ScorpJsonTape *tape, uint32_t first, uint32_t end) {
    const ScorpJsonTapeKernels *kernels = SCORP_KERNELS(scorp_json_tape_kernels);
    for (; first < end; first += 64) {
        uint64_t doubtful = kernels->find_scalars(tape->kinds + first, tape->has_escapes);
        doubtful &= UINT64_MAX >> (64 - MIN(end - first, 64));
        for (; doubtful; doubtful &= doubtful - 1) {
            uint32_t token = first + (uint32_t)__builtin_ctzll(doubtful);
            ScorpString string;
            TRY(tape->kinds[token] == '"'
                    ? scorp_json_string(cx, tape, token, &string)
                    : scorp_plain_integer(scorp_json_spelling(tape, token), &(int64_t){0}) ||
                          scorp_json_atom(tape, token));
        }
    }
    return true;
}

bool scorp_json_check(ScorpContext *cx, ScorpJsonTape *tape, uint32_t value) {
    return scorp_json_check_tokens(cx, tape, value, scorp_json_after(tape, value));
}

// -1 unless there are four hex digits, which the closing quote keeps within the string.
static int32_t read_code_unit(const char *digits) {
    int32_t unit = 0;
    for (int i = 0; i < 4; i++) {
        unsigned digit = (uint8_t)digits[i] - '0', letter = ((uint8_t)digits[i] | 0x20) - 'a';
        if (digit > 9 && letter > 5)
            return -1;
        unit = unit * 16 + (int32_t)(digit <= 9 ? digit : letter + 10);
    }
    return unit;
}

// Reads what follows a backslash; -1 if it is no escape.
static int32_t read_escape(const char **cursor) {
    static const char plain[256] = {['"'] = '"',  ['\\'] = '\\', ['/'] = '/',  ['b'] = '\b',
                                    ['f'] = '\f', ['n'] = '\n',  ['r'] = '\r', ['t'] = '\t'};
    uint8_t letter = (uint8_t) * (*cursor)++;
    if (letter != 'u')
        return plain[letter] ? plain[letter] : -1;
    int32_t unit = read_code_unit(*cursor);
    *cursor += 4;
    if ((unit & ~0x7ff) != 0xd800)
        return unit;
    int32_t low = memcmp(*cursor, "\\u", 2) == 0 ? read_code_unit(*cursor + 2) : -1;
    if (unit >= 0xdc00 || (low & ~0x3ff) != 0xdc00)
        return 0xfffd;
    *cursor += 6;
    return 0x10000 + ((unit & 0x3ff) << 10 | (low & 0x3ff));
}

bool scorp_json_unescape(ScorpContext *cx, ScorpJsonTape *tape, uint32_t token,
                         ScorpString *string) {
    const char *from = string->data, *end = from + string->size;
    const char *backslash = memchr(from, '\\', string->size);
    if (!backslash)
        return true;
    char *text = TRY(scorp_alloc(cx, string->size)), *to = text;
    do {
        to = mempcpy(to, from, (size_t)(backslash - from));
        from = backslash + 1;
        int32_t character = read_escape(&from);
        if (character < 0)
            return scorp_json_fault(tape, token,
                                    "a string holds an escape that JSON does not have");
        to += utf8proc_encode_char(character, (uint8_t *)to);
        backslash = *from == '\\' ? from : memchr(from, '\\', (size_t)(end - from));
    } while (backslash);
    to = mempcpy(to, from, (size_t)(end - from));
    *string = (ScorpString){text, (size_t)(to - text)};
    return true;
}

// False unless there is a digit.
static bool skip_digits(const char **at, const char *end) {
    const char *start = *at;
    while (*at < end && (unsigned)(**at - '0') <= 9)
        ++*at;
    return *at > start;
}

static ScorpJsonAtom number_spelling(const char *at, const char *end) {
    at += *at == '-';
    const char *first = at;
    if (!skip_digits(&at, end) || (*first == '0' && at > first + 1))
        return SCORP_JSON_MISSPELLED;
    if (at == end)
        return SCORP_JSON_INTEGER;
    if (*at == '.' && (at++, !skip_digits(&at, end)))
        return SCORP_JSON_MISSPELLED;
    if (at < end && (*at | 0x20) == 'e') {
        at += 1 + (at + 1 < end && (at[1] == '+' || at[1] == '-'));
        TRY(skip_digits(&at, end));
    }
    return at == end ? SCORP_JSON_FRACTION : SCORP_JSON_MISSPELLED;
}

ScorpJsonAtom scorp_json_atom(ScorpJsonTape *tape, uint32_t token) {
    ScorpString text = scorp_json_spelling(tape, token);
#define IS(word) scorp_string_equal(text, (ScorpString){word, sizeof word - 1})
    ScorpJsonAtom atom = number_spelling(text.data, text.data + text.size);
    if (atom)
        return atom;
    if (IS("null"))
        return SCORP_JSON_NULL;
    if (IS("true") || IS("false"))
        return SCORP_JSON_BOOL;
    if (IS("NaN") || IS("Infinity") || IS("-Infinity"))
        return SCORP_JSON_FRACTION;
#undef IS
    scorp_json_fault(tape, token, "a value is not a JSON number, a string, true, false or null");
    return SCORP_JSON_MISSPELLED;
}

bool scorp_json_minify(ScorpContext *cx, ScorpBuffer *out, const ScorpJsonTape *tape,
                       uint32_t value) {
    uint32_t end = scorp_json_after(tape, value);
    char *to = TRY(scorp_buffer_reserve(cx, out, tape->starts[end] - tape->starts[value]));
    const char *from = tape->text + tape->starts[value];
    for (uint32_t token = value; token < end; token++) {
        const char *next = tape->text + tape->starts[token + 1];
        if ((uint8_t)next[-1] > ' ' && token + 1 < end)
            continue;
        ScorpString last = scorp_json_spelling(tape, token);
        to = mempcpy(to, from, (size_t)(last.data + last.size - from));
        from = next;
    }
    out->size = (size_t)(to - out->data);
    return true;
}

static bool atom_to_variant(ScorpContext *cx, ScorpBuffer *out, ScorpJsonTape *tape,
                            uint32_t token) {
    ScorpString text = scorp_json_spelling(tape, token);
    int64_t small;
    ScorpI128 integer;
    double fraction;
    if (scorp_plain_integer(text, &small))
        return scorp_variant_put_decimal(cx, out, small, 0);
    switch (TRY(scorp_json_atom(tape, token))) {
    case SCORP_JSON_BOOL:
        return scorp_variant_put_scalar(cx, out, scorp_type(SCORP_BOOL),
                                        &(uint8_t){text.data[0] == 't'});
    case SCORP_JSON_INTEGER:
        return scorp_parse_i128(text, &integer)
                   ? scorp_variant_put_decimal(cx, out, integer, 0)
                   : scorp_variant_put(cx, out, SCORP_VARIANT_TEXT, text);
    case SCORP_JSON_FRACTION:
        scorp_parse_f64(text, &fraction);
        return scorp_variant_put_double(cx, out, fraction);
    default:
        return scorp_variant_put(cx, out, SCORP_VARIANT_NULL, SCORP_EMPTY_STRING);
    }
}

bool scorp_json_to_variant(ScorpContext *cx, ScorpBuffer *out, ScorpJsonTape *tape,
                           uint32_t value) {
    size_t start = out->size, mark;
    ScorpString string;
    switch (tape->kinds[value]) {
    case '"':
        TRY(scorp_json_string(cx, tape, value, &string));
        return scorp_variant_put(cx, out, SCORP_VARIANT_TEXT, string);
    case '[':
        TRY(scorp_variant_put(cx, out, SCORP_VARIANT_ARRAY, SCORP_EMPTY_STRING));
        SCORP_JSON_EACH_ELEMENT (element, tape, value) {
            TRY(scorp_variant_begin_part(cx, out, &mark));
            TRY(scorp_json_to_variant(cx, out, tape, element));
            TRY(scorp_variant_end_part(cx, out, mark));
        }
        return true;
    case '{':
        TRY(scorp_variant_put(cx, out, SCORP_VARIANT_OBJECT, SCORP_EMPTY_STRING));
        SCORP_JSON_EACH_KEY (key, tape, value) {
            TRY(scorp_json_string(cx, tape, key, &string));
            TRY(scorp_variant_begin_member(cx, out, string, &mark));
            TRY(scorp_json_to_variant(cx, out, tape, key + SCORP_JSON_KEY_TO_VALUE));
            TRY(scorp_variant_end_part(cx, out, mark));
        }
        return scorp_variant_end_object(cx, out, start);
    default:
        return atom_to_variant(cx, out, tape, value);
    }
}
