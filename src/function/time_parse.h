// Pieces of times that both casts and strptime read.
#pragma once
#include "function/scanner.h"

// Z, or a sign and hh, hhmm, hh:mm or hh:mm:ss, as seconds east of UTC.
bool scorp_scan_offset(ScorpScanner *scan, int32_t *offset);
// Such as Europe/Paris or Etc/GMT+5; empty if there is none.
ScorpString scorp_scan_zone_name(ScorpScanner *scan);
