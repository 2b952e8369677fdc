#include "format/parquet/decode_kernels.h"

#include "format/parquet/thrift.h"
#include "function/number.h"

#ifdef __AVX2__
#include <immintrin.h>
#endif

#define RARELY(condition) __builtin_expect(condition, 0)
#define EACH_BYTE 0x0101010101010101u

enum { WIDEST_SIMD_CODE = 25 }; // with its shift, it still fits a 32-bit lane

SCORP_INLINE uint64_t load_u64(const void *at) {
    uint64_t word;
    memcpy(&word, at, sizeof word);
    return word;
}

SCORP_INLINE uint64_t low_bits(uint64_t count) {
    return count >= 64 ? UINT64_MAX : (UINT64_C(1) << count) - 1;
}

SCORP_INLINE uint64_t packed_value(const uint8_t *packed, uint64_t index, uint32_t width) {
    uint64_t bit = index * width, value = load_u64(packed + bit / 8) >> bit % 8;
    if (width > 56 && bit % 8)
        value |= (uint64_t)packed[bit / 8 + 8] << (64 - bit % 8);
    return value & low_bits(width);
}

// ---- Unpacking
//
// Short runs of both kinds alternate unpredictably, so nothing branches on the kind: a repeated
// value is unpacked like packed ones, but with a stride of 0 bits from one to the next.

#if defined(__AVX512F__)
enum { LEVEL_STEP = 64, CODE_STEP = 32 };
typedef struct Unpacker {
    __m512i bytes, shifts, mask;
} Unpacker;

SCORP_INLINE Unpacker level_unpacker(uint32_t stride) {
    __m512i in_word = _mm512_set1_epi64(0x0706050403020100);
    __m512i words = _mm512_mullo_epi64(_mm512_setr_epi64(0, 1, 2, 3, 4, 5, 6, 7),
                                       _mm512_set1_epi64((int64_t)(stride * EACH_BYTE)));
    return (Unpacker){_mm512_add_epi8(words, in_word),
                      _mm512_set1_epi64((int64_t)(UINT64_C(0x0706050403020100) * stride)),
                      _mm512_set1_epi8((char)low_bits(stride ? stride : 8))};
}

SCORP_INLINE void unpack_levels(const Unpacker *how, const uint8_t *in, uint32_t stride,
                                uint8_t *out) {
    (void)stride;
    __m512i words = _mm512_permutexvar_epi8(how->bytes, _mm512_loadu_si512(in));
    _mm512_storeu_si512(out, _mm512_multishift_epi64_epi8(how->shifts, words) & how->mask);
}

SCORP_INLINE Unpacker code_unpacker(uint32_t stride, uint32_t width) {
    __m512i lanes = _mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
    __m512i bits = _mm512_mullo_epi16(lanes, _mm512_set1_epi32((int)stride));
    __m512i first = _mm512_mullo_epi32(_mm512_srli_epi32(bits, 3), _mm512_set1_epi8(1));
    return (Unpacker){_mm512_add_epi32(first, _mm512_set1_epi32(0x03020100)),
                      bits & _mm512_set1_epi32(7), _mm512_set1_epi32((int)low_bits(width))};
}

SCORP_INLINE void unpack_codes(const Unpacker *how, const uint8_t *in, uint32_t stride,
                               uint32_t *out) {
    for (size_t half = 0; half < 2; half++) {
        __m512i words =
            _mm512_permutexvar_epi8(how->bytes, _mm512_loadu_si512(in + half * 2 * stride));
        _mm512_storeu_si512(out + half * 16, _mm512_srlv_epi32(words, how->shifts) & how->mask);
    }
}
#elif defined(__AVX2__)
enum { LEVEL_STEP = 32, CODE_STEP = 16 };
typedef struct Unpacker {
    __m256i bytes, shifts, mask;
} Unpacker;

// Each level gets a 16-bit lane, where a multiplication shifts it into the upper byte.
SCORP_INLINE Unpacker level_unpacker(uint32_t stride) {
    uint16_t bytes[16], factors[16];
    for (uint32_t i = 0; i < 16; i++) {
        bytes[i] = (uint16_t)(i * stride / 8 * 0x0101 + 0x0100);
        factors[i] = (uint16_t)(256 >> i * stride % 8);
    }
    return (Unpacker){_mm256_loadu_si256((void *)bytes), _mm256_loadu_si256((void *)factors),
                      _mm256_set1_epi8((char)low_bits(stride ? stride : 8))};
}

SCORP_INLINE void unpack_levels(const Unpacker *how, const uint8_t *in, uint32_t stride,
                                uint8_t *out) {
    __m256i halves[2];
    for (size_t half = 0; half < 2; half++) {
        __m256i data =
            _mm256_broadcastsi128_si256(_mm_loadu_si128((void *)(in + half * 2 * stride)));
        data = _mm256_mullo_epi16(_mm256_shuffle_epi8(data, how->bytes), how->shifts);
        halves[half] = _mm256_srli_epi16(data, 8);
    }
    __m256i levels = _mm256_permute4x64_epi64(_mm256_packus_epi16(halves[0], halves[1]), 0xd8);
    _mm256_storeu_si256((void *)out, levels & how->mask);
}

// The upper four lanes are loaded from the byte where the fifth code starts.
SCORP_INLINE Unpacker code_unpacker(uint32_t stride, uint32_t width) {
    __m256i bits = _mm256_mullo_epi16(_mm256_setr_epi32(0, 1, 2, 3, 0, 1, 2, 3),
                                      _mm256_set1_epi32((int)stride));
    bits = _mm256_add_epi32(
        bits, _mm256_set_m128i(_mm_set1_epi32((int)(4 * stride % 8)), _mm_setzero_si128()));
    __m256i first = _mm256_mullo_epi32(_mm256_srli_epi32(bits, 3), _mm256_set1_epi8(1));
    return (Unpacker){_mm256_add_epi32(first, _mm256_set1_epi32(0x03020100)),
                      bits & _mm256_set1_epi32(7), _mm256_set1_epi32((int)low_bits(width))};
}

SCORP_INLINE void unpack_codes(const Unpacker *how, const uint8_t *in, uint32_t stride,
                               uint32_t *out) {
    for (size_t half = 0; half < 2; half++, in += stride) {
        __m256i words = _mm256_loadu2_m128i((void *)(in + stride / 2), (void *)in);
        words = _mm256_srlv_epi32(_mm256_shuffle_epi8(words, how->bytes), how->shifts);
        _mm256_storeu_si256((void *)(out + half * 8), words & how->mask);
    }
}
#else
enum { LEVEL_STEP = 8, CODE_STEP = 8 };
typedef struct Unpacker {
    uint32_t mask;
} Unpacker;

SCORP_INLINE Unpacker level_unpacker(uint32_t stride) {
    return (Unpacker){(uint32_t)low_bits(stride ? stride : 8)};
}

SCORP_INLINE void unpack_levels(const Unpacker *how, const uint8_t *in, uint32_t stride,
                                uint8_t *out) {
    uint64_t word = load_u64(in);
    for (uint32_t i = 0; i < LEVEL_STEP; i++, word >>= stride)
        out[i] = (uint8_t)(word & how->mask);
}

SCORP_INLINE Unpacker code_unpacker(uint32_t stride, uint32_t width) {
    (void)stride;
    return (Unpacker){(uint32_t)low_bits(width)};
}

SCORP_INLINE void unpack_codes(const Unpacker *how, const uint8_t *in, uint32_t stride,
                               uint32_t *out) {
    for (uint32_t i = 0; i < CODE_STEP; i++)
        out[i] = (uint32_t)(load_u64(in + i * stride / 8) >> i * stride % 8) & how->mask;
}
#endif

SCORP_INLINE bool open_run(ParquetRuns *runs) {
    const uint8_t *at = runs->at;
    if (RARELY(at >= runs->end))
        return false;
    uint64_t header = *at++;
    if (RARELY(header >= 128)) {
        at--;
        TRY(scorp_varint_read(&at, runs->end, &header) && header <= UINT32_MAX);
    }
    uint64_t packed = header & 1, repeated_bytes = ((runs->width + 7) / 8) & (packed - 1);
    uint64_t bytes = (header >> 1) * (runs->width & -packed) + repeated_bytes;
    runs->packed = packed;
    runs->run = at;
    runs->used = 0;
    runs->size = header >> 1 << 3 * packed;
    if (RARELY(bytes > (uint64_t)(runs->end - at))) { // writers may leave out the last padding
        TRY(packed);
        bytes = (uint64_t)(runs->end - at);
        runs->size = bytes * 8 / runs->width;
    }
    runs->at = at + bytes;
    return true;
}

SCORP_INLINE uint8_t *take_level_run(ParquetRuns *runs, const Unpacker *unpackers, uint8_t *out,
                                     const uint8_t *stop) {
    TRY(open_run(runs));
    Unpacker how = unpackers[runs->packed];
    uint32_t stride = runs->width & -(uint32_t)runs->packed;
    const uint8_t *in = runs->run;
    uint8_t *run_stop = out + MIN(runs->size, (uint64_t)(stop - out));
    do {
        unpack_levels(&how, in, stride, out);
        in += stride * (LEVEL_STEP / 8);
    } while ((out += LEVEL_STEP) < run_stop);
    return run_stop;
}

enum { SHORT_RUN = 64 };

SCORP_INLINE void unpack_short_run(const Unpacker *how, const uint8_t *in, size_t stride,
                                   uint8_t *out) {
    for (size_t i = 0; i < SHORT_RUN; i += LEVEL_STEP)
        unpack_levels(how, in + i / 8 * stride, (uint32_t)stride, out + i);
}

// Most runs are short, and each header would wait for the arithmetic on the one before. So every
// byte of a window is first sized as if it were such a header, and one load leads to the next. A
// packed run takes along the repeated one that usually follows it.
static bool levels(ParquetRuns input, uint8_t *out, uint32_t count) {
    enum { WINDOW = 512, REPEAT_SIZE = 2, LONGEST = 1 + SHORT_RUN + REPEAT_SIZE };
    ParquetRuns runs = {input.at, input.end, input.width};
    const Unpacker packing = level_unpacker(runs.width),
                   unpackers[2] = {level_unpacker(0), packing};
    const uint8_t width = (uint8_t)runs.width, *stop = out + count;
    while (out < stop) {
        const uint8_t *in = runs.at;
        uint8_t sizes[WINDOW + 64];
        size_t at = 0, window = MIN(MAX(runs.end - in, LONGEST) - LONGEST, WINDOW);
        for (size_t block = 0; block < window; block += 64)
            for (size_t i = block; i < block + 64; i++) {
                uint8_t packed =
                    in[i] <= SHORT_RUN / 4 + 1 ? (uint8_t)((in[i] >> 1) * width + 1) : 0;
                uint8_t repeated = in[i] < 2 * SHORT_RUN && width ? REPEAT_SIZE : 0;
                sizes[i] = in[i] & 1 ? packed : repeated;
            }
        do {
            if (RARELY(at >= window || !sizes[at])) {
                runs.at = in + at;
                out = TRY(take_level_run(&runs, unpackers, out, stop));
                at = (size_t)(runs.at - in);
                continue;
            }
            size_t header = in[at], packed = header & 1, size = sizes[at], next = in[at + size];
            if (packed & ~(next | next >> 7)) {
                unpack_short_run(&packing, in + at + 1, width, out);
                out += header / 2 * 8;
                out = (uint8_t *)memset(out, in[at + size + 1], SHORT_RUN) + next / 2;
                at += size + REPEAT_SIZE;
            } else {
                unpack_short_run(&unpackers[packed], in + at + 1, width & -packed, out);
                out += header >> 1 << 3 * packed;
                at += size;
            }
        } while (at < window && out < stop);
        runs.at = in + at;
    }
    return true;
}

static bool skip_codes(ParquetRuns *runs, uint64_t count) {
    while (count > runs->size - runs->used) {
        count -= runs->size - runs->used;
        TRY(open_run(runs));
    }
    runs->used += count;
    return true;
}

static bool codes(ParquetRuns *position, uint32_t *out, uint32_t count) {
    if (!out)
        return skip_codes(position, count);
    ParquetRuns runs = *position;
    uint32_t width = runs.width;
    const Unpacker unpackers[2] = {code_unpacker(0, width), code_unpacker(width, width)};
    for (uint32_t *stop = out + count; out < stop;) {
        if (runs.used == runs.size)
            TRY(open_run(&runs));
        uint32_t stride = width & -(uint32_t)runs.packed;
        uint64_t size = MIN(runs.size - runs.used, (uint64_t)(stop - out));
        if (RARELY(runs.used % 8 || width > WIDEST_SIMD_CODE)) {
            size = MIN(size, 8 - runs.used % 8);
            for (uint64_t i = 0; i < size; i++)
                out[i] = (uint32_t)packed_value(runs.run, (runs.used + i) * runs.packed, width);
        } else {
            Unpacker how = unpackers[runs.packed];
            const uint8_t *in = runs.run + runs.used / 8 * stride;
            for (uint64_t i = 0; i < size; i += CODE_STEP, in += stride * (CODE_STEP / 8))
                unpack_codes(&how, in, stride, out + i);
        }
        runs.used += size;
        out += size;
    }
    *position = runs;
    return true;
}

static void bits(const uint8_t *packed, uint8_t *out, uint32_t count) {
    Unpacker how = level_unpacker(1);
    for (size_t i = 0; i < count; i += LEVEL_STEP)
        unpack_levels(&how, packed + i / 8, 1, out + i);
}

static uint8_t largest_level(const uint8_t *values, uint32_t count) {
    uint8_t largest = 0;
    for (size_t i = 0; i < count; i++)
        largest = MAX(largest, values[i]);
    return largest;
}

static uint32_t largest_code(const uint32_t *values, uint32_t count) {
    uint32_t largest[64] = {0}; // several registers, so that no one of them holds up the loop
    size_t i = 0;
    for (; i + COUNT_OF(largest) <= count; i += COUNT_OF(largest))
        for (size_t lane = 0; lane < COUNT_OF(largest); lane++)
            largest[lane] = MAX(largest[lane], values[i + lane]);
    uint32_t result = 0;
    for (size_t lane = 0; lane < COUNT_OF(largest); lane++)
        result = MAX(result, largest[lane]);
    for (; i < count; i++)
        result = MAX(result, values[i]);
    return result;
}

// ---- From levels to scopes, a 64-bit mask of entries at a time

SCORP_INLINE uint64_t at_least(const uint8_t *bytes, uint8_t least) {
#if defined(__AVX512F__)
    return _mm512_cmpge_epu8_mask(_mm512_loadu_si512(bytes), _mm512_set1_epi8((char)least));
#elif defined(__AVX2__)
    uint64_t mask = 0;
    for (size_t i = 0; i < 64; i += 32) {
        __m256i data = _mm256_loadu_si256((void *)(bytes + i));
        __m256i hits =
            _mm256_cmpeq_epi8(_mm256_max_epu8(data, _mm256_set1_epi8((char)least)), data);
        mask |= (uint64_t)(uint32_t)_mm256_movemask_epi8(hits) << i;
    }
    return mask;
#else
    uint8_t hits[64];
    for (size_t i = 0; i < 64; i++)
        hits[i] = bytes[i] >= least;
    uint64_t mask = 0;
    for (size_t i = 0; i < 64; i += 8)
        mask |= load_u64(hits + i) * 0x0102040810204080u >> 56 << i;
    return mask;
#endif
}

SCORP_INLINE uint32_t count_bits(uint64_t mask) {
    return (uint32_t)__builtin_popcountll(mask);
}

static size_t count_at_least(const uint8_t *bytes, size_t count, uint8_t least) {
    size_t found = 0, i = 0;
    for (; i + 64 <= count; i += 64)
        found += count_bits(at_least(bytes + i, least));
    return found + count_bits(at_least(bytes + i, least) & low_bits(count - i));
}

static uint32_t count_gaps(const uint32_t *slots, uint32_t count, uint32_t enough) {
    uint32_t gaps = 0;
    for (size_t first = 1; first < count && gaps < enough; first += 256)
        for (size_t i = first; i < MIN(first + 256, count); i++)
            gaps += slots[i] != slots[i - 1] + 1;
    return gaps;
}

static uint32_t pass_records(const uint8_t *repetitions, uint32_t count, uint64_t *records) {
    uint64_t left = *records;
    for (uint32_t i = 0; i < count; i += 64) {
        uint64_t starts = ~at_least(repetitions + i, 1) & low_bits(count - i);
        if (count_bits(starts) > left) {
            for (; left; left--)
                starts &= starts - 1;
            *records = 0;
            return i + (uint32_t)__builtin_ctzll(starts);
        }
        left -= count_bits(starts);
    }
    *records = left;
    return count;
}

SCORP_INLINE uint64_t slot_starts(ParquetLevels levels, size_t at, ParquetScope scope) {
    uint64_t starts = at_least(levels.definitions + at, scope.definition);
    if (levels.repetitions)
        starts &= ~at_least(levels.repetitions + at, scope.repetition + 1);
    return RARELY(levels.count - at < 64) ? starts & low_bits(levels.count - at) : starts;
}

#if defined(__AVX2__) && !defined(__AVX512F__)
// For each 8-bit mask, the positions of its set bits, a byte each.
#define PLACE(mask, bit)                                                                           \
    ((uint64_t)((mask) >> (bit)&1) * (bit) << 8 * __builtin_popcount((mask) & ((1 << (bit)) - 1)))
#define PLACES(m)                                                                                  \
    (PLACE(m, 1) | PLACE(m, 2) | PLACE(m, 3) | PLACE(m, 4) | PLACE(m, 5) | PLACE(m, 6) |           \
     PLACE(m, 7))
#define PLACES_4(m) PLACES(m), PLACES(m + 1), PLACES(m + 2), PLACES(m + 3)
#define PLACES_16(m) PLACES_4(m), PLACES_4(m + 4), PLACES_4(m + 8), PLACES_4(m + 12)
#define PLACES_64(m) PLACES_16(m), PLACES_16(m + 16), PLACES_16(m + 32), PLACES_16(m + 48)
static const uint64_t set_bits[256] = {PLACES_64(0), PLACES_64(64), PLACES_64(128), PLACES_64(192)};

SCORP_INLINE __m128i compress_8(uint64_t bytes, uint8_t mask) {
    return _mm_shuffle_epi8(_mm_cvtsi64_si128((int64_t)bytes),
                            _mm_loadl_epi64((const void *)&set_bits[mask]));
}
#endif

// For each bit of `starts`: `base` plus the bits of `elements` below it.
SCORP_INLINE void store_ranks(uint64_t starts, uint64_t elements, uint32_t base, uint32_t *out) {
#if defined(__AVX512F__)
    // Multiplying by EACH_BYTE sums a word's bytes up to each one.
    __m512i ones = _mm512_maskz_set1_epi8(elements, 1);
    __m512i earlier = _mm512_setr_epi64(0, 0xff, 0xffff, 0xffffff, 0xffffffff, 0xffffffffff,
                                        0xffffffffffff, 0xffffffffffffff);
    __m512i before = _mm512_popcnt_epi64(_mm512_set1_epi64((int64_t)elements) & earlier);
    __m512i sums = _mm512_mullo_epi64(_mm512_slli_epi64(ones, 8) | before, _mm512_set1_epi8(1));
    __m512i ranks = _mm512_mask_compress_epi8(sums, starts, sums);
    __m128i quarters[4] = {_mm512_castsi512_si128(ranks), _mm512_extracti32x4_epi32(ranks, 1),
                           _mm512_extracti32x4_epi32(ranks, 2),
                           _mm512_extracti32x4_epi32(ranks, 3)};
    for (size_t i = 0; i < 4; i++)
        _mm512_storeu_si512(out + 16 * i, _mm512_add_epi32(_mm512_cvtepu8_epi32(quarters[i]),
                                                           _mm512_set1_epi32((int)base)));
#elif defined(__AVX2__)
    __m256i bases = _mm256_set1_epi32((int)base);
    uint64_t before = 0;
    for (size_t i = 0; i < 8; i++, starts >>= 8, elements >>= 8) {
        uint64_t sums = (_pdep_u64(elements, EACH_BYTE << 8) | before) * EACH_BYTE;
        __m256i ranks = _mm256_cvtepu8_epi32(compress_8(sums, (uint8_t)starts));
        _mm256_storeu_si256((void *)out, _mm256_add_epi32(ranks, bases));
        out += count_bits(starts & 255);
        before += count_bits(elements & 255);
    }
#else
    for (size_t i = 0; i < 64; i++, starts >>= 1, elements >>= 1) {
        *out = base;
        out += starts & 1;
        base += elements & 1;
    }
#endif
}

// For each bit of `starts`: its bit of `valid`, as a byte.
SCORP_INLINE void store_flags(uint64_t starts, uint64_t valid, uint8_t *out) {
#if defined(__AVX512F__)
    __m512i flags = _mm512_maskz_set1_epi8(valid, 1);
    _mm512_storeu_si512(out, _mm512_mask_compress_epi8(flags, starts, flags));
#elif defined(__AVX2__)
    for (size_t i = 0; i < 8; i++, starts >>= 8, valid >>= 8) {
        _mm_storel_epi64((void *)out, compress_8(_pdep_u64(valid, EACH_BYTE), (uint8_t)starts));
        out += count_bits(starts & 255);
    }
#else
    for (size_t i = 0; i < 64; i++, starts >>= 1, valid >>= 1) {
        *out = valid & 1;
        out += starts & 1;
    }
#endif
}

static uint32_t offsets(ParquetLevels levels, ParquetScope scope, ParquetScope inner,
                        uint32_t *out) {
    uint32_t slots = 0, base = 0;
    for (size_t i = 0; i < levels.count; i += 64) {
        uint64_t starts = slot_starts(levels, i, scope), elements = slot_starts(levels, i, inner);
        store_ranks(starts, elements, base, out + slots);
        slots += count_bits(starts);
        base += count_bits(elements);
    }
    out[slots] = base;
    return slots;
}

static uint32_t validity(ParquetLevels levels, ParquetScope scope, uint8_t defined, uint8_t *out,
                         uint32_t *valid_count) {
    uint32_t slots = 0, valid_slots = 0;
    size_t i = 0;
    // Most nodes that may be NULL never are, so nothing is stored until one is.
    for (; i < levels.count; i += 64) {
        uint64_t starts = slot_starts(levels, i, scope);
        if (starts & ~at_least(levels.definitions + i, defined))
            break;
        slots += count_bits(starts);
    }
    if (i < levels.count)
        memset(out, 1, slots);
    for (valid_slots = slots; i < levels.count; i += 64) {
        uint64_t starts = slot_starts(levels, i, scope);
        uint64_t valid = at_least(levels.definitions + i, defined);
        store_flags(starts, valid, out + slots);
        slots += count_bits(starts);
        valid_slots += count_bits(starts & valid);
    }
    *valid_count = valid_slots;
    return slots;
}

// ---- Values

SCORP_INLINE void expand_body(const char *values, const uint8_t *valid, size_t count, size_t width,
                              const void *fill, char *out) {
#ifdef __AVX512F__
    char block[64];
    for (size_t at = 0; at < sizeof block; at += width)
        memcpy(block + at, fill, width);
    __m512i fills = _mm512_loadu_si512(block);
    for (size_t i = 0; i < count; i += 64 / width, out += 64) {
        __m128i few = _mm_loadu_si128((const void *)(valid + i));
        uint64_t mask = (width <= 2 ? at_least(valid + i, 1) : _mm_test_epi8_mask(few, few)) &
                        low_bits(64 / width);
        __m512i data = _mm512_loadu_si512(values);
        __mmask8 words = (__mmask8)(width == 8 ? mask : _pdep_u64(mask, 0x55) * 3);
        _mm512_storeu_si512(out,
                            width == 1   ? _mm512_mask_expand_epi8(fills, mask, data)
                            : width == 2 ? _mm512_mask_expand_epi16(fills, (__mmask32)mask, data)
                            : width == 4 ? _mm512_mask_expand_epi32(fills, (__mmask16)mask, data)
                                         : _mm512_mask_expand_epi64(fills, words, data));
        values += width * count_bits(mask);
    }
    return;
#elif defined(__AVX2__)
    if (width == 4 || width == 8) {
        int64_t fill_word = width == 8 ? *(const int64_t *)fill
                                       : (int64_t)(*(const uint32_t *)fill * UINT64_C(0x100000001));
        __m256i fills = _mm256_set1_epi64x(fill_word);
        for (size_t i = 0; i < count; i += 32 / width, out += 32) {
            uint64_t flags = load_u64(valid + i); // a byte per 32-bit lane
            if (width == 8)
                flags = _pdep_u64(flags, 0x00ff00ff00ff00ff) * 0x0101;
            uint64_t sums = flags * EACH_BYTE;
            __m256i sources = _mm256_cvtepu8_epi32(_mm_cvtsi64_si128((int64_t)(sums - flags)));
            __m256i keep = _mm256_cvtepi8_epi32(_mm_cvtsi64_si128((int64_t)(flags * 255)));
            __m256i data = _mm256_permutevar8x32_epi32(_mm256_loadu_si256((void *)values), sources);
            _mm256_storeu_si256((void *)out, _mm256_blendv_epi8(fills, data, keep));
            values += 4 * (sums >> 56);
        }
        return;
    }
#endif
    for (size_t i = 0; i < count; i++) {
        const void *choices[2] = {fill, values};
        memcpy(out + i * width, choices[valid[i]], width);
        values += valid[i] * width;
    }
}

static void expand(const void *values, const uint8_t *valid, uint32_t count, uint32_t width,
                   const void *fill, void *out) {
    switch (width) {
    case 1:
        return expand_body(values, valid, count, 1, fill, out);
    case 2:
        return expand_body(values, valid, count, 2, fill, out);
    case 4:
        return expand_body(values, valid, count, 4, fill, out);
    case 8:
        return expand_body(values, valid, count, 8, fill, out);
    default:
        return expand_body(values, valid, count, 16, fill, out);
    }
}

static const uint8_t *strings(const uint8_t *start, const uint8_t *end, ScorpString *out,
                              uint32_t count, size_t *high_bytes) {
    size_t at = 0, size = (size_t)(end - start), high = 0;
    for (size_t i = 0; i < count; i++) {
        uint32_t length;
        memcpy(&length, start + at, sizeof length);
        __builtin_prefetch(start + at + 2048); // each length waits for the one before
        if (out) {
            out[i] = (ScorpString){(const char *)start + at + sizeof length, length};
            high += count_bits(length & 0x80808080);
        }
        at += sizeof length + length;
        if (RARELY(at > size))
            return NULL;
    }
    *high_bytes += high;
    return start + at;
}

SCORP_INLINE uint64_t deltas_body(const uint8_t *packed, uint32_t bit_width, uint64_t least,
                                  uint64_t value, char *out, size_t width, uint32_t count) {
    Unpacker how = code_unpacker(bit_width, bit_width);
    for (size_t i = 0; i < count; i += CODE_STEP) {
        uint32_t narrow[CODE_STEP];
        unpack_codes(&how, packed + i / 8 * bit_width, MIN(bit_width, WIDEST_SIMD_CODE), narrow);
        for (size_t j = 0; j < MIN(CODE_STEP, count - i); j++) {
            value +=
                least + (bit_width <= WIDEST_SIMD_CODE ? narrow[j]
                                                       : packed_value(packed, i + j, bit_width));
            memcpy(out + (i + j) * width, &value, width);
        }
    }
    return value;
}

static uint64_t deltas(const uint8_t *packed, uint32_t bit_width, uint64_t least, uint64_t previous,
                       void *out, uint32_t width, uint32_t count) {
    return width == 4 ? deltas_body(packed, bit_width, least, previous, out, 4, count)
                      : deltas_body(packed, bit_width, least, previous, out, 8, count);
}

SCORP_INLINE void join_body(const uint8_t *restrict streams, size_t width, size_t count,
                            uint8_t *restrict out) {
    for (size_t i = 0; i < count; i++)
        for (size_t byte = 0; byte < width; byte++)
            out[i * width + byte] = streams[byte * count + i];
}

static void join_streams(const uint8_t *streams, uint32_t width, size_t count, uint8_t *out) {
    if (width == 4)
        join_body(streams, 4, count, out);
    else if (width == 8)
        join_body(streams, 8, count, out);
    else
        join_body(streams, width, count, out);
}

SCORP_INLINE bool resize_body(const void *restrict in, size_t in_width, void *restrict out,
                              ScorpStorage to, size_t count, int64_t least, int64_t most) {
    int64_t smallest = 0, largest = 0;
    for (size_t i = 0; i < count; i++) {
        int64_t value = in_width == 4 ? ((const int32_t *)in)[i] : ((const int64_t *)in)[i];
        smallest = MIN(smallest, value);
        largest = MAX(largest, value);
        scorp_integer_store(to, out, i, value);
    }
    return smallest >= least && largest <= most;
}

static bool resize(const void *in, uint32_t in_width, void *out, uint32_t out_width, uint32_t count,
                   int64_t least, int64_t most) {
    switch (out_width) {
#define RESIZE(width, storage)                                                                     \
    case width:                                                                                    \
        return in_width == 4 ? resize_body(in, 4, out, storage, count, least, most)                \
                             : resize_body(in, 8, out, storage, count, least, most);
        RESIZE(1, SCORP_STORE_I8)
        RESIZE(2, SCORP_STORE_I16)
        RESIZE(4, SCORP_STORE_I32)
        RESIZE(8, SCORP_STORE_I64)
    default:
        RESIZE(16, SCORP_STORE_I128)
    }
}

const ParquetKernels SCORP_PER_LEVEL(scorp_parquet_kernels) = {
    levels,     codes,        largest_level, largest_code, count_at_least,
    count_gaps, pass_records, offsets,       validity,     expand,
    strings,    deltas,       join_streams,  bits,         resize};
