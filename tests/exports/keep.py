"""Usage: keep.py FOLDER

Copies the small exports that the tests use from FOLDER into tests/core/onnx/exports,
without the exporters' stack traces, which make up most of their size.
"""

import shutil
import sys
from pathlib import Path

import onnx

KEPT = """
    mlp.old_kept_free mlp.new_kept mlp.old mlp.new digits.old_kept_free digits.new_kept
    signal.old_kept decoder.old_kept decoder.new_kept_free lstm.old_kept_free lstm.new_kept
    bilstm.old_kept bilstm.new_kept gru.old bigru.new_kept rnn.old_kept encoder.old_kept_free
    encoder.new_kept_free encoder.new time_first.old causal.old_kept own_attention.old_kept
    own_attention.new_kept keras_dense.fixed keras_conv.free keras_pooled.free keras_lstm.free
    keras_gru.fixed keras_rnn.free bert.new_kept_two bert.new gpt2.old_kept_three gpt2.new_kept_two
    vit.new""".split()
NOTES = ("name_scopes", "graph_signature", "folded_from")
CALLS = ("aten.embedding", "aten.detach", "aten.clamp", "aten.hardtanh")
TARGET = Path(__file__).resolve().parents[1] / "core" / "onnx" / "exports"


def is_read(key: str, value: str) -> bool:
    return key.endswith(NOTES) or (key.endswith("fx_node") and any(call in value for call in CALLS))


def strip(model: onnx.ModelProto) -> onnx.ModelProto:
    """Takes out the notes that Thaw does not read."""
    graph = model.graph
    for part in (model, graph, *graph.node, *graph.initializer, *graph.input, *graph.output,
                 *graph.value_info):
        part.ClearField("doc_string")
        for note in list(part.metadata_props):
            if not is_read(note.key, note.value):
                part.metadata_props.remove(note)
    for info in list(graph.value_info):
        if not info.metadata_props:
            graph.value_info.remove(info)
    return model


def main() -> None:
    folder = Path(sys.argv[1])
    TARGET.mkdir(parents=True, exist_ok=True)
    for name in KEPT:
        if not (folder / f"{name}.onnx").exists():
            continue
        onnx.save(strip(onnx.load(folder / f"{name}.onnx")), TARGET / f"{name}.onnx")
        for ending in ("input.npy", "output.npy", "safetensors"):
            companion = folder / f"{name.split('.')[0]}.{ending}"
            if companion.exists():
                shutil.copy(companion, TARGET)


if __name__ == "__main__":
    main()
