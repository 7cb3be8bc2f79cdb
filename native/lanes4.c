/* The stages at four lanes: NEON on ARM, SSE2 on any x86-64. */
#define LANES 4
#define PIPELINE vse_pipeline_4
#include "stages/pipeline.h"
