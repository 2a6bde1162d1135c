#include "data/sources/field_values.h"

#include "base/numbers.h"
#include "base/text.h"
#include "data/audio/audio_file.h"

#include <strings.h>

bool is_missing(const char *text) {
    return !*text || strcasecmp(text, "nan") == 0 || strcmp(text, "NA") == 0;
}

bool parse_time(const char *text, double *value, bool *is_clock) {
    char copy[64];
    if (strlen(text) >= sizeof copy)
        return false;
    memcpy(copy, text, strlen(text) + 1);
    char *comma = strchr(copy, ','), *rest = copy;
    if (comma)
        *comma = '.';
    *value = 0;
    for (int parts = 1; rest; parts++) {
        double part;
        if (parts > 3 || !parse_real(strsep(&rest, ":"), &part) || (parts > 1 && (part < 0 || part >= 60)))
            return false;
        *value = 60 * *value + part;
        *is_clock = parts > 1;
    }
    return true;
}

bool may_be_thousands(const char *text) {
    const size_t digits = strcspn(text, ".,");
    return *text != '0' && digits <= 3 && strlen(text) == digits + 4;
}

bool parse_channel(const char *text, uint8_t *channel) {
    static const char *const SIDES[] = {"A", "B", "L", "R", "left", "right"};
    int64_t index = -1;
    for (int64_t i = 0; i < COUNT_OF(SIDES); i++)
        index = strcasecmp(text, SIDES[i]) == 0 ? i % 2 : index;
    if (index < 0 && (!parse_integer(text, &index) || index < 0 || index >= MAX_CHANNELS))
        return false;
    *channel = (uint8_t)(1 + index);
    return true;
}
