/* Peak slope: how the largest wavelet responses in 40 ms fall from low bands to high. */

/* Each band's largest response within each AHEAD hop, as a log power. */
static void find_peaks(vse_core *core, int lane) {
    enum { WIDE_REACH = 16, LOW_REACH = PEAK_TAPS / 2, AT_ONCE = 5 };
    vec wide[VSE_HOP + 2 * WIDE_REACH], low[LOW_HOP + 2 * LOW_REACH];
    read_wide(core, AHEAD + lane, -WIDE_REACH, VSE_HOP + 2 * WIDE_REACH, wide);
    read_low(core, AHEAD + lane, -LOW_REACH, LOW_HOP + 2 * LOW_REACH, low);
    /* Unrolled with these as constants, the inner loop needs no address arithmetic. */
    UNROLL for (int band = 0; band < PEAK_BANDS; band++) {
        const struct wavelet *w = &core->tables.wavelets[band];
        const int stride = wavelet_stride(band), hop = wavelet_is_low(band) ? LOW_HOP : VSE_HOP;
        const vec *x = wavelet_is_low(band) ? low + LOW_REACH : wide + WIDE_REACH;
        vec peak = {0};
        for (int n = 0; n < hop; n += AT_ONCE * stride) {
            vec sums[AT_ONCE] = {0};
            for (int k = 0; k < w->count; k++) {
                const vec *at = x + n + w->offsets[k];
                UNROLL for (int j = 0; j < AT_ONCE; j++) sums[j] += w->taps[k] * at[j * stride];
            }
            vec largest = vabs(sums[0]);
            UNROLL for (int j = 1; j < AT_ONCE; j++) largest = vmax(largest, vabs(sums[j]));
            peak = vmax(peak, largest);
        }
        store(&core->history.peaks[band][AHEAD + lane], vlog(peak * peak + TINY));
    }
}

static vec peak_slope(const vse_core *core, int lane) {
    vec slope = {0};
    for (int band = 0; band < PEAK_BANDS; band++) {
        const float *hops = &core->history.peaks[band][READY + lane];
        vec peak = vmax(vmax(load(hops - 2), load(hops - 1)), vmax(load(hops), load(hops + 1)));
        slope += (3 - wavelet_octave(band)) / 28.0f * peak;
    }
    /* Evaluating the low bands only now and then misses a little of their peaks. */
    const float thinning_bias = 0.007f;
    return slope * (0.5f / (float)M_LN10) - thinning_bias;
}
