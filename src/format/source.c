#include "format/source.h"

const ScorpVector *scorp_vector_at(ScorpContext *cx, const ScorpVector *vector, ScorpPath path) {
    for (uint32_t i = 0; i < path.depth; i++) {
        const ScorpType *type = vector->type->fields[path.steps[i]].type;
        vector = scorp_is_constant_null(vector)
                     ? TRY(scorp_vector_null(cx, type, vector->count))
                     : TRY(scorp_vector_flatten(cx, vector))->children[path.steps[i]];
    }
    return vector;
}

ScorpReader *scorp_open_plain_reader(ScorpContext *cx, ScorpScan *scan) {
    ScorpReader *reader = NEW(cx, ScorpReader);
    reader->scan = scan;
    return reader;
}
