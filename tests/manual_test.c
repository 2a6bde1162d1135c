/* The manual's links lead somewhere, and so do the source's references to the manual. */
#include "base/files.h"
#include "tests/support/programs.h"

#include <stdlib.h>

TestSuite(manual, .init = enter_workspace, .fini = leave_workspace);

/* Prints a page without its blocks of code, in which "# text" is no heading. */
#define PROSE "sed '/^```/,/^```/d'"

/* What a command prints in the source's root. Free the list. */
static StringList lines_of(const char *command) {
    const Outcome outcome = shell("cd '%s' && set -o pipefail && %s", SOURCE_DIR, command);
    cr_assert_eq(outcome.status, 0, "%s\n%s", command, outcome.err);
    StringList lines = {0};
    char *text = strdup(outcome.out), *cursor = text;
    for (char *line; (line = next_line(&cursor));)
        string_list_take(&lines, strdup(line));
    free(text);
    return lines;
}

/* GitHub makes a heading's anchor in lower case, without punctuation, and with hyphens for spaces. */
static bool has_anchor(const char *page, const char *anchor) {
    return shell(PROSE " '%s' | sed -nE '/^#+ /{s/^#+ //; s/[^[:alnum:] _-]//g; s/ /-/g; s/.*/\\L&/p}' |"
                       "grep -xF -- '%s'",
                 page, anchor)
               .status == 0;
}

/* Returns how many links with an anchor it has checked. */
static int64_t check_links(const char *page) {
    StringList links =
        lines_of(phrase(PROSE " '%s' | { grep -oP '\\]\\(\\K(?!https?:)[^)]+' || true; }", page).chars);
    const PathText path = in_folder(SOURCE_DIR, page);
    char *folder = path_parent(path.chars);
    int64_t anchors = 0;
    for (int64_t i = 0; i < links.count; i++) {
        char *anchor = links.items[i];
        const char *file = strsep(&anchor, "#");
        const PathText target = file[0] ? in_folder(folder, file) : path;
        cr_expect(is_regular_file(target.chars), "%s links to %s, which is missing", page, file);
        if (!anchor)
            continue;
        cr_expect(has_anchor(target.chars, anchor), "%s links to %s#%s, which is missing", page, file,
                  anchor);
        anchors++;
    }
    free(folder);
    string_list_free(&links);
    return anchors;
}

Test(manual, every_link_and_anchor_resolves) {
    StringList pages = lines_of("ls README.md CHANGELOG.md docs/*.md");
    int64_t anchors = 0;
    for (int64_t i = 0; i < pages.count; i++)
        anchors += check_links(pages.items[i]);
    cr_expect_gt(anchors, 0, "no links were found");
    string_list_free(&pages);
}

Test(manual, every_page_that_the_source_names_exists) {
    StringList names =
        lines_of("grep -rIoE 'docs/[[:alnum:]_-]+\\.md' .ci CMakeLists.txt environment.yml base cmake "
                 "configs data dist kernels model packaging scripts src tests");
    cr_expect_gt(names.count, 0);
    for (int64_t i = 0; i < names.count; i++)
        cr_expect(folder_has(SOURCE_DIR, strrchr(names.items[i], ':') + 1), "%s is missing", names.items[i]);
    string_list_free(&names);
}
