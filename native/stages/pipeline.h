/* The stages in order. Define LANES and PIPELINE, then include this once. */

#include "../state.h"
#include "../vector.h"

/* Later stages use earlier ones. */
/* clang-format off */
#include "window.h"
#include "intake.h"
#include "sleep.h"
#include "fft.h"
#include "peak_slope.h"
#include "inputs.h"
#include "network.h"
#include "harmonics.h"
#include "envelope.h"
#include "formants.h"
/* clang-format on */

#define VOICED_PROBABILITY 0.5f
#define SILENT_DB -130

static bool listen_to_block(vse_core *core, const float *samples, size_t count) {
    take_block(core, samples, count);
    bool awake = stays_awake(core);
    if (awake)
        find_inputs(core);
    core->blocks++;
    return awake;
}

static void measure_lanes(vse_core *core, const struct decision *decision, int lane,
                          bool every_frame, vse_frame *frames) {
    /* An unvoiced frame's window follows the network's best guess at a pitch. */
    vec f0 = {0};
    bool any_voiced = false;
    for (int i = 0; i < LANES; i++) {
        vse_frame *frame = &frames[i];
        frame->vad = decision->speech[i];
        frame->far = decision->far[i];
        frame->noisy = decision->noisy[i];
        frame->clipped = core->signal.clipped[READY + lane + i];
        f0[i] = LOWEST_PITCH_HZ * exp2f(decision->pitch_bin[i] / BINS_PER_OCTAVE);
        if (decision->voiced[i] > VOICED_PROBABILITY) {
            frame->f0 = f0[i] = refine_f0(core, lane + i, f0[i]);
            frame->h1_h2 = h1_h2(core, lane + i, f0[i]);
            any_voiced = true;
        }
    }
    if (!any_voiced && !every_frame)
        return;

    struct envelope envelope = measure_envelope(core, lane, f0);
    vec slope = peak_slope(core, lane), f1 = {0}, f2 = {0};
    if (any_voiced)
        find_formants(core, lane, &f1, &f2);
    for (int i = 0; i < LANES; i++) {
        vse_frame *frame = &frames[i];
        if (envelope.level_db[i] < SILENT_DB) {
            frame->f0 = frame->h1_h2 = NAN;
            continue;
        }
        frame->mcep0 = envelope.mcep0[i];
        frame->cog = envelope.cog[i];
        frame->level_db = envelope.level_db[i];
        frame->alpha_db = envelope.alpha_db[i];
        frame->peak_slope = slope[i];
        if (!isnan(frame->f0))
            frame->f1 = f1[i], frame->f2 = f2[i];
    }
}

static void measure_block(vse_core *core, bool every_frame, vse_frame frames[VSE_BLOCK]) {
    struct recall recall;
    advance_network(core, &recall);
    if (!core->was_awake) /* the READY frames were slept through */
        return;
    for (int lane = 0; lane < VSE_BLOCK; lane += LANES) {
        struct decision decision = decide(core, &recall, lane);
        measure_lanes(core, &decision, lane, every_frame, frames + lane);
    }
}

const struct pipeline PIPELINE = {listen_to_block, measure_block};
