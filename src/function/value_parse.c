#include "function/value_parse.h"

#include "function/float_text.h"
#include "function/number.h"
#include "function/scanner.h"
#include "function/time_zone.h"

#include <math.h>

bool scorp_word_among(ScorpString text, const char *words) {
    while (*words) {
        size_t same = 0;
        while (same < text.size && words[same] > ' ' &&
               words[same] == scorp_ascii_lower(text.data[same]))
            same++;
        if (same == text.size && words[same] <= ' ')
            return true;
        for (words += same; *words && *words++ != ' ';) {
        }
    }
    return false;
}

static bool parse_in_base(ScorpString digits, int base, bool negative, ScorpI128 *out) {
    ScorpU128 value = 0;
    for (size_t i = 0; i < digits.size; i++) {
        int digit = scorp_hex_value(digits.data[i]);
        if (digit < 0 || digit >= base || __builtin_mul_overflow(value, base, &value) ||
            __builtin_add_overflow(value, digit, &value))
            return false;
    }
    *out = (ScorpI128)(negative ? -value : value);
    return digits.size > 0 && value <= (ScorpU128)SCORP_I128_MAX + negative;
}

bool scorp_parse_i128(ScorpString text, ScorpI128 *out) {
    ScorpScanner scan = scorp_scanner(text);
    bool negative = scorp_scan_minus(&scan);
    return parse_in_base(scorp_string_between(scan.at, scan.end), 10, negative, out);
}

// A number as it was written.
typedef struct Numeral {
    bool negative;
    ScorpString whole, fraction;
    int64_t exponent;
} Numeral;

static bool split_numeral(ScorpString text, Numeral *out) {
    ScorpScanner scan = scorp_scanner(text);
    *out = (Numeral){.negative = scorp_scan_minus(&scan)};
    out->whole = scorp_scan_while(&scan, scorp_is_digit);
    if (scorp_scan_char(&scan, '.'))
        out->fraction = scorp_scan_while(&scan, scorp_is_digit);
    if (scorp_scan_word(&scan, "e")) {
        bool negative = scorp_scan_minus(&scan);
        ScorpString digits = scorp_scan_while(&scan, scorp_is_digit);
        if (digits.size == 0)
            return false;
        for (size_t i = 0; i < digits.size && out->exponent < INT64_MAX / 100; i++)
            out->exponent = out->exponent * 10 + (digits.data[i] - '0');
        out->exponent = negative ? -out->exponent : out->exponent;
    }
    return scorp_scan_done(&scan) && out->whole.size + out->fraction.size > 0;
}

static int numeral_digit(const Numeral *numeral, size_t at) {
    size_t whole = numeral->whole.size;
    return (at < whole ? numeral->whole.data[at] : numeral->fraction.data[at - whole]) - '0';
}

// The infinity or zero that stands for a number beyond a float's range.
static double beyond_range(ScorpString text) {
    Numeral numeral;
    split_numeral(text, &numeral);
    size_t zeros = 0;
    while (zeros < numeral.whole.size + numeral.fraction.size && !numeral_digit(&numeral, zeros))
        zeros++;
    double size = (int64_t)(numeral.whole.size - zeros) + numeral.exponent > 0 ? INFINITY : 0;
    return numeral.negative ? -size : size;
}

static const char *skip_plus(ScorpString text) {
    return text.data + (text.size > 1 && text.data[0] == '+' && text.data[1] != '-');
}

// Up to 15 digits are exact in a double, as is their power of ten, so one division rounds right.
static bool parse_short_f64(ScorpString text, double *out) {
    static const double tens[] = {1e0, 1e1, 1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                  1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};
    if (text.size - 1 >= 15)
        return false;
    bool negative = text.data[0] == '-';
    size_t point = text.size;
    int64_t digits = 0;
    for (size_t at = negative; at < text.size; at++) {
        if (scorp_is_digit(text.data[at]))
            digits = digits * 10 + (text.data[at] - '0');
        else if (text.data[at] == '.' && point == text.size)
            point = at;
        else
            return false;
    }
    double size = (double)digits / tens[point < text.size ? text.size - point - 1 : 0];
    *out = negative ? -size : size;
    return scorp_is_digit(text.data[text.size - 1]);
}

bool scorp_parse_f64(ScorpString text, double *out) {
    if (parse_short_f64(text, out))
        return true;
    ScorpFloatRead read = scorp_f64_from_chars(skip_plus(text), text.data + text.size, out);
    if (read == SCORP_FLOAT_OUT_OF_RANGE)
        *out = beyond_range(text);
    return read != SCORP_FLOAT_MALFORMED;
}

static bool parse_f32(ScorpString text, float *out) {
    ScorpFloatRead read = scorp_f32_from_chars(skip_plus(text), text.data + text.size, out);
    if (read == SCORP_FLOAT_OUT_OF_RANGE)
        *out = (float)beyond_range(text);
    return read != SCORP_FLOAT_MALFORMED;
}

bool scorp_parse_decimal(ScorpString text, uint32_t precision, uint32_t scale, ScorpI128 *out) {
    Numeral numeral;
    TRY(split_numeral(text, &numeral));
    int64_t written = (int64_t)(numeral.whole.size + numeral.fraction.size);
    int64_t kept = (int64_t)numeral.whole.size + numeral.exponent + scale;
    ScorpI128 value = 0;
    for (int64_t i = 0; i < kept && (i < written || value); i++) {
        if (value >= scorp_powers_of_ten[precision - 1])
            return false;
        value = value * 10 + (i < written ? numeral_digit(&numeral, (size_t)i) : 0);
    }
    value += kept >= 0 && kept < written && numeral_digit(&numeral, (size_t)kept) >= 5;
    *out = numeral.negative ? -value : value;
    return value < scorp_powers_of_ten[precision];
}

bool scorp_parse_bool(ScorpString text, bool *out) {
    *out = scorp_word_among(text, "true t 1 yes y");
    return *out || scorp_word_among(text, "false f 0 no n");
}

// 32 hex digits, with any hyphens and braces.
static bool parse_uuid(ScorpString text, ScorpI128 *out) {
    if (text.size > 2 && text.data[0] == '{' && text.data[text.size - 1] == '}')
        text = (ScorpString){text.data + 1, text.size - 2};
    ScorpU128 bits = 0;
    size_t count = 0;
    for (size_t i = 0; i < text.size; i++) {
        int digit = scorp_hex_value(text.data[i]);
        if (digit >= 0)
            bits = bits << 4 | (unsigned)digit, count++;
        else if (text.data[i] != '-')
            return false;
    }
    *out = (ScorpI128)bits ^ SCORP_I128_MIN;
    return count == 32;
}

static bool parse_cast_integer(ScorpString text, ScorpI128 *out) {
    int64_t narrow;
    if (scorp_parse_i64(text, &narrow)) {
        *out = narrow;
        return true;
    }
    ScorpScanner scan = scorp_scanner(text);
    int base = scorp_scan_word(&scan, "0x") ? 16 : scorp_scan_word(&scan, "0b") ? 2 : 10;
    if (base != 10)
        return parse_in_base(scorp_string_between(scan.at, scan.end), base, false, out);
    return scorp_parse_i128(text, out) ||
           scorp_parse_decimal(text, SCORP_MAX_DECIMAL_DIGITS, 0, out);
}

static bool parse_number(ScorpString text, const ScorpType *type, void *out) {
    if (type->kind == SCORP_F64)
        return scorp_parse_f64(text, out);
    if (type->kind == SCORP_F32)
        return parse_f32(text, out);
    ScorpI128 value;
    if (type->kind == SCORP_DECIMAL)
        TRY(scorp_parse_decimal(text, type->precision, type->scale, &value));
    else
        TRY(parse_cast_integer(text, &value) && scorp_exact_holds(type, value));
    scorp_integer_store(type->storage, out, 0, value);
    return true;
}

// A number such as 1_000_000.
static bool parse_grouped_number(ScorpString text, const ScorpType *type, void *out) {
    char plain[128];
    size_t size = 0;
    TRY(text.size <= sizeof plain);
    for (size_t i = 0; i < text.size; i++)
        if (text.data[i] != '_' || i == 0 || i + 1 == text.size ||
            !scorp_is_digit(text.data[i - 1]) || !scorp_is_digit(text.data[i + 1]))
            plain[size++] = text.data[i];
    return size < text.size && parse_number((ScorpString){plain, size}, type, out);
}

static bool parse_timestamp(ScorpContext *cx, ScorpString text, const ScorpType *type,
                            int64_t *out) {
    ScorpMoment moment;
    TRY(scorp_parse_moment(text, SCORP_ANY_SPELLING, &moment));
    const ScorpZone *zone = NULL;
    if (moment.zone.size)
        zone = TRY(scorp_zone_find(cx, moment.zone));
    if (!scorp_type_is_instant(type)) {
        moment.offset = 0;
    } else if (!moment.has_offset) {
        int64_t wall = moment.days * INT64_C(86400) + moment.nanos / SCORP_NANOS_PER_SECOND;
        moment.offset = scorp_zone_offset_of_wall(zone ? zone : TRY(scorp_zone_of_run(cx)), wall);
    }
    return scorp_moment_ticks(&moment, scorp_type_counts_nanos(type), out);
}

bool scorp_parse_value(ScorpContext *cx, ScorpString text, const ScorpType *type, void *out) {
    text = scorp_string_trim(text);
    if (scorp_type_is_numeric(type))
        return parse_number(text, type, out) || parse_grouped_number(text, type, out);
    if (scorp_type_is_timestamp(type))
        return parse_timestamp(cx, text, type, out);
    switch (type->kind) {
    case SCORP_BOOL:
        return scorp_parse_bool(text, out);
    case SCORP_UUID:
        return parse_uuid(text, out);
    case SCORP_DATE:
        return scorp_parse_date(text, SCORP_ANY_SPELLING, out);
    case SCORP_TIME:
        return scorp_parse_time(text, SCORP_ANY_SPELLING, out);
    case SCORP_INTERVAL:
        return scorp_parse_interval(text, out);
    default:
        return false;
    }
}
