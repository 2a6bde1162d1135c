/* --from-fairseq reads YAML, overrides and references as Hydra does. The values are those of Hydra 1.3. */
#include "base/numbers.h"
#include "base/text.h"
#include "tests/support/programs.h"

TestSuite(hydra, .init = enter_workspace, .fini = leave_workspace);

#define OPEN "?\?\?"

/* A case goes on in the group `model`. */
#define RECIPE                                                                      \
    "root: /corpus\nlow: &low {mask_prob: 0.1, dropout: 0.1}\n"                     \
    "high: &high {mask_prob: 0.9, layerdrop: 0.3}\n"                                \
    "task: {_name: audio_finetuning, data: /d}\n"                                   \
    "optimization: {max_update: 100, lr: [5e-5]}\nlr_scheduler: polynomial_decay\n" \
    "model:\n  _name: wav2vec_ctc\n  apply_mask: true\n"

typedef struct {
    const char *yaml, *overrides, *printed;
} Case;

static void expect_cases(const Case *cases, int64_t count, int status) {
    for (const Case *one = cases; one < cases + count; one++) {
        write_file("recipe.yaml", phrase(RECIPE "%s\n", one->yaml).chars);
        const Outcome outcome = shell("w2v-train --from-fairseq recipe.yaml %s", one->overrides);
        cr_expect(outcome.status == status && strstr(status ? outcome.err : outcome.out, one->printed),
                  "%s | %s: expected %d and \"%s\", not %d and\n%s", one->yaml, one->overrides, status,
                  one->printed, outcome.status, last_output());
    }
}

#define expect_read(...) expect_cases((Case[]){__VA_ARGS__}, COUNT_OF(((Case[]){__VA_ARGS__})), 0)
#define expect_refused(...) expect_cases((Case[]){__VA_ARGS__}, COUNT_OF(((Case[]){__VA_ARGS__})), 2)

Test(hydra, scalars_are_those_of_yaml_1_1) {
    expect_read({"  mask_length: 010", "", "\nmask_length = 8\n"},
                {"  mask_length: '010'", "", "\nmask_length = 10\n"},
                {"  mask_length: !!str 010", "", "\nmask_length = 10\n"},
                {"  mask_length: 0x1_0", "", "\nmask_length = 16\n"},
                {"  mask_length: 0b11", "", "\nmask_length = 3\n"},
                {"  mask_length: 1:30", "", "\nmask_length = 90\n"},
                {"  dropout: 1_0e-2", "", "\ndropout = 0.1\n"},
                {"dataset: {valid_subset: 'null'}", "", "/d/null.tsv\n"},
                {"dataset: {valid_subset: nUll}", "", "/d/nUll.tsv\n"},
                {"dataset: {valid_subset: off}", "", "/d/False.tsv\n"},
                {"dataset: {valid_subset: 1.50}", "", "/d/1.5.tsv\n"},
                {"dataset: {valid_subset: dev clean}", "", "/d/dev clean.tsv\n"},
                {"dataset: {valid_subset: /other/dev}", "", "valid = /other/dev.tsv\n"},
                {"  dropout: " OPEN, "", "fill in:\n;   model.dropout\n"},
                {"dataset:\n  max_tokens: " OPEN, "", ";   data.batch_seconds"});
    expect_refused({"  dropout: 0.1\n  dropout: 0.2", "", "recipe.yaml: line 11: dropout is given twice"},
                   {"---\nmodel: {dropout: 0.2}", "", "more than one document"},
                   {"  dropout: !!python/name:x 1", "", "line 10: the tag"},
                   {"  w2v_path: \"a\\0b\"", "", "zero byte"},
                   {"model.dropout: 0.2", "", "model.dropout must be nested"});
}

Test(hydra, a_value_takes_the_type_of_its_option) {
    expect_read({"  mask_prob: 0.3", "model.apply_mask=2", "\nmask_prob = 0.3\n"},
                {"  mask_prob: 0.3", "model.apply_mask=Y", "\nmask_prob = 0.3\n"},
                {"  mask_prob: 0.3", "\"model.apply_mask='0'\"", "\nmask_prob = 0\n"},
                {"  dropout: ' 0.25 '", "", "\ndropout = 0.25\n"});
    expect_refused({"", "model.apply_mask=maybe", "model.apply_mask must be true or false, not \"maybe\""},
                   {"", "model.apply_mask=null", "model.apply_mask must be true or false, not \"null\""},
                   {"  mask_length: 2.0", "", "model.mask_length must be a whole number"},
                   {"  mask_length: 99999999999999999999", "", "model.mask_length must be a whole number"},
                   {"  dropout: true", "", "model.dropout must be a number"},
                   {"  dropout: {a: 1}", "", "model.dropout must be a number"},
                   {"", "optimization.max_update=auto", "max_update must be a whole number"},
                   {"", "optimization.lr=0.1", "optimization.lr must be a list of numbers"},
                   {"", "optimization.lr=[0.1,0.2]", "optimization.lr has a value for each epoch"});
}

Test(hydra, own_keys_win_over_merged_ones_and_earlier_over_later) {
    expect_read(
        {"  mask_prob: 0.65\n  <<: *low", "", "\nmask_prob = 0.65\n"},
        {"  <<: [*high, *low]", "", "\nmask_prob = 0.9\n"}, {"  <<: [*high, *low]", "", "\ndropout = 0.1\n"},
        {"  <<: {<<: *low, dropout: 0.2}", "", "\ndropout = 0.2\n"},
        {"  <<: *low", "low.dropout=0.5", "\ndropout = 0.1\n"}, {"  '<<': *low", "", "\nmask_prob = 0.5\n"});
    expect_refused({"  <<: 1", "", "line 10: << takes"}, {"  <<: *none", "", "*none has no anchor"},
                   {"  <<: *low\n  <<: *high", "", "<< is given twice"},
                   {"  a: &low 1", "", "&low is given twice"});
}

Test(hydra, references_are_followed_after_the_overrides) {
    expect_read(
        {"", "'task.data=${root}/m' root=/new", "train = /new/m/train.tsv\n"},
        {"  dropout: ${.final_dropout}\n  final_dropout: ${..high.layerdrop}", "", "\ndropout = 0.3\n"},
        {"  dropout: ${${which}.mask_prob}\nwhich: high", "", "\ndropout = 0.9\n"},
        {"dataset: ${a}\na: {valid_subset: '${.b}', b: dev}", "", "/d/dev.tsv\n"},
        {"  dropout: ${a.dropout}\na: ${low}", "", "\ndropout = 0.1\n"},
        {"  dropout: 0\ncheckpoint:\n  save_dir: /${model.dropout}_${optimization.lr}_${optimization.lr[0]}",
         "", "dir = /0.0_[5e-05]_5e-05\n"},
        {"", "'optimization.lr=[${low.dropout}]'", "\nlr = 0.1\n"},
        {"a: " OPEN, "'task.data=${a}/m'", ";   data.train"},
        {"common:\n  log_file: ${env:USER}\nhydra:\n  a: ${hydra.a}", "", "common.log_file = ${env:USER}"});
    expect_refused(
        {"", "'task.data=/${oc.env:HOME}'", "task.data: ${oc.env:HOME} calls a resolver"},
        {"", "'task.data=${nowhere}'", "task.data: it refers to ${nowhere}, which the recipe does not set"},
        {"", "'task.data=${optimization.lr[0}'", "does not set"},
        {"", "'task.data=${...root}'", "does not set"},
        {"  dropout: ${a}\na: ${model.dropout}", "", "model.dropout: its references go round"},
        {"  w2v_path: /${root", "", "is not closed"}, {"  w2v_path: /${low}", "", "cannot be part of a text"},
        {"  w2v_path: /\\${root}", "", "a backslash"});
}

Test(hydra, overrides_have_their_own_grammar) {
    expect_read({"", "\"dataset.valid_subset='a,b'\"", "valid = /d/a.tsv, /d/b.tsv\n"},
                {"", "'dataset.valid_subset=a\\,b'", "valid = /d/a.tsv, /d/b.tsv\n"},
                {"", "'task.data=\"/a\\\"b\\c\"'", "\"/a\"\"b\\c/train.tsv\"\n"},
                {"", "'task.data= /a b\\  '", "train = /a b /train.tsv\n"},
                {"", "dataset.valid_subset=off", "/d/off.tsv\n"},
                {"", "+model.mask_length=010", "\nmask_length = 10\n"},
                {"", "++model.mask_length=1_0 ++model.mask_length=7", "\nmask_length = 7\n"},
                {"  dropout: 0.3", "'~model.dropout'", "\ndropout = 0\n"},
                {"  dropout: 0.3", "'~model.dropout=0.3'", "\ndropout = 0\n"},
                {"  dropout: 0.3", "'+model={mask_length: 3, final_dropout: .5}'", "\ndropout = 0.3\n"},
                {"", "'+model={mask_length: 3, final_dropout: .5}'", "\nfinal_dropout = 0.5\n"},
                {"", "optimization.lr.0=1e-3 hydra/launcher=slurm hydra.run.dir=.", "\nlr = 0.001\n"});
    expect_refused(
        {"", "dataset.valid_subset=a,b", "dataset.valid_subset=a,b: a comma outside quotes asks for a sweep"},
        {"", "'model.dropout=choice(0,1)'", "put the value in quotes"},
        {"", "\"task.data='/a\"", "quote is not closed"}, {"", "'optimization.lr=[1'", "ends too soon"},
        {"", "+task.data=/e", "++task.data"}, {"", "'~task.labels'", "does not set task.labels"},
        {"", "'~task.data=/e'", "the recipe has /d"}, {"", "task.data", "expected group.key=value"},
        {"", "run.dir=x", "no group run"}, {"", "optimization.lr.1=1", "no item 1"},
        {"", "lr_scheduler.power=2", "lr_scheduler is a single value"});
}

Test(hydra, options_in_other_files_are_not_left_out) {
    must_run("mkdir run_config");
    expect_read({"defaults: [_self_, {bpe: null}, {override hydra/launcher: slurm}]", "", "\nlr = 5e-05\n"},
                {"defaults: [base]", "'~defaults'", "\nlr = 5e-05\n"});
    expect_refused({"defaults: [base, _self_]", "", "recipe.yaml: defaults names another file, base"},
                   {"defaults: [{model: large}]", "", "another file, model: large"},
                   {"", "model=large", "names another file"}, {"", "+run_config=slurm", "names another file"},
                   {"", "model/wav2vec2=large", "names another file"});
}

Test(hydra, a_small_recipe_cannot_take_much_time_or_memory) {
    static const char *const GROWTH[][2] = {
        {"echo 'a0: &a0 x'; for i in {1..40}; do echo \"a$i: &a$i [*a$((i-1)), *a$((i-1))]\"; done",
         "too many"},
        {"echo 'a0: \"\"'; for i in {1..30}; do echo \"a$i: \\${a$((i-1))}\\${a$((i-1))}\"; done",
         "too many"},
        {"printf 'a: '; printf '[%.0s' {1..60000}", "nested too deeply"},
        {"yes '# a comment' | head -n 9000", "the limit of 65,536 bytes"}};
    for (int64_t i = 0; i < COUNT_OF(GROWTH); i++) {
        write_file("recipe.yaml", RECIPE);
        expect_status(
            2, "{ %s; } >>recipe.yaml; timeout 10 w2v-train --from-fairseq recipe.yaml 'task.data=${a30}'",
            GROWTH[i][0]);
        expect_printed_once(GROWTH[i][1]);
    }
}
