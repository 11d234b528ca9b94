// A CXXRTL design and its clock, for the simulators' loops.
#include "design.cc"
#ifdef WAVES
#include <cxxrtl/cxxrtl_vcd.h>
#include <fstream>
#endif

// A port's 32-bit words. It is a value, or a wire where a register drives it.
template <size_t N> inline auto &now(cxxrtl::value<N> &port) { return port.data; }
template <size_t N> inline auto &now(cxxrtl::wire<N> &port) { return port.curr.data; }
template <size_t N> inline auto &next(cxxrtl::value<N> &port) { return port.data; }
template <size_t N> inline auto &next(cxxrtl::wire<N> &port) { return port.next.data; }
#define IN(pin) next(top.p_##pin)
#define OUT(pin) now(top.p_##pin)
#define STREAM_IN(stream, member) IN(stream##____##member)
#define STREAM_OUT(stream, member) OUT(stream##____##member)

struct Clocked {
    cxxrtl_design::p_top top;
    bool one_pass;
    // Waveforms cover the cycles from `first` up to `stop`, and count time from `origin`.
    uint64_t cycles = 0, first = 0, stop = UINT64_MAX, origin = 0;
#ifdef WAVES
    cxxrtl::vcd_writer vcd;
    std::ofstream file;
#endif

    explicit Clocked(const char *waves) {
        one_pass = top.eval();
        top.commit();
#ifdef WAVES
        cxxrtl::debug_items items;
        top.debug_info(&items, nullptr, "top ");
        vcd.timescale(1, "ns");
        vcd.add_without_memories(items);
        file.open(waves);
        one_pass = false;
#endif
    }

    // One cycle; `look` sees the ports as they stand just before the rising edge. A design with
    // no feedback between its wires settles and takes the edge in a single evaluation.
    template <class Look> inline void cycle(Look look) {
        if (one_pass) {
            top.prev_p_clk.data[0] = 0;
            top.p_clk.data[0] = 1;
            top.eval();
            look();
            top.commit();
        } else {
            level(0);
            look();
            level(1);
        }
        cycles++;
    }

    void level(uint32_t high) {
        IN(clk)[0] = high;
        top.step();
#ifdef WAVES
        if (cycles < first || stop <= cycles) return;
        top.step();
        vcd.sample(10 * (cycles - origin) + 5 * high);
        file << vcd.buffer;
        vcd.buffer.clear();
#endif
    }
};
