/* Prints the tables of docs/settings.md. scripts/write-settings-page puts them there. */
#include "src/settings/definitions.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void print_cell(const char *text) {
    putchar(' ');
    for (; *text; text++)
        printf("%s%c", strchr("*|", *text) ? "\\" : "", *text);
    printf(" |");
}

static void print_row(const Setting *setting, const char *key) {
    char *range = describe_range(setting);
    printf("| `%s` |", key);
    print_cell(setting->default_value);
    print_cell(describe_meaning(setting).chars);
    print_cell(range);
    print_cell(setting->flags & FIXED                            ? "fixed"
               : setting->flags & (ORDERS_CLIPS | SELECTS_AUDIO) ? "new epoch"
                                                                 : "");
    putchar('\n');
    free(range);
}

int main(void) {
    for (const Setting *setting = SETTINGS; setting < SETTINGS + SETTING_COUNT; setting++) {
        const char *key = strchr(setting->name, '.') + 1;
        const size_t prefix = (size_t)(key - setting->name);
        if (setting == SETTINGS || strncmp(setting->name, setting[-1].name, prefix) != 0)
            printf("\n## [%.*s]\n\n| Key | Default | Meaning | Values | On resume |\n|---|---|---|---|---|\n",
                   (int)prefix - 1, setting->name);
        print_row(setting, key);
    }
    return 0;
}
