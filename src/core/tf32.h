// While this is set, a product in single may round its operands to TF32's 11 bits. A graph keeps
// the choice with which it was captured.
#ifndef CS_TF32_H
#define CS_TF32_H

#include <stdbool.h>

extern bool cs_allows_tf32;

#endif
