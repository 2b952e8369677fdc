// Portals: running a statement, and sending its columns and rows.
#include "server/session.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// ---- The list

static ScorpPortal **link_to(ScorpSession *session, const char *name) {
    ScorpPortal **link = &session->portals;
    while (*link && strncmp((*link)->name, name, SCORP_NAME_SIZE - 1) != 0)
        link = &(*link)->next;
    return link;
}

ScorpPortal *scorp_portal_open(ScorpSession *session, const char *name,
                               ScorpPgStatement *statement) {
    if (!*name)
        scorp_portal_close(session, name);
    ScorpPortal **link = link_to(session, name);
    if (*link) {
        scorp_refuse(session, "42P03", "cursor \"%s\" already exists", (*link)->name);
        return NULL;
    }
    if (!(*link = calloc(1, sizeof **link))) {
        scorp_out_of_memory(session);
        return NULL;
    }
    snprintf((*link)->name, SCORP_NAME_SIZE, "%s", name);
    (*link)->statement = statement;
    statement->references++;
    return *link;
}

ScorpPortal *scorp_portal_find(ScorpSession *session, const char *name) {
    ScorpPortal *portal = *link_to(session, name);
    if (!portal)
        scorp_refuse(session, "34000", "cursor \"%.63s\" does not exist", name);
    return portal;
}

static void release_rows(ScorpPortal *portal) {
    if (portal->batch.release)
        portal->batch.release(&portal->batch);
    if (portal->stream.release)
        portal->stream.release(&portal->stream);
    portal->ended = true;
}

static void close_at(ScorpPortal **link) {
    ScorpPortal *portal = *link;
    *link = portal->next;
    release_rows(portal);
    scorp_result_close(portal->outcome.result);
    scorp_pile_clear(&portal->pile);
    scorp_pg_release(portal->statement);
    free(portal);
}

void scorp_portal_close(ScorpSession *session, const char *name) {
    ScorpPortal **link = link_to(session, name);
    if (*link)
        close_at(link);
}

void scorp_portals_close(ScorpSession *session, bool even_held) {
    for (ScorpPortal **link = &session->portals; *link;) {
        if (even_held || !(*link)->is_cursor || !(*link)->statement->outlives_transaction)
            close_at(link);
        else
            link = &(*link)->next;
    }
}

// ---- Columns

static bool ask_engine(ScorpSession *session, ScorpPortal *portal, bool only_describes) {
    const ScorpPgStatement *statement = portal->statement;
    ScorpRequest request = {.sql = statement->sql.data,
                            .size = statement->sql.size,
                            .rendering = SCORP_RENDER_FLAT,
                            .parameters = portal->values,
                            .parameter_count = statement->used_count,
                            .read_only = session->read_only};
    ScorpError err;
    if (session->doomed) {
        session->wire.broken = true;
        return false;
    }
    scorp_result_close(portal->outcome.result);
    portal->started = portal->ended = !only_describes;
    if ((only_describes ? scorp_describe : scorp_execute)(session->connection, &request,
                                                          &portal->outcome, &err))
        return scorp_pass_error(session, &err, statement);
    if (portal->outcome.wrote)
        scorp_note_write(session);
    ScorpResult *result = portal->outcome.result;
    if (!result)
        return true;
    size_t count = portal->column_count = scorp_result_column_count(result);
    if (count > INT16_MAX)
        return scorp_refuse(session, "54011", "a result may have %d columns at most", INT16_MAX);
    if (!(portal->columns = scorp_pile_add(&portal->pile, count * sizeof *portal->columns)))
        return scorp_out_of_memory(session);
    for (size_t i = 0; i < count; i++)
        portal->columns[i].type =
            scorp_type_of_result(scorp_result_column_type(result, i), &portal->columns[i].modifier);
    if (!only_describes)
        scorp_result_stream(result, &portal->stream);
    portal->ended = false;
    return true;
}

static uint64_t shape_of(const ScorpPortal *portal) {
    uint64_t hash = 1;
    for (size_t i = 0; i < portal->column_count; i++)
        hash = hash * 0x100000001b3 + portal->columns[i].type->oid;
    return hash;
}

// The portal that has the rows: for a FETCH, its cursor.
static ScorpPortal *source_of(ScorpSession *session, ScorpPortal *portal) {
    if (portal->statement->kind != SCORP_PG_FETCH)
        return portal;
    ScorpPortal *cursor = scorp_portal_find(session, portal->statement->cursor);
    if (cursor && !cursor->is_cursor)
        scorp_refuse(session, "34000", "\"%s\" was not declared as a cursor", cursor->name);
    return cursor && cursor->is_cursor ? cursor : NULL;
}

static bool check_formats(ScorpSession *session, const ScorpPortal *portal, size_t column_count) {
    return portal->format_count <= 1 || portal->format_count == column_count ||
           scorp_refuse(session, "08P01", "%zu result formats were given for %zu columns",
                        portal->format_count, column_count);
}

static bool is_binary(const ScorpPortal *portal, size_t column) {
    return portal->format_count && portal->binary[portal->format_count > 1 ? column : 0];
}

static bool describe(ScorpSession *session, ScorpPortal *portal, bool may_start,
                     bool tells_no_data) {
    ScorpPgKind kind = portal->statement->kind;
    bool is_query = kind == SCORP_PG_QUERY || kind == SCORP_PG_SHOW;
    // With no NoData to send, the statement is about to run anyway.
    if (!portal->started && (is_query || kind == SCORP_PG_OTHER) &&
        !ask_engine(session, portal, !may_start || (!is_query && tells_no_data)))
        return false;
    const ScorpPortal *source = source_of(session, portal);
    if (!source)
        return false;
    if (!source->outcome.result) {
        if (tells_no_data)
            scorp_wire_signal(&session->wire, 'n');
        return true;
    }
    if (!check_formats(session, portal, source->column_count))
        return false;
    ScorpBytes *out = scorp_wire_begin(&session->wire, 'T');
    scorp_put_integer(out, (int64_t)source->column_count, 2);
    for (size_t i = 0; i < source->column_count; i++) {
        scorp_put_string(out, scorp_result_column_name(source->outcome.result, i));
        scorp_put_integer(out, 0, 4 + 2); // it is no table's column
        scorp_put_integer(out, source->columns[i].type->oid, 4);
        scorp_put_integer(out, source->columns[i].type->width, 2);
        scorp_put_integer(out, source->columns[i].modifier, 4);
        scorp_put_integer(out, is_binary(portal, i), 2);
    }
    scorp_wire_end(&session->wire);
    portal->statement->described_as = shape_of(source);
    return true;
}

bool scorp_portal_describe(ScorpSession *session, ScorpPortal *portal, bool tells_no_data) {
    return scorp_check_transaction(session, portal->statement) &&
           describe(session, portal, true, tells_no_data);
}

bool scorp_pg_describe(ScorpSession *session, ScorpPgStatement *statement) {
    ScorpPortal portal = {.statement = statement};
    ScorpBytes *out = scorp_wire_begin(&session->wire, 't');
    scorp_put_integer(out, (int64_t)statement->parameter_count, 2);
    for (size_t i = 0; i < statement->parameter_count; i++)
        scorp_put_integer(out, statement->parameters[i].oid ?: SCORP_OID_TEXT, 4);
    scorp_wire_end(&session->wire);
    portal.values = scorp_pile_add(&portal.pile, statement->used_count * sizeof *portal.values);
    bool described = portal.values;
    for (size_t i = 0; described && i < statement->used_count; i++) {
        ScorpPgParameter declared = statement->parameters[i];
        ScorpGiven nothing = {declared.oid, .wants_list = declared.wants_list};
        described = scorp_decode(&portal.pile, nothing, &portal.values[i]);
    }
    described = described ? describe(session, &portal, false, true) : scorp_out_of_memory(session);
    scorp_result_close(portal.outcome.result);
    scorp_pile_clear(&portal.pile);
    return described;
}

// ---- Rows

// Afterwards the portal has a row to give, or has ended.
static bool await_row(ScorpSession *session, ScorpPortal *portal) {
    while (!portal->ended && portal->row == portal->batch.length) {
        if (portal->batch.release)
            portal->batch.release(&portal->batch);
        portal->batch = (struct ArrowArray){0};
        portal->row = 0;
        bool failed = portal->stream.get_next(&portal->stream, &portal->batch);
        if (failed || !portal->batch.release)
            release_rows(portal);
    }
    const ScorpError *err = scorp_result_error(portal->outcome.result);
    return !portal->ended || err->status == SCORP_OK ||
           scorp_pass_error(session, err, portal->statement);
}

static bool send_row(ScorpSession *session, ScorpPortal *source, const ScorpPortal *formats) {
    ScorpBytes *out = scorp_wire_begin(&session->wire, 'D');
    scorp_put_integer(out, (int64_t)source->column_count, 2);
    for (size_t i = 0; i < source->column_count; i++) {
        const struct ArrowArray *column = source->batch.children[i];
        const uint8_t *valid = column->buffers[0];
        const int32_t *offsets = column->buffers[1];
        int64_t slot = column->offset + source->row;
        size_t start = out->size;
        scorp_put_integer(out, -1, 4);
        if (valid && !(valid[slot / 8] >> slot % 8 & 1))
            continue;
        ScorpSpan value = {(const char *)column->buffers[2] + offsets[slot],
                           (size_t)(offsets[slot + 1] - offsets[slot])};
        if (!scorp_encode(out, source->columns[i].type, is_binary(formats, i), value)) {
            scorp_wire_abandon(&session->wire);
            return scorp_refuse(session, "22008", "%.*s is out of range for PostgreSQL's %s",
                                (int)value.size, value.data, source->columns[i].type->name);
        }
        scorp_patch_length(out, start, out->size - start - 4);
    }
    scorp_wire_end(&session->wire);
    source->row++;
    return !session->wire.broken;
}

void scorp_send_completion(ScorpSession *session, const char *tag) {
    char notice[SCORP_VALUE_SIZE];
    while (scorp_take_notice(session->connection, notice, sizeof notice))
        scorp_send_notice(session, "NOTICE", "00000", notice);
    scorp_put_string(scorp_wire_begin(&session->wire, 'C'), tag);
    scorp_wire_end(&session->wire);
}

static bool complete_with_count(ScorpSession *session, const char *verb, uint64_t count) {
    char tag[SCORP_NAME_SIZE];
    snprintf(tag, sizeof tag, "%s%s %" PRIu64, verb, strcmp(verb, "INSERT") ? "" : " 0", count);
    scorp_send_completion(session, tag);
    return true;
}

static bool send_rows(ScorpSession *session, ScorpPortal *portal, uint64_t most_rows) {
    ScorpPortal *source = source_of(session, portal);
    ScorpPgStatement *statement = portal->statement;
    if (!source || !check_formats(session, portal, source->column_count))
        return false;
    // The client would read these rows as the types that it was told earlier. Drivers know this
    // message, and prepare the statement again.
    if (statement->described_as && statement->described_as != shape_of(source))
        return scorp_refuse(session, "0A000", "cached plan must not change result type");
    bool is_fetch = source != portal;
    uint64_t left = is_fetch ? statement->fetch_count - portal->fetched : UINT64_MAX;
    uint64_t wanted = most_rows && most_rows < left ? most_rows : left, sent = 0;
    for (; sent < wanted; sent++) {
        if (!await_row(session, source))
            return false;
        if (source->ended)
            break;
        if (!send_row(session, source, portal))
            return false;
    }
    if (statement->kind == SCORP_PG_SHOW && source->ended) {
        scorp_send_completion(session, "SHOW");
        return true;
    }
    portal->fetched += sent;
    if (sent == left || source->ended)
        return complete_with_count(session, is_fetch ? "FETCH" : "SELECT", sent);
    scorp_wire_signal(&session->wire, 's');
    return true;
}

// The result moves to a portal with the cursor's name.
static bool declare(ScorpSession *session, ScorpPortal *portal) {
    ScorpPortal *cursor = scorp_portal_open(session, portal->statement->cursor, portal->statement);
    if (!cursor)
        return false;
    cursor->values = portal->values;
    cursor->is_cursor = ask_engine(session, cursor, false);
    cursor->values = NULL;
    if (!cursor->is_cursor) {
        scorp_portal_close(session, cursor->name);
        return false;
    }
    scorp_send_completion(session, "DECLARE CURSOR");
    return true;
}

bool scorp_portal_execute(ScorpSession *session, ScorpPortal *portal, uint64_t most_rows) {
    const ScorpPgStatement *statement = portal->statement;
    if (!scorp_check_transaction(session, statement))
        return false;
    if (statement->kind == SCORP_PG_EMPTY) {
        scorp_wire_signal(&session->wire, 'I');
        return true;
    }
    if (statement->kind == SCORP_PG_COMMAND)
        return scorp_command_run(session, statement->sql.data);
    if (statement->kind == SCORP_PG_DECLARE && !portal->is_cursor)
        return declare(session, portal);
    if (statement->kind != SCORP_PG_FETCH && !portal->started &&
        !ask_engine(session, portal, false))
        return false;
    if (statement->kind == SCORP_PG_FETCH || portal->outcome.result)
        return send_rows(session, portal, most_rows);
    if (portal->outcome.changed_rows >= 0 && !strcmp(statement->tag, "CREATE TABLE"))
        return complete_with_count(session, "SELECT", (uint64_t)portal->outcome.changed_rows);
    if (portal->outcome.changed_rows >= 0 && !strchr(statement->tag, ' '))
        return complete_with_count(session, statement->tag, (uint64_t)portal->outcome.changed_rows);
    scorp_send_completion(session, statement->tag);
    return true;
}
