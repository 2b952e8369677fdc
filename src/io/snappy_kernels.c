// A block is its size as a varint, then elements. The low two bits of an element's first byte, its
// tag, give its kind:
//
//     0  a literal of (tag >> 2) + 1 bytes; from 60 up, the length is in the next 1 to 4 bytes
//     1  a copy of 4 + (tag >> 2) % 8 bytes, from a distance of (tag >> 5) * 256 + the next byte
//     2  a copy of (tag >> 2) + 1 bytes, from the distance in the next 2 bytes
//     3  the same with 4 bytes
//
// Nearly all are "short": not of kind 3, and with the length in the tag. A stretch of those is done
// in three passes: find the tags, work out each one's source and target, and move the bytes.
#include "io/snappy_kernels.h"

#include <snappy-c.h>
#include <string.h>

#ifdef __AVX2__
#include <immintrin.h>
#endif

#define RARELY(condition) __builtin_expect(condition, 0)

#if defined(__AVX512F__)
enum { REGISTER = 64, WINDOW = 64, WINDOW_BITS = 6 };
#elif defined(__AVX2__)
enum { REGISTER = 32, WINDOW = 16, WINDOW_BITS = 4 };
#else
enum { REGISTER = 16 };
#endif
enum { LONGEST_COPY = 64 };
typedef uint16_t Lanes __attribute__((vector_size(REGISTER), aligned(1)));

typedef struct Block {
    const uint8_t *in, *in_end;
    uint8_t *start, *out, *stop;
} Block;

// `size` is 16, 32 or 64.
SCORP_INLINE void move(uint8_t *to, const uint8_t *from, size_t size) {
    typedef uint8_t Half __attribute__((vector_size(32), aligned(1)));
    for (size_t at = 0; at < size; at += REGISTER) {
        if (size >= REGISTER)
            *(Lanes *)(to + at) = *(const Lanes *)(from + at);
        else if (size == 32)
            *(Half *)to = *(const Half *)from;
        else
            memmove(to, from, 16);
    }
}

// A copy that reaches into its own bytes repeats them, so what can be moved doubles each time.
SCORP_INLINE void repeat(uint8_t *to, size_t distance, size_t length) {
    for (size_t made = 0; made < length; made = 2 * made + distance)
        move(to + made, to - distance, LONGEST_COPY);
}

static bool run_element(Block *block) {
    uint32_t kind = *block->in & 3, field = *block->in >> 2, operand;
    uint32_t operand_size = kind ? 1u << (kind - 1) : field < 60 ? 0 : field - 59;
    memcpy(&operand, block->in + 1, sizeof operand);
    operand &= (uint32_t)((UINT64_C(1) << 8 * operand_size) - 1);
    block->in += 1 + operand_size;
    TRY(block->in <= block->in_end);
    size_t length =
        kind == 1 ? 4 + field % 8 : 1 + (size_t)(!kind && operand_size ? operand : field);
    if (kind) {
        size_t distance = kind == 1 ? field / 8 << 8 | operand : operand;
        TRY(distance && distance <= (size_t)(block->out - block->start));
        repeat(block->out, distance, length);
    } else {
        length = MIN(length, (size_t)(block->stop - block->out) + 1); // enough to show an overrun
        TRY(length <= (size_t)(block->in_end - block->in));
        memcpy(block->out, block->in, length);
        block->in += length;
    }
    block->out += length;
    return true;
}

#ifdef __AVX2__
enum { STRETCH = 1024, LANE_COUNT = REGISTER / 2, MOST_ELEMENTS = STRETCH / 2 + 2 * LANE_COUNT };

// The short elements of a stretch of input. Their output is less than 32 KB.
typedef struct Elements {
    _Alignas(64) uint16_t tags[MOST_ELEMENTS], operands[MOST_ELEMENTS]; // the two bytes that follow
    uint16_t places[MOST_ELEMENTS], starts[MOST_ELEMENTS];              // in input and output
    uint16_t distances[MOST_ELEMENTS];                                  // 0 for literals
    uintptr_t sources[MOST_ELEMENTS];
    size_t count;
} Elements;

typedef int8_t Window __attribute__((vector_size(WINDOW), aligned(1)));
typedef uint16_t Pairs __attribute__((vector_size(WINDOW), aligned(1)));

#ifdef __AVX512F__
#define FOLLOW(links, from) ((Window)_mm512_permutexvar_epi8((__m512i)(from), (__m512i)(links)))
#define CHOOSE(mask, a, b)                                                                         \
    ((Window)_mm512_mask_blend_epi8(_mm512_movepi8_mask((__m512i)(mask)), (__m512i)(b),            \
                                    (__m512i)(a)))
#define FIRST_EQUAL(a, b) __builtin_ctzll(_mm512_cmpeq_epi8_mask((__m512i)(a), (__m512i)(b)))
#define ANY(lanes) (_mm512_test_epi64_mask((__m512i)(lanes), (__m512i)(lanes)) != 0)

// Each lane plus all those below it. Adds the total to every lane of *before.
SCORP_INLINE Lanes running_sums(Lanes lanes, Lanes *before) {
    __m512i sums = (__m512i)lanes, zero = _mm512_setzero_si512();
    sums = _mm512_add_epi16(sums, _mm512_slli_epi64(sums, 16));
    sums = _mm512_add_epi16(sums, _mm512_slli_epi64(sums, 32));
    __m512i own = _mm512_shufflehi_epi16(_mm512_shufflelo_epi16(sums, 0xff), 0xff);
    __m512i words = _mm512_add_epi16(own, _mm512_alignr_epi64(own, zero, 7));
    words = _mm512_add_epi16(words, _mm512_alignr_epi64(words, zero, 6));
    words = _mm512_add_epi16(words, _mm512_alignr_epi64(words, zero, 4));
    lanes = (Lanes)sums + (Lanes)words - (Lanes)own + *before;
    *before += (Lanes)_mm512_permutexvar_epi64(_mm512_set1_epi64(7), words);
    return lanes;
}
#else
#define FOLLOW(links, from) ((Window)_mm_shuffle_epi8((__m128i)(links), (__m128i)(from)))
#define CHOOSE(mask, a, b) ((Window)_mm_blendv_epi8((__m128i)(b), (__m128i)(a), (__m128i)(mask)))
#define FIRST_EQUAL(a, b) __builtin_ctz((uint32_t)_mm_movemask_epi8((__m128i)((a) == (b))))
#define ANY(lanes) (!_mm256_testz_si256((__m256i)(lanes), (__m256i)(lanes)))

SCORP_INLINE Lanes running_sums(Lanes lanes, Lanes *before) {
    __m256i sums = (__m256i)lanes;
    sums = _mm256_add_epi16(sums, _mm256_slli_si256(sums, 2));
    sums = _mm256_add_epi16(sums, _mm256_slli_si256(sums, 4));
    sums = _mm256_add_epi16(sums, _mm256_slli_si256(sums, 8));
    __m256i halves = _mm256_shuffle_epi8(sums, _mm256_set1_epi16(0x0f0e));
    lanes = (Lanes)sums + (Lanes)_mm256_permute2x128_si256(halves, halves, 0x08) + *before;
    *before += (Lanes)halves + (Lanes)_mm256_permute2x128_si256(halves, halves, 0x01);
    return lanes;
}
#endif

// Lists the short elements that start in the whole windows of `size` bytes, up to the first other
// one, and returns the start of the element after them.
//
// Every byte of a window is taken for a tag, and linked to the tag that would follow it; the last
// in the window links to itself. Composing the links with themselves gives those that skip 2, 4, 8
// ... tags, so the k-th pair of lanes reaches the k-th tag by the bits of k.
SCORP_INLINE size_t find_tags(const uint8_t *in, size_t size, Elements *out) {
    Window lanes = {0};
    for (int i = 0; i < WINDOW; i++)
        lanes[i] = (int8_t)i;
    uint8_t exits[2 * LONGEST_COPY]; // by entry; a literal may pass over a whole window
    for (size_t i = 0; i < sizeof exits; i++)
        exits[i] = (uint8_t)i;
    size_t count = 0, at = 0;
    for (size_t base = 0; base + WINDOW <= size; base += WINDOW) {
        Window tags = *(const Window *)(in + base);
        Window kinds = tags & 3, fields = (Window)((Pairs)tags >> 2) & 63;
        Window next = (Window)((Pairs)lanes + (Pairs)CHOOSE(kinds == 0, fields + 2, kinds + 1));
        next = CHOOSE((kinds == 3) | ((kinds == 0) & (fields >= 60)), lanes, next);
        Window links = CHOOSE(next >= WINDOW, lanes, next);
        size_t entry = at - base;
        Window entries = (Window){0} + (int8_t)entry, found = entries;
        for (int bit = 1; bit < WINDOW_BITS; bit++) {
            found = CHOOSE((lanes & (int8_t)(1 << bit)) != 0, FOLLOW(links, found), found);
            links = FOLLOW(links, links);
        }
        *(Pairs *)(out->tags + count) = (Pairs)FOLLOW(tags, found) >> 8;
        *(Pairs *)(out->operands + count) =
            (Pairs)CHOOSE((lanes & 1) != 0, FOLLOW(*(const Window *)(in + base + 2), found),
                          FOLLOW(*(const Window *)(in + base + 1), found));
        *(Pairs *)(out->places + count) = ((Pairs)found >> 8) + (uint16_t)base;
        size_t before_last = (size_t)FIRST_EQUAL(found, FOLLOW(links, entries)) / 2;
        *(Window *)exits = FOLLOW(next, links);
        at = base + exits[entry];
        if (RARELY(at < base + WINDOW)) {
            count += before_last;
            break;
        }
        count += (before_last + 1) & -(size_t)(entry < WINDOW);
    }
    out->count = count;
    return at;
}

#define LANES(array, i) (*(Lanes *)((array) + (i)))

typedef struct Summary {
    size_t piece; // 16, 32 or 64 bytes, which no element exceeds
    bool repeats; // some copy reaches into its own bytes
    bool damaged;
} Summary;

// In ascending numbers, each copies its upper bytes from the copy before, and would wait for that
// to be stored. A copy of a copy may as well take from the same source, which is twice as far each
// time.
SCORP_INLINE void shorten_chains(Elements *elements) {
    uint16_t *starts = elements->starts, *distances = elements->distances;
    size_t count = elements->count, probe = count / 2;
    if (count < 2 * (size_t)LANE_COUNT ||
        (distances[probe] != starts[probe] - starts[probe - 2] &&
         distances[probe + 1] != starts[probe + 1] - starts[probe - 1]))
        return;
    for (size_t back = 2; back <= 16; back *= 2)
        for (size_t i = (count - 1) / LANE_COUNT * LANE_COUNT; i; i -= LANE_COUNT) {
            Lanes start = LANES(starts, i), earlier = LANES(starts, i - back);
            Lanes distance = LANES(distances, i), more = LANES(distances, i - back);
            Lanes copies_it =
                (Lanes)(distance == start - earlier) & (Lanes)(more < 1 << 15) &
                (Lanes)(LANES(starts, i + 1) - start <= LANES(starts, i - back + 1) - earlier);
            LANES(distances, i) = distance + (more & copies_it);
        }
}

SCORP_INLINE Summary locate(Elements *elements, const Block *block) {
    size_t count = elements->count;
    uint16_t made = (uint16_t)MIN(block->out - block->start, UINT16_MAX);
    Lanes before = {0}, sizes = {0}, repeats = {0}, damaged = {0};
    LANES(elements->tags, count) = (Lanes){0}; // harmless literals fill the last register
    for (size_t i = 0; i <= count; i += LANE_COUNT) {
        Lanes tags = LANES(elements->tags, i), operands = LANES(elements->operands, i);
        Lanes is_copy = (Lanes)((tags & 3) != 0), is_near = (Lanes)((tags & 3) == 1);
        Lanes size = (tags >> 2 & ~(is_near & 56)) + (is_near & 3); // the length less one
        Lanes distances = ((operands & ~(is_near << 8)) | (tags << 3 & 0x700 & is_near)) & is_copy;
        Lanes starts = running_sums(size + 1, &before) - size - 1, reach = starts + made;
        reach |= (Lanes)(reach < starts);
        LANES(elements->starts, i) = starts;
        LANES(elements->distances, i) = distances;
        sizes |= size;
        repeats |= (Lanes)(distances <= size) & is_copy;
        damaged |= (Lanes)(distances - 1 >= reach) & is_copy;
    }
    shorten_chains(elements);
    uintptr_t out = (uintptr_t)block->out, literals = (uintptr_t)block->in + 1;
    for (size_t i = 0; i < (count + LANE_COUNT - 1) / LANE_COUNT * LANE_COUNT; i++) {
        uintptr_t distance = elements->distances[i], is_copy = -(uintptr_t)(distance != 0);
        elements->sources[i] = ((out + elements->starts[i] - distance) & is_copy) |
                               ((literals + elements->places[i]) & ~is_copy);
    }
    return (Summary){ANY(sizes & 32) ? 64 : ANY(sizes & 16) ? 32 : 16, ANY(repeats), ANY(damaged)};
}

// Each element moves a whole piece, whose excess the next ones overwrite.
SCORP_INLINE void move_all(const Elements *elements, size_t count, uint8_t *out, size_t piece,
                           bool repeats) {
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) {
        uint8_t *target = out + elements->starts[i];
        size_t distance = (uintptr_t)target - elements->sources[i];
        size_t length = elements->starts[i + 1] - elements->starts[i];
        if (repeats && RARELY(distance < length))
            repeat(target, distance, length);
        else // NOLINTNEXTLINE(performance-no-int-to-ptr): as integers, they are made with SIMD
            move(target, (const uint8_t *)elements->sources[i], piece);
    }
}

static bool run_stretch(Block *block) {
    size_t left = (size_t)(block->in_end - block->in);
    if (left < WINDOW || (*block->in & 3 ? (*block->in & 3) == 3 : *block->in >> 2 >= 60))
        return run_element(block);
    Elements elements;
    size_t taken = find_tags(block->in, MIN(left, STRETCH), &elements), count = elements.count;
    Summary summary = locate(&elements, block);
    TRY(!summary.damaged);
    while (elements.starts[count - 1] >= block->stop - block->out)
        taken = elements.places[--count];
    if (summary.repeats)
        move_all(&elements, count, block->out, LONGEST_COPY, true);
    else if (summary.piece == 64)
        move_all(&elements, count, block->out, 64, false);
    else if (summary.piece == 32)
        move_all(&elements, count, block->out, 32, false);
    else
        move_all(&elements, count, block->out, 16, false);
    block->out += elements.starts[count];
    block->in += taken;
    return true;
}
#else
#define run_stretch run_element
#endif

static bool expand(const uint8_t *in, size_t in_size, uint8_t *out, size_t wanted, size_t size) {
    size_t claimed;
    TRY(snappy_uncompressed_length((const char *)in, in_size, &claimed) == SNAPPY_OK &&
        claimed == size);
#ifndef __AVX2__
    if (wanted == size)
        return snappy_uncompress((const char *)in, in_size, (char *)out, &size) == SNAPPY_OK;
#endif
    Block block = {in, in + in_size, out, out, out + wanted};
    while (*block.in++ >= 128)
        continue;
    while (block.out < block.stop)
        TRY(block.in < block.in_end && run_stretch(&block));
    return wanted < size ? block.in <= block.in_end
                         : block.in == block.in_end && block.out == block.stop;
}

const ScorpSnappyKernels SCORP_PER_LEVEL(scorp_snappy_kernels) = {expand};
