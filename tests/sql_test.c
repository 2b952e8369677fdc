// Runs the .test files named on the command line, each on a connection of its own, and prints every
// record that fails. CONTRIBUTING.md describes the format. It is written in C so that the sanitized
// build also checks for leaks.
//
// With --faults KIND STEP, each statement is first run with a fault at its 1st, (1 + STEP)th, ...
// call, until the fault comes too late. It must report that fault or give the right answer.
#include "base/context.h"
#include "faults.h"
#include "shell/rows.h"

#include <errno.h>
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { EXIT_SKIPPED = 77 };

typedef struct TestFile {
    const char *path;
    char *rest; // the lines not yet read
    int line;
    ScorpConnection *connection;
    int failures;
} TestFile;

typedef struct Record {
    const char *head, *sql, *expected;
    int line;
} Record;

typedef struct Outcome {
    bool failed;
    ScorpStatus status;
    size_t column_count;
    char *text; // the rows of the last statement, or the error
} Outcome;

static const struct {
    const char *name;
    ScorpStatus status;
} fault_kinds[] = {[FAULT_NONE] = {""},
                   [FAULT_MEMORY] = {"memory", SCORP_ERR_MEMORY},
                   [FAULT_IO] = {"io", SCORP_ERR_IO},
                   [FAULT_CANCEL] = {"cancel", SCORP_ERR_CANCELLED}};
static FaultKind fault_kind;
static long fault_step, faults_struck;

static void *checked(void *pointer) {
    if (!pointer) {
        perror("sql_test");
        exit(EXIT_FAILURE);
    }
    return pointer;
}

static bool starts_with(const char *text, const char *prefix) {
    return !strncmp(text, prefix, strlen(prefix));
}

static char *read_expanded(const char *path, const char *scratch, bool *needs_shared) {
    FILE *file = checked(fopen(path, "r"));
    char *raw = NULL, *expanded;
    size_t capacity = 0, size;
    FILE *out = checked(open_memstream(&expanded, &size));
    const char *at = getdelim(&raw, &capacity, '\0', file) < 0 ? "" : raw;
    *needs_shared = strstr(at, "{shared}");
    for (; *at; at++) {
        const char *folder = starts_with(at, "{shared}") ? SCORP_SHARED
                             : starts_with(at, "{tmp}")  ? scratch
                                                         : NULL;
        if (folder) {
            fputs(folder, out);
            at = strchr(at, '}');
        } else {
            fputc(*at, out);
        }
    }
    fclose(out);
    fclose(file);
    free(raw);
    return expanded;
}

// Cuts off the lines up to the next empty one. False at the end of the file.
static bool next_record(TestFile *file, Record *record) {
    while (*file->rest == '\n' || *file->rest == '#') {
        file->rest = strchrnul(file->rest, '\n');
        file->rest += *file->rest != '\0';
        file->line++;
    }
    char *text = file->rest, *gap = strstr(text, "\n\n");
    if (!*text)
        return false;
    file->rest = gap ? gap + 2 : strchr(text, '\0');
    record->line = file->line;
    for (const char *at = text; at < file->rest; at++)
        file->line += *at == '\n';
    for (char *end = file->rest; end[-1] == '\n'; end--)
        end[-1] = '\0';

    char *rule = strstr(text, "\n----\n");
    size_t size = strlen(text);
    if (!rule && size > 5 && !strcmp(text + size - 5, "\n----"))
        rule = text + size - 5;
    record->expected = rule && rule[5] ? rule + 6 : "";
    if (rule)
        *rule = '\0';
    record->head = strsep(&text, "\n");
    record->sql = text ? text : "";
    return true;
}

static void write_rows(ScorpRows *rows, FILE *out) {
    for (bool first = true; scorp_rows_next(rows); first = false) {
        for (size_t i = 0; i < rows->column_count; i++) {
            ScorpCell cell = scorp_rows_shown(rows, i);
            fputs(i ? "\t" : first ? "" : "\n", out);
            fputs(cell.size ? "" : "(empty)", out);
            fwrite(cell.data, 1, cell.size, out);
        }
    }
}

static Outcome run_statement(ScorpConnection *connection, const char *sql, size_t *offset) {
    Outcome outcome = {0};
    ScorpResult *result = NULL;
    ScorpError err = {0};
    size_t size;
    FILE *out = checked(open_memstream(&outcome.text, &size));
    outcome.failed =
        scorp_query(connection, sql, strlen(sql), offset, SCORP_RENDER_TEXT, &result, &err);
    if (!outcome.failed && result) {
        ScorpRows rows;
        scorp_rows_open(&rows, result);
        write_rows(&rows, out);
        outcome.column_count = rows.column_count;
        outcome.failed = rows.failed;
        err = *scorp_result_error(result);
        scorp_rows_close(&rows);
        scorp_result_close(result);
    }
    if (outcome.failed) { // without the quoted SQL, in which a test's words would match by accident
        outcome.status = err.status;
        rewind(out);
        fprintf(out, "error: %s\nhint: %s%c", err.message, err.hint, '\0');
    }
    fclose(out);
    return outcome;
}

static int compare_lines(const void *a, const void *b) {
    return strcmp(*(char *const *)a, *(char *const *)b);
}

// Returns the lines of a copy of the text, ending in NULL; the first element owns the copy.
static char **split_lines(const char *text, bool sorted) {
    char **lines = checked(calloc(strlen(text) + 3, sizeof *lines));
    char *rest = lines[0] = checked(strdup(text));
    size_t count = 0;
    while (rest)
        lines[++count] = strsep(&rest, "\n");
    if (sorted)
        qsort(lines + 1, count, sizeof *lines, compare_lines);
    return lines;
}

static void free_lines(char **lines) {
    free(lines[0]);
    free(lines);
}

static bool same_lines(const char *a, const char *b, bool sorted) {
    char **left = split_lines(a, sorted), **right = split_lines(b, sorted);
    size_t i = 1;
    while (left[i] && right[i] && !strcmp(left[i], right[i]))
        i++;
    bool same = !left[i] && !right[i];
    free_lines(left);
    free_lines(right);
    return same;
}

static bool contains_lines(const char *text, const char *expected) {
    char **lines = split_lines(expected, false);
    bool contains = true;
    for (size_t i = 1; lines[i]; i++)
        contains &= strstr(text, lines[i]) != NULL;
    free_lines(lines);
    return contains;
}

// What is wrong with the outcome, or NULL.
static const char *judge(const Record *record, const Outcome *outcome) {
    if (!strcmp(record->head, "statement error"))
        return outcome->failed && contains_lines(outcome->text, record->expected)
                   ? NULL
                   : "not the expected error";
    bool is_query = starts_with(record->head, "query ");
    if (!is_query && strcmp(record->head, "statement ok") != 0)
        return "not a kind of record";
    if (outcome->failed)
        return "the statement failed";
    if (!is_query)
        return NULL;
    if (strcspn(record->head + strlen("query "), " ") != outcome->column_count)
        return "wrong number of columns";
    bool sorted = strstr(record->head, " rowsort");
    return same_lines(outcome->text, record->expected, sorted) ? NULL : "wrong rows";
}

static void report(TestFile *file, const Record *record, const Outcome *outcome,
                   const char *problem, long fault_at) {
    if (!problem)
        return;
    printf("%s:%d: %s", file->path, record->line, problem);
    if (fault_at)
        printf(", after a fault at call %ld", fault_at);
    printf("\n%s\n-- expected\n%s\n-- got\n%s\n\n", record->sql, record->expected, outcome->text);
    file->failures++;
}

// Gives the outcome of the run that no fault struck, or that had its effect despite one.
static Outcome run_through_faults(TestFile *file, const Record *record, size_t *offset) {
    size_t start = *offset;
    for (long call = 1;; call += fault_step) {
        int64_t began = scorp_clock_nanos();
        *offset = start;
        arm_fault(fault_kind, call, file->connection);
        Outcome outcome = run_statement(file->connection, record->sql, offset);
        if (!disarm_fault())
            return outcome;
        faults_struck++;
        if (!outcome.failed && !outcome.column_count)
            return outcome;
        const char *problem = outcome.failed ? "another error" : NULL;
        char notice[256] = "";
        while (scorp_take_notice(file->connection, notice, sizeof notice)) {
        }
        // With no memory left to quote a value, a message has a question mark.
        bool is_terse = fault_kind == FAULT_MEMORY && outcome.failed &&
                        (strstr(outcome.text, " ? ") || strstr(outcome.text, "'?'")) &&
                        !strcmp(record->head, "statement error");
        if (outcome.status == fault_kinds[fault_kind].status || strstr(notice, strerror(EIO)) ||
            is_terse)
            problem = NULL;
        else if (!record->sql[*offset])
            problem = judge(record, &outcome);
        report(file, record, &outcome, problem, call);
        free(outcome.text);
        if (problem)
            call = LONG_MAX / 2;
        else // longer runs take longer steps
            call += call * (scorp_clock_nanos() - began) / 500000000;
    }
}

static void run_records(TestFile *file) {
    for (Record record; next_record(file, &record);) {
        Outcome outcome = {0};
        size_t offset = 0;
        do {
            free(outcome.text);
            outcome = run_through_faults(file, &record, &offset);
        } while (!outcome.failed && record.sql[offset]);
        report(file, &record, &outcome, judge(&record, &outcome), 0);
        free(outcome.text);
    }
}

// A file whose name starts with "stored_" gets a database folder.
static int run_text(const char *path, char *text, const char *scratch) {
    char folder[64];
    snprintf(folder, sizeof folder, "%s/db", scratch);
    TestFile file = {path, text, 1};
    ScorpDatabase *database;
    ScorpError err;
    if (scorp_open(strstr(path, "/stored_") ? folder : NULL, &database, &err) ||
        scorp_connect(database, &file.connection, &err)) {
        printf("%s: %s\n", path, err.message);
        return 1;
    }
    run_records(&file);
    scorp_disconnect(file.connection);
    scorp_close(database);
    return file.failures;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place) {
    (void)status, (void)kind, (void)place;
    return remove(path);
}

int main(int argc, char **argv) {
    setlinebuf(stdout); // so that a crash loses no report
    int failures = 0, files_run = 0;
    if (argc > 3 && !strcmp(argv[1], "--faults")) {
        for (FaultKind kind = FAULT_MEMORY; kind <= FAULT_CANCEL; kind++)
            fault_kind = strcmp(argv[2], fault_kinds[kind].name) ? fault_kind : kind;
        fault_step = MAX(strtol(argv[3], NULL, 10), 1);
    }
    for (int i = fault_kind ? 4 : 1; i < argc; i++) {
        char scratch[] = "/tmp/scorp-test-XXXXXX";
        bool needs_shared;
        char *text = read_expanded(argv[i], checked(mkdtemp(scratch)), &needs_shared);
        if (!needs_shared || !access(SCORP_SHARED, R_OK)) {
            failures += run_text(argv[i], text, scratch);
            files_run++;
        }
        free(text);
        nftw(scratch, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    }
    printf("%d files run, %ld faults injected, %d records failed\n", files_run, faults_struck,
           failures);
    return failures ? EXIT_FAILURE : files_run ? EXIT_SUCCESS : EXIT_SKIPPED;
}
