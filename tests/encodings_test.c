/* Manifests, transcripts and language models in other encodings than UTF-8. */
#include "base/numbers.h"
#include "base/text.h"
#include "tests/support/manifest_forms.h"

TestSuite(encodings, .init = record_call, .fini = leave_workspace);

#define TRANSCRIBE "w2v-eval transcribe" MODEL "--json --data "
#define IN_TWO_LINES(name, first, second) \
    { name, first "\n" second "\n" }

/* The label LABEL is on line 2 of the first file. In each multi-byte one, a letter ends in a backslash and
 * another in a bar. */
Test(encodings, text_is_read_in_the_named_encoding_or_refused_with_its_line) {
    static const char *const LABELS[][2] = {
        {"WINDOWS-1251", "привет мир"}, {"CP932", "ポ表"}, {"GB18030", "東診"}};
    static const Form FORMS[] = {
        {"m/a", IN_TWO_LINES("m/a", "clips/u.wav|b", "clips/v.wav|LABEL")},
        {"m/a", IN_TWO_LINES("m/a", "path,text", "clips/v.wav,LABEL"), "gzip m/a && mv m/a.gz m/a"},
        {"m/a", IN_TWO_LINES("m/a", "", "{\"path\": \"clips/v.wav\", \"text\": \"LABEL\"}")},
        {"m", {"m/text", "\nv LABEL\n", "m/wav.scp", "v clips/v.wav\n"}},
        {"m/a.tsv", {"m/a.wrd", "b\nLABEL\n", "m/a.tsv", "clips\nu.wav\t16000\nv.wav\t32000\n"}},
        {"m", IN_TWO_LINES("m/metadata.csv", "file_name,text", "v.wav,LABEL"), "cp clips/v.wav m"},
        {"m", IN_TWO_LINES("m/1.trans.txt", "u b", "v LABEL"), "cp clips/* m"},
        {"m", IN_TWO_LINES("m/v.txt", "", "LABEL"), "cp clips/v.wav m"},
        {"m/a.tar", IN_TWO_LINES("m/v.txt", "", "LABEL"), "cp clips/v.wav m && tar -cf m/a.tar m/v.*"},
        {"m", IN_TWO_LINES("m/v.json", "{", "\"text\": \"LABEL\"}"), "cp clips/v.wav m"},
        {"m/a",
         IN_TWO_LINES(
             "m/a", "",
             "{\"id\": \"c\", \"start\": 0, \"duration\": 1, \"channel\": 0, \"recording\": {\"sources\": "
             "[{\"type\": \"file\", \"channels\": [0], \"source\": \"clips/v.wav\"}]}, "
             "\"supervisions\": [{\"start\": 0, \"duration\": 1, \"text\": \"LABEL\"}]}")},
    };
    for (const Form *form = FORMS; form < FORMS + COUNT_OF(FORMS); form++)
        for (int i = 0; i < COUNT_OF(LABELS); i++) {
            const char *file = form->files[0];
            Form encoded = *form;
            const Phrase command =
                phrase("sed s/LABEL/'%s'/ %s | iconv -f UTF-8 -t %s >bytes && mv bytes %s && %s",
                       LABELS[i][1], file, LABELS[i][0], file, form->command ? form->command : "true");
            encoded.command = command.chars;
            write_form(&encoded);
            expect_status(2, TRANSCRIBE "%s", form->source);
            expect_printed_once(phrase("%s:2: the text is not UTF-8", file).chars);
            expect_printed_once("with --encoding");
            must_run(TRANSCRIBE "%s --encoding %s", form->source, LABELS[i][0]);
            expect_printed_once(phrase("\"reference\": \"%s\"", LABELS[i][1]).chars);
        }
}

Test(encodings, a_byte_order_mark_wins_over_the_option) {
    static const char *const ENCODINGS[] = {"UTF-8", "UTF-16LE", "UTF-16BE", "UTF-32LE", "UTF-32BE"};
    expect_status(2, "iconv -f UTF-8 -t UTF-16LE clips.csv >unmarked && " TRANSCRIBE "unmarked");
    expect_printed_once(
        "unmarked is not a text file (save it as UTF-8, or name its encoding with --encoding)");
    for (int i = 0; i < COUNT_OF(ENCODINGS); i++) {
        must_run("printf '\\xef\\xbb\\xbf' | cat - clips.csv | iconv -f UTF-8 -t %s >marked && " TRANSCRIBE
                 "marked --encoding KOI8-R",
                 ENCODINGS[i]);
        expect_printed_once("\"reference\": \"bé b a\"");
    }
}

/* The mark is put on each side of the end of the first piece that is read, and across it. */
Test(encodings, a_marked_file_may_follow_one_in_the_named_encoding) {
    for (int before = 65531; before <= 65537; before++) {
        must_run("{ printf 'clips/u.wav,да%%*s\\n' %d '' | iconv -f UTF-8 -t KOI8-R; echo '" MARK
                 "clips/v.wav,мир'; } >m/a && " TRANSCRIBE "m/a --encoding KOI8-R",
                 before - 15);
        expect_printed_once("\"reference\": \"да\"");
        expect_printed_once("\"reference\": \"мир\"");
    }
}

/* Windows-1258 holds a letter back until it knows that no accent follows. */
Test(encodings, letters_survive_the_ends_of_pieces_and_of_the_file) {
    must_run("{ echo path,text,note; yes clips/u.wav,b,$(printf 'я表𐐀%%.0s' {1..300}) | head -3000; } >m/a "
             "&& " DRY_RUN "m/a");
    cr_expect_eq(printed_number("files_used"), 3000);
    must_run("{ echo path,text,note; yes clips/u.wav,b,$(printf '表%%.0s' {1..1000}) | head -3000; } | "
             "iconv -f UTF-8 -t CP932 >m/a && " DRY_RUN "m/a data.encoding=CP932");
    cr_expect_eq(printed_number("files_used"), 3000);
    expect_status(2, "printf 'clips/u.wav,b,\\x95' >>m/a && " DRY_RUN "m/a data.encoding=CP932");
    expect_printed_once("m/a:3002: the text is not CP932; name the file's encoding with data.encoding");
    must_run("printf clips/u.wav,ba >m/a && " TRANSCRIBE "m/a --encoding WINDOWS-1258");
    expect_printed_once("\"reference\": \"ba\"");
    write_file("m/metadata.csv", "file_name,start,end\nu.wav,0,0.5\n\x98\n");
    expect_status(2, "cp clips/u.wav m && " DRY_RUN "m data.encoding=WINDOWS-1251");
    expect_printed_once("m/metadata.csv:3: the text is not WINDOWS-1251");
}

Test(encodings, the_files_of_a_list_may_have_names_in_its_encoding_or_in_utf8) {
    must_run("cp clips/u.wav m/$'\\xff.wav' && cp clips/v.wav m && find m -type f | LC_ALL=C sort >list");
    expect_status(2, DRY_RUN "list");
    expect_printed_once("list:2: the text is not UTF-8; name the file's encoding with data.encoding");
    must_run(DRY_RUN "list data.encoding=WINDOWS-1251");
    cr_expect_eq(printed_number("files_used"), 2);
    must_run("mv m/$'\\xff.wav' m/я.wav && ranks 2 " DRY_RUN "list data.encoding=WINDOWS-1251");
    cr_expect_eq(printed_number("files_used"), 2);
}

Test(encodings, a_number_past_the_end_of_unicode_is_no_character) {
    expect_status(2, "printf 'clips/u.wav,a\\nclips/v.wav,\\xf4\\x90\\x80\\x80' >list && " TRANSCRIBE "list");
    expect_printed_once("list:2: the text is not UTF-8");
}

Test(encodings, an_unknown_encoding_is_refused_at_once) {
    expect_status(2, "w2v-train micro.ini data.encoding=klingon");
    expect_printed_once("data.encoding: \"klingon\" is not an encoding that `iconv --list` has");
    must_run("test ! -e run");
    expect_status(2, "w2v-eval features absent --data audio --out out --encoding CP1251//IGNORE");
    expect_printed_once("--encoding: \"CP1251//IGNORE\" is not an encoding");
}

Test(encodings, a_language_model_has_the_named_encoding_unless_it_came_with_a_model) {
#define WITH_LM TRANSCRIBE "audio/0.wav --lm "
    must_run("mkdir m/language_model");
    write_file("m/language_model/a.arpa", "\\data\\\nngram 1=2\n\\1-grams:\n-0.5 b\n-1 мир\n\\end\\\n");
    expect_status(2, "iconv -f UTF-8 -t KOI8-R m/language_model/a.arpa | gzip >lm.gz && " WITH_LM "lm.gz");
    expect_printed_once("lm.gz:5: the text is not UTF-8; name the file's encoding with --encoding");
    must_run(WITH_LM "lm.gz --encoding KOI8-R");
    expect_printed_once("such as \"мир\"");
    expect_status(2, "printf 'mmap lm \\x98' >binary && " WITH_LM "binary --encoding CP1251");
    expect_printed_once("KenLM's binary form");
    must_run(WITH_LM "m --encoding KOI8-R");
    expect_printed_once("such as \"мир\"");
}
