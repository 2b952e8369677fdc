// The server and its sessions. Each client has a session and a thread, which does all the talking
// and also works on the client's queries. The main thread accepts clients and watches over them.
//
// A function that returns false has told the client why, unless the connection is broken.
#pragma once
#include "scorp_arrow.h"
#include "server/types.h"
#include "server/wire.h"

#include <pthread.h>
#include <stdatomic.h>

enum { SCORP_NAME_SIZE = 64, SCORP_VALUE_SIZE = 256, SCORP_MOST_SETTINGS = 24 };

typedef struct ScorpSession ScorpSession;

typedef struct ScorpServer {
    ScorpDatabase *database;
    ScorpTlsSettings *tls; // absent without a certificate
    bool requires_tls;
    size_t most_connections, longest_message, login_seconds, shutdown_seconds;
    const char *statement_timeout; // a session's first; may be absent
    atomic_bool stopping;
    pthread_mutex_t lock; // for the list, and for what is marked so in a session
    ScorpSession *sessions;
    size_t logged_in;
} ScorpServer;

// Keeps SIGINT and SIGTERM for scorp_server_run, from the calling thread and those that it starts.
void scorp_server_hold_signals(void);
// Accepts clients until SIGINT or SIGTERM, and then lets them finish.
bool scorp_server_run(ScorpServer *server, int listener);

typedef enum ScorpPgKind {
    SCORP_PG_EMPTY,
    SCORP_PG_QUERY,   // can change nothing
    SCORP_PG_OTHER,   // also for the engine
    SCORP_PG_SHOW,    // made into a query, anew for each use
    SCORP_PG_DECLARE, // `sql` is the query of `cursor`
    SCORP_PG_FETCH,   // `fetch_count` rows from `cursor`
    SCORP_PG_COMMAND, // for scorp_command_run
} ScorpPgKind;

typedef struct ScorpPgParameter {
    uint32_t oid;
    bool wants_list;
} ScorpPgParameter;

typedef struct ScorpPgStatement {
    struct ScorpPgStatement *next;
    size_t references;
    char name[SCORP_NAME_SIZE];
    ScorpPgKind kind;
    char tag[32]; // such as CREATE TABLE
    ScorpBytes sql;
    int64_t origin; // characters before `sql` in what the client sent; -1 if `sql` is not theirs
    ScorpPgParameter *parameters;
    size_t parameter_count, used_count; // a translation may use fewer
    uint64_t described_as;              // a hash of the result's types, or 0
    char cursor[SCORP_NAME_SIZE];
    uint64_t fetch_count;
    bool outlives_transaction;
} ScorpPgStatement;

typedef struct ScorpPgColumn {
    const ScorpPgType *type;
    int32_t modifier;
} ScorpPgColumn;

// A statement with values for its parameters and, once it has started, its result.
typedef struct ScorpPortal {
    struct ScorpPortal *next;
    char name[SCORP_NAME_SIZE];
    ScorpPgStatement *statement;
    ScorpPile pile;
    ScorpParameter *values;
    bool *binary; // none for all text, one for all alike, or one for each column
    size_t format_count;
    bool started, ended, is_cursor;
    ScorpOutcome outcome;
    ScorpPgColumn *columns;
    size_t column_count;
    struct ArrowArrayStream stream;
    struct ArrowArray batch;
    int64_t row;
    uint64_t fetched; // rows that it has sent
} ScorpPortal;

typedef struct ScorpSavepoint {
    char name[SCORP_NAME_SIZE];
    size_t writes;
} ScorpSavepoint;

typedef enum ScorpTransactionState {
    SCORP_IDLE = 'I',
    SCORP_IN_TRANSACTION = 'T',
    SCORP_IN_FAILED_TRANSACTION = 'E',
} ScorpTransactionState;

struct ScorpSession {
    ScorpServer *server;
    pthread_t thread;
    int socket;
    int64_t accepted_millis;
    char peer[SCORP_NAME_SIZE];
    // Under the server's lock.
    ScorpSession *next;
    ScorpConnection *connection; // absent before the login and after the end
    int32_t id, secret;
    bool ended;
    atomic_bool doomed; // nothing more is to run
    // The rest is its own thread's.
    ScorpWire wire;
    char user[SCORP_NAME_SIZE];
    ScorpPgStatement *statements;
    ScorpPortal *portals;
    ScorpTransactionState state;
    bool read_only, read_only_by_default;
    size_t writes; // since the transaction, or else the client's request, began
    ScorpBytes savepoints;
    char settings[SCORP_MOST_SETTINGS][SCORP_VALUE_SIZE];
    char reported_zone[SCORP_VALUE_SIZE];
    ScorpBytes defaults; // the names and values that the client started with, as strings
    bool has_started;
};

// ---- startup.c and session.c

bool scorp_session_start(ScorpSession *session); // up to the end of the login
void scorp_session_converse(ScorpSession *session);

// ---- errors.c. All but the notices return false.

#define SCORP_FORMATS(at) __attribute__((format(printf, at, (at) + 1)))
SCORP_FORMATS(3)
bool scorp_refuse(ScorpSession *session, const char *code, const char *format, ...);
// Also ends the session, and writes to the log.
SCORP_FORMATS(3)
bool scorp_dismiss(ScorpSession *session, const char *code, const char *format, ...);
// `statement` may be absent.
bool scorp_pass_error(ScorpSession *session, const ScorpError *err,
                      const ScorpPgStatement *statement);
bool scorp_out_of_memory(ScorpSession *session);
void scorp_send_notice(ScorpSession *session, const char *severity, const char *code,
                       const char *text);

// ---- statement.c

// Takes one statement from *text, and moves past it. The caller releases it.
ScorpPgStatement *scorp_pg_parse(ScorpSession *session, const char **text);
void scorp_pg_release(ScorpPgStatement *statement); // NULL is allowed
ScorpPgStatement *scorp_pg_find(ScorpSession *session, const char *name);
void scorp_pg_forget(ScorpSession *session, const char *name); // all of them, for NULL

// ---- portal.c

ScorpPortal *scorp_portal_open(ScorpSession *session, const char *name,
                               ScorpPgStatement *statement);
ScorpPortal *scorp_portal_find(ScorpSession *session, const char *name); // refuses if there is none
void scorp_portal_close(ScorpSession *session, const char *name);
void scorp_portals_close(ScorpSession *session, bool even_held);
// Send the columns, or NoData. A query starts when its portal is described.
bool scorp_portal_describe(ScorpSession *session, ScorpPortal *portal, bool tells_no_data);
bool scorp_pg_describe(ScorpSession *session, ScorpPgStatement *statement);
bool scorp_portal_execute(ScorpSession *session, ScorpPortal *portal, uint64_t most_rows);
void scorp_send_completion(ScorpSession *session, const char *tag);

// ---- commands.c: transactions and the like, which the engine knows nothing of

bool scorp_is_command(ScorpSession *session, const char *sql);
bool scorp_command_run(ScorpSession *session, const char *sql);
bool scorp_check_transaction(ScorpSession *session, const ScorpPgStatement *statement);
void scorp_note_write(ScorpSession *session);

// ---- settings.c: those that drivers expect, besides the engine's

bool scorp_is_session_setting(const char *name);
// What the session started with; NULL if that is the setting's own default.
const char *scorp_session_default(const ScorpSession *session, const char *name);
bool scorp_session_run(ScorpSession *session, const char *sql); // a statement that has no rows
// Any setting. With no value, restores the default; with no name, all the session's own.
bool scorp_session_set(ScorpSession *session, const char *name, const char *value);
bool scorp_session_show(ScorpSession *session, const char *name, char value[SCORP_VALUE_SIZE]);
void scorp_put_settings(ScorpSession *session, ScorpBytes *out); // as rows of VALUES
// Sends ParameterStatus for those that clients follow: all, or the time zone if it has changed.
void scorp_report_settings(ScorpSession *session, bool all);
