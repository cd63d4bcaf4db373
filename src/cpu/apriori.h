#ifndef CS_CPU_APRIORI_H
#define CS_CPU_APRIORI_H

#include "core/apriori.h"
#include "cpu/simd.h"

CS_DECLARE_VARIANTS(cs_apriori_ops, cs_apriori);

#endif
