#pragma once

#include "core/data/field_info.h"
#include "core/experiment/experiment.h"
#include "core/onnx/export_graph.h"

/// What happens to numbers before the first layer and after the last.
namespace thaw::exporter {

/// Fills a field's gaps, scales and standardises it, and notes what its numbers are.
std::string prepared(ExportGraph& graph, std::string x, const FieldInfo& field, Names& warnings);

/// Notes the classes that `layer` tells apart. With `restores`, undoes its target's scaling.
std::string finished(ExportGraph& graph, std::string y, const Shape& example,
                     const std::string& layer, bool restores, const Experiment& experiment,
                     const DataInfo& data);

} // namespace thaw::exporter
