/* Transcripts of any script, of phones and of pieces, through w2v-train and back out of its checkpoints. */
#include "base/random.h"
#include "src/recognition/greedy.h"
#include "src/spelling/tokenizing.h"
#include "src/spelling/writing.h"
#include "src/store/pretrained.h"
#include "tests/support/programs.h"

#include <math.h>
#include <stdlib.h>

#define TRAIN "w2v-train ctc.ini "
#define DRY_RUN "w2v-train --dry-run --json ctc.ini "
#define ADAPT "w2v-train adapt.ini run.dir=adapted run.init=run "

enum { CLIPS = 8 };

static void start(void) {
    enter_workspace();
    write_file("adapt.ini", "[run]\ndir = run\ndevice = cpu\nthreads = 1\n"
                            "[data]\ntrain = all.tsv\nvalid = all.tsv\nbatch_seconds = 2\nmax_seconds = "
                            "2\nbatches_per_update = 1\n"
                            "[objective]\ntype = ctc\nmask_prob = 0\n[optimizer]\nmax_update = 1\n");
    must_run(
        "{ cat adapt.ini; printf '[model]\\nconv_dim = 8\\nencoder_layers = 1\\nencoder_embed_dim = 16\\n"
        "encoder_ffn_embed_dim = 16\\nencoder_attention_heads = 2\\nconv_pos = 8\\nconv_pos_groups = 2\\n'; "
        "} >ctc.ini &&"
        "for i in {0..7}; do cp audio/22.wav $i.wav; done");
}

TestSuite(writing_systems, .init = start, .fini = leave_workspace);

static void write_table(const char *const texts[CLIPS]) {
    Text table = {0};
    text_append(&table, "path\ttext\n");
    for (int i = 0; i < CLIPS; i++)
        text_append(&table, "%d.wav\t%s\n", i, texts[i]);
    write_file("all.tsv", table.chars);
    free(table.chars);
}

static void label_all(const char *text) {
    write_table((const char *[CLIPS]){text, text, text, text, text, text, text, text});
}

static void expect_tokens(const char *run, const char *tokens) {
    must_run("sed -nE 's/^ *\"(.*)\": ([0-9]+),?$/\\2 \\1/p' %s/checkpoints/last/vocab.json | sort -n | tail "
             "-n +5 |"
             "cut -d' ' -f2 | paste -sd' '",
             run);
    cr_expect_str_eq(last_output(), phrase("%s\n", tokens).chars, "%s", last_output());
}

/* ---- There and back ---- */

/* Parts of words, which may follow each other in any order. Each is what Unicode's NFC leaves as it is. */
static const char *const SCRIPTS[] = {
    "stra ße ĳ ŉ ſ l·l d'o ǆ",     /* Latin */
    "ph ở ng ữ ẹ́ ọ̀ ṣ",             /* Vietnamese and Yoruba */
    "ʻō le oʻ gʼ ǃa ǀo",           /* letters that look like marks */
    "pʰ aː tʲ ˈk ʷ ə̃ t͡ʃ ˥˩ ⁿd ˤ",  /* IPA */
    "δρό μος σ ΐ ᾳ ῆς",            /* Greek */
    "ї м'я ё й ґ ӏ",               /* Cyrillic */
    "և ու եր ևս",                  /* Armenian */
    "ქა რთ ულ ი ჼ",                /* Georgian */
    "שָׁ לוֹ ם ג׳ צה״ל ײַ",            /* Hebrew */
    "می\u200cر و م ة ﻻ بِ ـ",       /* Arabic and Persian */
    "ދި ވެ ހި",                       /* Thaana */
    "क्\u200dष क\u093c हि न्दी ऽ ॐ", /* Devanagari */
    "বাং লা র\u200d্যা ৎ কো",       /* Bengali */
    "த மி ழ் கொ ஃ",                 /* Tamil */
    "അ വന്\u200d ൻ ള",              /* Malayalam */
    "ශ්\u200dරී ලං කා කෝ",           /* Sinhala */
    "น้ำ ทำ เก ๆ ฯ ที่",              /* Thai */
    "ຄຳ ໜ ໝ ລາ ວ",                 /* Lao */
    "ខ្មែ រ ៗ ញុំ",                   /* Khmer */
    "မြ န် မာ ၏ ဦ",                 /* Burmese */
    "བོད་ ཡིག་ སྐ ད",                 /* Tibetan */
    "ᠮᠣ ᠩ ᠭ\u180bᠣ ᠷ\u180eᠠ",      /* Mongolian */
    "ዛ ሬ ጥ ሩ ፩",                   /* Ethiopic */
    "한 국 어 ㅋ ㄱ",              /* Hangul */
    "今 天 〇 𠮷 々 ａ python",    /* Han, with Latin */
    "が っ ー ｶ ﾞ ヿ",             /* kana */
    "Ꮳ Ꮃ Ꭹ ꭰ",             /* Cherokee */
    "ᐃ ᓄ ᒃ ᑎ",                     /* Inuktitut */
    "ⵜ ⴰ ⵎ ⵯ",                     /* Tifinagh */
    "ߒ ߞߏ߫ ߴ ߊ",                    /* N'Ko */
    "𞤢 𞤣𞥄 𞤤 𞥋",     /* Adlam */
};

static char *random_text(const char *script, RandomStream stream) {
    enum { PARTS = 6, MOST_PARTS = 16 };
    Span parts[MOST_PARTS];
    int64_t count = 0;
    while (*script)
        parts[count++] = take_word(&script);
    Text text = {0};
    for (int64_t i = 0; i < PARTS; i++) {
        const Span part = parts[random_below(stream, 2 * i, count)];
        text_put(&text, part.start, part.size);
        if (random_below(stream, 2 * i + 1, 3) == 0)
            put_break(&text);
    }
    return finish_words(&text);
}

/* What a recogniser that is sure of the transcript's labels writes. */
static char *decoded_labels(const Alphabet *alphabet, const char *transcript) {
    const Vocabulary *vocabulary = alphabet->vocabulary;
    char *written = write_in_alphabet(alphabet, transcript, AS_TRANSCRIPT, NULL);
    TokenIds ids = {0};
    cr_expect(tokenize(alphabet, written, &ids, NULL, 0), "%s", transcript);
    float *logits = NEW(float, 2 * ids.count * vocabulary->tokens.count); /* a frame of zeros is a blank */
    for (int64_t i = 0; i < ids.count; i++)
        logits[2 * i * vocabulary->tokens.count + ids.items[i]] = 1;
    Decoding decoding = {0};
    decode_logits(&decoding, vocabulary, logits, 2 * ids.count);
    free(logits);
    free(ids.items);
    free(written);
    return finish_decoding(&decoding, vocabulary);
}

static void expect_texts_back(int64_t script, const char *tokens) {
    char *texts[CLIPS];
    for (int i = 0; i < CLIPS; i++)
        texts[i] = random_text(SCRIPTS[script], random_stream(random_key(1, script, 0), RANDOM_TEST_DATA, i));
    write_table((const char *const *)texts);
    must_run("rm -rf run && " TRAIN "objective.tokens=%s", tokens);
    expect_not_printed("removed");
    expect_printed_once("8 used, 0 skipped");
    Pretrained model;
    Error error;
    cr_assert(pretrained_open("run", &model, &error), "%s", error.message);
    Alphabet alphabet = alphabet_of(&model.vocabulary);
    for (int i = 0; i < CLIPS; i++) {
        char *back = decoded_labels(&alphabet, texts[i]);
        cr_expect_str_eq(back, texts[i], "%s: \"%s\" comes back as \"%s\"", tokens, texts[i], back);
        free(back);
        free(texts[i]);
    }
    alphabet_free(&alphabet);
    pretrained_close(&model);
}

Test(writing_systems, random_texts_come_back_through_labels_a_vocabulary_and_decoding) {
    enum { IPA = 3 };
    for (int64_t script = 0; script < COUNT_OF(SCRIPTS); script++)
        expect_texts_back(script, "auto");
    expect_texts_back(IPA, "phones");
}

/* ---- The rule ---- */

Test(writing_systems, the_dry_run_shows_each_change_with_its_count_and_an_example) {
    label_all("Ta:ma [noise] l’a");
    must_run(DRY_RUN);
    expect_printed_once("spelling capitals lowered: 8; tags removed: 8; marks that part words: 8; written in "
                        "another form: 8");
    expect_printed_once("8  \":\" (U+003A), as in \"Ta:ma [noise] l’a\" of /");
    expect_printed_once("{\"change\": \"form\", \"from\": \"’\", \"to\": \"'\", \"count\": 8, \"example\": ");
    expect_printed_once("\"alphabet\": {\"'\": 8, \"a\": 24, \"l\": 8, \"m\": 8, \"t\": 8}");
    expect_status(2, DRY_RUN "'data.keep=|'");
    expect_printed_once("data.keep must be");
}

Test(writing_systems, the_rule_travels_with_the_model) {
    label_all("Ta: ?a, Sa");
    must_run("ranks 2 " TRAIN "'data.keep=:?S' && w2v-eval convert run --out copy");
    expect_tokens("run", "| : ? S a t");
    must_run("w2v-eval transcribe copy --data all.tsv --json");
    expect_printed("\"reference\": \"ta: ?a Sa\"");
    must_run("w2v-eval lm copy --text all.tsv --out words.arpa && grep -F '\tta: ?a Sa' words.arpa");
    must_run(ADAPT);
    expect_printed_once("own head, which is kept\nspelling keeps :?S;");
    must_run("rm -r run && " TRAIN "data.verbatim=true && w2v-eval transcribe run --data all.tsv --json");
    expect_printed("\"reference\": \"Ta: ?a, Sa\"");
}

/* Older versions taught such a spelling. */
Test(writing_systems, a_head_that_lacks_a_letter_resumes_in_its_own_spelling_and_grows_in_a_new_run) {
    label_all("οδόσ strasse");
    must_run(TRAIN "optimizer.max_update=2 run.dir=whole && " TRAIN
                   "optimizer.max_update=2 run.stop_after=1");
    label_all("οδός straße");
    must_run(TRAIN "optimizer.max_update=2");
    expect_printed_once("resume   after update 1");
    expect_printed_once("taught \"ß\" (U+00DF) 8 times as \"ss\", \"ς\" (U+03C2) 8 times as \"σ\"");
    expect_same_weights("run", "whole");
    must_run("w2v-eval transcribe run --data all.tsv");
    expect_printed_once("it is no error that it writes \"ß\"");
    must_run(ADAPT);
    expect_printed_once("so it grows by them");
    expect_tokens("adapted", "| a e r s t δ ο σ ό ß ς");
}

/* ---- Phones and pieces ---- */

#define PHONES "g U d m O: n I N"

Test(writing_systems, phones_are_known_by_the_setting_the_labels_name_or_the_dictionary) {
    label_all(PHONES);
    must_run(
        "{ echo .; printf '%%s.wav\\t16960\\n' {0..7}; } >f.tsv && tail -n +2 all.tsv | cut -f2 >f.phn &&"
        "sed 's/.*/good/' f.phn >f.wrd && printf '%%s 1\\n' I N O: U d g m n >dict");
    static const char *const WAYS[] = {"objective.tokens=phones", "objective.vocabulary=dict",
                                       "data.train=f.tsv data.valid=f.tsv data.label_column=phn",
                                       "data.train=f.tsv data.valid=f.tsv objective.tokens=phones"};
    for (int64_t i = 0; i < COUNT_OF(WAYS); i++) {
        must_run("rm -rf run && " TRAIN "%s", WAYS[i]);
        expect_printed_once("labels   64,");
        expect_tokens("run", "I N O: U d g m n");
    }
    must_run("w2v-eval transcribe run --data f.tsv --json");
    expect_printed("\"reference\": \"" PHONES "\"");
    must_run(ADAPT);
    expect_printed_once("own head, which is kept");
    must_run("rm -r adapted && " ADAPT "data.train=f.tsv data.valid=f.tsv");
    expect_printed_once("writes phones, and the transcripts are taken as words");
}

Test(writing_systems, phones_are_known_by_their_look_and_short_words_are_not_taken_for_them) {
    label_all("DH AH0 K W IH1 K B R AW1 N F AA1 K S JH AH1 M P S");
    must_run(DRY_RUN);
    expect_printed_once("from the transcripts' phones");
    must_run("tr A-Z a-z <all.tsv >lower.tsv && w2v-eval compare lower.tsv --data all.tsv");
    expect_printed_once("WER 100.00%");
    must_run(DRY_RUN "objective.tokens=letters");
    expect_printed_once("from the transcripts' characters");
    label_all("a b c d e f g h i j k l m n o p yellow");
    must_run(DRY_RUN);
    expect_printed_once("from the transcripts' characters");
}

Test(writing_systems, a_recogniser_of_fairseq_that_learnt_phones_writes_them_apart) {
    must_run("LC_ALL=C sed s/ltr/phn/ '" SOURCE_DIR "/tests/data/models/fairseq/ctc-args.pt' >phones.pt &&"
             "printf '%%s 1\\n' sh iy hh ae >dict.phn.txt");
    Pretrained model;
    Error error;
    cr_assert(pretrained_open("phones.pt", &model, &error), "%s", error.message);
    char *text = spell_tokens(&model.vocabulary, (int32_t[]){4, 5, 6, 7}, 4);
    cr_expect_str_eq(text, "sh iy hh ae");
    free(text);
    pretrained_close(&model);
}

Test(writing_systems, a_published_head_with_no_word_boundary_is_known_as_one_of_phones) {
    label_all("s S a");
    must_run("cp -r '" SOURCE_DIR "/tests/data/models/transformers5/ctc' run");
    static const char *const EDITS[] = {"s/\"|\"/\"s\"/; s/\"B\"/\"S\"/; s/\"A\"/\"a\"/", "s/\"C\"/\"tS\"/"};
    for (int i = 0; i < 2; i++) { /* by the references, and then by a token of two letters */
        must_run("sed -i '%s' run/vocab.json && w2v-eval transcribe run --data %s", EDITS[i],
                 i ? "0.wav" : "all.tsv");
        expect_printed("S s S s S");
        must_run("rm -rf adapted && " ADAPT);
        expect_printed_once("own head, which is kept");
    }
}

Test(writing_systems, pieces_come_from_the_transcripts_or_from_a_vocabulary) {
    label_all("▁good ▁mor ning");
    must_run(TRAIN);
    expect_printed_once("labels   24,");
    expect_printed("said   \"good morning\"");
    expect_tokens("run", "ning ▁good ▁mor");
    label_all("Good morning!");
    must_run(ADAPT);
    expect_printed_once("labels   24, 2.8 a second; 7 tokens in the model's own head");
    write_file("pieces.vocab", "<unk>\t0\n▁go\t-1.5\nod\t-2.25\n▁morning\t-3\n");
    must_run(DRY_RUN "run.dir=new objective.vocabulary=pieces.vocab");
    expect_printed_once("labels   24,");
}

/* ---- Scripts without spaces ---- */

Test(writing_systems, without_spaces_the_cer_comes_first_and_chooses_the_best) {
    label_all("明天见，用 python 写");
    must_run(TRAIN "optimizer.max_update=2 run.stop_after=1 && " TRAIN "optimizer.max_update=2");
    expect_printed_once("| CER ");
    expect_not_printed("starts again");
    expect_not_printed("error_rate");
    must_run("w2v-eval run | grep -oE '^[CW]ER' | paste -s && w2v-eval transcribe run --data all.tsv --json");
    expect_printed_once("CER\tWER\n");
    expect_printed_once("of 88 characters), WER ");
    cr_expect_eq(printed_number("words"), 48);
    cr_expect_float_eq(printed_number("cer"), metric("run", "valid", 2, "cer"), 1e-6);
    must_run("grep -oE 'valid_[cw]er' run/checkpoints/last/state.json | paste -s");
    expect_printed_once("valid_cer\tvalid_wer"); /* the order in which they decide */
    must_run(TRAIN "run.dir=by-hand objective.error_rate=wer");
    expect_printed_once("| WER ");
}

Test(writing_systems, a_language_model_has_words_only_if_the_transcripts_had_spaces) {
    static const char *const CASES[][2] = {{"ฉัน ทำ งาน ที่ บ้าน", "8 1-grams"}, {"ฉันทำงานที่บ้าน", "14 1-grams"}};
    for (int64_t i = 0; i < COUNT_OF(CASES); i++) {
        label_all(CASES[i][0]);
        must_run("rm -rf run && " TRAIN "&& w2v-eval lm run --text all.tsv --out %d.arpa", (int)i);
        expect_printed_once(CASES[i][1]);
        must_run("w2v-eval transcribe run --data all.tsv --lm %d.arpa --beam 2 --json", (int)i);
        cr_expect_eq(printed_number("unknown_words"), 0);
    }
    expect_status(2, "w2v-eval transcribe run --data all.tsv --lm 0.arpa");
    expect_printed_once("takes each token for a word");
}
