// The snappy kernels against the library, on blocks with every kind of element.
#include "fixture.h"
#include "io/snappy_kernels.h"

#include <snappy-c.h>
#include <string.h>

enum { MOST_BYTES = 100000, LONGEST_LITERAL = 400 };

static uint8_t *put(uint8_t *at, uint32_t value, size_t size) {
    return mempcpy(at, &value, size);
}

// Adds an element of at most `longest` bytes to *at, and returns its length.
static uint32_t add_element(uint8_t **at, uint32_t made, uint32_t longest, uint32_t odd_share) {
    bool odd = random_below(1000) < odd_share;
    uint32_t length = 1 + random_below(longest), kind = made ? random_below(3) : 0;
    uint32_t reach = odd ? 8 : kind == 1 ? 2047 : UINT16_MAX;
    uint32_t distance = 1 + random_below(MIN(made, reach));
    if (kind == 0 && (odd || length > 60)) {
        uint32_t size = 2 + random_below(3);
        length = 1 + random_below(LONGEST_LITERAL);
        *at = put(put(*at, (59 + size) << 2, 1), length - 1, size) + length;
    } else if (kind == 0) {
        *at = put(*at, (length - 1) << 2, 1) + length;
    } else if (kind == 1) {
        length = 4 + length % 8;
        *at = put(put(*at, 1 | (length - 4) << 2 | distance >> 8 << 5, 1), distance, 1);
    } else if (odd && random_below(2)) {
        *at = put(put(*at, 3 | (length - 1) << 2, 1), 1 + random_below(made), 4);
    } else {
        *at = put(put(*at, 2 | (length - 1) << 2, 1), distance, 2);
    }
    return length;
}

DEFINE_TEST_AT_EACH_LEVEL(blocks_expand_or_fail_as_in_the_library, 400) {
    uint32_t least = random_below(random_below(8) ? 3000 : MOST_BYTES), size = 0;
    uint32_t longest = 4 << random_below(5), odd_share = random_below(2) * random_below(200);
    uint8_t *in = random_buffer(4 * least + 2 * LONGEST_LITERAL, 1), *end = in + 3;
    while (size <= least)
        size += add_element(&end, size, longest, odd_share);
    put(in, 0x8080 | (size & 127) | (size >> 7 & 127) << 8 | size >> 14 << 16, 3);
    bool whole = random_below(2);
    if (!whole)
        in[random_below((size_t)(end - in))] = (uint8_t)random_below(256);
    size_t in_size = (size_t)(end - in) - (!whole && !random_below(8)), made = size;

    uint8_t *expected = random_buffer(size, 1), *got = random_buffer(size, 1);
    bool sound = snappy_uncompress((char *)in, in_size, (char *)expected, &made) == SNAPPY_OK &&
                 made == size;
    assert_true(sound || !whole);
    const ScorpSnappyKernels *kernels = SCORP_KERNELS(scorp_snappy_kernels);
    assert_int_equal(kernels->expand(in, in_size, got, size, size), sound);
    if (!sound)
        return;
    assert_memory_equal(got, expected, size);
    size_t wanted = random_below(size);
    got = random_buffer(wanted, 1);
    assert_true(kernels->expand(in, in_size, got, wanted, size));
    assert_memory_equal(got, expected, wanted);
}

DEFINE_TEST_AT_EACH_LEVEL(copies_of_copies_expand, 200) {
    size_t count = random_below(20000), size = count * sizeof(uint64_t);
    uint64_t *numbers = random_buffer(count, sizeof *numbers),
             step = 1 + random_below(1 << random_below(28));
    uint32_t jump_share = random_below(2) * random_below(100);
    for (size_t i = 1; i < count; i++)
        numbers[i] =
            random_below(1000) < jump_share ? numbers[random_below(i)] : numbers[i - 1] + step;
    size_t in_size = snappy_max_compressed_length(size);
    uint8_t *in = random_buffer(in_size, 1), *got = random_buffer(size, 1);
    assert_int_equal(snappy_compress((char *)numbers, size, (char *)in, &in_size), SNAPPY_OK);
    assert_true(SCORP_KERNELS(scorp_snappy_kernels)->expand(in, in_size, got, size, size));
    assert_memory_equal(got, numbers, size);
}

int main(void) {
    const struct CMUnitTest tests[] = {TEST(blocks_expand_or_fail_as_in_the_library),
                                       TEST(copies_of_copies_expand)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
