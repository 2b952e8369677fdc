// Each CPU level against plain loops, with random bytes in all padding.
#include "fixture.h"
#include "vector/mask_kernels.h"
#include "vector/move_kernels.h"
#include "vector/scope.h"

static uint32_t random_count(void) {
    return random_below(random_below(2) ? 140 : 1500);
}

static uint32_t random_density(void) {
    static const uint32_t densities[] = {0, 3, 50, 300, 600, 950, 1000};
    return densities[random_below(COUNT_OF(densities))];
}

DEFINE_TEST_AT_EACH_LEVEL(masks_are_counted_selected_and_packed, 400) {
    uint32_t count = random_count(), ones = 0;
    const uint8_t *mask = random_mask(count, random_density()), *other = random_mask(count, 500);
    const uint8_t *both;
    uint8_t *bits = random_buffer(count / 8 + 1, 1);
    ScorpSelection selection;
    MUST(scorp_mask_select(cx, mask, count, &selection));
    MUST(scorp_mask_and(cx, mask, other, count, &both));
    SCORP_KERNELS(scorp_mask_kernels)->pack(bits, mask, count);
    for (uint32_t i = 0; i < count; i++) {
        assert_int_equal(both[i], mask[i] & other[i]);
        assert_int_equal(bits[i / 8] >> i % 8 & 1, mask[i]);
        if (mask[i])
            assert_int_equal(selection.slots[ones++], i);
    }
    assert_int_equal(selection.count, ones);
}

DEFINE_TEST_AT_EACH_LEVEL(scopes_are_spread_filtered_and_composed, 300) {
    uint32_t count = random_count(), kept = 0;
    const uint32_t *offsets = random_offsets(count, 1 + random_below(count < 140 ? 90 : 12));
    const uint32_t *values = random_buffer(count, 4), *inner = random_offsets(offsets[count], 4);
    const uint8_t *keep = random_mask(offsets[count], random_density());
    const uint32_t *parents = MUST(scorp_scope_parents(cx, offsets, count));
    const uint32_t *spread = MUST(scorp_scope_spread(cx, offsets, count, values));
    const uint32_t *filtered = MUST(scorp_scope_filter(cx, offsets, count, keep));
    const uint32_t *composed = MUST(scorp_scope_compose(cx, offsets, count, inner));
    uint32_t *ranges = random_buffer(offsets[count], 4);
    SCORP_KERNELS(scorp_mask_kernels)->ranges(ranges, offsets, count, values);
    for (uint32_t i = 0; i <= count; i++) {
        assert_int_equal(filtered[i], kept);
        assert_int_equal(composed[i], inner[offsets[i]]);
        for (uint32_t element = offsets[i]; i < count && element < offsets[i + 1]; element++) {
            assert_int_equal(parents[element], i);
            assert_int_equal(spread[element], values[i]);
            assert_int_equal(ranges[element], values[i] + element - offsets[i]);
            kept += keep[element];
        }
    }
}

DEFINE_TEST_AT_EACH_LEVEL(near_and_far_slots_are_gathered, 1000) {
    uint32_t width = 1 << random_below(5), value_count = 1 + random_below(2 << random_below(11));
    uint32_t count = random_count(), step = 1 + random_below(6), *slots = random_buffer(count, 4);
    const char *values = random_buffer(value_count, width);
    for (uint32_t i = 0, slot = 0; i < count; i++) {
        slot += random_below(step);
        bool far = step == 6 || !random_below(200);
        slots[i] = far ? random_below(value_count) : MIN(slot, value_count - 1);
    }
    const char *out =
        MUST(scorp_gather(cx, width, values, value_count, (ScorpSelection){slots, count}));
    for (uint32_t i = 0; i < count; i++)
        assert_memory_equal(out + i * width, values + slots[i] * width, width);
}

DEFINE_TEST_AT_EACH_LEVEL(masks_of_any_length_are_gathered, 300) {
    uint32_t mask_size = 1 + random_below(2 << random_below(15)), count = random_below(5000);
    uint32_t *slots = random_buffer(count, 4);
    const uint8_t *mask = random_mask(mask_size, 500);
    for (uint32_t i = 0; i < count; i++)
        slots[i] = random_below(mask_size);
    const uint8_t *out = MUST(scorp_gather(cx, 1, mask, mask_size, (ScorpSelection){slots, count}));
    for (uint32_t i = 0; i < count; i++)
        assert_int_equal(out[i], mask[slots[i]]);
}

DEFINE_TEST_AT_EACH_LEVEL(values_and_constants_are_blended, 300) {
    uint32_t width = 1 << random_below(5), count = random_count();
    ScorpOperand operands[] = {{random_buffer(count, width), random_below(2)},
                               {random_buffer(count, width), random_below(2)}};
    const uint8_t *choices = random_mask(count, 500);
    char *out = random_buffer(count, width);
    SCORP_KERNELS(scorp_move_kernels)
        ->blend(width, out, operands[0], operands[1], choices, 1, count);
    for (uint32_t i = 0; i < count; i++) {
        ScorpOperand chosen = operands[choices[i]];
        assert_memory_equal(out + i * width,
                            (const char *)chosen.values + (chosen.constant ? 0 : i * width), width);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(masks_are_counted_selected_and_packed), TEST(scopes_are_spread_filtered_and_composed),
        TEST(near_and_far_slots_are_gathered),       TEST(masks_of_any_length_are_gathered),
        TEST(values_and_constants_are_blended),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
