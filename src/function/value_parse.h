// Text to values, exactly. A parser takes all of its text or returns false; it reports no error,
// allocates nothing, skips no white space and reads nothing past the end.
#pragma once
#include "function/calendar.h"

// An optional sign and decimal digits.
bool scorp_parse_i128(ScorpString text, ScorpI128 *out);

static inline bool scorp_parse_i64(ScorpString text, int64_t *out) {
    if (text.size - 1 >= 18) { // empty, or long enough to overflow
        ScorpI128 wide = 0;
        bool parsed = scorp_parse_i128(text, &wide);
        *out = (int64_t)wide;
        return parsed && wide == *out;
    }
    bool negative = text.data[0] == '-';
    size_t at = (negative || text.data[0] == '+') && text.size > 1;
    int64_t value = 0;
    for (; at < text.size; at++) {
        unsigned digit = (unsigned char)text.data[at] - '0';
        if (digit > 9)
            return false;
        value = value * 10 + digit;
    }
    *out = negative ? -value : value;
    return true;
}

// Correctly rounded. Takes "+1", ".5", "5.", "1e5", and nan, inf and infinity in any case. A
// number beyond the type's range becomes an infinity, and one too small zero.
bool scorp_parse_f64(ScorpString text, double *out);
// The unscaled value of digits with any point and exponent, rounded half away from zero.
bool scorp_parse_decimal(ScorpString text, uint32_t precision, uint32_t scale, ScorpI128 *out);
// In any case: true, t, yes, y, 1, false, f, no, n, 0.
bool scorp_parse_bool(ScorpString text, bool *out);
// "1 year 2 months -3 days 04:05:06.7", "1.5 hours ago", or ISO 8601's "P1Y2M3DT4H".
bool scorp_parse_interval(ScorpString text, ScorpInterval *out);

// SCORP_ISO_8601, for guessing types, takes only YYYY-MM-DD, hh:mm:ss[.f] with up to 9 digits of
// fraction, and the two joined by T or a space and followed by any Z, +hh, +hhmm or +hh:mm.
// SCORP_ANY_SPELLING also takes what a cast does: 2026/1/2, 3:04, (BC), a zone's name, infinity.
typedef enum ScorpSpelling { SCORP_ISO_8601, SCORP_ANY_SPELLING } ScorpSpelling;

// A date with any time and zone, as it was written.
typedef struct ScorpMoment {
    int32_t days;  // since 1970
    int64_t nanos; // since midnight
    bool has_time, has_offset;
    int32_t offset;   // seconds east of UTC
    ScorpString zone; // empty unless a zone was named
} ScorpMoment;

bool scorp_parse_date(ScorpString text, ScorpSpelling spelling, int32_t *days);
bool scorp_parse_time(ScorpString text, ScorpSpelling spelling, int64_t *nanos);
bool scorp_parse_moment(ScorpString text, ScorpSpelling spelling, ScorpMoment *out);
// The moment less its offset, in micro- or nanoseconds since 1970; false if that is out of range.
bool scorp_moment_ticks(const ScorpMoment *moment, bool nanos, int64_t *out);

// As CAST does, for booleans, numbers, UUIDs, dates, times, timestamps and intervals: skips white
// space around the text and writes type->width bytes. An instant without an offset is in the
// statement's time zone.
bool scorp_parse_value(ScorpContext *cx, ScorpString text, const ScorpType *type, void *out);
