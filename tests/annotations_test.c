/* Subtitles, TextGrids and ELAN's files as sources. */
#include "base/encoding.h"
#include "base/files.h"
#include "base/log.h"
#include "base/numbers.h"
#include "data/sources/source.h"
#include "tests/support/manifest_forms.h"

#include <stdlib.h>

#define SAMPLES "'" SOURCE_DIR "/tests/data/annotations'/"
#define CUE(text) "1\n00:00:01,000 --> 00:00:02,000\n" text "\n"
#define GRID(start, end, intervals)                                           \
    "File type = \"ooTextFile\"\nObject class = \"TextGrid\"\n" start " " end \
    " <exists> 1\n\"IntervalTier\" "                                          \
    "\"text\" " start " " end "\n" intervals

static const LabelRequest TRANSCRIPTS = {LABELS_TRANSCRIPTS}, OPTIONAL = {LABELS_ANY_TRANSCRIPTS};

static Text warnings;

static void hear(void *context, const char *warning) {
    text_append(&warnings, "%s\n", warning);
}

/* m/talk.wav lasts 4 s. */
static void set_up(void) {
    record_call();
    must_run("cp call.wav m/talk.wav");
    text_put(&warnings, "", 0);
    log_listen((WarningListener){hear});
}

static void tear_down(void) {
    free(warnings.chars);
    leave_workspace();
}

TestSuite(annotations, .init = set_up, .fini = tear_down);

static LabelRequest on_tier(const char *tier) {
    return (LabelRequest){LABELS_TRANSCRIPTS, .tier = tier};
}

/* "NAME[#CHANNEL] [START-END] [LABEL];" for each entry, or else the error. */
static Phrase listed(const char *source, LabelRequest request) {
    Listing listing;
    Error error;
    const bool ok = list_source(source, request, &listing, &error);
    Phrase all = phrase("%s", ok ? "" : error.message);
    for (int64_t i = 0; ok && i < listing.count; i++) {
        const ListedFile entry = listing_entry(&listing, i);
        const double start = (double)entry.start / SAMPLE_RATE, length = (double)entry.length / SAMPLE_RATE;
        all = phrase("%s%s%s%s%s;", all.chars, path_name(entry.name),
                     entry.channel ? phrase("#%d", entry.channel - 1).chars : "",
                     length > 0 ? phrase(" %g-%g", start, start + length).chars : "",
                     has_label(entry) ? phrase(" %s", entry.label).chars : "");
    }
    listing_free(&listing);
    return all;
}

#define expect_listed(source, request, expected)      \
    do {                                              \
        const Phrase found = listed(source, request); \
        cr_expect_str_eq(found.chars, expected);      \
    } while (0)

#define expect_refused(source, request, part)                                            \
    do {                                                                                 \
        const Phrase found = listed(source, request);                                    \
        cr_expect(strstr(found.chars, part), "\"%s\" is not in: %s", part, found.chars); \
    } while (0)

#define expect_warned(part) \
    cr_expect(strstr(warnings.chars, part), "\"%s\" is not in: %s", part, warnings.chars)

Test(annotations, subrip_is_read_however_it_is_laid_out) {
    static const char *const LAYOUTS[] = {
        "1\n00:00:01,000 --> 00:00:02,000\n42\n\n2\n00:00:02,500 --> 00:00:04,000\nда\nнет\n",
        MARK "1\r\n00:00:01,000 --> 00:00:02,000 X1:5 X2:9\r\n42\r\n2\r\n00:00:02,500 --> "
             "00:00:04,000\r\nда\r\nнет",
        "00:01.0 --> 00:02\n42\n\n0:00:02.5-->0:00:04.000\nда\\Nнет\n",
        "1\n\n00:00:01,000 --> 00:00:02,000\n\n42\n\n\n2\n\n00:00:02,500 --> "
        "00:00:04,000\n\nда\n\nнет\n\n3\n",
        "7\n00:00:02,500 --> 00:00:06,500\nда нет\n\n8\n00:00:01,000 --> 00:00:02,000\n42\n"};
    for (int64_t i = 0; i < COUNT_OF(LAYOUTS); i++) {
        write_file("m/talk.srt", LAYOUTS[i]);
        expect_listed("m/talk.srt", TRANSCRIPTS, "talk.wav 1-2 42;talk.wav 2.5-4 да нет;");
    }
    write_file("m/talk.srt", CUE("at 12:30 a --> b\nNOTE this\n10:15:00.5 was the time &eacute;"));
    expect_listed("m/talk.srt", TRANSCRIPTS,
                  "talk.wav 1-2 at 12:30 a --> b NOTE this 10:15:00.5 was the time &eacute;;");
    expect_warned("&eacute; is left as it is");
}

Test(annotations, markup_is_removed_and_wrapped_lines_are_joined) {
    must_run("cp " SAMPLES "markup.vtt m/talk.vtt");
    expect_listed("m/talk.vtt", TRANSCRIPTS,
                  "talk.wav 0.5-1 Tom & Jerry café <unk> it's;talk.wav 1-2 漢字です，はい;"
                  "talk.wav 2-3 a < b, a <b and c> d <unk> <laughs>;talk.wav 3.5-4 สวัสดีครับ 안녕 하세요;");
}

Test(annotations, rolling_captions_give_each_line_once_but_repeated_speech_stays) {
    must_run("head -n 12 " SAMPLES "rolling.vtt >m/talk.vtt");
    expect_listed("m/talk.vtt", TRANSCRIPTS, "talk.wav 0-0.99 no way;");
    must_run("sed 's/ align.*//' " SAMPLES "rolling.vtt >m/talk.vtt");
    expect_listed("m/talk.vtt", TRANSCRIPTS,
                  "talk.wav 0-0.99 no way;talk.wav 1-1.99 no way;talk.wav 2-3 yes;");
    write_file("m/talk.vtt",
               "WEBVTT\n\n00:00.0 --> 00:01.0\nno\n\n00:01.0 --> 00:02.0\nno\n\n00:02.0 --> 00:03.0\nno\n");
    expect_listed("m/talk.vtt", TRANSCRIPTS, "talk.wav 0-1 no;talk.wav 1-2 no;talk.wav 2-3 no;");
}

Test(annotations, textgrids_are_read_as_praat_writes_them) {
    static const char *const FORMS[] = {"long", "short", "chronological"};
    for (int64_t i = 0; i < COUNT_OF(FORMS); i++) {
        must_run("cp " SAMPLES "%s.TextGrid m/talk.TextGrid", FORMS[i]);
        expect_listed("m/talk.TextGrid", on_tier("text"),
                      "talk.wav 1-2 say \"ʃə\" ! 3;talk.wav 2.5-4 два 5 слов;");
        expect_listed("m", on_tier("翻訳"), "talk.wav 1-4 今日は晴れ;");
        expect_refused("m", TRANSCRIPTS,
                       "several tiers have text: \"text\", \"翻訳\". Choose with data.tier");
        expect_refused("m", on_tier("beats"), "no tier \"beats\" has intervals with text");
    }
    must_run("cp " SAMPLES "binary.TextGrid m/talk.TextGrid");
    expect_refused("m", TRANSCRIPTS, "m/talk.TextGrid is in Praat's binary form");
}

Test(annotations, the_backslash_codes_of_praat_become_their_symbols) {
    write_file("m/talk.TextGrid", GRID("0", "4", "1\n1 2 \"\\sh\\sw\\:f \\a\"\" a\\~^ \\bs \\qq \\ x\\s\""));
    expect_listed("m", TRANSCRIPTS, "talk.wav 1-2 ʃəː ä a\u0303 \\ \\qq \\ x\\s;");
}

Test(annotations, the_times_of_an_extracted_part_suit_its_audio) {
    write_file("m/talk.TextGrid", GRID("10", "14", "1 ! 2 \"a comment\"\n11 12 \"part\""));
    expect_listed("m", TRANSCRIPTS, "talk.wav 1-2 part;");
    write_file("m/talk.TextGrid", GRID("1", "3", "1\n1 3 \"whole\""));
    expect_listed("m", TRANSCRIPTS, "talk.wav 1-3 whole;");
}

Test(annotations, a_named_encoding_applies_to_praat_but_not_to_elan) {
    Error error;
    cr_assert(use_encoding("ISO-8859-1", &error));
    write_file("m/talk.TextGrid", GRID("0", "4", "1\n1 2 \"caf\xe9\""));
    expect_listed("m/talk.TextGrid", TRANSCRIPTS, "talk.wav 1-2 café;");
    must_run("cp " SAMPLES "tiers.eaf m && cp call.wav 'm/café 1.wav'");
    expect_listed("m/tiers.eaf", on_tier("tx@B"), "café 1.wav 2-2.5 да;");
}

Test(annotations, dependent_tiers_of_elan_get_the_nearest_known_times) {
    must_run("sed /MEDIA_DESCRIPTOR/d " SAMPLES "tiers.eaf >m/talk.eaf");
    expect_listed("m", on_tier("tx@*"), "talk.wav 1-2 kuri ma;talk.wav 2-2.5 да;talk.wav 2.5-3 ŋa & <ɓ> ə;");
    expect_warned("m/talk.eaf:25: the annotation has no times");
    expect_listed("m", on_tier("words"), "talk.wav 1-2 kuri ma;");
    expect_listed("m", on_tier("morphs"), "talk.wav 1-2 ku -ri ma;");
    expect_listed("m", on_tier("gloss"), "talk.wav 1-2 dog PL;");
    expect_listed("m", on_tier("ft[en]"), "talk.wav 1-2 the dogs;");
    const LabelRequest whole = {LABELS_TRANSCRIPTS, .tier = "tx@*", .whole_texts = true};
    expect_listed("m/talk.wav", whole, "talk.wav kuri ma\nда\nno times\nŋa & <ɓ> ə;");
}

Test(annotations, the_links_of_elan_lead_to_the_sound_before_the_video) {
    must_run("mkdir m/texts m/sound && mv m/talk.wav m/texts/tiers.wav && cp " SAMPLES "tiers.eaf m/texts");
    expect_refused("m/texts/tiers.eaf", on_tier("words"),
                   "links file:///C:/field/sound/caf%C3%A9%201.wav, which");
    must_run("mv m/texts/tiers.wav m/texts/film.mp4");
    expect_listed("m/texts/tiers.eaf", on_tier("words"), "film.mp4 1.5-2.5 kuri ma;");
    must_run("cp call.flac 'm/sound/cafe\xcc\x81 1.flac'");
    expect_listed("m/texts/*.eaf", on_tier("words"), "cafe\xcc\x81 1.flac 1-2 kuri ma;");
    expect_listed("m", on_tier("words"), "cafe\xcc\x81 1.flac 1-2 kuri ma;");
}

Test(annotations, damage_is_refused_with_its_line) {
    static const char *const CASES[][3] = {
        {"srt", CUE("a") "\n2\n00:00:02,000 -> 00:00:03,000\nb\n", ":6: expected two times"},
        {"srt", "1\n00:00:02,000 --> 00:00:01,000\na\n", ":2: no segment can run from 2.000 to 1.000 s"},
        {"srt", "1\n-00:00:02,000 --> 00:00:03,000\na\n", ":2: expected two times"},
        {"srt", "1\n00:00:01,000 --> 00:00:2o,000\na\n", ":2: expected two times"},
        {"vtt", "\nonly text\n", ":2: expected subtitles"},
        {"vtt", "WEBVTT\n", ": it has no interval with text"},
        {"TextGrid", GRID("0", "4", "2\n1 2 \"a\""),
         ":6: expected the start of an interval, but the file ends"},
        {"TextGrid", GRID("0", "4", "1\n1 2 \"a\"\n2 3 \"b\""), ":7: the file goes on"},
        {"TextGrid", GRID("0", "4", "1\n1,5 2 \"a\""), ":6: expected the start of an interval, and not 1,5"},
        {"TextGrid", GRID("0", "4", "1\n1 2 \"a \"b\"\""), ":6: a quote inside a text must be written twice"},
        {"eaf", "<ANNOTATION_DOCUMENT>\n<TIER>", ":2: the XML is damaged"},
        {"eaf", "\n<!DOCTYPE a [<!ENTITY e SYSTEM 'talk.srt'>]><ANNOTATION_DOCUMENT/>", ":2: a DOCTYPE"},
        {"eaf",
         "<ANNOTATION_DOCUMENT><TIER>\n<REF_ANNOTATION ANNOTATION_ID='a' "
         "ANNOTATION_REF='a'/></TIER></ANNOTATION_DOCUMENT>",
         ":2: the annotation refers to \"a\", which leads in a circle"}};
    for (int64_t i = 0; i < COUNT_OF(CASES); i++) {
        const Phrase file = phrase("m/talk.%s", CASES[i][0]),
                     message = phrase("%s%s", file.chars, CASES[i][2]);
        write_file(file.chars, CASES[i][1]);
        expect_refused(file.chars, TRANSCRIPTS, message.chars);
    }
}

Test(annotations, a_file_finds_its_recording_by_name) {
    static const char *const CASES[][2] = {{"talk.SRT", "talk.wav"},
                                           {"talk.mp4.srt", "talk.mp4"},
                                           {"talk.pt-BR.srt", "talk.wav"},
                                           {"talk.de.srt", "talk.de.mp3"},
                                           {"talk.wav#1.srt", "talk.wav#1"}};
    must_run("touch m/talk.mp4 m/talk.de.mp3");
    for (int64_t i = 0; i < COUNT_OF(CASES); i++) {
        const Phrase file = phrase("m/%s", CASES[i][0]), expected = phrase("%s 1-2 a;", CASES[i][1]);
        write_file(file.chars, CUE("a"));
        expect_listed(file.chars, TRANSCRIPTS, expected.chars);
    }
    write_file("m/talk.2.srt", CUE("a"));
    expect_refused("m/talk.2.srt", TRANSCRIPTS, "m/talk.2.srt has no recording of the same name");
    expect_listed("m/talk.2.srt", ((LabelRequest){LABELS_TRANSCRIPTS, .only_text = true}), "talk.2.srt a;");
}

Test(annotations, files_beside_the_audio_are_used_only_where_labels_are_wanted) {
    must_run("touch m/talk.mp4 m/other.wav");
    write_file("m/talk.en.srt", CUE("a"));
    expect_listed("m", TRANSCRIPTS, "other.wav;talk.wav 1-2 a;");
    expect_listed("m", OPTIONAL, "other.wav;talk.wav 1-2 a;");
    expect_listed("m/*", TRANSCRIPTS, "other.wav;talk.wav 1-2 a;");
    expect_listed("m/*.wav", TRANSCRIPTS, "other.wav;talk.wav 1-2 a;");
    expect_listed("m/talk.mp4", (LabelRequest){LABELS_CLASSES}, "talk.mp4 1-2 a;");
    expect_listed("m/talk.wav", OPTIONAL, "talk.wav;");
    expect_listed("m", (LabelRequest){LABELS_NONE}, "other.wav;talk.mp4;talk.wav;");
    expect_listed("m", ((LabelRequest){LABELS_ANY_TRANSCRIPTS, .own_segments = true}),
                  "other.wav;talk.mp4;talk.wav;");
    expect_refused("m/other.wav", TRANSCRIPTS, "m/other.wav has no labels beside it");
    must_run("touch m/talk.en.wav");
    expect_refused("m/talk.wav", TRANSCRIPTS, "m/talk.wav has no labels beside it");
}

Test(annotations, among_several_files_nothing_is_guessed) {
    write_file("m/talk.en.srt", CUE("yes"));
    write_file("m/talk.ru.srt", CUE("да"));
    expect_refused("m", TRANSCRIPTS, "m/talk.en.srt and m/talk.ru.srt both belong to talk.wav");
    expect_listed("m", ((LabelRequest){LABELS_TRANSCRIPTS, "ru.srt"}), "talk.wav 1-2 да;");
    expect_listed("m", OPTIONAL, "talk.wav;");
    expect_warned("the subtitles and tiers in m are not used");
    write_file("m/talk.TextGrid", GRID("0", "4", "1\n1 2 \"tier\""));
    write_file("m/talk.wav.txt", "two\nlines\n");
    expect_listed("m/talk.wav", TRANSCRIPTS, "talk.wav two\nlines;");
    expect_listed("m/talk.wav", on_tier("text"), "talk.wav 1-2 tier;");
    must_run("rm m/talk.[Tw]*[dt] && mv m/talk.en.srt m/talk.wav#0.srt && mv m/talk.ru.srt m/talk.wav#1.srt");
    expect_listed("m", TRANSCRIPTS, "talk.wav#0 1-2 yes;talk.wav#1 1-2 да;");
}

Test(annotations, a_whole_text_may_be_long) {
    must_run("yes 'a line' | head -c 2000000 >m/talk.txt");
    expect_refused("m/talk.wav", TRANSCRIPTS, "larger than the limit of 1 MiB");
    const Phrase found = listed("m/talk.wav", (LabelRequest){LABELS_TRANSCRIPTS, .whole_texts = true});
    cr_expect(starts_with(found.chars, "talk.wav a line\na line\n"));
}

Test(annotations, the_programs_hear_the_same_clips_as_from_a_table) {
    const Form form = {
        "m",
        {"m/call.wav#0.srt", CUE("b b"), "m/call.wav#1.TextGrid", GRID("0", "4", "1\n2 4 \"bé b a\"")},
        "cp call.wav m"};
    expect_same_labelled_clips(&form, 1);
    must_run("cp " SAMPLES "long.TextGrid call.TextGrid");
    expect_status(2, DRY_RUN "call.TextGrid");
    must_run("ranks 2 " DRY_RUN "call.TextGrid data.tier=text");
    expect_printed("\"form\": \"tiers\", \"columns\": {\"text\": \"label\"}");
}
