/* Samples in: made finite, checked for clipping, freed of DC, and copied down to 4 kHz. */

#define FULL_SCALE 0.985f
#define LOUDEST_SAMPLE 65536.0f /* keeps every power finite */
#define FAINTEST_SAMPLE 1e-9f   /* and normal */

/* Lay the block's hops into the newest columns, count their clipped samples, and return the sum. */
static float lay_out(vse_core *core, const float *samples, int lane) {
    row *wide = core->signal.wide;
    int column = NEWEST + lane;
    vec sum = {0}, peak = {0};
    for (int n = 0; n < VSE_HOP; n++) {
        vec x = {0};
        UNROLL for (int i = 0; i < LANES; i++) x[i] = samples[(lane + i) * VSE_HOP + n];
        x = keep(vabs(x) < LOUDEST_SAMPLE, x); /* false for NaN too */
        store(&wide[n][column], x);
        sum += x;
        peak = vmax(peak, vabs(x));
    }
    /* A flat top below full scale is clipping too: a recording turned down afterwards. */
    vec rail = vmin(peak, splat(FULL_SCALE));
    mask count = {0};
    for (int n = 0; n < VSE_HOP; n++)
        count -= vabs(load(&wide[n][column])) >= rail;
    mask clipped = (peak >= FULL_SCALE) | ((count >= 3) & (peak > 0.1f));
    store(&core->signal.clipped[column], __builtin_convertvector(count & clipped, vec) / VSE_HOP);
    return lane_sum(sum);
}

/* The offset glides through the block, since a step would be heard in every band. */
static void remove_dc(vse_core *core, float mean) {
    float from = core->blocks ? core->dc : mean;
    core->dc = from + 0.25f * (mean - from);
    if (fabsf(core->dc) < FAINTEST_SAMPLE)
        core->dc = 0;
    float slope = (core->dc - from) / (VSE_BLOCK * VSE_HOP);
    for (int lane = 0; lane < VSE_BLOCK; lane += LANES) {
        vec dc = {0};
        for (int i = 0; i < LANES; i++)
            dc[i] = from + slope * ((lane + i) * VSE_HOP);
        for (int n = 0; n < VSE_HOP; n++) {
            float *at = &core->signal.wide[n][NEWEST + lane];
            vec x = load(at) - (dc + slope * n);
            store(at, keep(vabs(x) > FAINTEST_SAMPLE, x));
        }
    }
}

static void decimate(vse_core *core, int lane) {
    enum { TAPS = 2 * LOWPASS_HALF + 1, AT_ONCE = 8 };
    vec x[VSE_HOP + TAPS - 1];
    read_wide(core, NEWEST + lane, 1 - TAPS, VSE_HOP + TAPS - 1, x);
    for (int m = 0; m < LOW_HOP; m += AT_ONCE) {
        vec sums[AT_ONCE] = {0};
        for (int k = 0; k < TAPS; k++)
            UNROLL for (int j = 0; j < AT_ONCE; j++) {
                sums[j] += core->tables.lowpass[k] * x[(m + j) * DECIMATION + k];
            }
        UNROLL for (int j = 0; j < AT_ONCE; j++) {
            store(&core->signal.low[m + j][NEWEST + lane], sums[j]);
        }
    }
}

/* Only the first `count` samples are real: the stream's last block is padded. */
static void take_block(vse_core *core, const float *samples, size_t count) {
    advance_rows(&core->signal, sizeof core->signal);
    float sum = 0;
    for (int lane = 0; lane < VSE_BLOCK; lane += LANES)
        sum += lay_out(core, samples, lane);
    remove_dc(core, count ? sum / count : 0);
    for (size_t n = count; n < VSE_BLOCK * VSE_HOP; n++)
        core->signal.wide[n % VSE_HOP][NEWEST + n / VSE_HOP] = 0;
    for (int lane = 0; lane < VSE_BLOCK; lane += LANES)
        decimate(core, lane);
}
