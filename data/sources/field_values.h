/* Times and channels as people write them in a field. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* As spreadsheets, R and pandas write it. */
bool is_missing(const char *text);

/* With a decimal point or comma, or as on a clock: 1:02:03.5. */
bool parse_time(const char *text, double *value, bool *is_clock);

/* As "16,000" and "16.000" may be. */
bool may_be_thousands(const char *text);

/* 0, 1 and so on, A or B, left or right. It gives the form that ListedFile has. */
bool parse_channel(const char *text, uint8_t *channel);
