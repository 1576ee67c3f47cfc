// Runs kernel bodies on the GPU.
#pragma once

#include "ops/cuda/steps.hpp"
#include "ops/cuda/teams.hpp"
