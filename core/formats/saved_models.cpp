#include "core/formats/saved_models.h"

#include "core/base/error.h"
#include "core/formats/file_names.h"

#include <fstream>

namespace thaw {

void refuseSavedModel(const std::filesystem::path& file) {
    const std::string ending = endingOf(file);
    std::string start(64, '\0');
    std::error_code error;
    if (is_regular_file(file, error)) {
        std::ifstream(file, std::ios::binary).read(start.data(), std::ssize(start));
    }
    const bool archive = start.starts_with("PK\3\4");
    if (ending == ".keras" || ending == ".h5" || ending == ".hdf5" ||
        start.starts_with("\x89HDF") || (archive && start.find("metadata.json") != start.npos) ||
        std::filesystem::exists(file / "saved_model.pb", error)) {
        fail({file.string()},
             "this is a model as Keras saves it, which only Keras can run. Either steer it in your "
             "own script, with the Python package's callback thaw.keras.Steer(out=\"run\"), or "
             "write "
             "an ONNX file with model.export(\"model.onnx\", format=\"onnx\") and import that");
    }
    if (ending == ".pt" || ending == ".pth" || ending == ".ckpt" || ending == ".pt2" ||
        (archive && start.find("data.pkl") != start.npos) || start.starts_with("\x80\x02")) {
        fail(
            {file.string()},
            "this is a model or its weights as PyTorch saves them, which need the model's Python "
            "code. Either steer it in your own script, with the Python package's "
            "thaw.attach(model, optimizer, out=\"run\"), or write an ONNX file with "
            "torch.onnx.export(model, (example,), \"model.onnx\", optimize=False) and import that");
    }
}

} // namespace thaw
