/* The page's tables. */
#pragma once

#include "base/text.h"
#include "src/eval/report/history.h"

/* How far each run is and what it scores, then whatever should worry its owner. */
void append_summary(Text *page, const Histories *runs);

void append_time_shares(Text *page, const Histories *runs);

/* Those that differ between the runs, or from the defaults for a lone run; then all of them, folded. */
void append_settings(Text *page, const Histories *runs);
