#pragma once

#include "app/arguments.h"
#include "core/base/files.h"
#include "core/data/given_fields.h"
#include "core/session/run_export.h"

namespace thaw::app {

/// The run and step whose weights were asked for. If that is by default a last step that is clearly
/// worse than the best, it says so.
RunMoment momentOf(const Arguments& arguments);

/// Who may read a file that is made from that run or experiment, and from these inputs.
Readers readersOf(const std::filesystem::path& file, const Arguments& arguments,
                  const Experiment& experiment, const std::vector<GivenInput>& inputs);

} // namespace thaw::app
