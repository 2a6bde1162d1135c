/* Words with their times, from both decoders, and the subtitles that are made of them. */
#include "base/alloc.h"
#include "src/recognition/greedy.h"
#include "src/recognition/subtitles.h"
#include "src/search/beam_search.h"
#include "tests/support/spoken.h"

#include <criterion/criterion.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The clip starts 10 s into its file. Frees the emissions. */
static void expect_words(const Vocabulary *vocabulary, Emissions emissions, const char *expected) {
    TimedWords words = time_words(vocabulary, &emissions, (FrameClock){(int64_t)10 * SAMPLE_RATE, 320});
    Text found = {0};
    for (const TimedWord *word = words.items; word < words.items + words.count; word++)
        text_append(&found, "%s %.2f %.2f %.2f;", word->text, word->start, word->end, word->confidence);
    cr_expect_str_eq(found.chars, expected);
    free(found.chars);
    timed_words_free(&words);
    free(emissions.items);
}

/* Wherever the frames are cut in two. Frees the logits. */
static void expect_words_from_both_decoders(const Vocabulary *vocabulary, Logits logits,
                                            const char *expected) {
    const int64_t width = vocabulary->tokens.count;
    const SearchSettings settings = default_search(vocabulary, NULL);
    for (int64_t cut = 0; cut < logits.frames; cut++) {
        const Logits pieces[] = {{logits.values, cut}, {logits.values + cut * width, logits.frames - cut}};
        Decoding greedy = {0};
        BeamSearch *search = search_start(&settings);
        for (int64_t i = 0; i < COUNT_OF(pieces); i++) {
            decode_logits(&greedy, vocabulary, pieces[i].values, pieces[i].frames);
            Choices choices = {0};
            add_choices(&choices, vocabulary, pieces[i].values, pieces[i].frames, LEAST_LOG_PROBABILITY);
            search_frames(search, &choices);
            free(choices.items);
        }
        expect_words(vocabulary, greedy.emissions, expected);
        expect_words(vocabulary, search_finish(search).emissions, expected);
    }
    free(logits.values);
}

/* Gives the frame's token this probability, and the blank the rest. */
static void doubt(const Vocabulary *vocabulary, Logits logits, int64_t frame, float probability) {
    float *row = logits.values + frame * vocabulary->tokens.count;
    row[vocabulary->blank] = row[best_token(row, vocabulary->tokens.count)] + logf(1 / probability - 1);
}

Test(word_times, a_word_lasts_from_its_first_frame_to_its_last_and_is_as_sure_as_its_weakest_token) {
    Vocabulary vocabulary = vocabulary_of("| A B");
    const Logits logits = spoken(&vocabulary, "|_AA_ABB_||_|B__|ABB");
    doubt(&vocabulary, logits, 2, 0.6f);
    doubt(&vocabulary, logits, 3, 0.8f);
    doubt(&vocabulary, logits, 5, 0.9f);
    doubt(&vocabulary, logits, 13, 0.7f);
    expect_words_from_both_decoders(&vocabulary, logits,
                                    "AAB 10.04 10.16 0.80;B 10.26 10.28 0.70;AB 10.34 10.40 1.00;");
    vocabulary_free(&vocabulary);
}

Test(word_times, in_a_script_without_spaces_each_token_is_a_word) {
    Vocabulary vocabulary = vocabulary_of("你 好");
    expect_words_from_both_decoders(&vocabulary, spoken(&vocabulary, "_你你好_"),
                                    "你 10.02 10.06 1.00;好 10.06 10.08 1.00;");
    vocabulary_free(&vocabulary);
}

/* A dot stands where two words have no space between them. */
Test(word_times, characters_with_their_marks_are_words_unless_the_text_has_spaces) {
    static const struct {
        const char *tokens, *path, *expected;
        Spacing spacing;
    } CASES[] = {
        {"| 你 好 o k 。", "你好|ok你。好|", "你.好 ok.你。.好"},
        {"| น ้ ำ เ ก า", "น้ำเกา", "น้ำ.เก.า"},
        {"| ท ำ น า", "ทำ|นา|นา", "ทำ นา นา"},
        {"| ท ำ น า", "ทำ|นา", "ทำ น.า", SPACING_NONE},
        {"| ท ำ น า", "ทำนา", "ทำนา", SPACING_BETWEEN_WORDS},
        {"▁ a b", "▁ab▁b", "ab b"},
    };
    for (int64_t i = 0; i < COUNT_OF(CASES); i++) {
        Vocabulary vocabulary = vocabulary_of(CASES[i].tokens);
        vocabulary.spelling.spacing = CASES[i].spacing;
        const Logits logits = spoken(&vocabulary, CASES[i].path);
        Decoding decoding = {0};
        decode_logits(&decoding, &vocabulary, logits.values, logits.frames);
        TimedWords words = time_words(&vocabulary, &decoding.emissions, (FrameClock){0, 320});
        Text found = {0};
        for (int64_t j = 0; j < words.count; j++)
            text_append(&found, "%s%s",
                        j == 0                          ? ""
                        : words.items[j].joins_previous ? "."
                                                        : " ",
                        words.items[j].text);
        cr_expect_str_eq(found.chars, CASES[i].expected, "%s", found.chars);
        free(found.chars);
        timed_words_free(&words);
        clear_decoding(&decoding);
        free(logits.values);
        vocabulary_free(&vocabulary);
    }
}

/* Word i starts at first + i·step, and lasts a quarter of a second. The recording ends at `end`. */
typedef struct {
    const char *words;
    double first, step, end;
    bool spaced;
    const char *expected;
} SubtitleCase;

/* Only the words sound. There is a frame for each millisecond. */
static char *subtitles_of(TimedWords *words, double end) {
    const int64_t frames = llround(1000 * end);
    Loudness *loudness = NEW(Loudness, frames);
    for (TimedWord *word = words->items; word < words->items + words->count; word++) {
        word->frames = (Range){llround(1000 * word->start), llround(1000 * word->end)};
        memset(loudness + word->frames.begin, 30, (size_t)(word->frames.end - word->frames.begin));
    }
    Cues cues = {0};
    add_subtitles(&cues, words, (Contour){loudness, frames, 0.001}, (FrameClock){0, SAMPLE_RATE / 1000}, 0);
    char *text = as_subrip(&cues);
    cues_free(&cues);
    free(loudness);
    return text;
}

#define NINE "ééééééééé"
#define FOUR_NINES NINE " " NINE " " NINE " " NINE

Test(word_times, subtitles_break_at_pauses_sentences_and_their_limits) {
    static const SubtitleCase CASES[] = {
        {"", 0, 1, 9, true, ""},
        {"A B", 3723.004, 0.5, 4000, true, "1\n01:02:03,004 --> 01:02:04,254\nA B\n\n"},
        {"A B", 0, 1.25, 1.6, true,
         "1\n00:00:00,000 --> 00:00:00,750\nA\n\n2\n00:00:01,250 --> 00:00:01,600\nB\n\n"},
        {"A? B", 0, 0.5, 9, true,
         "1\n00:00:00,000 --> 00:00:00,500\nA?\n\n2\n00:00:00,500 --> 00:00:01,250\nB\n\n"},
        {"1 2 3 4 5 6 7 8", 0, 1, 9, true,
         "1\n00:00:00,000 --> 00:00:06,750\n1 2 3 4 5 6 7\n\n2\n00:00:07,000 --> 00:00:07,750\n8\n\n"},
        {FOUR_NINES " AB " FOUR_NINES " ABC", 0, 0.25, 9, true,
         "1\n00:00:00,000 --> 00:00:02,250\n" FOUR_NINES " AB\n" FOUR_NINES
         "\n\n2\n00:00:02,250 --> 00:00:03,000\nABC\n\n"},
        {"你 好", 0, 0.25, 9, false, "1\n00:00:00,000 --> 00:00:01,000\n你好\n\n"},
        {"一二三四五六七八九十 一二三四五六七八九十 一二", 0, 0.25, 9, false,
         "1\n00:00:00,000 --> 00:00:01,250\n一二三四五六七八九十一二三四五六七八九十\n一二\n\n"},
        {"<unk> {\\b1}", 0, 0.25, 9, true, "1\n00:00:00,000 --> 00:00:01,000\n‹unk› (\\b1)\n\n"},
    };
    for (const SubtitleCase *test = CASES; test < CASES + COUNT_OF(CASES); test++) {
        TimedWord items[16];
        TimedWords words = {items};
        Phrase text = phrase("%s", test->words);
        char *rest;
        for (char *word = strtok_r(text.chars, " ", &rest); word; word = strtok_r(NULL, " ", &rest)) {
            const double start = test->first + (double)words.count * test->step;
            items[words.count++] = (TimedWord){word, start, start + 0.25, .joins_previous = !test->spaced};
        }
        char *subtitles = subtitles_of(&words, test->end);
        cr_expect(strcmp(subtitles, test->expected) == 0, "%s gives\n%s", test->words, subtitles);
        free(subtitles);
    }
}
