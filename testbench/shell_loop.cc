// Moves whole buffers through a shell's four streams.
#include "ports.h"

enum Status { DONE, AGAIN, HUNG, WITHDRAWN, STOPPED };

// Seeded stalls in spells of 256 cycles: none, some, most, or all of the time.
struct Stalls {
    uint64_t state = 0;
    uint32_t shares = 0;

    // A bit for each of the four streams, set where it may move.
    unsigned next(uint64_t cycle) {
        if (!state) return 15;
        state ^= state << 13, state ^= state >> 7, state ^= state << 17;
        if (cycle % 256 == 0) shares = state >> 32;
        static const unsigned share[] = {0, 0, 0, 64, 64, 128, 224, 256};
        unsigned moving = 0;
        for (int n = 0; n < 4; n++)
            moving |= ((state >> 8 * n & 255) >= share[shares >> 3 * n & 7]) << n;
        return moving;
    }
};

// An output stream. An offer must stand, unchanged, until it is taken.
template <class Word> struct Sink {
    std::vector<Word> taken, offer;

    template <class Port> bool look(bool valid, bool ready, const Port &payload) {
        if (!offer.empty() && (!valid || memcmp(offer.data(), &payload, bytes(payload))))
            return false;
        offer.clear();
        if (valid) {
            auto &store = ready ? taken : offer;
            size_t size = store.size();
            store.resize(size + (bytes(payload) + sizeof(Word) - 1) / sizeof(Word));
            memcpy(&store[size], &payload, bytes(payload));
        }
        return true;
    }

    template <class Port> static size_t bytes(const Port &) {
        return sizeof(Word) == 1 ? 1 : sizeof(Port);
    }
};

struct Bench : Clocked {
    using Clocked::Clocked;
    Stalls stalls;
    Sink<uint32_t> results;
    Sink<uint8_t> readback;
    size_t beats_sent = 0, controls_sent = 0;
    bool offering = false;
    uint64_t quiet = 0, cycles_left = UINT64_MAX, results_left = UINT64_MAX;
};

extern "C" {

void restart(Bench *bench) {
    auto &top = bench->top;
    set(STREAM_IN(samples, valid), 0);
    set(STREAM_IN(control, valid), 0);
    bench->results = {}, bench->readback = {}, bench->offering = false;
    reset(*bench);
}

Bench *create(const char *waves, uint32_t stall_seed) {
    Bench *bench = new Bench(waves);
    bench->stalls.state = stall_seed * 0x9e3779b97f4a7c15;
    bench->stop = 0;
    restart(bench);
    return bench;
}

void destroy(Bench *bench) { delete bench; }

// Saves waveforms of some of the cycles to come, of which the next has the number `start`.
void watch(Bench *bench, uint64_t first, uint64_t stop, uint64_t start) {
    bench->first = bench->cycles + first, bench->stop = bench->cycles + stop;
    bench->origin = bench->cycles - start;
}

// Exchanges stop after so many cycles or results. Gives the cycles left of the last such limit.
uint64_t limit(Bench *bench, uint64_t cycles, uint64_t results) {
    uint64_t left = bench->cycles_left;
    bench->cycles_left = cycles, bench->results_left = results;
    return left;
}

void begin(Bench *bench) {
    bench->results.taken.clear();
    bench->readback.taken.clear();
    bench->beats_sent = bench->controls_sent = bench->quiet = 0;
}

// Runs for at most `budget` cycles, so that Python can see Ctrl-C. It has hung after `patience`
// cycles in which nothing moved.
Status exchange(Bench *b, const uint32_t *beats, size_t beat_count, const uint32_t *controls,
                size_t control_count, uint64_t patience, uint64_t budget) {
    auto &top = b->top;
    auto &beat = STREAM_IN(samples, payload);
    while (budget--) {
        bool sample = b->beats_sent < beat_count;
        if (!sample && b->controls_sent == control_count) return DONE;
        if (!b->cycles_left || !b->results_left) return STOPPED;
        b->cycles_left--;
        if (b->quiet++ > patience) return HUNG;
        unsigned moving = b->stalls.next(b->cycles);
        b->offering |= bool(moving & (sample ? 1 : 2));
        set(STREAM_IN(samples, valid), b->offering && sample);
        set(STREAM_IN(control, valid), b->offering && !sample);
        set(STREAM_IN(results, ready), moving >> 2 & 1);
        set(STREAM_IN(readback, ready), moving >> 3);
        if (b->offering && sample) memcpy(&beat, beats + b->beats_sent * words(beat), sizeof beat);
        if (b->offering && !sample) set(STREAM_IN(control, payload), controls[b->controls_sent]);
        bool kept = true;
        b->cycle([&] {
            bool ready = sample ? get(STREAM_OUT(samples, ready)) : get(STREAM_OUT(control, ready));
            bool result = get(STREAM_OUT(results, valid)), byte = get(STREAM_OUT(readback, valid));
            if (!b->offering || ready || result) b->quiet = 0;
            if (b->offering && ready) ++(sample ? b->beats_sent : b->controls_sent);
            b->offering &= !ready;
            b->results_left -= result && moving & 4;
            kept = b->results.look(result, moving & 4, STREAM_OUT(results, payload)) &&
                   b->readback.look(byte, moving & 8, STREAM_OUT(readback, payload));
        });
        if (!kept) return WITHDRAWN;
    }
    return AGAIN;
}

size_t results(Bench *bench, const void **data) {
    *data = bench->results.taken.data();
    return 4 * bench->results.taken.size();
}

size_t readback(Bench *bench, const void **data) {
    *data = bench->readback.taken.data();
    return bench->readback.taken.size();
}
}
