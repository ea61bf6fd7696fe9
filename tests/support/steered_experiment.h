#pragma once

#include <string_view>

namespace thaw::test {

/// A small experiment with all that makes a resume hard: shuffling with batches that straddle
/// epochs, dropout, batch statistics, warm-up, a rotation, and commands that do harm if applied
/// twice.
constexpr std::string_view kSteeredExperiment = R"(format = 1
name = "Steered"
seed = 3

[data.train]
x = { generate = "normal", count = 50, shape = [4] }
y = { generate = "normal", count = 50, shape = [2] }

[model]
layers = [
  { name = "A.in", type = "dense", units = 8, activation = "tanh", input = "x" },
  { name = "A.drop", type = "dropout", rate = 0.25 },
  { name = "B.mid", type = "dense", units = 6 },
  { name = "B.norm", type = "batch_norm", activation = "relu" },
  { name = "C", type = "dense", units = 2 },
]

[[loss]]
name = "error"
type = "mse"
prediction = "C"
target = "y"

[optimizer]
learning_rate = 0.01
warmup_steps = 30

[training]
steps = 100
batch_size = 7
validation_split = 0.2
validate_every = 20
probes = false

[[schedule]]
at = 0
freeze = ["C.bias"]

[[schedule]]
at = 10
rotate = ["A", "B"]
every = 7

[[schedule]]
at = 40
reset_optimizer = ["C"]

[[schedule]]
at = 70
learning_rate = 0.003
)";

} // namespace thaw::test
