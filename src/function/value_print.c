// The values of fixed width in value_text.h.
#include "function/calendar.h"
#include "function/float_text.h"
#include "function/number.h"
#include "function/value_text.h"

#include <math.h>
#include <stdlib.h>

static const char digit_pairs[] = "00010203040506070809101112131415161718192021222324"
                                  "25262728293031323334353637383940414243444546474849"
                                  "50515253545556575859606162636465666768697071727374"
                                  "75767778798081828384858687888990919293949596979899";

static char *print_pair(char *out, uint64_t value) {
    return mempcpy(out, digit_pairs + 2 * value, 2);
}

static uint32_t digit_count(uint64_t value) {
    uint32_t guess = (uint32_t)(64 - __builtin_clzll(value | 1)) * 1233 >> 12; // times log10(2)
    return guess + ((value | 1) >= (uint64_t)scorp_powers_of_ten[guess]);
}

// The value has no more digits than `count`, which is from 1 to 8.
SCORP_INLINE char *print_digits(char *out, uint64_t value, uint32_t count) {
    uint64_t word = (scorp_spread_digits(value) | UINT64_MAX / 255 * '0') >> 8 * (8 - count);
    memcpy(out, &word, sizeof word);
    return out + count;
}

SCORP_INLINE char *print_padded(char *out, uint64_t value, uint32_t width) {
    const uint64_t eight = 100000000;
    if (width == 2 && value < 100)
        return print_pair(out, value);
    uint32_t count = MAX(digit_count(value), width);
    if (count > 16)
        return print_digits(print_digits(scorp_print_padded(out, value / eight / eight, count - 16),
                                         value / eight % eight, 8),
                            value % eight, 8);
    return count > 8 ? print_digits(print_digits(out, value / eight, count - 8), value % eight, 8)
                     : print_digits(out, value, count);
}

char *scorp_print_padded(char *out, uint64_t value, uint32_t width) {
    return print_padded(out, value, width);
}

char *scorp_print_i64(char *out, int64_t value) {
    *out = '-';
    return print_padded(out + (value < 0), value < 0 ? -(uint64_t)value : (uint64_t)value, 1);
}

SCORP_INLINE char *print_wide(char *out, ScorpU128 value, uint32_t width) {
    const uint64_t low_part = (uint64_t)scorp_powers_of_ten[19];
    if (value <= UINT64_MAX)
        return print_padded(out, (uint64_t)value, width);
    out = scorp_print_padded(out, (uint64_t)(value / low_part), width > 19 ? width - 19 : 1);
    return scorp_print_padded(out, (uint64_t)(value % low_part), 19);
}

static char *print_decimal(char *out, ScorpI128 unscaled, uint32_t scale, bool leading_zero) {
    *out = '-';
    ScorpU128 size = unscaled < 0 ? -(ScorpU128)unscaled : (ScorpU128)unscaled;
    ScorpU128 one = (ScorpU128)scorp_powers_of_ten[scale];
    ScorpU128 whole = (size | one) >> 64 ? size / one : (uint64_t)size / (uint64_t)one;
    out += unscaled < 0;
    if (whole || leading_zero || !scale)
        out = print_wide(out, whole, 1);
    *out = '.';
    return scale ? print_wide(out + 1, size - whole * one, scale) : out;
}

char *scorp_print_decimal(char *out, ScorpI128 unscaled, uint32_t scale) {
    return print_decimal(out, unscaled, scale, true);
}

// Rewrites the "d.ddde+xx" in [out, end) without its exponent, if that is from -4 to 15.
static char *drop_exponent(char *out, char *end) {
    out += *out == '-';
    if (end[-4] != 'e')
        return end;
    int exponent = ((end[-2] - '0') * 10 + end[-1] - '0') * (end[-3] == '-' ? -1 : 1);
    if (exponent < -4 || exponent > 15)
        return end;
    enum { MOVED = 16 }; // at most so many digits follow the first
    int rest = MAX((int)(end - 4 - out) - 2, 0);
    char first = out[0], digits[2 * MOVED];
    memset(out + 2 + rest, '0', MOVED);
    memcpy(digits, out + 2, MOVED);
    memset(digits + MOVED, '0', MOVED);
    if (exponent < 0) {
        memcpy(out, "0.000", 5); // NOLINT(bugprone-not-null-terminated-result)
        out += 1 - exponent;
        *out = first;
        return (char *)memcpy(out + 1, digits, MOVED) + rest;
    }
    memcpy(out + 1, digits, MOVED);
    out += 1 + exponent;
    *out = '.';
    return (char *)memcpy(out + 1, digits + exponent, MOVED) + MAX(rest - exponent, 1);
}

static char *print_text(char *out, const char *text) {
    return mempcpy(out, text, strlen(text));
}

// No two numerals of 15 digits read as the same double, so one that does is the shortest, but for
// its last zeros. NULL if there is none.
static char *print_short_f64(char *out, double value) {
    double size = fabs(value);
    TRY(size < 1e14 && (size >= 1e-4 || size == 0));
    uint32_t whole = digit_count((uint64_t)(int64_t)size);
    double one = (double)(int64_t)scorp_powers_of_ten[15 - whole],
           scaled = size * one + 0x1p52 - 0x1p52;
    TRY(scaled / one == size);
    uint64_t all = (uint64_t)(int64_t)scaled, high = scorp_spread_digits(all / 100000000),
             low = scorp_spread_digits(all % 100000000);
    uint32_t kept =
        low ? 15 - (uint32_t)__builtin_clzll(low) / 8 : 7 - (uint32_t)__builtin_clzll(high | 1) / 8;
    ScorpU128 digits = ((ScorpU128)low << 64 | high) >> 8 | ~(ScorpU128)0 / 255 * '0';
    *out = '-';
    out += signbit(value) != 0;
    memcpy(out, &digits, sizeof digits);
    out[whole] = '.';
    memcpy(out + whole + 1, &(ScorpU128){digits >> 8 * whole}, sizeof digits);
    return out + 1 + MAX(kept, whole + 1);
}

char *scorp_print_f64(char *out, double value) {
    char *end = print_short_f64(out, value);
    if (end)
        return end;
    if (!isfinite(value))
        return print_text(out, isnan(value) ? "nan" : value < 0 ? "-inf" : "inf");
    return drop_exponent(out, scorp_f64_to_chars(out, out + SCORP_PRINT_ROOM, value));
}

char *scorp_print_f32(char *out, float value) {
    if (!isfinite(value))
        return scorp_print_f64(out, value);
    return drop_exponent(out, scorp_f32_to_chars(out, out + SCORP_PRINT_ROOM, value));
}

static char *print_infinity(char *out, bool negative) {
    return print_text(out, negative ? "-infinity" : "infinity");
}

static char *print_date(char *out, int32_t days, bool iso_8601) {
    if (!scorp_date_is_finite(days))
        return print_infinity(out, days < 0);
    ScorpCivil date = scorp_civil_from_days(days);
    bool before_christ = date.year <= 0 && !iso_8601;
    if (iso_8601 && (date.year < 0 || date.year > 9999))
        *out++ = date.year < 0 ? '-' : '+';
    out = print_padded(out, (uint64_t)abs(date.year) + before_christ, 4);
    *out++ = '-';
    out = print_pair(out, (uint64_t)date.month);
    *out++ = '-';
    out = print_pair(out, (uint64_t)date.day);
    return before_christ ? print_text(out, " (BC)") : out;
}

static char *print_fraction(char *out, uint64_t nanos) {
    if (nanos == 0)
        return out;
    *out++ = '.';
    for (out = print_padded(out, nanos, 9); out[-1] == '0';)
        out--;
    return out;
}

static char *print_clock(char *out, uint64_t seconds, uint64_t nanos) {
    out = print_padded(out, seconds / 3600, 2);
    *out++ = ':';
    out = print_pair(out, seconds / 60 % 60);
    *out++ = ':';
    return print_fraction(print_pair(out, seconds % 60), nanos);
}

char *scorp_print_offset(char *out, int32_t offset) {
    *out++ = offset < 0 ? '-' : '+';
    out = print_clock(out, (uint64_t)abs(offset), 0);
    return out - (offset % 3600 == 0 ? 6 : offset % 60 == 0 ? 3 : 0);
}

char *scorp_print_timestamp(char *out, const ScorpType *type, int64_t ticks, int32_t offset,
                            bool iso_8601) {
    if (!scorp_timestamp_is_finite(ticks))
        return print_infinity(out, ticks < 0);
    bool fine = scorp_type_counts_nanos(type);
    int64_t seconds =
        offset + (fine ? scorp_floor_div(ticks, 1000000000) : scorp_floor_div(ticks, 1000000));
    int64_t nanos =
        fine ? scorp_floor_mod(ticks, 1000000000) : scorp_floor_mod(ticks, 1000000) * 1000;
    out = print_date(out, (int32_t)scorp_floor_div(seconds, 86400), iso_8601);
    *out++ = iso_8601 ? 'T' : ' ';
    out = print_clock(out, (uint64_t)scorp_floor_mod(seconds, 86400), (uint64_t)nanos);
    if (!scorp_type_is_instant(type))
        return out;
    return iso_8601 && offset == 0 ? print_text(out, "Z") : scorp_print_offset(out, offset);
}

static char *print_interval(char *out, ScorpInterval interval, bool iso_8601) {
    static const char *const words[] = {" year", " month", " day"};
    const int32_t parts[] = {interval.months / 12, interval.months % 12, interval.days};
    if (iso_8601)
        *out++ = 'P';
    const char *first = out;
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        if (parts[i] == 0)
            continue;
        out = scorp_print_i64(out, parts[i]);
        if (iso_8601)
            *out++ = "YMD"[i];
        else
            out =
                print_text(print_text(out, words[i]), parts[i] == 1 || parts[i] == -1 ? " " : "s ");
    }
    if (interval.micros == 0 && out != first)
        return out - !iso_8601;
    uint64_t micros = interval.micros < 0 ? -(uint64_t)interval.micros : (uint64_t)interval.micros;
    uint64_t seconds = micros / 1000000, nanos = micros % 1000000 * 1000;
    out = print_text(print_text(out, iso_8601 ? "T" : ""), interval.micros < 0 ? "-" : "");
    if (!iso_8601)
        return print_clock(out, seconds, nanos);
    return print_text(print_fraction(scorp_print_padded(out, seconds, 1), nanos), "S");
}

static char *print_uuid(char *out, ScorpI128 stored) {
    ScorpU128 bits = (ScorpU128)(stored ^ SCORP_I128_MIN);
    for (int i = 0; i < 16; i++) {
        if (i == 4 || i == 6 || i == 8 || i == 10)
            *out++ = '-';
        out = scorp_print_hex(out, (uint8_t)(bits >> (120 - 8 * i)), false);
    }
    return out;
}

char *scorp_print_value(char *out, const ScorpType *type, const void *value, bool iso_8601) {
    switch (type->kind) {
    case SCORP_BOOL:
        return print_text(out, *(const uint8_t *)value ? "true" : "false");
    case SCORP_I32:
        return scorp_print_short_i64(out, *(const int32_t *)value);
    case SCORP_I64:
        return scorp_print_short_i64(out, *(const int64_t *)value);
    case SCORP_F32:
        return scorp_print_f32(out, *(const float *)value);
    case SCORP_F64:
        return scorp_print_f64(out, *(const double *)value);
    case SCORP_UUID:
        return print_uuid(out, *(const ScorpI128 *)value);
    case SCORP_DATE:
        return print_date(out, *(const int32_t *)value, iso_8601);
    case SCORP_TIME: {
        uint64_t nanos = *(const uint64_t *)value;
        return print_clock(out, nanos / 1000000000, nanos % 1000000000);
    }
    case SCORP_INTERVAL:
        return print_interval(out, *(const ScorpInterval *)value, iso_8601);
    default:
        if (scorp_type_is_timestamp(type))
            return scorp_print_timestamp(out, type, *(const int64_t *)value, 0, iso_8601);
        return print_decimal(out, scorp_integer_load(type->storage, value, 0), type->scale,
                             iso_8601 || type->precision > type->scale);
    }
}
