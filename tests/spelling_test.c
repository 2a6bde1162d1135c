/* From a text to its words, to a recogniser's alphabet, to tokens, and to its errors. */
#include "src/recognition/comparison.h"
#include "src/spelling/tokenizing.h"
#include "tests/support/spoken.h"

#include <criterion/criterion.h>
#include <stdlib.h>

static void expect_written(const Vocabulary *vocabulary, const char *text, const char *expected) {
    Alphabet alphabet = alphabet_of(vocabulary);
    char *written = write_in_alphabet(&alphabet, text, AS_TRANSCRIPT, NULL),
         *again = write_in_alphabet(&alphabet, written, AS_TRANSCRIPT, NULL);
    cr_expect_str_eq(written, expected, "%s gives %s", text, written);
    cr_expect_str_eq(again, expected, "%s then gives %s", text, again);
    free(again);
    free(written);
    alphabet_free(&alphabet);
}

static void expect_spellings(const Vocabulary *vocabulary, const char *const (*texts)[2], int64_t count) {
    for (int64_t i = 0; i < count; i++)
        expect_written(vocabulary, texts[i][0], texts[i][1] ? texts[i][1] : texts[i][0]);
}

Test(spelling, only_capitals_change_among_letters) {
    static const char *const TEXTS[][2] = {
        {"Straße ẞ Z\u030cE J\u030c", "straße ß že ǰ"},
        {"ΔΡΌΜΟΣ Σ ΣΩΣ.", "δρόμος σ σως"},
        {"pʰaː tʲe ˈkʷa ma˥˩ t\u0361ʃ ﬁ ①"},
        {"น้ำ ຄຳ"},
        {"می\u200cروم ශ්\u200dරී അവന്\u200d ᠬᠠᠷ\u180eᠠ"},
        {"oʻzbek mʼy ʻōlelo"},
        {"ᏣᎳᎩ"},
        {"\U0001e290\U0001e291 \ue000"},
        {"İki I\u0307ki i\u0307ki Iki", "iki iki iki iki"},
        {"Iğdır", "ığdır"},
        {"KIRMIZI DEĞİL", "kırmızı değil"},
        {"In İzmir", "in izmir"},
        {"I met Yıldız", "i met yıldız"},
    };
    expect_spellings(&(Vocabulary){0}, TEXTS, COUNT_OF(TEXTS));
}

Test(spelling, punctuation_parts_words_unless_it_is_part_of_one) {
    static const char *const TEXTS[][2] = {
        {"  Hello,WORLD!\r\n", "hello world"},
        {"ill-disposed \u2014 and/or\u00a0p.m.|x", "ill disposed and or p m x"},
        {"ዛሬ፡ጥሩ፡ቀን። 你好，世界。", "ዛሬ ጥሩ ቀን 你好 世界"},
        {"ང་བོད་ཡིན།", "ང་བོད་ཡིན"},
        {"col·lecció 3.5 1,000 12:30 צה\"ל צה״ל ג׳ון သူ၏"},
        {"3. a· 马克·吐温 \"בית\"", "3 a 马克 吐温 בית"},
        {"ό,τι bog‘ ‘ōlelo", "ό,τι bog' 'ōlelo"},
        {"ինչո՞ւ", "ինչու"},
        {"soft\u00adly \u200eរក\u200bឃើញ a\u200bb \u200c", "softly រកឃើញ a b"},
        {"‘iki’ ‚dva‘ ‹trois› 说‘好’吧", "iki dva trois 说 好 吧"},
        {"'Hello,' she said, 'it's me'", "hello she said it's me"},
        {"``a b'' \"'c'\"", "a b c"},
        {"the boys’ ball, get 'em", "the boys' ball get 'em"},
        {"'t Is 's avonds", "'t is 's avonds"},
        {"l’a d´or o`clock don′t 6′ 5″", "l'a d'or o'clock don't 6 5"},
        {" ... ", ""},
    };
    expect_spellings(&(Vocabulary){0}, TEXTS, COUNT_OF(TEXTS));
}

Test(spelling, tags_go_and_pieces_are_joined) {
    static const char *const TEXTS[][2] = {{"a [door slams] b<unk>c {breath} ［笑］", "a b c"},
                                           {"a < b and c > d"},
                                           {"a [b c", "a b c"},
                                           {"▁Good ▁mor ning ,", "good morning"}};
    expect_spellings(&(Vocabulary){0}, TEXTS, COUNT_OF(TEXTS));
}

Test(spelling, the_rule_can_keep_more) {
    expect_written(&(Vocabulary){.spelling.keep = ":S'["}, "Ta: 'Sa' [x, ?", "ta: 'Sa' [x");
    expect_written(&(Vocabulary){.spelling.verbatim = true}, "It’s  Z\u030c, [noise]\u200e a|b",
                   "It’s Ž, a b");
    expect_written(&(Vocabulary){.spelling.is_turkic = true}, "KIZ", "kız");
    expect_written(&(Vocabulary){.spelling.is_turkic = true}, "Irmak geniş", "ırmak geniş");
    expect_written(&(Vocabulary){.spelling.is_turkic = true}, "It is in Illinois", "it is in illinois");
    expect_written(&(Vocabulary){.kind = TOKENS_PHONES}, " S a: <sil> | @ { t } a\u0303 |\\",
                   "S a: @ { t } ã |\\");
}

Test(spelling, the_alphabet_decides_what_is_equal) {
    static const char *const CASES[][3] = {
        {"| a b A", "Ab aB", "Ab ab"},
        {"| A B", "Ab", "ab"},
        {"| s ß", "ßS", "ßs"},
        {"| s", "ß", "ss"},
        {"| σ ο h p", "ΟΣ pʰ", "οσ ph"},
        {"| h ʰ", "hʰ", "hʰ"},
        {"| e \u0301 t", "ÉTÉ", "e\u0301te\u0301"},
        {"| e t", "été", "été"},
        {"| I İ K Z", "KIZ", "kız"},
        {"| ’ l", "l'l", "l'l"},
        {"| ’ ' l", "l'l l’l ‘l’", "l'l l’l l"},
        {"| ʼ l", "l’l", "lʼl"},
        {"| م ی", "می\u200cم", "میم"},
        {"| l 3 5", "l·l 3.5", "ll 3 5"},
        {"| a - :", "a-a - a- a: :", "a-a a a:"},
        {"| a - : .", "a-a a: a.", "a-a a a"},
    };
    for (int64_t i = 0; i < COUNT_OF(CASES); i++) {
        Vocabulary vocabulary = vocabulary_of(CASES[i][0]);
        expect_written(&vocabulary, CASES[i][1], CASES[i][2]);
        vocabulary_free(&vocabulary);
    }
}

/* The text's tokens with spaces between them, or else what it lacks. */
static Phrase tokens_of(const char *tokens, bool of_phones, const char *text) {
    Vocabulary vocabulary = vocabulary_of(tokens);
    vocabulary.kind = of_phones ? TOKENS_PHONES : vocabulary.kind;
    Alphabet alphabet = alphabet_of(&vocabulary);
    char *written = write_in_alphabet(&alphabet, text, AS_TRANSCRIPT, NULL);
    TokenIds ids = {0};
    Tally unknown = {0};
    Phrase found = {""};
    if (!take_written_pieces(&alphabet, text, &ids) && !tokenize(&alphabet, written, &ids, &unknown, 0))
        found = describe_tallied(unknown.items, unknown.count);
    for (int64_t i = 0; i < ids.count; i++)
        found = phrase("%s%s%s", found.chars, i ? " " : "", vocabulary.tokens.items[ids.items[i]]);
    tally_free(&unknown);
    free(ids.items);
    free(written);
    alphabet_free(&alphabet);
    vocabulary_free(&vocabulary);
    return found;
}

Test(spelling, tokens_are_the_longest_that_lead_to_the_end) {
    static const struct {
        const char *tokens, *text, *expected;
        bool of_phones;
    } CASES[] = {
        {"| C H CH A", "Cha, ac", "CH A | A C |"},
        {"| Ο Σ", "ΣΟΣ σος", "Σ Ο Σ | Σ Ο Σ |"},
        {"| \u0958 \u0915", "\u0915\u093c\u0915", "\u0958 \u0915 |"},
        {"| u n k", "<unk> ux", "\"x\" (U+0078) 1 time"},
        {"你 好 a", "你，好 a", "你 好 a"},
        {"a b", "a b", "\" \" (U+0020) 1 time"},
        {"▁go ▁good ▁mor ▁morn od ning", "Good morning!", "▁good ▁mor ning"},
        {"▁go ▁good od", "▁go od ▁good", "▁go od ▁good"},
        {"| ▁ 你 好", "你好", "▁ 你 好"},
        {"| s S a a: t tʃ ʃ", "S a: | s tʃa", "S a: s tʃ a", true},
        {"AA B", "aa b", "AA B", true},
        {"a b", "a xy", "\"xy\" 1 time", true},
    };
    for (int64_t i = 0; i < COUNT_OF(CASES); i++) {
        const Phrase found = tokens_of(CASES[i].tokens, CASES[i].of_phones, CASES[i].text);
        cr_expect_str_eq(found.chars, CASES[i].expected, "%s gives %s", CASES[i].text, found.chars);
    }
}

Test(spelling, errors_are_counted_in_the_units_of_the_script) {
    static const struct {
        const char *reference, *answer, *expected;
        TokenKind kind;
    } CASES[] = {
        {"δρόμος pʰa", "δρόμοσ pha", "WER 2/2 2/10"},
        {"S a: tʰ @", "s a th", "WER 4/4 5/9", TOKENS_PHONES},
        {"a [noise] b", "a <unk> b<UNK> [noise]", "WER 2/2 3/3"},
        {"", "a b", "WER 2/0 3/0"},
        {"你好，世界。", "你好世介", "CER 1/4 1/4"},
        {"我们用 python 写代码", "我们用pyton写代码", "CER 1/7 1/12"},
        {"ฉันทำงานที่บ้าน", "ฉันทางานที่บ้าน", "CER 1/15 1/15"},
        {"ฉัน ทำ งาน ที่ บ้าน", "ฉัน ทำงาน ที่ บ้าน", "CER 2/5 0/15"},
        {"the word 好 is short", "the word 号 is short", "WER 1/5 1/17"},
    };
    for (int64_t i = 0; i < COUNT_OF(CASES); i++) {
        ScriptSurvey survey = {0};
        survey_text(&survey, CASES[i].reference);
        const Vocabulary none = {.kind = CASES[i].kind};
        Comparison comparison = comparison_of(&none, &survey);
        const ErrorCounts errors = errors_between(&comparison, CASES[i].reference, CASES[i].answer);
        const Phrase found = phrase("%s %ld/%ld %ld/%ld", rate_name(comparison.main_rate), errors.word_errors,
                                    errors.words, errors.character_errors, errors.characters);
        cr_expect_str_eq(found.chars, CASES[i].expected, "%s gives %s", CASES[i].reference, found.chars);
        comparison_free(&comparison);
    }
}
