/* Texts against made-up recordings, and the edges of clips. */
#include "base/random.h"
#include "src/alignment/alignment.h"
#include "src/recognition/clip_edges.h"
#include "src/spelling/tokenizing.h"
#include "tests/support/spoken.h"

#include <criterion/criterion.h>
#include <math.h>
#include <stdlib.h>

#define LATIN "| a b c d e f g h i j k l m n o p q r s t u v w x y z"
#define FRAME_SECONDS 0.02

/* In frames. A sound starts before its first token and ends after its last. */
enum { ONSET = 4, FADE = 8, PAUSE = 50, LONGEST = 750 };
enum { LOUD = 30, SPECIAL_TOKENS = 4 };

typedef struct {
    Vocabulary vocabulary;
    Alphabet alphabet;
    Choices choices;
    struct {
        Loudness *items;
        int64_t count, capacity;
    } loudness;
    struct {
        Range *items;
        int64_t count, capacity;
    } sounds;
    double error_rate;
    int64_t draws;
} Tape;

static Tape tape;

static void load_tape(const char *tokens) {
    tape.vocabulary = vocabulary_of(tokens);
    tape.alphabet = alphabet_of(&tape.vocabulary);
}

static void free_tape(void) {
    alphabet_free(&tape.alphabet);
    vocabulary_free(&tape.vocabulary);
    free(tape.choices.items);
    free(tape.loudness.items);
    free(tape.sounds.items);
    tape = (Tape){0};
}

TestSuite(alignment, .fini = free_tape);
TestSuite(clip_edges, .fini = free_tape);

static int64_t draw(int64_t bound) {
    return random_below(random_stream(random_key(1, 0, 0), RANDOM_TEST_DATA, 0), tape.draws++, bound);
}

static void add_frames(int64_t count, int64_t token, Loudness loudness) {
    for (int64_t i = 0; i < count; i++) {
        APPEND(&tape.choices, (Choice){token, .ends_frame = true});
        APPEND(&tape.loudness, loudness);
    }
}

/* One sound, with a pause on either side. Errors are other tokens, lost ones and extra ones, in equal parts.
 */
static void say(const char *words) {
    const int64_t blank = tape.vocabulary.blank;
    TokenIds ids = {0};
    cr_assert(tokenize(&tape.alphabet, words, &ids, NULL, 0), "cannot say \"%s\"", words);
    add_frames(PAUSE / 2, blank, 0);
    const int64_t begin = tape.loudness.count;
    add_frames(ONSET, blank, LOUD);
    for (int64_t i = 0; i < ids.count; i++) {
        const int64_t error = draw(1000) < 1000 * tape.error_rate ? 1 + draw(3) : 0,
                      other = SPECIAL_TOKENS + draw(tape.vocabulary.tokens.count - SPECIAL_TOKENS);
        add_frames(1, error == 1 ? other : error == 2 ? blank : ids.items[i], LOUD);
        add_frames(1, error == 3 ? other : blank, LOUD);
        add_frames(1, blank, LOUD);
    }
    add_frames(FADE, blank, LOUD);
    APPEND(&tape.sounds, (Range){begin, tape.loudness.count});
    add_frames(PAUSE / 2, blank, 0);
    free(ids.items);
}

/* Slashes part the sounds. */
static void say_each(const char *sounds) {
    char *copy = copy_string(sounds);
    for (char *rest = copy, *words; (words = strsep(&rest, "/"));)
        say(words);
    free(copy);
}

static Contour contour(void) {
    return (Contour){tape.loudness.items, tape.loudness.count, FRAME_SECONDS};
}

/* The sounds that a clip holds. Empty unless both its ends are in pauses. */
static Range sounds_in(Range frames) {
    Range held = {0};
    for (int64_t i = 0; i < tape.sounds.count; i++) {
        const Range sound = tape.sounds.items[i];
        if (sound.end <= frames.begin || sound.begin >= frames.end)
            continue;
        if (sound.begin < frames.begin || sound.end > frames.end)
            return (Range){0};
        held = (Range){held.end ? held.begin : i, i + 1};
    }
    return held;
}

static AlignedLines align(const char *text, int64_t longest_frames) {
    const AlignedLines rows = align_text(&tape.alphabet, text, &tape.choices, contour(), longest_frames);
    int64_t end = 0;
    for (const AlignedLine *row = rows.items; row < rows.items + rows.count; row++) {
        cr_assert(row->score >= 0 && row->score <= 1, "\"%s\" scores %g", row->text, row->score);
        if (row->frames.begin == row->frames.end)
            continue;
        cr_assert(end <= row->frames.begin && row->frames.begin < row->frames.end, "\"%s\" overlaps",
                  row->text);
        end = row->frames.end;
        cr_assert(end <= tape.loudness.count && end - row->frames.begin <= longest_frames);
    }
    return rows;
}

/* Each row is expected as its text, and in brackets the sounds that it holds. It has [cut] if an end is not
 * in a pause, and [] if it is not trusted. */
static void expect_rows(const char *text, int64_t longest_frames, const char *expected) {
    AlignedLines rows = align(text, longest_frames);
    Text found = {0};
    text_put(&found, "", 0);
    for (const AlignedLine *row = rows.items; row < rows.items + rows.count; row++) {
        const Range held = sounds_in(row->frames);
        text_append(&found, "%s[%s", row->text, row->score >= USUAL_MIN_SCORE && !held.end ? "cut" : "");
        for (int64_t i = held.begin; i < held.end && row->score >= USUAL_MIN_SCORE; i++)
            text_append(&found, "%ld", i);
        text_append(&found, "]");
    }
    cr_expect_str_eq(found.chars, expected);
    free(found.chars);
    aligned_lines_free(&rows);
}

/* ---- Short texts ---- */

Test(alignment, lines_keep_their_writing_and_numbers) {
    load_tape(LATIN);
    say_each("good morning to you all/yes/the meeting is open");
    const char *text =
        "  Good morning, to you ALL!\r\n\r\n \t\r\n* * *\r\n“Yes.”\rThe meeting [door slams] is open";
    expect_rows(text, LONGEST,
                "Good morning, to you ALL![0]* * *[]“Yes.”[1]The meeting [door slams] is open[2]");
    AlignedLines rows = align(text, LONGEST);
    const int64_t numbers[] = {1, 4, 5, 6};
    for (int64_t i = 0; i < COUNT_OF(numbers); i++)
        cr_expect_eq(rows.items[i].line, numbers[i]);
    aligned_lines_free(&rows);
}

Test(alignment, what_one_side_lacks_moves_no_neighbour) {
    load_tape(LATIN);
    say_each("is this thing on/the river rose in march/no/somebody is at the door/we moved the cattle uphill/"
             "would you like some tea/then the bridge gave way/that will do for today");
    expect_rows(
        "Chapter one\nThe river rose in March\nIt had rained for weeks\nNo\nWe moved the cattle uphill\n"
        "Nobody slept that night\nThen the bridge gave way\nThe end",
        LONGEST,
        "Chapter one[]The river rose in March[1]It had rained for weeks[]No[2]We moved the cattle uphill[4]"
        "Nobody slept that night[]Then the bridge gave way[6]The end[]");
}

Test(alignment, like_lines_find_their_own_sounds) {
    load_tape(LATIN);
    say_each("the door is now locked/say it again/say it again/the door is now unlocked");
    expect_rows("the door is now unlocked\nthe door is now locked\nsay it again\nsay it again\n"
                "the door is now locked\nthe door is now unlocked",
                LONGEST,
                "the door is now unlocked[]the door is now locked[0]say it again[1]say it again[2]"
                "the door is now locked[]the door is now unlocked[3]");
}

Test(alignment, a_misheard_word_is_trusted_only_between_good_neighbours) {
    load_tape(LATIN);
    say_each("the first word on the list is/fix/and the next one after that");
    expect_rows("the first word on the list is\nsixth\nand the next one after that", LONGEST,
                "the first word on the list is[0]sixth[1]and the next one after that[2]");
    expect_rows("sixth", LONGEST, "sixth[]");
}

Test(alignment, a_line_with_other_words_is_set_apart) {
    load_tape(LATIN);
    say_each(
        "it was a long winter/my brother walked slowly home across the frozen lake/and spring came late");
    const char *faulty[] = {"my brother walked across the frozen lake",
                            "walked slowly home across the frozen lake",
                            "my brother walked slowly home across the",
                            "my brother walked slowly home with his dog across the frozen lake",
                            "last night my brother walked slowly home across the frozen lake",
                            "my brother walked slowly home across the frozen lake last night"};
    for (int64_t i = 0; i < COUNT_OF(faulty); i++)
        expect_rows(phrase("it was a long winter\n%s\nand spring came late", faulty[i]).chars, LONGEST,
                    phrase("it was a long winter[0]%s[]and spring came late[2]", faulty[i]).chars);
}

Test(alignment, numbers_and_unknown_letters_are_wildcards) {
    load_tape(LATIN);
    say_each(
        "who is there/nineteen eighty four was the year/we paid three hundred and twelve/well well/seven/"
        "the smorrebrod was good/press the key star");
    expect_rows(
        "1984 was the year\nWe paid 312.\nWell, well\n7\nThe smørrebrød was good\nPress the key *", LONGEST,
        "1984 was the year[1]We paid 312.[2]Well, well[3]7[]The smørrebrød was good[5]Press the key *[6]");
}

Test(alignment, a_long_line_is_split_at_pauses_and_around_its_faults) {
    load_tape(LATIN);
    say_each("we left before dawn/come along she said/mind the step there/the road was empty/so we made good "
             "time");
    expect_rows("We left before dawn — « Come along, » she said. The road was empty. Not a cart, not a dog, "
                "nothing at "
                "all. So we made good time.",
                120,
                "We left before dawn —[0]« Come along, » she said.[1]The road was empty.[3]"
                "Not a cart, not a dog, nothing at all.[]So we made good time.[4]");
}

Test(alignment, wrapped_lines_meet_between_their_words) {
    load_tape(LATIN);
    const char *first = "nobody in the village had ever ";
    say(phrase("%sseen such a thing before that day", first).chars);
    AlignedLines rows = align("Nobody in the village had ever\nseen such a thing before that day.", LONGEST);
    cr_assert_eq(rows.count, 2);
    const int64_t next_word = tape.sounds.items->begin + ONSET + 3 * (int64_t)strlen(first);
    cr_expect(rows.items[0].score >= USUAL_MIN_SCORE && rows.items[1].score >= USUAL_MIN_SCORE);
    cr_expect_eq(rows.items[0].frames.end, rows.items[1].frames.begin);
    cr_expect(rows.items[0].frames.end > next_word - 6 && rows.items[0].frames.end <= next_word);
    aligned_lines_free(&rows);
}

/* ---- Other alphabets ---- */

Test(alignment, cyrillic) {
    load_tape("| а б в д е з и к л м н о п р с т у ч ы ь я");
    say_each("мы вернулись поздно/кто там/дети уснули рано");
    expect_rows("Мы вернулись поздно.\nСобака лаяла на луну до утра.\nДети уснули рано.", LONGEST,
                "Мы вернулись поздно.[0]Собака лаяла на луну до утра.[]Дети уснули рано.[2]");
}

Test(alignment, a_script_without_spaces_is_split_between_whole_characters) {
    load_tape("他 对 我 们 大 声 说 今 天 气 很 好 去 公 园 散 步 吧 ก ิ น ข ้ า ว ท ี ่ บ");
    say_each("他对我们大声说/今天天气很好我们/去公园散步吧/กินข้าวที่/บ้านกินข้าว");
    expect_rows("他对我们大声说：「今天天气很好，我们去公园散步吧。」\nกินข้าวที่บ้านกินข้าว", 90,
                "他对我们大声说：[0]「今天天气很好，我们[1]去公园散步吧。」[2]กินข้าวที่[3]บ้านกินข้าว[4]");
}

Test(alignment, phones) {
    tape.vocabulary = vocabulary_of("tʃ iː z k æ t s ɪ p ɔː l d ɒ ɡ");
    tape.vocabulary.kind = TOKENS_PHONES;
    tape.alphabet = alphabet_of(&tape.vocabulary);
    say_each("k æ t s iː t tʃ iː z/p ɔː l/d ɒ ɡ z s l iː p s t ɪ l");
    expect_rows("k æ t s | iː t | tʃ iː z\nd ɒ ɡ z s l iː p s t ɪ l", LONGEST,
                "k æ t s | iː t | tʃ iː z[0]d ɒ ɡ z s l iː p s t ɪ l[2]");
}

Test(alignment, pieces_need_not_be_the_longest) {
    load_tape("▁good ▁go od ▁morning ▁mor ning ▁to ▁every ▁eve ry one ▁night");
    const char *heard[] = {"▁go", "od", "▁mor", "ning", "▁to", "▁eve", "ry", "one"};
    add_frames(PAUSE, tape.vocabulary.blank, 0);
    for (int64_t i = 0; i < COUNT_OF(heard); i++)
        add_frames(4, find_token(&tape.vocabulary, heard[i]), LOUD);
    APPEND(&tape.sounds, (Range){PAUSE, tape.loudness.count});
    say("good night");
    expect_rows("Good morning to everyone\nGood night", LONGEST, "Good morning to everyone[0]Good night[1]");
    AlignedLines rows = align("Good morning to everyone\nGood night", LONGEST);
    cr_expect(rows.items[0].score > 0.98, "%g, though every letter was heard", rows.items[0].score);
    aligned_lines_free(&rows);
}

/* ---- Too little of either ---- */

Test(alignment, no_frames_no_numbers_or_no_text) {
    load_tape(LATIN);
    expect_rows("", LONGEST, "");
    expect_rows("Hello there\n...", LONGEST, "Hello there[]...[]");
    Logits logits = spoken(&tape.vocabulary, "hel_lo");
    for (int64_t i = 0; i < logits.frames * tape.vocabulary.tokens.count; i++)
        logits.values[i] = NAN;
    add_choices(&tape.choices, &tape.vocabulary, logits.values, logits.frames,
                ALIGNMENT_LEAST_LOG_PROBABILITY);
    for (int64_t i = 0; i < logits.frames; i++)
        APPEND(&tape.loudness, LOUD);
    free(logits.values);
    expect_rows("Hello", LONGEST, "Hello[]");
    say("hi");
    expect_rows("\n \n", LONGEST, "");
    const char *too_long =
        "hi and a great many more letters than there are frames in the whole of this recording";
    expect_rows(too_long, LONGEST, phrase("%s[]", too_long).chars);
}

/* ---- Long texts ---- */

enum { NEVER_SPOKEN = -1 };

typedef struct {
    Text text;
    int64_t *items; /* the sound of each line */
    int64_t count, capacity;
} Book;

/* Random lines of one to ten words. */
static void add_lines(Book *book, int64_t count, bool are_written, bool are_spoken) {
    for (int64_t i = 0; i < count; i++) {
        Text line = {0};
        for (int64_t words = 1 + draw(10); words > 0; words--, put_break(&line))
            for (int64_t letters = 2 + draw(6); letters > 0; letters--)
                text_put(&line, &"eeetttaaooiinnsshrdlucmwfgypbvk"[draw(31)], 1);
        finish_words(&line);
        if (are_written) {
            text_append(&book->text, "%s\n", line.chars);
            APPEND(book, are_spoken ? tape.sounds.count : NEVER_SPOKEN);
        }
        if (are_spoken)
            say(line.chars);
        free(line.chars);
    }
}

/* Of each twenty lines, one has no text and one was not spoken. */
static void add_chapter(Book *book, int64_t scores_of_lines) {
    for (int64_t i = 0; i < scores_of_lines; i++) {
        add_lines(book, 9, true, true);
        add_lines(book, 1, false, true);
        add_lines(book, 9, true, true);
        add_lines(book, 1, true, false);
    }
}

/* At least this share of the spoken lines is trusted in its place, and no other line. Frees the book. */
static void expect_book(Book book, double least_share) {
    AlignedLines rows = align(book.text.chars, tape.loudness.count);
    cr_assert_eq(rows.count, book.count);
    int64_t spoken_lines = 0, found = 0;
    for (int64_t i = 0; i < book.count; i++) {
        const bool is_trusted = rows.items[i].score >= USUAL_MIN_SCORE;
        const Range held = sounds_in(rows.items[i].frames);
        cr_expect(!is_trusted || book.items[i] != NEVER_SPOKEN, "line %ld was never spoken", i + 1);
        spoken_lines += book.items[i] != NEVER_SPOKEN;
        found += is_trusted && held.begin == book.items[i] && held.end == held.begin + 1;
    }
    cr_expect(found >= least_share * spoken_lines, "%ld of %ld", found, spoken_lines);
    aligned_lines_free(&rows);
    free(book.text.chars);
    free(book.items);
}

/* Two hours, with blocks of a quarter of an hour that one side lacks. */
static Book book_with_holes(void) {
    Book book = {0};
    add_lines(&book, 300, false, true);
    add_chapter(&book, 30);
    add_lines(&book, 300, true, false);
    add_chapter(&book, 2);
    add_lines(&book, 300, false, true);
    add_lines(&book, 300, true, false);
    add_chapter(&book, 45);
    add_lines(&book, 300, true, false);
    return book;
}

Test(alignment, two_hours_with_long_holes) {
    load_tape(LATIN);
    tape.error_rate = 0.05;
    expect_book(book_with_holes(), 0.995);
}

Test(alignment, the_same_for_a_weak_model) {
    load_tape(LATIN);
    tape.error_rate = 0.4;
    expect_book(book_with_holes(), 0.97);
}

Test(alignment, a_model_that_mishears_most_letters_still_keeps_its_place) {
    load_tape(LATIN);
    tape.error_rate = 0.7;
    Book book = {0};
    add_lines(&book, 300, false, true);
    add_chapter(&book, 20);
    add_lines(&book, 300, true, false);
    expect_book(book, 0.8);
}

Test(alignment, nothing_of_a_wrong_text_is_trusted) {
    load_tape(LATIN);
    Book book = {0};
    add_lines(&book, 1000, false, true);
    add_lines(&book, 1000, true, false);
    expect_book(book, 0);
}

Test(alignment, one_line_said_hundreds_of_times) {
    load_tape(LATIN);
    Book book = {0};
    for (int64_t i = 0; i < 400; i++) {
        text_append(&book.text, "please say the word again\n");
        APPEND(&book, i);
        say("please say the word again");
    }
    expect_book(book, 1);
}

/* ---- Edges ---- */

/* A character for each tenth of a second: _ is quiet, - is sound, and w is sound with a word's tokens. The
 * clips are expected as seconds. */
static void expect_clips(const char *picture, double longest_seconds, const char *expected) {
    enum { TENTH = 5, SOFT = 12 /* so that every edge has its whole margin */ };
    free_tape();
    for (const char *c = picture; *c; c++) {
        if (*c == 'w' && (c == picture || c[-1] != 'w'))
            APPEND(&tape.sounds, (Range){tape.loudness.count, tape.loudness.count + TENTH * strspn(c, "w")});
        add_frames(TENTH, 0, *c == '_' ? 0 : SOFT);
    }
    SpokenClips clips = clips_of_speech(contour(), tape.sounds.items, tape.sounds.count,
                                        llround(longest_seconds / FRAME_SECONDS));
    Text found = {0};
    text_put(&found, "", 0);
    for (const SpokenClip *clip = clips.items; clip < clips.items + clips.count; clip++)
        text_append(&found, "%.2f-%.2f;", clip->frames.begin * FRAME_SECONDS,
                    clip->frames.end * FRAME_SECONDS);
    cr_expect_str_eq(found.chars, expected, "%s gives %s", picture, found.chars);
    free(found.chars);
    free(clips.items);
}

Test(clip_edges, a_clip_has_its_whole_sound_and_a_margin) {
    expect_clips("__________--wwwwwwwwww---__________", 15, "0.74-2.90;");
    expect_clips("__________--wwwwwwwwww-_-____-_____", 15, "0.74-2.90;"); /* a closure, and then a click */
    expect_clips("--------------------wwwwwwwwww--------------------", 15, "0.94-4.20;"); /* music */
    expect_clips("-_-wwwwwwwwww-_-", 15, "0.00-1.60;");
    expect_clips("___---___", 15, "");
}

/* Each word sounds from 5 frames before its tokens to 5 after them. A weak sound may hide beside a weak edge.
 */
Test(clip_edges, only_sharp_edges_have_margins_of_two_sizes) {
    enum { WORDS = 40, STEP = 150, USUAL = 13, SHORT = 4 };
    static Loudness loudness[WORDS * STEP];
    Range words[WORDS];
    for (int64_t i = 0; i < WORDS; i++) {
        words[i] = (Range){i * STEP + 40, i * STEP + 100};
        memset(loudness + words[i].begin - 5, i % 2 ? 30 : 10, 70);
    }
    const SpokenClips clips =
        clips_of_speech((Contour){loudness, COUNT_OF(loudness), 0.02}, words, WORDS, 750);
    cr_assert_eq(clips.count, WORDS);
    int shorter = 0;
    for (int i = 0; i < WORDS; i++) {
        const int64_t margin = words[i].begin - 5 - clips.items[i].frames.begin;
        cr_expect(margin == USUAL || (i % 2 && margin == SHORT), "word %d: %d", i, (int)margin);
        shorter += margin == SHORT;
    }
    cr_expect(shorter >= 5 && shorter <= 15, "%d", shorter);
    free(clips.items);
}

Test(clip_edges, neighbours_share_a_short_pause) {
    expect_clips("wwwwwwwwwww---_____-wwwwwwwwwww", 15, "0.00-1.70;1.70-3.10;");
}

Test(clip_edges, a_scrap_joins_its_closer_neighbour) {
    expect_clips("wwwwwwwwwww__________ww_______wwwwwwwwwww", 15, "0.00-1.50;1.84-4.10;");
    expect_clips("wwwwwwwwwww_______ww__________wwwwwwwwwww", 15, "0.00-2.40;2.74-4.10;");
    expect_clips("wwwwwwwwwww____________________ww", 15, "0.00-1.50;2.84-3.30;");
}

Test(clip_edges, a_long_stretch_is_split_at_its_best_pause) {
    expect_clips("w____wwwwwww_wwwwww___wwwwww_wwwwww-wwwwww", 3, "0.00-2.08;2.08-4.20;");
    expect_clips("wwwwwwwwwwwwwwwwwwww_wwwww", 1, "0.00-2.06;2.06-2.60;");
}
