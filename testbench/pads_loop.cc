// The board's loop, with a model of what lies on an engine's own pins.
#define PADS
#include "board_loop.cc"

extern "C" void attach(Bench *bench, uint32_t (*model)(uint32_t pads, uint64_t cycle)) {
    bench->model = model;
}
