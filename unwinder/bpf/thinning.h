// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Limiting stack walks to a number of frames a second, by making each stand for more.
#pragma once

#include "types.h"

#define WALK_WINDOW 100000000LL
// Starting and counting a walk costs about as much as this many frames.
#define WALK_OVERHEAD 4

static __always_inline u64 random_below(u64 limit) {
    return ((u64)bpf_get_prandom_u32() << 32 | bpf_get_prandom_u32()) % limit;
}

// relax raises the sampling rate after a window that had few walks.
static __always_inline void relax(struct thinning *thinning, nanoseconds_t now) {
    // Another CPU may have started a window since our clock was read.
    s64 age = now - thinning->window_start;
    if (age <= WALK_WINDOW)
        return;
    if (age > 10 * WALK_WINDOW)
        thinning->interval /= 16, thinning->run_left = 0;
    else if (thinning->window_frames * WALK_WINDOW < (u64)thinning->frames_per_window * age / 2)
        thinning->interval -= (thinning->interval + 3) / 4;
    thinning->window_start = now;
    thinning->window_frames = 0;
}

// one_of_a_run samples hits that all have the same weight. It picks one hit at random from each run of hits,
// and returns the run's length as its weight. Unlike with thin_out, the total is then exact, except when two
// CPUs hit at the same moment.
__noinline u64 one_of_a_run(struct thinning *thinning, nanoseconds_t now) {
    if (!thinning)
        return 0;
    relax(thinning, now);
    if (thinning->run_left <= 0) {
        u32 length = thinning->interval ?: 1;
        thinning->run = thinning->run_left = length;
        thinning->run_pick = bpf_get_prandom_u32() % length;
    }
    return --thinning->run_left == thinning->run_pick ? thinning->run : 0;
}

// thin_out keeps a hit with probability weight / interval, and returns the weight that the hit then
// represents, or 0. That is unbiased whatever the interval is, so CPUs may race here.
__noinline u64 thin_out(struct thinning *thinning, u64 weight, nanoseconds_t now) {
    if (!thinning)
        return 0;
    relax(thinning, now);
    u64 interval = thinning->interval;
    if (weight < interval) {
        if (random_below(interval) >= weight)
            return 0;
        weight = interval;
    }
    return weight;
}

// A thread's waiting is cut into strata, and each is sampled at one random point. That is unbiased whenever
// it stops, keeps the total right to within one stratum, and cannot fall into step with the program.
struct countdown {
    // The next point comes after `left` more nanoseconds of waiting, and its stratum ends `rest` after that.
    s64 left;
    nanoseconds_t rest, stratum;
};

static __always_inline void add_stratum(struct countdown *countdown, nanoseconds_t length) {
    nanoseconds_t point = random_below(length);
    *countdown = (struct countdown){countdown->left + countdown->rest + point, length - point, length};
}

// sample_time returns the time that a wait represents, or 0 if it is not sampled. A wait at least as long as
// the interval represents itself, and a shorter one the strata whose points it covers.
static __always_inline nanoseconds_t sample_time(struct countdown *countdown, nanoseconds_t interval,
                                                 nanoseconds_t wait) {
    nanoseconds_t weight = 0;
    if (wait >= interval)
        return wait;
    if (countdown->stratum < interval / 4 || countdown->stratum > 8 * interval) {
        countdown->left = countdown->rest = 0;
        add_stratum(countdown, interval);
    }
    countdown->left -= wait;
    for (int points = 0; points < 2 && countdown->left <= 0; points++) {
        weight += countdown->stratum;
        add_stratum(countdown, interval);
    }
    return weight;
}

// thin_out_time is sample_time at the rate that the limit on walks allows.
static __always_inline nanoseconds_t thin_out_time(struct thinning *thinning, struct countdown *countdown,
                                                   nanoseconds_t wait, nanoseconds_t now) {
    relax(thinning, now);
    return sample_time(countdown, thinning->interval, wait);
}

// note_walk lowers the sampling rate when a window has reached its limit of frames. Deep stacks thus get
// fewer walks.
static __always_inline void note_walk(struct thinning *thinning, u32 depth, u64 weight) {
    thinning->window_frames += WALK_OVERHEAD + depth;
    if (thinning->window_frames > thinning->frames_per_window) {
        u64 interval = thinning->interval;
        thinning->interval = interval ? interval + interval / 2 + 1 : weight;
        thinning->window_frames = thinning->frames_per_window / 2;
    }
}
