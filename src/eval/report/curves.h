/* Which charts the page has, and what each one shows. */
#pragma once

#include "base/text.h"
#include "src/eval/report/history.h"

void append_curves(Text *page, const Histories *runs);
