// The working precision, chosen at compile time by CS_BITS (32 or 64).
#ifndef CUDASTAT_REAL_H
#define CUDASTAT_REAL_H

#include "cudastat/portable.h"

#if CS_BITS == 32
typedef float real;
#define REAL_EPSILON 1.1920928955078125e-7f
#define REAL_MIN 1.17549435082228751e-38f
#define REAL_MAX 3.40282346638528860e+38f
#define REAL_MATH(name) name##f
#elif CS_BITS == 64
typedef double real;
#define REAL_EPSILON 2.220446049250313e-16
#define REAL_MIN 2.2250738585072014e-308
#define REAL_MAX 1.7976931348623157e+308
#define REAL_MATH(name) name
#else
#error "define CS_BITS as 32 or 64"
#endif

// A bare 0.5 is a double, and would turn single arithmetic into double.
#define RL(constant) ((real)(constant))

#endif
