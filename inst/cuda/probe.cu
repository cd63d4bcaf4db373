// Run as a card is opened, to learn whether code can be compiled for it and run on it.
// compile-with:
extern "C" __global__ void probe() {}
