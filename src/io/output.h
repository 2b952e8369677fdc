// Files and folders that appear whole or not at all. Each is written under a hidden name beside
// its own, and renamed when it is committed; if its arena goes first, it is removed and whatever
// had its name is unharmed. Each is used by one thread at a time. A path may be a URL: then the
// files of a folder appear one by one, and a paused file keeps its buffer.
#pragma once
#include "base/text.h"

typedef struct ScorpOutput ScorpOutput;

ScorpOutput *scorp_output_create(ScorpContext *cx, const char *path);
SCORP_CHECKED bool scorp_output_write(ScorpContext *cx, ScorpOutput *output, const void *data,
                                      size_t size);
uint64_t scorp_output_size(const ScorpOutput *output);
// Gives up the descriptor and the buffer until the next write, so that any number of files can be
// in progress.
SCORP_CHECKED bool scorp_output_pause(ScorpContext *cx, ScorpOutput *output);
SCORP_CHECKED bool scorp_output_commit(ScorpContext *cx, ScorpOutput *output);

// For the files of a table, which must survive a power cut. Publishing commits durably. Unless it
// may `replace` a file, it sets *taken and does nothing if the name is in use, which of all that
// race for a name only one finds untrue. After a failure the file may or may not be there.
ScorpOutput *scorp_output_create_durable(ScorpContext *cx, const char *path);
SCORP_CHECKED bool scorp_output_publish(ScorpContext *cx, ScorpOutput *output, bool replace,
                                        bool *taken);

// What to do if the folder has something in it already.
typedef enum ScorpFolderMode {
    SCORP_FOLDER_REFUSE,
    SCORP_FOLDER_REPLACE, // only if it holds nothing but partitions, as in year=2026
    SCORP_FOLDER_MERGE,   // new files replace those of the same name
} ScorpFolderMode;

typedef struct ScorpOutputFolder ScorpOutputFolder;

ScorpOutputFolder *scorp_output_folder_create(ScorpContext *cx, const char *path,
                                              ScorpFolderMode mode);
// Makes the folders of the relative `path` too. The file is committed before its folder is.
ScorpOutput *scorp_output_folder_add(ScorpContext *cx, ScorpOutputFolder *folder, const char *path);
SCORP_CHECKED bool scorp_output_folder_commit(ScorpContext *cx, ScorpOutputFolder *folder);

// 16 random hex digits, for a name that no other writer will choose.
const char *scorp_output_unique_name(ScorpContext *cx);
