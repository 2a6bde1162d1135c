#include "src/settings/lookup.h"

#include "base/alloc.h"
#include "base/edits.h"
#include "src/settings/fairseq_options.h"

#include <ctype.h>
#include <string.h>

static const char *key_of(const char *name) {
    const char *dot = strchr(name, '.');
    return dot ? dot + 1 : name;
}

static const char *whole(const char *name) {
    return name;
}

typedef const char *NamePart(const char *name);

static const Setting *our_setting(const char *name, NamePart *part) {
    for (const Setting *setting = SETTINGS; setting < SETTINGS + SETTING_COUNT; setting++)
        if (strcmp(part(name), part(setting->name)) == 0)
            return setting;
    return NULL;
}

static const FairseqOption *option_of_fairseq(const char *name, NamePart *part) {
    for (int64_t i = 0; i < FAIRSEQ_OPTION_COUNT; i++)
        if (strcmp(part(name), part(FAIRSEQ_OPTIONS[i].name)) == 0)
            return &FAIRSEQ_OPTIONS[i];
    return NULL;
}

static Phrase describe_counterpart(const FairseqOption *option) {
    return option->conversion ? phrase("%s (%s)", option->ours, option->conversion)
                              : phrase("%s", option->ours);
}

/* A key is near if a third of its letters are wrong at most, or if it is a longer key cut short. The section
 * only breaks ties, so that a right key in a wrong section finds its place. */
static const Setting *nearest_setting(const char *name) {
    enum { KEY_WEIGHT = 64, SHORTEST_PART = 5 };
    const char *key = strcmp(key_of(name), "learning_rate") == 0 ? "lr" : key_of(name); /* of transformers */
    const Setting *nearest = NULL;
    int64_t least = INT64_MAX;
    for (const Setting *setting = SETTINGS; setting < SETTINGS + SETTING_COUNT; setting++) {
        const Edits edits = fewest_edits(key, key_of(setting->name), BY_CHARACTER);
        const bool is_near = 3 * edits.count <= edits.length + 1 ||
                             (edits.length >= SHORTEST_PART && strstr(key_of(setting->name), key));
        const int64_t distance =
            KEY_WEIGHT * edits.count + fewest_edits(name, setting->name, BY_CHARACTER).count;
        if (is_near && distance < least) {
            least = distance;
            nearest = setting;
        }
    }
    return nearest;
}

static Phrase guess_meaning(const char *name) {
    name += strspn(name, "+"); /* as Hydra's overrides start */
    const FairseqOption *option = option_of_fairseq(name, whole);
    if (!option && !our_setting(name, key_of))
        option = option_of_fairseq(name, key_of);
    if (option)
        return phrase("that is fairseq's name, and here it is %s", describe_counterpart(option).chars);
    const Setting *nearest = nearest_setting(name);
    return nearest ? phrase("the nearest is %s", nearest->name)
                   : phrase("w2v-train --help-config lists the settings");
}

bool find_setting(const char *name, const Setting **setting, Error *error) {
    Phrase lower = phrase("%.80s", name);
    for (char *c = lower.chars; *c; c++)
        *c = (char)tolower((unsigned char)*c);
    *setting = our_setting(lower.chars, whole);
    return *setting || FAIL(error, "unknown setting %.80s; %s", name, guess_meaning(lower.chars).chars);
}

void explain_unknown_flag(const char *flag, Error *error) {
    const char *start = flag + strspn(flag, "-");
    Phrase name = phrase("%.*s", (int)strcspn(start, "="), start);
    for (char *dash; (dash = strchr(name.chars, '-'));)
        *dash = '_';
    const FairseqOption *option = option_of_fairseq(name.chars, key_of);
    const Setting *setting = our_setting(name.chars, key_of);
    if (option || setting)
        error_set(error, "unknown option %s; here that is the setting %s, given as section.key=value", flag,
                  option ? describe_counterpart(option).chars : setting->name);
    else if (starts_with(name.chars, "config_"))
        error_set(
            error,
            "unknown option %s; w2v-train --from-fairseq RECIPE.yaml turns a recipe of fairseq into a config",
            flag);
    else if (strcmp(name.chars, "fp16") == 0 || strcmp(name.chars, "bf16") == 0)
        error_set(
            error,
            "unknown option %s; see the setting run.precision, which is bf16 by default where that is faster",
            flag);
}
