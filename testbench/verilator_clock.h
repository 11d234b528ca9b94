// A Verilator design and its clock, for the simulators' loops.
#include "Vtop.h"
#if defined(FST)
#include <verilated_fst_c.h>
using WaveFile = VerilatedFstC;
#elif defined(WAVES)
#include <verilated_vcd_c.h>
using WaveFile = VerilatedVcdC;
#endif

#define IN(pin) top.pin
#define OUT(pin) top.pin
// Verilator spells the second of two underscores in hexadecimal.
#define STREAM_IN(stream, member) top.stream##___05F##member
#define STREAM_OUT STREAM_IN

// By default a context starts a thread for every core, though the design uses none of them.
struct OneThread : VerilatedContext {
    OneThread() { threads(1); }
};

struct Clocked {
    OneThread context;
    Vtop top{&context};
    // Waveforms cover the cycles from `first` up to `stop`, and count time from `origin`.
    uint64_t cycles = 0, first = 0, stop = UINT64_MAX, origin = 0;
#ifdef WAVES
    WaveFile vcd;
#endif

    explicit Clocked(const char *waves) {
#ifdef WAVES
        context.traceEverOn(true);
        top.trace(&vcd, 99);
        vcd.open(waves);
#endif
    }

    // One cycle; `look` sees the ports as they stand just before the rising edge.
    template <class Look> inline void cycle(Look look) {
        level(0);
        look();
        level(1);
        cycles++;
    }

    void level(uint8_t high) {
        top.clk = high;
        top.eval();
#ifdef WAVES
        if (first <= cycles && cycles < stop) vcd.dump(10 * (cycles - origin) + 5 * high);
#endif
    }
};
