#include "weights.h"

const struct weights vse_weights = {
#include "weights.inc"
};
