// Budgets, arenas, the thread pool and spill files.
#include "fixture.h"
#include "io/spill.h"

#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MB = 1 << 20, LANES = 6 };

static void free_cached(void *data, size_t bytes) {
    (void)bytes;
    scorp_block_free(*(void **)data);
    *(void **)data = NULL;
}

DEFINE_TEST(a_budget_reclaims_before_it_refuses) {
    scorp_budget_set_limit(fixture_run.budget, 10 * MB);
    void *cached = MUST(scorp_block_alloc(cx, 6 * MB));
    scorp_budget_on_pressure(fixture_run.budget, free_cached, &cached);
    void *block = MUST(scorp_block_alloc(cx, 6 * MB));
    assert_null(cached);
    assert_null(scorp_block_alloc(cx, 6 * MB));
    assert_int_equal(cx->err->status, SCORP_ERR_MEMORY);
    assert_null(scorp_alloc(cx, SIZE_MAX));
    assert_null(scorp_alloc_buffer(cx, SIZE_MAX / 4, 8));
    scorp_block_free(block);
}

DEFINE_TEST(blocks_keep_their_contents_and_reused_ones_are_zeroed) {
    char *block = NULL;
    for (size_t size = 1; size < 64 * MB; size *= 3) {
        block = MUST(scorp_block_resize(cx, block, size));
        block[size - 1] = 7;
        for (size_t earlier = 1; earlier < size; earlier *= 3)
            assert_int_equal(block[earlier - 1], 7);
    }
    scorp_block_free(block);
    scorp_block_free(memset(MUST(scorp_block_alloc(cx, MB)), 1, MB));
    block = MUST(scorp_block_alloc_zeroed(cx, MB));
    assert_null(memchr(block, 1, MB));
    scorp_block_free(block);
}

DEFINE_TEST(old_spares_do_not_crowd_out_a_block_in_steady_use) {
#ifdef __SANITIZE_ADDRESS__
    skip(); // it keeps no spares
#endif
    scorp_budget_set_limit(fixture_run.budget, (size_t)1024 * MB);
    static void *small[8000];
    for (size_t i = 0; i < COUNT_OF(small); i++)
        small[i] = MUST(scorp_block_alloc(cx, 40000));
    for (size_t i = 0; i < COUNT_OF(small); i++)
        scorp_block_free(small[i]);
    for (char round = 0; round < 3; round++) {
        char *block = MUST(scorp_block_alloc(cx, MB));
        assert_int_equal((*block)++, round); // fresh pages would be zeros
        scorp_block_free(block);
    }
}

DEFINE_TEST(an_arena_settles_on_the_same_addresses) {
    void *addresses[3][20];
    for (size_t batch = 0; batch < COUNT_OF(addresses); batch++) {
        for (size_t i = 0; i < COUNT_OF(addresses[0]); i++)
            addresses[batch][i] = MUST(scorp_alloc_buffer(cx, (size_t)1 << i, 1));
        scorp_arena_reset(cx->arena);
    }
    assert_memory_equal(addresses[1], addresses[2], sizeof addresses[1]);
}

static bool add_index(ScorpContext *context, void *sum, uint32_t lane, size_t index) {
    if (index == 5000 || lane >= context->run->threads)
        FAIL(context, SCORP_ERR_VALUE, "index %zu", index);
    *(atomic_size_t *)sum += index;
    return true;
}

static bool run_inner_loop(ScorpContext *context, void *sum, uint32_t lane, size_t index) {
    (void)lane, (void)index;
    return scorp_parallel_for(context, 100, add_index, sum);
}

static bool nested_loops_add_up(void) {
    atomic_size_t sum = 0;
    return scorp_parallel_for(cx, 50, run_inner_loop, &sum) && sum == 50 * 4950;
}

DEFINE_TEST(jobs_nest_and_report_their_first_failure) {
    assert_true(nested_loops_add_up());
    atomic_size_t sum = 0;
    assert_false(scorp_parallel_for(cx, SIZE_MAX, add_index, &sum));
    assert_string_equal(cx->err->message, "index 5000");
}

// Lanes fill one place each, and block until the consumer has emptied it.
static bool produce(ScorpContext *context, void *data, uint32_t lane, ScorpProgress *progress) {
    (void)context;
    *progress = atomic_exchange((atomic_bool *)data + lane, true) ? SCORP_BLOCKED : SCORP_MORE;
    return true;
}

static bool all_produced(void *data) {
    for (uint32_t lane = 0; lane < LANES; lane++)
        TRY((bool)((atomic_bool *)data)[lane]);
    return true;
}

DEFINE_TEST(no_wake_is_lost_and_a_blocked_job_can_be_cancelled) {
    atomic_bool full[LANES] = {0};
    atomic_uint cancels = 0;
    fixture_run.cancel_counter = &cancels;
    ScorpJob *job = MUST(scorp_job_start(cx, LANES, produce, full));
    alarm(60);
    for (uint32_t round = 0; round < 2000; round++) {
        MUST(scorp_job_wait(cx, job, all_produced));
        full[round % LANES] = false;
        scorp_job_wake(job);
    }
    cancels++;
    assert_false(scorp_job_wait(cx, job, NULL));
    assert_int_equal(cx->err->status, SCORP_ERR_CANCELLED);
    alarm(0);
    scorp_job_stop(job);
}

static void assert_in_child(bool (*holds)(void)) {
    pid_t child = fork();
    if (!child) {
        alarm(60);
        _exit(!holds());
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}

DEFINE_TEST(the_pool_works_after_a_fork) {
#ifdef __SANITIZE_THREAD__
    skip(); // it allows no thread in the child of a fork
#endif
    assert_true(nested_loops_add_up());
    assert_in_child(nested_loops_add_up);
}

static bool spilling_stops_at_a_quota(void) {
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){1500, 1500});
    ScorpSpill *spill = TRY(scorp_spill_create(cx));
    const char *bytes = random_buffer(1000, 1);
    ScorpSpillExtent first, second;
    TRY(scorp_spill_write(cx, spill, bytes, 1000, &first));
    return !scorp_spill_write(cx, spill, bytes, 1000, &second) &&
           strstr(cx->err->message, "cannot write a temporary file") &&
           !memcmp(TRY(scorp_spill_read(cx, spill, first)), bytes, 1000);
}

DEFINE_TEST(a_refused_write_is_a_clear_error) {
    assert_in_child(spilling_stops_at_a_quota);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(a_budget_reclaims_before_it_refuses),
        TEST(blocks_keep_their_contents_and_reused_ones_are_zeroed),
        TEST(old_spares_do_not_crowd_out_a_block_in_steady_use),
        TEST(an_arena_settles_on_the_same_addresses),
        TEST(jobs_nest_and_report_their_first_failure),
        TEST(no_wake_is_lost_and_a_blocked_job_can_be_cancelled),
        TEST(the_pool_works_after_a_fork),
        TEST(a_refused_write_is_a_clear_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
