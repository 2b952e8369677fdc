#include "function/scalar/text_kernels.h"

#ifdef __SSE2__
#include <immintrin.h>
#endif

enum { BLOCK = 64 };

// A bit for each byte of a block that is `byte`; or, if `below`, that is less as a signed byte.
SCORP_INLINE uint64_t compare_block(const char *block, int8_t byte, bool below) {
#if defined(__AVX512F__)
    __m512i bytes = _mm512_loadu_si512(block), wanted = _mm512_set1_epi8(byte);
    return below ? _mm512_cmplt_epi8_mask(bytes, wanted) : _mm512_cmpeq_epi8_mask(bytes, wanted);
#else
    uint64_t bits = 0;
#if defined(__AVX2__)
    for (int i = 0; i < BLOCK; i += 32) {
        __m256i bytes = _mm256_loadu_si256((const void *)(block + i)),
                wanted = _mm256_set1_epi8(byte);
        __m256i hits = below ? _mm256_cmpgt_epi8(wanted, bytes) : _mm256_cmpeq_epi8(wanted, bytes);
        bits |= (uint64_t)(uint32_t)_mm256_movemask_epi8(hits) << i;
    }
#elif defined(__SSE2__)
    for (int i = 0; i < BLOCK; i += 16) {
        __m128i bytes = _mm_loadu_si128((const void *)(block + i)), wanted = _mm_set1_epi8(byte);
        __m128i hits = below ? _mm_cmpgt_epi8(wanted, bytes) : _mm_cmpeq_epi8(wanted, bytes);
        bits |= (uint64_t)_mm_movemask_epi8(hits) << i;
    }
#else
    for (int i = 0; i < BLOCK; i++)
        bits |= (uint64_t)(below ? (int8_t)block[i] < byte : (int8_t)block[i] == byte) << i;
#endif
    return bits;
#endif
}

SCORP_INLINE uint64_t bytes_equal(const char *block, char byte) {
    return compare_block(block, (int8_t)byte, false);
}

SCORP_INLINE uint64_t bytes_below(const char *block, int8_t byte) {
    return compare_block(block, byte, true);
}

SCORP_INLINE uint64_t first_bits(size_t count) {
#ifdef __BMI2__
    return _bzhi_u64(UINT64_MAX, (unsigned)MIN(count, BLOCK));
#else
    return count < BLOCK ? (UINT64_C(1) << count) - 1 : UINT64_MAX;
#endif
}

// A place is a candidate if four of the needle's bytes are right. A long needle could be compared
// at length in every place, which memmem avoids.
SCORP_INLINE const char *find_between(const char *at, const char *end, ScorpString needle) {
    if (needle.size > 4 * BLOCK)
        return memmem(at, (size_t)(end - at), needle.data, needle.size);
    size_t last = needle.size - 1, early = (last + 1) / 3, late = last - early;
    const char bytes[] = {needle.data[0], needle.data[early], needle.data[late], needle.data[last]};
    for (; end - at > (ptrdiff_t)last; at += BLOCK) {
        uint64_t candidates = bytes_equal(at, bytes[0]) & bytes_equal(at + early, bytes[1]) &
                              bytes_equal(at + late, bytes[2]) & bytes_equal(at + last, bytes[3]);
        for (; candidates; candidates &= candidates - 1) {
            const char *place = at + __builtin_ctzll(candidates);
            if (place + last >= end)
                return NULL;
            size_t same = 1;
            while (same < last && place[same] == needle.data[same])
                same++;
            if (same >= last)
                return place;
        }
    }
    return NULL;
}

static const char *find(ScorpString text, ScorpString needle) {
    if (needle.size == 1) // a constant size leaves one comparison
        return find_between(text.data, text.data + text.size, (ScorpString){needle.data, 1});
    return needle.size ? find_between(text.data, text.data + text.size, needle) : text.data;
}

SCORP_INLINE const char *end_of(ScorpString text) {
    return text.data + text.size;
}

// Strings that follow each other in memory, as in a page, are searched as one. The gaps between
// them lie within their padding.
static void search_runs(const ScorpString *strings, size_t count, ScorpString needle,
                        uint8_t *out) {
    memset(out, needle.size == 0, count);
    for (size_t i = 0, next; needle.size && i < count; i = next) {
        const char *at = strings[i].data, *end = end_of(strings[i]);
        for (next = i + 1; next < count && (uintptr_t)strings[next].data - (uintptr_t)end <= BLOCK;)
            end = end_of(strings[next++]);
        while ((at = find_between(at, end, needle))) {
            while (end_of(strings[i]) < at + needle.size)
                i++;
            out[i] = at >= strings[i].data;
            at = out[i] ? end_of(strings[i]) : strings[i].data;
        }
    }
}

enum { FEW_PLACES = 16 };

// Without a branch, for strings of one block and needles whose every byte is among the four. If the
// needle mostly has `few_places` to start at, one register holds the four bytes of each.
SCORP_INLINE void search_each(bool few_places, const ScorpString *strings, size_t count,
                              ScorpString needle, uint8_t *restrict out) {
    size_t last = needle.size - 1, early = (last + 1) / 3, late = last - early;
    const char bytes[] = {needle.data[0], needle.data[early], needle.data[late], needle.data[last]};
    uint64_t unsettled = needle.size > COUNT_OF(bytes) ? UINT64_MAX : 0;
    size_t longest = few_places ? MIN(last + FEW_PLACES, BLOCK) : BLOCK;
#ifdef __AVX512F__
    typedef uint32_t Places __attribute__((vector_size(BLOCK)));
    Places picks = (Places){0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15} * 0x01010101 +
                   (uint32_t)(early << 8 | late << 16 | last << 24);
    __m512i wanted = _mm512_broadcastd_epi32(_mm_loadu_si32(bytes));
#endif
    for (size_t i = 0; i < count; i++) {
        const char *at = strings[i].data;
        size_t size = strings[i].size;
        uint64_t candidates = first_bits(MAX(size, last) - last);
#ifdef __AVX512F__
        if (few_places)
            candidates &= _mm512_cmpeq_epi32_mask(
                _mm512_permutexvar_epi8((__m512i)picks, _mm512_loadu_si512(at)), wanted);
        else
#endif
            candidates &= bytes_equal(at, bytes[0]) & bytes_equal(at, bytes[1]) >> early &
                          bytes_equal(at, bytes[2]) >> late & bytes_equal(at, bytes[3]) >> last;
        out[i] = candidates != 0;
        if (__builtin_expect(size > longest || (candidates & unsettled), 0))
            out[i] = find(strings[i], needle) != NULL;
    }
}

// A hit costs the search of a run a mispredicted branch, so many hits favour the other way.
static void contains(const ScorpString *strings, size_t count, ScorpString needle, uint8_t *out) {
    size_t sample = MIN(count, 64), long_ones = 0, roomy = 0, hits = 0;
    search_runs(strings, sample, needle, out);
    for (size_t i = 0; i < sample; i++) {
        long_ones += strings[i].size > BLOCK;
        roomy += strings[i].size >= needle.size + FEW_PLACES;
        hits += out[i];
    }
    bool in_runs =
        sample < 2 || (uintptr_t)strings[1].data - (uintptr_t)end_of(strings[0]) <= BLOCK;
    bool each = needle.size && needle.size <= BLOCK && long_ones <= sample / 16 &&
                (hits > sample / 16 || !in_runs);
    if (!each)
        search_runs(strings + sample, count - sample, needle, out + sample);
    else if (roomy <= sample / 32)
        search_each(true, strings + sample, count - sample, needle, out + sample);
    else
        search_each(false, strings + sample, count - sample, needle, out + sample);
}

SCORP_INLINE void tally_body(const ScorpString *strings, size_t count, ScorpTally what, char byte,
                             int64_t *out) {
    for (size_t i = 0; i < count; i++) {
        ScorpString text = strings[i];
        uint64_t after_space = 1;
        int64_t total = 0;
        size_t at = 0;
        do {
            const char *block = text.data + at;
            uint64_t hits;
            if (what == SCORP_TALLY_WORDS) {
                uint64_t spaces = bytes_equal(block, ' ') |
                                  (bytes_below(block, '\r' + 1) & ~bytes_below(block, '\t'));
                hits = ~spaces & (spaces << 1 | after_space);
                after_space = spaces >> (BLOCK - 1);
            } else { // a character is any byte but those from 0x80 to 0xbf
                hits =
                    what == SCORP_TALLY_BYTE ? bytes_equal(block, byte) : ~bytes_below(block, -64);
            }
            total += __builtin_popcountll(hits & first_bits(text.size - at));
            at += BLOCK;
        } while (at < text.size);
        out[i] = total;
    }
}

static void tally(const ScorpString *strings, size_t count, ScorpTally what, char byte,
                  int64_t *out) {
    if (what == SCORP_TALLY_BYTE)
        tally_body(strings, count, SCORP_TALLY_BYTE, byte, out);
    else if (what == SCORP_TALLY_WORDS)
        tally_body(strings, count, SCORP_TALLY_WORDS, byte, out);
    else
        tally_body(strings, count, SCORP_TALLY_CHARACTERS, byte, out);
}

static ScorpString *split(ScorpString text, char byte, ScorpString *out) {
    const char *piece = text.data;
    for (size_t at = 0; at < text.size; at += BLOCK) {
        uint64_t hits = bytes_equal(text.data + at, byte) & first_bits(text.size - at);
        for (; hits; hits &= hits - 1) {
            const char *place = text.data + at + __builtin_ctzll(hits);
            *out++ = (ScorpString){piece, (size_t)(place - piece)};
            piece = place + 1;
        }
    }
    *out = (ScorpString){piece, (size_t)(end_of(text) - piece)};
    return out + 1;
}

static char *remove_byte(ScorpString text, char byte, char *out) {
    for (size_t at = 0; at < text.size; at += BLOCK) {
        const char *block = text.data + at;
        uint64_t kept = ~bytes_equal(block, byte) & first_bits(text.size - at);
#ifdef __AVX512F__
        _mm512_storeu_si512(out, _mm512_maskz_compress_epi8(kept, _mm512_loadu_si512(block)));
        out += __builtin_popcountll(kept);
#else
        // Each run of kept bytes is moved as a whole block, which the next run overwrites.
        uint64_t starts = kept & ~(kept << 1), ends = kept & ~(kept >> 1);
        for (; starts; starts &= starts - 1, ends &= ends - 1) {
            memcpy(out, block + __builtin_ctzll(starts), BLOCK);
            out += __builtin_ctzll(ends) + 1 - __builtin_ctzll(starts);
        }
#endif
    }
    return out;
}

static bool change_case(ScorpString text, bool upper, char *restrict out) {
    uint8_t first_letter = upper ? 'a' : 'A';
    uint64_t beyond_ascii = 0;
    for (size_t at = 0; at < text.size; at += BLOCK) {
        const char *restrict block = text.data + at;
        beyond_ascii |= bytes_below(block, 0) & first_bits(text.size - at);
        for (size_t i = 0; i < BLOCK; i++)
            out[at + i] = (char)(block[i] ^ ((uint8_t)(block[i] - first_letter) < 26 ? 0x20 : 0));
    }
    return !beyond_ascii;
}

static uint64_t character_starts(ScorpString text, bool beyond_ascii) {
    return ~bytes_below(text.data, -64) & (beyond_ascii ? bytes_below(text.data, 0) : UINT64_MAX) &
           first_bits(text.size);
}

static void hex(ScorpString bytes, bool upper, char *restrict out) {
    uint16_t to_letter = (upper ? 'A' : 'a') - '0' - 10;
    for (size_t at = 0; at < bytes.size; at += BLOCK / 2) {
        const uint8_t *restrict block = (const uint8_t *)bytes.data + at;
        for (size_t i = 0; i < BLOCK / 2; i++) {
            uint16_t pair = (uint16_t)(block[i] >> 4 | (block[i] & 15) << 8);
            uint16_t letters = (uint16_t)(pair + 0x0606) >> 4 & 0x0101;
            pair = (uint16_t)(pair + 0x3030 + letters * to_letter);
            memcpy(out + 2 * (at + i), &pair, sizeof pair);
        }
    }
}

const ScorpTextKernels SCORP_PER_LEVEL(scorp_text_kernels) = {
    find, contains, tally, split, remove_byte, change_case, character_starts, hex,
};
