// Drives a board's UART pins bit by bit, as a USB bridge would.
#include <deque>

#include "ports.h"

struct Bench : Clocked {
    using Clocked::Clocked;
    double bit_cycles = 0;
    std::deque<uint8_t> unsent;
    unsigned sending = 0;  // the bits still to drive, below a marker bit
    double next_send = 0;
    int received_bits = -1;
    unsigned received = 0;
    double next_sample = 0;
    // Told of each change on an engine's own outputs, it gives that engine's inputs.
    uint32_t (*model)(uint32_t pads, uint64_t cycle) = nullptr;
    uint32_t pads = UINT32_MAX, told = UINT32_MAX;
};

extern "C" {

Bench *create(const char *waves, double bit_cycles) {
    Bench *bench = new Bench(waves);
    bench->bit_cycles = bit_cycles;
    auto &top = bench->top;
    set(IN(rx), 1);
    reset(*bench);
    return bench;
}

void destroy(Bench *bench) { delete bench; }

void send(Bench *bench, const uint8_t *data, size_t size) {
    bench->unsent.insert(bench->unsent.end(), data, data + size);
}

// Runs `cycles` cycles and gives the number of bytes that the board sent into `data`.
// `status` receives whether anything was under way, and the SDRAM model's violation.
size_t advance(Bench *b, uint64_t cycles, uint8_t *data, uint32_t *status) {
    auto &top = b->top;
    size_t size = 0;
    uint32_t active = 0, tx = 1;
    while (cycles--) {
        if (b->cycles >= b->next_send) {
            if (b->sending <= 1 && !b->unsent.empty()) {
                b->sending = 0x600 | b->unsent.front() << 1;
                b->unsent.pop_front();
            }
            if (b->sending > 1) {
                set(IN(rx), b->sending & 1);
                b->sending >>= 1;
                b->next_send += b->bit_cycles;
                active = 1;
            } else {
                b->next_send = b->cycles + 1;
            }
        }
        b->cycle([&] {
            tx = get(OUT(tx));
            active |= get(OUT(busy)) | !tx;
            status[1] = get(OUT(violation));
#ifdef PADS
            b->pads = get(OUT(pads));
#endif
        });
#ifdef PADS
        if (b->model && b->pads != b->told) set(IN(sensed), b->model(b->told = b->pads, b->cycles));
#endif
        if (b->received_bits < 0) {
            if (!tx) b->received_bits = 0, b->next_sample = b->cycles + 1.5 * b->bit_cycles - 1;
        } else if (b->cycles >= b->next_sample) {
            b->next_sample += b->bit_cycles;
            if (b->received_bits++ < 8) {
                b->received = b->received >> 1 | tx << 7;
            } else {
                if (tx) data[size++] = b->received;
                b->received_bits = -1;
            }
        }
    }
    status[0] = active;
    return size;
}
}
