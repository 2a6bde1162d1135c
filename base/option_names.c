#include "base/option_names.h"

#include <stdio.h>
#include <string.h>

static bool are_dashed;

void use_dashed_options(void) {
    are_dashed = true;
}

Label option_name(const char *setting) {
    Label name;
    snprintf(name.chars, sizeof name, "%s%s", are_dashed ? "--" : "",
             are_dashed ? strchr(setting, '.') + 1 : setting);
    for (char *gap; are_dashed && (gap = strchr(name.chars, '_'));)
        *gap = '-';
    return name;
}
