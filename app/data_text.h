#pragma once

#include "app/arguments.h"
#include "core/data/data.h"
#include "core/experiment/experiment.h"

namespace thaw::app {

/// What became of each field's files or rows.
void printAccount(const DataInfo& fields);

/// The warnings that the account does not have in it.
Names withoutAccounted(Names warnings, const Data& data);

/// The `--input` arguments. Throws unless each names a field, and `--to` is none of their files
/// and none that the model reads.
std::vector<GivenInput> givenInputs(const Arguments& arguments, const Experiment& experiment);

} // namespace thaw::app
