// The dates, times and intervals of value_parse.h.
#include "function/time_parse.h"

#include "function/number.h"
#include "function/time_unit.h"
#include "function/value_parse.h"

// The digits after a point, as nanoseconds; those past the ninth are dropped.
static bool scan_fraction(ScorpScanner *scan, int64_t *nanos) {
    const char *first = scan->at;
    TRY(scorp_scan_digits(scan, 1, 9, nanos));
    *nanos *= (int64_t)scorp_powers_of_ten[9 - (scan->at - first)];
    scorp_scan_while(scan, scorp_is_digit);
    return true;
}

bool scorp_scan_offset(ScorpScanner *scan, int32_t *offset) {
    *offset = 0;
    if (scorp_scan_word(scan, "z"))
        return true;
    bool negative = scorp_scan_char(scan, '-');
    int64_t hours, minutes = 0, seconds = 0;
    TRY((negative || scorp_scan_char(scan, '+')) && scorp_scan_digits(scan, 2, 2, &hours));
    if (scorp_scan_char(scan, ':') || scorp_is_digit(scorp_scan_peek(scan)))
        TRY(scorp_scan_digits(scan, 2, 2, &minutes));
    if (scorp_scan_char(scan, ':'))
        TRY(scorp_scan_digits(scan, 2, 2, &seconds));
    *offset = (int32_t)((hours * 60 + minutes) * 60 + seconds) * (negative ? -1 : 1);
    return hours < 24 && minutes < 60 && seconds < 60;
}

static bool is_zone_char(char c) {
    return scorp_is_letter(c) || scorp_is_digit(c) || c == '/' || c == '_' || c == '+' || c == '-';
}

ScorpString scorp_scan_zone_name(ScorpScanner *scan) {
    if (!scorp_is_letter(scorp_scan_peek(scan)))
        return SCORP_EMPTY_STRING;
    return scorp_scan_while(scan, is_zone_char);
}

SCORP_INLINE bool scan_date(ScorpScanner *scan, bool iso, int32_t *days) {
    int64_t year, month, day;
    bool negative = !iso && scorp_scan_minus(scan);
    TRY(scorp_scan_digits(scan, iso ? 4 : 1, iso ? 4 : 9, &year));
    char separator = scorp_scan_peek(scan);
    TRY(separator == '-' || (!iso && (separator == '/' || separator == ' ' || separator == '\\')));
    scan->at++;
    TRY(scorp_scan_digits(scan, 1 + iso, 2, &month) && scorp_scan_char(scan, separator) &&
        scorp_scan_digits(scan, 1 + iso, 2, &day));
    if (!iso && !negative && year > 0 && scorp_scan_word(scan, " (bc)"))
        year = 1 - year;
    return scorp_make_date(negative ? -year : year, month, day, days);
}

// What follows the hours: :mm[:ss[.f]].
SCORP_INLINE bool scan_within_hour(ScorpScanner *scan, bool iso, int64_t *nanos) {
    int64_t minutes, seconds = 0, fraction = 0;
    TRY(scorp_scan_char(scan, ':') && scorp_scan_digits(scan, 1 + iso, 2, &minutes));
    if (scorp_scan_char(scan, ':')) {
        TRY(scorp_scan_digits(scan, 1 + iso, 2, &seconds));
        const char *point = scan->at;
        if (scorp_scan_char(scan, '.'))
            TRY(scan_fraction(scan, &fraction) && (!iso || scan->at - point <= 10));
    } else if (iso) {
        return false;
    }
    *nanos = (minutes * 60 + seconds) * SCORP_NANOS_PER_SECOND + fraction;
    return minutes < 60 && seconds < 60;
}

SCORP_INLINE bool scan_time(ScorpScanner *scan, bool iso, int64_t *nanos) {
    int64_t hours;
    TRY(scorp_scan_digits(scan, 1 + iso, 2, &hours) && scan_within_hour(scan, iso, nanos));
    *nanos += hours * 3600 * SCORP_NANOS_PER_SECOND;
    return *nanos <= SCORP_NANOS_PER_DAY - iso;
}

SCORP_INLINE bool parse_moment(ScorpString text, bool iso, ScorpMoment *out) {
    ScorpScanner scan = scorp_scanner(text);
    *out = (ScorpMoment){0};
    TRY(scan_date(&scan, iso, &out->days));
    if (scorp_scan_done(&scan))
        return true;
    TRY(scorp_scan_char(&scan, 'T') || scorp_scan_char(&scan, ' '));
    if (!iso)
        scorp_scan_spaces(&scan);
    // JDBC sends a date with an offset and no time.
    if (iso || (scorp_scan_peek(&scan) != '+' && scorp_scan_peek(&scan) != '-'))
        out->has_time = TRY(scan_time(&scan, iso, &out->nanos));
    if (scorp_scan_done(&scan))
        return true;
    if (!iso && scorp_scan_spaces(&scan))
        out->zone = scorp_scan_zone_name(&scan);
    if (out->zone.size == 0)
        out->has_offset = TRY(scorp_scan_offset(&scan, &out->offset));
    return scorp_scan_done(&scan);
}

bool scorp_parse_moment(ScorpString text, ScorpSpelling spelling, ScorpMoment *out) {
    if (parse_moment(text, true, out))
        return true;
    if (spelling == SCORP_ISO_8601)
        return false;
    if (parse_moment(text, false, out))
        return true;
    *out = (ScorpMoment){.has_offset = true};
    if (scorp_word_among(text, "infinity +infinity inf -infinity -inf"))
        out->days = text.data[0] == '-' ? -INT32_MAX : INT32_MAX;
    return out->days || scorp_word_among(text, "epoch");
}

bool scorp_parse_date(ScorpString text, ScorpSpelling spelling, int32_t *days) {
    ScorpMoment moment;
    TRY(scorp_parse_moment(text, spelling, &moment));
    *days = moment.days;
    return spelling == SCORP_ANY_SPELLING || !moment.has_time;
}

bool scorp_parse_time(ScorpString text, ScorpSpelling spelling, int64_t *nanos) {
    ScorpScanner scan = scorp_scanner(text);
    if (spelling == SCORP_ISO_8601)
        return scan_time(&scan, true, nanos) && scorp_scan_done(&scan);
    int32_t ignored;
    if (scan_time(&scan, false, nanos))
        return scorp_scan_done(&scan) ||
               (scorp_scan_offset(&scan, &ignored) && scorp_scan_done(&scan));
    ScorpMoment moment;
    TRY(scorp_parse_moment(text, spelling, &moment) && scorp_date_is_finite(moment.days));
    *nanos = moment.nanos % SCORP_NANOS_PER_DAY;
    return true;
}

bool scorp_moment_ticks(const ScorpMoment *moment, bool nanos, int64_t *out) {
    if (!scorp_date_is_finite(moment->days)) {
        *out = moment->days < 0 ? -INT64_MAX : INT64_MAX;
        return true;
    }
    int64_t seconds = moment->days * INT64_C(86400) - moment->offset;
    ScorpI128 ticks = nanos ? (ScorpI128)seconds * SCORP_NANOS_PER_SECOND + moment->nanos
                            : (ScorpI128)seconds * SCORP_MICROS_PER_SECOND + moment->nanos / 1000;
    *out = (int64_t)ticks;
    return ticks == *out && scorp_timestamp_is_finite(*out);
}

// A signed count of some unit, with its fraction in billionths.
typedef struct Amount {
    int64_t sign, whole, billionths;
} Amount;

static bool scan_amount(ScorpScanner *scan, Amount *out) {
    *out = (Amount){.sign = scorp_scan_minus(scan) ? -1 : 1};
    ScorpString digits = scorp_scan_while(scan, scorp_is_digit);
    TRY(digits.size ? scorp_parse_i64(digits, &out->whole) : scorp_scan_peek(scan) == '.');
    return !scorp_scan_char(scan, '.') || scan_fraction(scan, &out->billionths);
}

// A fraction spills into smaller parts, but that of a year only into months.
static bool add_amount(ScorpInterval *sum, Amount amount, ScorpTimeUnit unit) {
    const int64_t one = 1000000000;
    ScorpInterval length = scorp_time_unit_lengths[unit];
    int64_t months = length.months * amount.billionths;
    int64_t days = length.days * amount.billionths + (unit > SCORP_UNIT_YEAR) * months % one * 30;
    ScorpI128 micros =
        (ScorpI128)(days % one) * SCORP_MICROS_PER_DAY + length.micros * amount.billionths;
    ScorpInterval fraction = {(int32_t)(months / one), (int32_t)(days / one),
                              (int64_t)scorp_divide_rounding(micros, one)};
    return unit <= SCORP_UNIT_MICROSECOND &&
           scorp_interval_add(sum, length, amount.sign * amount.whole) &&
           scorp_interval_add(sum, fraction, amount.sign);
}

// What follows the P of an ISO 8601 duration.
static bool scan_duration(ScorpScanner *scan, ScorpInterval *sum) {
    bool in_time = false;
    do {
        in_time |= scorp_scan_char(scan, 'T');
        Amount amount;
        ScorpTimeUnit unit;
        TRY(scan_amount(scan, &amount) && !scorp_scan_done(scan) &&
            scorp_time_unit_find((ScorpString){scan->at++, 1}, &unit));
        TRY(add_amount(sum, amount,
                       unit == SCORP_UNIT_MINUTE && !in_time ? SCORP_UNIT_MONTH : unit));
    } while (!scorp_scan_done(scan));
    return true;
}

// An amount and its unit, or a time of any number of hours. A text of only a number is seconds.
static bool scan_interval_term(ScorpScanner *scan, bool first, ScorpInterval *sum) {
    Amount amount;
    TRY(scan_amount(scan, &amount));
    if (scorp_scan_peek(scan) == ':') {
        int64_t nanos;
        return scan_within_hour(scan, false, &nanos) && add_amount(sum, amount, SCORP_UNIT_HOUR) &&
               scorp_interval_add(sum, (ScorpInterval){.micros = nanos / 1000}, amount.sign);
    }
    scorp_scan_spaces(scan);
    ScorpTimeUnit unit = SCORP_UNIT_SECOND;
    if (!first || !scorp_scan_done(scan))
        TRY(scorp_time_unit_find(scorp_scan_while(scan, scorp_is_letter), &unit));
    return add_amount(sum, amount, unit);
}

bool scorp_parse_interval(ScorpString text, ScorpInterval *out) {
    ScorpScanner scan = scorp_scanner(text);
    *out = (ScorpInterval){0};
    if (scorp_scan_char(&scan, 'P'))
        return scan_duration(&scan, out);
    if (scorp_scan_char(&scan, '@'))
        scorp_scan_spaces(&scan);
    ScorpInterval sum = {0};
    bool ago = false;
    for (bool first = true; first || (!ago && !scorp_scan_done(&scan)); first = false) {
        TRY(scan_interval_term(&scan, first, &sum));
        scorp_scan_spaces(&scan);
        ago = scorp_scan_word(&scan, "ago");
    }
    return scorp_scan_done(&scan) && scorp_interval_add(out, sum, ago ? -1 : 1);
}
