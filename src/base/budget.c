// Small blocks come from malloc. The others are mapped, in eight sizes per doubling, so that a
// freed one is likely to fit a later request and so that memory given up really leaves the process.
//
// Freed blocks are kept as spares, since fresh pages are slow. But they raise the process's peak
// only as far as experience has shown them to be needed: most of what a growing table leaves is
// not.
#include "base/budget.h"
#include "base/machine.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/queue.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    ALIGNMENT = 64,
    HUGE_PAGE = 2 << 20,
    SPARE_BYTES = 256 << 20, // that may be kept, or a share of the limit if that is more
    SPARE_SHARE = 32,
    FIRST_SURPLUS = 2 << 20,
    MOST_SPARES_SEEN = 32,
    STEP_BITS = 3,
    CLASS_COUNT = 64 << STEP_BITS,
};
#ifdef __SANITIZE_ADDRESS__
#define SMALLEST_MAPPED SIZE_MAX // the sanitizer watches only malloc
#else
#define SMALLEST_MAPPED ((size_t)32 << 10)
#endif
#define LARGEST_BLOCK ((size_t)1 << 46)

typedef struct Header {
    _Alignas(ALIGNMENT) ScorpBudget *budget;
    size_t bytes; // as charged: with this header and the padding
    // While it is a spare.
    pthread_t freed_by;
    LIST_ENTRY(Header) of_size;
    TAILQ_ENTRY(Header) by_age;
} Header;

typedef LIST_HEAD(HeaderList, Header) HeaderList;

typedef struct SizeClass {
    HeaderList spares; // newest first
    size_t given_up;   // and not yet missed
} SizeClass;

struct ScorpBudget {
    atomic_size_t limit, used;
    atomic_size_t references; // the creator and each block
    void (*reclaim)(void *data, size_t bytes);
    void *reclaim_data;
    // Changed under spare_lock.
    atomic_size_t spare_bytes;
    bool released;
    size_t peak;    // of what was used, when a block was mapped
    size_t surplus; // by which the spares may then take the total above that
    SizeClass classes[CLASS_COUNT];
    TAILQ_HEAD(, Header) oldest_first;
};

// One lock for all budgets, so that a fork can hold it.
static pthread_mutex_t spare_lock = PTHREAD_MUTEX_INITIALIZER;

static void lock_spares(void) {
    pthread_mutex_lock(&spare_lock);
}

static void unlock_spares(void) {
    pthread_mutex_unlock(&spare_lock);
}

__attribute__((constructor)) static void prepare_for_forks(void) {
    pthread_atfork(lock_spares, unlock_spares, unlock_spares);
}

static unsigned step_shift(size_t bytes) {
    return 63 - __builtin_clzll(bytes) - STEP_BITS;
}

static size_t charge_for(size_t size) {
    size_t bytes = sizeof(Header) + MIN(size, LARGEST_BLOCK) + SCORP_PADDING;
    size_t step = bytes < SMALLEST_MAPPED ? ALIGNMENT : (size_t)1 << step_shift(bytes);
    return (bytes + step - 1) & -step;
}

static SizeClass *class_of(ScorpBudget *budget, size_t bytes) {
    unsigned shift = step_shift(bytes);
    return &budget->classes[(shift << STEP_BITS) + (bytes >> shift)];
}

static void remove_spare(ScorpBudget *budget, Header *header) {
    LIST_REMOVE(header, of_size);
    TAILQ_REMOVE(&budget->oldest_first, header, by_age);
    budget->spare_bytes -= header->bytes;
}

// Spares count toward the limit too, since they are resident.
static size_t room_for_spares(const ScorpBudget *budget) {
    size_t limit = budget->limit, used = budget->used;
    return budget->released || used >= limit
               ? 0
               : MIN(limit - used, MAX(SPARE_BYTES, limit / SPARE_SHARE));
}

// Unmaps spares until those left have room. The oldest go, or else the sizes that some earlier
// statement used would crowd out those that this one frees and takes again.
static void trim_spares(ScorpBudget *budget, size_t most) {
    HeaderList unwanted = {0};
    lock_spares();
    for (size_t room = room_for_spares(budget); budget->spare_bytes > MIN(room, most);) {
        Header *header = TAILQ_FIRST(&budget->oldest_first);
        remove_spare(budget, header);
        class_of(budget, header->bytes)->given_up++;
        LIST_INSERT_HEAD(&unwanted, header, of_size);
    }
    unlock_spares();
    for (Header *header = LIST_FIRST(&unwanted), *next; header; header = next) {
        next = LIST_NEXT(header, of_size);
        munmap(header, header->bytes);
    }
}

// Makes way for a mapping that has been charged.
static void trim_to_peak(ScorpBudget *budget, size_t bytes) {
    lock_spares();
    SizeClass *class = class_of(budget, bytes);
    if (class->given_up) {
        class->given_up--;
        budget->surplus += bytes;
    }
    size_t used = budget->used;
    budget->peak = MAX(budget->peak, used);
    size_t most = budget->peak - used + budget->surplus;
    unlock_spares();
    trim_spares(budget, most);
}

// One that this thread freed, since its bytes would be slow to fetch from another core's cache.
static Header *own_or_first(const HeaderList *spares) {
    Header *header = LIST_FIRST(spares);
    for (int seen = 0; header && seen < MOST_SPARES_SEEN;
         seen++, header = LIST_NEXT(header, of_size))
        if (pthread_equal(header->freed_by, pthread_self()))
            return header;
    return LIST_FIRST(spares);
}

static Header *take_spare(ScorpBudget *budget, size_t bytes) {
    lock_spares();
    Header *header = own_or_first(&class_of(budget, bytes)->spares);
    if (header)
        remove_spare(budget, header);
    unlock_spares();
    return header;
}

static bool keep_spare(ScorpBudget *budget, Header *header) {
    lock_spares();
    bool kept = header->bytes <= room_for_spares(budget);
    if (kept) {
        header->freed_by = pthread_self();
        LIST_INSERT_HEAD(&class_of(budget, header->bytes)->spares, header, of_size);
        TAILQ_INSERT_TAIL(&budget->oldest_first, header, by_age);
        budget->spare_bytes += header->bytes;
    }
    unlock_spares();
    trim_spares(budget, SIZE_MAX);
    return kept;
}

static void *map_pages(size_t bytes) {
    size_t slack = bytes >= HUGE_PAGE ? HUGE_PAGE : 0;
    char *start =
        mmap(NULL, bytes + slack, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED)
        return NULL;
    if (!slack)
        return start;
    size_t lead = -(uintptr_t)start % HUGE_PAGE;
    if (lead)
        munmap(start, lead);
    munmap(start + lead + bytes, slack - lead);
    madvise(start + lead, bytes, MADV_HUGEPAGE);
    return start + lead;
}

ScorpBudget *scorp_budget_create(size_t limit) {
    ScorpBudget *budget = TRY(calloc(1, sizeof *budget));
    budget->limit = limit;
    budget->references = 1;
    budget->surplus = FIRST_SURPLUS;
    TAILQ_INIT(&budget->oldest_first);
    return budget;
}

static void drop_reference(ScorpBudget *budget) {
    if (--budget->references == 0)
        free(budget);
}

void scorp_budget_release(ScorpBudget *budget) {
    lock_spares();
    budget->released = true;
    unlock_spares();
    trim_spares(budget, SIZE_MAX);
    drop_reference(budget);
}

void scorp_budget_set_limit(ScorpBudget *budget, size_t limit) {
    budget->limit = limit;
    size_t used = budget->used;
    if (used > limit && budget->reclaim)
        budget->reclaim(budget->reclaim_data, used - limit);
    trim_spares(budget, SIZE_MAX);
}

size_t scorp_budget_limit(const ScorpBudget *budget) {
    return budget->limit;
}

size_t scorp_budget_used(const ScorpBudget *budget) {
    return budget->used;
}

size_t scorp_budget_default_limit(void) {
    uint64_t machine = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
    uint64_t container = scorp_container_memory();
    struct rlimit addresses = {RLIM_INFINITY};
    getrlimit(RLIMIT_AS, &addresses); // stacks and malloc's reserves take some of those too
    return MIN(MIN(machine, container) / 4 * 3, addresses.rlim_cur / 2);
}

void scorp_budget_on_pressure(ScorpBudget *budget, void (*reclaim)(void *data, size_t bytes),
                              void *data) {
    budget->reclaim = reclaim;
    budget->reclaim_data = data;
}

static bool try_charge(ScorpBudget *budget, size_t bytes) {
    size_t used = budget->used;
    while (used + bytes <= budget->limit)
        if (atomic_compare_exchange_weak(&budget->used, &used, used + bytes))
            return true;
    return false;
}

static bool charge(ScorpContext *cx, ScorpBudget *budget, size_t bytes) {
    while (!try_charge(budget, bytes)) {
        size_t used = budget->used, limit = budget->limit;
        if (used + bytes <= limit)
            continue;
        if (budget->reclaim && bytes <= limit)
            budget->reclaim(budget->reclaim_data, used + bytes - limit);
        if (budget->used < used)
            continue;
        scorp_error_set(cx->err, SCORP_ERR_MEMORY, -1,
                        "out of memory: %.1f MB more would pass the memory_limit of %.1f MB, of "
                        "which %.1f MB is in use",
                        (double)bytes / 1e6, (double)limit / 1e6, (double)used / 1e6);
        FAIL_WITH_HINT(cx, "Raise memory_limit, or lower threads, with SET.");
    }
    return true;
}

static void *refused_by_system(ScorpContext *cx, ScorpBudget *budget, size_t bytes) {
    budget->used -= bytes;
    FAIL(cx, SCORP_ERR_MEMORY, "out of memory: the system refused %.1f MB", (double)bytes / 1e6);
}

static void *allocate(ScorpContext *cx, size_t size, bool zeroed) {
    ScorpBudget *budget = cx->run->budget;
    size_t bytes = charge_for(size);
    TRY(charge(cx, budget, bytes));
    bool mapped = bytes >= SMALLEST_MAPPED;
    Header *header = mapped ? take_spare(budget, bytes) : aligned_alloc(ALIGNMENT, bytes);
    if (budget->used + budget->spare_bytes > budget->limit)
        trim_spares(budget, SIZE_MAX);
    if (header && zeroed)
        memset(header + 1, 0, size);
    if (!header && mapped) {
        trim_to_peak(budget, bytes);
        header = map_pages(bytes);
    }
    if (!header)
        return refused_by_system(cx, budget, bytes);
    *header = (Header){budget, bytes};
    budget->references++;
    return header + 1;
}

void *scorp_block_alloc(ScorpContext *cx, size_t size) {
    return allocate(cx, size, false);
}

void *scorp_block_alloc_zeroed(ScorpContext *cx, size_t size) {
    return allocate(cx, size, true);
}

// Moves the pages instead of their contents, so the old and new sizes are never both in use.
static void *grow_mapping(ScorpContext *cx, Header *header, size_t bytes) {
    ScorpBudget *budget = header->budget;
    size_t more = bytes - header->bytes;
    TRY(charge(cx, budget, more));
    trim_to_peak(budget, bytes);
    Header *target = map_pages(bytes);
    if (!target)
        return refused_by_system(cx, budget, more);
    if (mremap(header, header->bytes, bytes, MREMAP_MAYMOVE | MREMAP_FIXED, target) == MAP_FAILED) {
        munmap(target, bytes);
        return refused_by_system(cx, budget, more);
    }
    target->bytes = bytes;
    return target + 1;
}

void *scorp_block_resize(ScorpContext *cx, void *block, size_t size) {
    if (!block)
        return scorp_block_alloc(cx, size);
    Header *header = (Header *)block - 1;
    size_t bytes = charge_for(size), held = header->bytes;
    if (bytes <= held && bytes > held / 2)
        return block;
    if (bytes > held && held >= MAX(SMALLEST_MAPPED, (size_t)4 * HUGE_PAGE))
        return grow_mapping(cx, header, bytes);
    void *moved = TRY(scorp_block_alloc(cx, size));
    memcpy(moved, block, MIN(size, held - sizeof *header - SCORP_PADDING));
    scorp_block_free(block);
    return moved;
}

void scorp_block_free(void *block) {
    if (!block)
        return;
    Header *header = (Header *)block - 1;
    ScorpBudget *budget = header->budget;
    budget->used -= header->bytes;
    if (header->bytes < SMALLEST_MAPPED)
        free(header);
    else if (!keep_spare(budget, header))
        munmap(header, header->bytes);
    drop_reference(budget);
}
