// The parsed arguments of a row function (row.h) on JSON texts. They are kept in row->memo.
#pragma once
#include "function/json/document.h"
#include "function/row.h"

// The documents of one of the first two arguments.
static inline ScorpJsonDocuments *scorp_row_documents(ScorpContext *cx, ScorpRow *row,
                                                      uint32_t index) {
    ScorpJsonDocuments **all = row->memo =
        row->memo ? row->memo : NEW_ARRAY(cx, ScorpJsonDocuments *, 2);
    if (!all[index])
        all[index] = scorp_json_documents(cx, row->input->args[index], row->input->valid);
    return all[index];
}

// Parses such an argument, and gives the token of its value.
static inline uint32_t scorp_row_json(ScorpContext *cx, ScorpRow *row, uint32_t index,
                                      ScorpJsonTape **tape) {
    ScorpJsonDocuments *documents = TRY(scorp_row_documents(cx, row, index));
    *tape = documents->tape;
    return scorp_json_parsed(cx, documents, row->slot);
}

SCORP_INLINE bool scorp_row_put(ScorpContext *cx, ScorpRow *row, const char *text) {
    return scorp_row_append(cx, row, scorp_string(text));
}
