#include "vector/move_kernels.h"
#include "vector/mask_kernels.h"

#ifdef __AVX2__
#include <immintrin.h>
#endif

enum { BLOCK = 64 }; // bytes written per round

SCORP_INLINE void fill_block(uint32_t width, char *block, const void *value) {
    char copy[16];
    memcpy(copy, value, width);
    for (uint32_t at = 0; at < BLOCK; at += width)
        memcpy(block + at, copy, width);
}

static void fill(uint32_t width, void *out, const void *value, uint32_t count) {
    char block[BLOCK];
    SCORP_BY_WIDTH(width, fill_block, block, value);
    for (size_t at = 0; at < (size_t)count * width; at += BLOCK)
        memcpy((char *)out + at, block, BLOCK);
}

// Plain loads: on most CPUs they are as fast as the gather instructions, and on some much faster.
SCORP_INLINE void gather_each(size_t width, char *out, const char *values, const uint32_t *slots,
                              size_t count) {
#pragma GCC unroll 8
    for (size_t i = 0; i < count; i++) {
        size_t slot = slots[i];
        __asm__("" : "+r"(slot)); // keeps the vectorizer away
        memcpy(out + i * width, values + slot * width, width);
    }
}

#ifdef __AVX512F__
enum { WINDOW = 256, GROUP = 16 }; // bytes that four registers hold; slots looked up at once
enum { MASK_WINDOW = 16384 };

SCORP_INLINE void look_up(size_t width, char *out, const char *window, __m512i slots) {
    __m512i a = _mm512_loadu_si512(window), b = _mm512_loadu_si512(window + 64);
    __m512i c = _mm512_loadu_si512(window + 128), d = _mm512_loadu_si512(window + 192);
    __mmask16 high = _mm512_test_epi32_mask(slots, _mm512_set1_epi32((int)(WINDOW / 2 / width)));
    if (width == 1) {
        __m512i found = _mm512_mask_blend_epi32(high, _mm512_permutex2var_epi8(a, slots, b),
                                                _mm512_permutex2var_epi8(c, slots, d));
        _mm_storeu_si128((__m128i *)out, _mm512_cvtepi32_epi8(found));
    } else if (width == 2) {
        __m512i found = _mm512_mask_blend_epi32(high, _mm512_permutex2var_epi16(a, slots, b),
                                                _mm512_permutex2var_epi16(c, slots, d));
        _mm256_storeu_si256((__m256i *)out, _mm512_cvtepi32_epi16(found));
    } else if (width == 4) {
        _mm512_storeu_si512(out,
                            _mm512_mask_blend_epi32(high, _mm512_permutex2var_epi32(a, slots, b),
                                                    _mm512_permutex2var_epi32(c, slots, d)));
    } else {
        __m256i halves[] = {_mm512_castsi512_si256(slots), _mm512_extracti64x4_epi64(slots, 1)};
        for (size_t half = 0; half < 2; half++) {
            __m512i wide = _mm512_cvtepu32_epi64(halves[half]);
            _mm512_storeu_si512(out + 64 * half,
                                _mm512_mask_blend_epi64((__mmask8)(high >> 8 * half),
                                                        _mm512_permutex2var_epi64(a, wide, b),
                                                        _mm512_permutex2var_epi64(c, wide, d)));
        }
    }
}

static bool fits_registers(size_t width, size_t value_count) {
    return width <= 8 && value_count * width <= WINDOW;
}

// A mask, such as a test's result for each entry of a dictionary, is looked up as bits, of which
// two registers hold 1,024. False if the bytes are no mask.
static bool gather_bits(char *out, const char *bytes, size_t byte_count, const uint32_t *slots,
                        size_t count) {
    typedef uint16_t Halves __attribute__((vector_size(BLOCK)));
    const ScorpMaskKernels *masks = &SCORP_PER_LEVEL(scorp_mask_kernels);
    TRY(masks->is_mask((const uint8_t *)bytes, byte_count));
    __m512i pairs[MASK_WINDOW / 1024][2], one = _mm512_set1_epi8(1);
    masks->pack((uint8_t *)pairs, (const uint8_t *)bytes, (uint32_t)byte_count);
    Halves lanes;
    for (size_t lane = 0; lane < BLOCK / 2; lane++)
        lanes[lane] = (uint16_t)lane;
    __m512i even_halves = (__m512i)(lanes * 2), even_bytes = (__m512i)(lanes * 0x404 + 0x200);
    for (size_t i = 0; i < count; i += BLOCK) {
        const __m512i_u *wide = (const __m512i_u *)(slots + i);
        Halves a = (Halves)_mm512_permutex2var_epi16(wide[0], even_halves, wide[1]), b = a;
        if (i + BLOCK / 2 < count)
            b = (Halves)_mm512_permutex2var_epi16(wide[2], even_halves, wide[3]);
#define BYTES_FROM(bit)                                                                            \
    _mm512_permutex2var_epi8((__m512i)(a >> (bit)), even_bytes, (__m512i)(b >> (bit)))
        __m512i byte = BYTES_FROM(3), pair = BYTES_FROM(10), found = byte;
        for (size_t p = 0; p * 1024 < byte_count; p++, pair = _mm512_sub_epi8(pair, one))
            found = _mm512_mask2_permutex2var_epi8(pairs[p][0], found,
                                                   _mm512_testn_epi8_mask(pair, pair), pairs[p][1]);
        __m512i bit =
            _mm512_permutexvar_epi8(BYTES_FROM(0), _mm512_set1_epi64(INT64_MIN | 0x40201008040201));
        _mm512_storeu_si512(out + i, _mm512_maskz_mov_epi8(_mm512_test_epi8_mask(found, bit), one));
    }
    return true;
}

// Slots from a mild filter, parents and offsets all lie close together, so that a group's values
// are in one window. Returns how many it did.
SCORP_INLINE size_t gather_nearby(size_t width, char *out, const char *values, size_t value_count,
                                  const uint32_t *slots, size_t count) {
    size_t reach = WINDOW / width, i = 0;
    if (width > 8 || count < 4 * GROUP || slots[count - 1] < slots[0] ||
        (size_t)(slots[count - 1] - slots[0]) * GROUP * 4 > count * reach * 3)
        return 0;
    for (size_t misses = 0; i + GROUP <= count && misses <= 4 + i / GROUP / 4; i += GROUP) {
        size_t first = MIN(slots[i], value_count - reach);
        __m512i within =
            _mm512_sub_epi32(_mm512_loadu_si512(slots + i), _mm512_set1_epi32((int)first));
        if (_mm512_cmpge_epu32_mask(within, _mm512_set1_epi32((int)reach))) {
            gather_each(width, out + i * width, values, slots + i, GROUP);
            misses++;
        } else {
            look_up(width, out + i * width, values + first * width, within);
        }
    }
    return i;
}
#elif defined(__AVX2__)
enum { WINDOW = 64, GROUP = 8 };

SCORP_INLINE void look_up(size_t width, char *out, const char *window, __m256i slots) {
    __m256i a = _mm256_loadu_si256((const __m256i *)window);
    if (width == 1) {
        __m128i words =
            _mm_packus_epi32(_mm256_castsi256_si128(slots), _mm256_extracti128_si256(slots, 1));
        __m128i bytes = _mm_packus_epi16(words, words);
        _mm_storeu_si64(out,
                        _mm_blendv_epi8(_mm_shuffle_epi8(_mm256_castsi256_si128(a), bytes),
                                        _mm_shuffle_epi8(_mm256_extracti128_si256(a, 1), bytes),
                                        _mm_slli_epi16(bytes, 3)));
    } else {
        __m256 low = _mm256_permutevar8x32_ps((__m256)a, slots);
        __m256 high = _mm256_permutevar8x32_ps(_mm256_loadu_ps((const float *)window + 8), slots);
        _mm256_storeu_ps((float *)out,
                         _mm256_blendv_ps(low, high, (__m256)_mm256_slli_epi32(slots, 28)));
    }
}

static bool fits_registers(size_t width, size_t value_count) {
    return (width == 1 && value_count <= 32) || (width == 4 && value_count <= 16);
}
#endif

SCORP_INLINE void gather_body(size_t width, char *out, const char *values, size_t value_count,
                              const uint32_t *slots, size_t count) {
    size_t done = 0;
#ifdef __AVX512F__
    if (width == 1 && count >= BLOCK && value_count <= MIN(MASK_WINDOW, 8 * count) &&
        gather_bits(out, values, value_count, slots, count))
        return;
#endif
#ifdef __AVX2__
    if (count >= GROUP && fits_registers(width, value_count)) {
        char window[WINDOW] = {0};
        memcpy(window, values, value_count * width);
        for (; done < count; done += GROUP) {
            uint32_t __attribute__((vector_size(4 * GROUP))) group;
            memcpy(&group, slots + done, sizeof group);
            look_up(width, out + done * width, window,
                    (long long __attribute__((vector_size(4 * GROUP)))) group);
        }
        return;
    }
#endif
#ifdef __AVX512F__
    done = gather_nearby(width, out, values, value_count, slots, count);
#endif
    (void)value_count;
    gather_each(width, out + done * width, values, slots + done, count - done);
}

static void gather(uint32_t width, void *out, const void *values, uint32_t value_count,
                   ScorpSelection selection) {
    SCORP_BY_WIDTH(width, gather_body, out, values, value_count, selection.slots, selection.count);
}

SCORP_INLINE void blend_block(size_t width, char *out, const char *others, const char *chosen,
                              const uint8_t *choices, uint8_t choice) {
#ifdef __AVX512F__
    __m512i a = _mm512_loadu_si512(others), b = _mm512_loadu_si512(chosen);
    __m512i wanted = _mm512_set1_epi8((char)choice);
    __m128i few = _mm_loadu_si128((const __m128i *)choices);
    __mmask64 mask = width <= 2
                         ? _mm512_cmpeq_epi8_mask(_mm512_loadu_si512(choices), wanted)
                         : _mm_cmpeq_epi8_mask(width == 16 ? _mm_unpacklo_epi8(few, few) : few,
                                               _mm512_castsi512_si128(wanted));
    _mm512_storeu_si512(out, width == 1   ? _mm512_mask_blend_epi8(mask, a, b)
                             : width == 2 ? _mm512_mask_blend_epi16((__mmask32)mask, a, b)
                             : width == 4 ? _mm512_mask_blend_epi32((__mmask16)mask, a, b)
                                          : _mm512_mask_blend_epi64((__mmask8)mask, a, b));
#elif defined(__AVX2__)
    for (size_t at = 0; at < BLOCK; at += sizeof(__m256i)) {
        __m256i same =
            _mm256_cmpeq_epi8(_mm256_loadu_si256((const __m256i *)(choices + at / width)),
                              _mm256_set1_epi8((char)choice));
        __m128i few = _mm256_castsi256_si128(same);
        __m256i mask = width == 1   ? same
                       : width == 2 ? _mm256_cvtepi8_epi16(few)
                       : width == 4
                           ? _mm256_cvtepi8_epi32(few)
                           : _mm256_cvtepi8_epi64(width == 8 ? few : _mm_unpacklo_epi8(few, few));
        _mm256_storeu_si256((__m256i *)(out + at),
                            _mm256_blendv_epi8(_mm256_loadu_si256((const __m256i *)(others + at)),
                                               _mm256_loadu_si256((const __m256i *)(chosen + at)),
                                               mask));
    }
#else
    typedef uint8_t Bytes __attribute__((vector_size(16)));
    for (size_t at = 0; at < BLOCK; at += sizeof(Bytes)) {
        Bytes a, b, mask;
        memcpy(&a, others + at, sizeof a);
        memcpy(&b, chosen + at, sizeof b);
        memcpy(&mask, choices + at / width, sizeof mask);
        mask = (Bytes)(mask == choice);
        for (size_t covered = 1; covered < width; covered *= 2)
            mask =
                __builtin_shufflevector(mask, mask, 0, 0, 1, 1, 2, 2, 3, 3, 4, 4, 5, 5, 6, 6, 7, 7);
        a ^= (a ^ b) & mask;
        memcpy(out + at, &a, sizeof a);
    }
#endif
}

SCORP_INLINE void blend_body(size_t width, char *out, ScorpOperand others, ScorpOperand chosen,
                             const uint8_t *choices, uint8_t choice, size_t count) {
    char others_block[BLOCK], chosen_block[BLOCK];
    const char *a = others.values, *b = chosen.values;
    if (others.constant)
        fill_block(width, others_block, a), a = others_block;
    if (chosen.constant)
        fill_block(width, chosen_block, b), b = chosen_block;
    size_t a_step = others.constant ? 0 : BLOCK, b_step = chosen.constant ? 0 : BLOCK;
    for (size_t i = 0; i < count; i += BLOCK / width, a += a_step, b += b_step)
        blend_block(width, out + i * width, a, b, choices + i, choice);
}

static void blend(uint32_t width, void *out, ScorpOperand others, ScorpOperand chosen,
                  const uint8_t *choices, uint8_t choice, uint32_t count) {
    SCORP_BY_WIDTH(width, blend_body, out, others, chosen, choices, choice, count);
}

static void split(ScorpString *restrict out, const char *text, const uint32_t *offsets,
                  size_t count) {
    for (size_t i = 0; i < count; i++)
        out[i] = (ScorpString){text + offsets[i], offsets[i + 1] - offsets[i]};
}

const ScorpMoveKernels SCORP_PER_LEVEL(scorp_move_kernels) = {fill, gather, blend, split};
