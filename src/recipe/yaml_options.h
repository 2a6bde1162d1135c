/* A recipe of fairseq, composed as Hydra does, as one JSON object of "group.key": "text". */
#pragma once

#include "base/json.h"

/* An option that bears on training has its references followed, and fairseq's type. The others stay as they
 * are written. The text is option_text(), and options that are null are left out. The caller releases the
 * object.
 */
bool read_yaml_options(const char *path, char *const *overrides, int override_count, json_t **options,
                       Error *error);
