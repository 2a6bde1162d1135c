/* Muon's step on the CPU, and how its matrices are shared among ranks. */
#include "base/alloc.h"
#include "kernels/cpu/cpu.h"
#include "src/selftest/cases.h"
#include "tests/support/muon_checks.h"

#include <criterion/criterion.h>
#include <stdlib.h>

Test(muon_step, follows_the_formula) {
    expect_muon_follows_its_formula(cpu_open(2, cpu_best_level()), 1e-4);
}

Test(muon_step, follows_it_with_factors_in_bf16) {
    Device *device = cpu_open(2, cpu_best_level());
    cpu_set_precision(device, PRECISION_BF16);
    expect_muon_follows_its_formula(device, 0.1);
}

Test(muon_step, a_gradient_that_is_not_finite_changes_nothing) {
    expect_muon_skips_a_bad_gradient(cpu_open(2, cpu_best_level()));
}

static Model *declared_model(const char *overrides, Device *device) {
    Settings settings;
    case_settings(&(Case){.settings = overrides}, device, &settings);
    return model_create(&settings.model, device);
}

/* In its owner's part of the exchange, and after the matrix before it. */
static void expect_sound_round(Round round, int64_t ranks) {
    for (int64_t i = 0, end = 0; i < round.count; i++) {
        const Matrix *matrix = &round.matrices[i];
        cr_assert(matrix->owner < ranks &&
                  matrix->sent_first >= max64(end, matrix->owner * round.share_length));
        end = matrix->sent_first + matrix_length(matrix);
        cr_assert_leq(end, (matrix->owner + 1) * round.share_length);
    }
}

Test(muon_step, every_matrix_that_learns_has_one_owner_with_any_number_of_ranks) {
    static const struct {
        const char *overrides;
        int64_t matrices;
    } MODELS[] = {{"", 12 * 6 + 1 + 6},
                  {"model.feature_grad_mult=0", 12 * 6 + 1},
                  {"model.encoder_layers=48 model.encoder_embed_dim=1920 model.encoder_ffn_embed_dim=7680",
                   48 * 6 + 1 + 6},
                  {"model.encoder_layers=1 model.encoder_ffn_embed_dim=5 model.conv_dim=777", 6 + 1 + 6}};
    Device *device = cpu_open(1, cpu_best_level());
    for (int64_t m = 0; m < COUNT_OF(MODELS); m++) {
        Model *model = declared_model(MODELS[m].overrides, device);
        for (int64_t ranks = 1; ranks <= 100; ranks++) {
            MatrixShares shares = share_matrices(&model->parameters, ranks);
            int64_t dealt = 0;
            for (int64_t i = 0; i < shares.round_count; dealt += shares.rounds[i++].count) {
                cr_assert_eq(shares.rounds[i].matrices, shares.matrices + dealt);
                expect_sound_round(shares.rounds[i], ranks);
            }
            cr_assert_eq(dealt, MODELS[m].matrices);
            for (int64_t rank = 1; rank < ranks; rank++) /* memory is planned for the first */
                cr_assert_leq(owned_length(&shares, rank), owned_length(&shares, 0));
            matrix_shares_free(&shares);
        }
        model_destroy(model);
    }
    device_close(device);
}

Test(muon_step, up_to_eight_ranks_share_base_evenly) {
    Device *device = cpu_open(1, cpu_best_level());
    Model *model = declared_model("", device);
    for (int64_t ranks = 1, whole = 0; ranks <= 8; ranks++) {
        MatrixShares shares = share_matrices(&model->parameters, ranks);
        whole = ranks == 1 ? owned_length(&shares, 0) : whole;
        cr_expect_lt(owned_length(&shares, 0), 1.15 * whole / ranks, "%d ranks", (int)ranks);
        matrix_shares_free(&shares);
    }
    model_destroy(model);
    device_close(device);
}
